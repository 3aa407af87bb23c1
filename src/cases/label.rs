//! Reads what a name says of its case. Zips, baselines and older results files have nothing else to go by.

use tflite_generate::{ClassValue, Series};

use super::drawing::{Class, Classes, Drawing};

/// A case's classes as `key=value` or, if it has none, what its name lists.
pub(crate) fn parameters_of<'a>(suite: &str, name: &'a str, classes: &'a Classes) -> Vec<&'a str> {
    if classes.is_empty() { parameters(suite, name) } else { classes.parameters() }
}

/// The `key=value` parameters in a name such as `sum_axis=0,shape=[2,3]`.
/// Commas inside brackets and quotes belong to a value.
pub fn parameters<'a>(suite: &str, name: &'a str) -> Vec<&'a str> {
    let list = name.strip_prefix(suite).and_then(|rest| rest.strip_prefix('_')).unwrap_or(name);
    items(list).filter(|parameter| parameter.contains('=')).collect()
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quoted) = (0usize, false);
    let is_separator = move |c| {
        match c {
            '\'' => quoted = !quoted,
            '[' | '(' | '{' => depth += 1,
            ']' | ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0 && !quoted
    };
    list.split(is_separator).filter(|item| !item.is_empty())
}

/// The class that holds the id of a probe's fault.
pub const FAULT: &str = "fault";

/// How a case was drawn, if its name is that of a generated one, such as `neg_type=float32,size=tail,seed=1,n=2`.
/// A probe of the catalogue counts as one. Its name ends in its fault, as in `sqrt_type=int8,fault=sqrt_truncates`.
pub fn drawing(name: &str) -> Option<Drawing> {
    let (rest, seed) = match name.rsplit_once(',')?.1.split_once('=')? {
        (FAULT, _) => (name, None),
        ("n", number) if number.parse::<usize>().is_ok() => {
            let (rest, seed) = name.rsplit_once(',')?.0.rsplit_once(",seed=")?;
            (rest, Some(seed.parse().ok()?))
        }
        _ => return None,
    };
    let (suite, _) = rest.split_once("_type=").filter(|(suite, _)| Series::exists(suite))?;
    let class = |parameter: &str| parameter.split_once('=').map(|(key, text)| Class::new(key, value(text)));
    let classes = Classes::from_iter(parameters(suite, rest).into_iter().filter_map(class));
    Some(Drawing { suite: suite.into(), seed, classes })
}

fn value(text: &str) -> ClassValue {
    match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(list) if !list.contains('[') => ClassValue::List(items(list).map(value).collect()),
        _ => serde_json::from_str(text).unwrap_or_else(|_| ClassValue::Word(text.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::generated::{Wanted, generated_suites};

    #[test]
    fn commas_in_values_do_not_split() {
        assert_eq!(parameters("op", "op_a=[1,(2,3)],b='x,y',c=1"), ["a=[1,(2,3)]", "b='x,y'", "c=1"]);
        assert!(parameters("node", "test_abs").is_empty());
    }

    #[test]
    fn the_name_of_a_generated_case_gives_back_how_it_was_drawn() {
        let wanted = Wanted { seed: 9, cases_per_op: Some(20), ..Wanted::default() };
        for suite in generated_suites(&wanted).iter() {
            for index in 0..suite.case_count() {
                let (read, drawn) = (drawing(suite.case_name(index)).unwrap(), suite.drawing(index).unwrap());
                assert_eq!((read.suite, read.seed), (drawn.suite, Some(9)));
                assert_eq!(read.classes.parameters(), drawn.classes.parameters());
            }
        }
        for other in
            ["neg_dtype=tf.float32", "diff_neg_type=int8,seed=1,n=0", "neg_type=int8,seed=1,n=0,op0=NEG"]
        {
            assert!(drawing(other).is_none(), "{other}");
        }
    }
}
