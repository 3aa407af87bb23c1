//! Compares structured messages field by field.

use std::collections::BTreeMap;

use serde::Serialize;

use super::error::{AssertionError, Checked};
use super::pairing::{key_difference, length_difference, located};
use super::tree::Tree;

const CHARACTERS_SHOWN: usize = 200;

pub fn message_equal(got: &(impl Serialize + ?Sized), want: &(impl Serialize + ?Sized)) -> Checked {
    let (got, mut want) = (tree_of(got)?, tree_of(want)?);
    if let Tree::Text(text) = &want
        && got != want
    {
        match serde_json::from_str(text) {
            Ok(parsed) => want = parsed,
            // A message that is one word, such as an enum's variant, may be given bare.
            Err(_) if matches!(got, Tree::Text(_)) => {}
            Err(why) => return Err(AssertionError::new("the expected text is not JSON", [why.to_string()])),
        }
    }
    compare("the messages differ", &got, &want)
}

pub fn tree_of(value: &(impl Serialize + ?Sized)) -> Result<Tree, AssertionError> {
    Tree::of(value).map_err(|why| AssertionError::new("the value cannot be serialized", [why.to_string()]))
}

pub fn compare(headline: &str, got: &Tree, want: &Tree) -> Checked {
    let mut found = Vec::new();
    walk("", got, want, &mut found);
    let Some((first_place, _)) = found.first() else { return Ok(()) };
    let details = found.iter().map(|(path, how)| format!("got{path}: {how}"));
    Err(AssertionError::new(located(headline, first_place), details))
}

fn walk(path: &str, got: &Tree, want: &Tree, found: &mut Vec<(String, String)>) {
    let how = match (got, want) {
        (Tree::Fields(got), Tree::Fields(want)) => {
            for (name, value) in got {
                want.get(name).inspect(|wanted| walk(&format!("{path}[{name:?}]"), value, wanted, found));
            }
            let quoted =
                |fields: &BTreeMap<_, _>| fields.keys().map(|name| (format!("{name:?}"), ())).collect();
            key_difference(&quoted(got), &quoted(want))
        }
        (Tree::List(got), Tree::List(want)) if got.len() != want.len() => {
            Some(length_difference(got.len(), want.len()))
        }
        (Tree::List(got), Tree::List(want)) => {
            for (index, (value, wanted)) in got.iter().zip(want).enumerate() {
                walk(&format!("{path}[{index}]"), value, wanted, found);
            }
            None
        }
        _ if got == want || same_number(got, want) || same_number(want, got) => None,
        _ => Some(format!("is {}, expected {}", brief(got), brief(want))),
    };
    found.extend(how.map(|how| (path.into(), how)));
}

/// `1` is `1.0`, and a decimal is the `f32` that it reads as.
fn same_number(a: &Tree, b: &Tree) -> bool {
    let is_exactly = |real: f64, integer: i128| real.fract() == 0.0 && real as i128 == integer;
    match (a, b) {
        (Tree::Double(real), Tree::Integer(integer)) => is_exactly(*real, *integer),
        (Tree::Single(real), Tree::Integer(integer)) => is_exactly((*real).into(), *integer),
        // Going through the text avoids rounding twice.
        (Tree::Single(real), Tree::Double(double)) => double.to_string().parse() == Ok(*real),
        _ => false,
    }
}

fn brief(tree: &Tree) -> String {
    let text = tree.to_string();
    match text.char_indices().nth(CHARACTERS_SHOWN) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text,
    }
}
