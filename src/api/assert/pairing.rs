//! Walks two operands side by side, down to pairs of tensors of one shape.

use std::collections::BTreeMap;

use super::error::{AssertionError, Checked};
use super::operand::Operand;
use super::operand::sealed::Node;
use crate::compare::Difference;
use crate::tensor::{ElementType, Tensor, shape_text};

/// Fails if the structures differ, or if `compare` finds a difference in a pair of tensors.
pub fn check_pairs(
    headline: &str,
    got: &dyn Operand,
    want: &dyn Operand,
    compare: &mut dyn FnMut(&Tensor, &Tensor) -> Option<Difference>,
) -> Checked {
    let mut walk = Walk { compare, first_place: None, details: Vec::new() };
    walk.pair("", &got.to_node(), &want.to_node());
    match walk.first_place {
        None => Ok(()),
        Some(place) => Err(AssertionError::new(located(headline, &place), walk.details)),
    }
}

/// `headline at place`, unless the place is the whole value.
pub fn located(headline: &str, place: &str) -> String {
    if place.is_empty() { headline.into() } else { format!("{headline} at {place}") }
}

/// The keys that one side lacks, if there are any.
pub fn key_difference<V>(got: &BTreeMap<String, V>, want: &BTreeMap<String, V>) -> Option<String> {
    let only_in = |label: &str, one: &BTreeMap<String, V>, other: &BTreeMap<String, V>| {
        let keys: Vec<&str> = one.keys().filter(|key| !other.contains_key(*key)).map(|key| &**key).collect();
        (!keys.is_empty()).then(|| format!("{label} keys {}", keys.join(", ")))
    };
    let parts = [only_in("missing", want, got), only_in("unexpected", got, want)];
    parts.into_iter().flatten().reduce(|first, second| format!("{first}; {second}"))
}

pub fn length_difference(got: usize, want: usize) -> String {
    format!("has length {got}, expected length {want}")
}

/// A difference that is only a sentence, with no table of values.
pub fn summary(summary: String) -> Difference {
    Difference { summary, ..Difference::default() }
}

struct Walk<'a> {
    compare: &'a mut dyn FnMut(&Tensor, &Tensor) -> Option<Difference>,
    first_place: Option<String>,
    details: Vec<String>,
}

impl Walk<'_> {
    fn pair(&mut self, path: &str, got: &Node, want: &Node) {
        let difference = match (got, want) {
            (Node::Absent, Node::Absent) => None,
            (Node::Map(got), Node::Map(want)) => {
                for (key, got, want) in got.iter().filter_map(|(key, got)| Some((key, got, want.get(key)?))) {
                    self.pair(&format!("{path}[{key}]"), got, want);
                }
                key_difference(got, want).map(summary)
            }
            (Node::Sequence(got), Node::Sequence(want)) => self.items(path, got, want),
            _ => self.arrays(path, got, want),
        };
        if let Some(difference) = difference {
            let index = difference.worst.first().map_or("", |worst| &worst.index);
            let steps = index.split([',', ' ']).filter(|step| step.parse::<usize>().is_ok());
            self.first_place.get_or_insert(steps.fold(path.into(), |path, step| format!("{path}[{step}]")));
            let named = Difference { output: format!("got{path}"), tensor: describe(got), ..difference };
            self.details.push(named.to_string());
        }
    }

    fn items(&mut self, path: &str, got: &[Node], want: &[Node]) -> Option<Difference> {
        if got.len() != want.len() {
            return Some(summary(length_difference(got.len(), want.len())));
        }
        for (index, (got, want)) in got.iter().zip(want).enumerate() {
            self.pair(&format!("{path}[{index}]"), got, want);
        }
        None
    }

    /// Nesting counts as shape: two rows of three match a tensor of 2x3, and not one of 6 or 3x2.
    fn arrays(&mut self, path: &str, got: &Node, want: &Node) -> Option<Difference> {
        if let (Some(got), Some(want)) = (stacked(got), stacked(want)) {
            return match (got.shape(), want.shape()) {
                (given, wanted) if given == wanted => (self.compare)(&got, &want),
                ([given], [wanted]) => Some(summary(length_difference(*given, *wanted))),
                (given, wanted) => Some(summary(format!(
                    "has the shape {}, expected {}",
                    shape_text(given),
                    shape_text(wanted)
                ))),
            };
        }
        match (rows(got), rows(want)) {
            (Some(got), Some(want)) => self.items(path, &got, &want),
            _ => Some(summary(format!("expected {}", describe(want)))),
        }
    }
}

/// A tensor, or a sequence of tensors of one type and shape joined along a new first axis.
fn stacked(node: &Node) -> Option<Tensor> {
    let rows: Vec<Tensor> = match node {
        Node::Tensor(tensor) => return Some(tensor.clone()),
        Node::Sequence(items) => items.iter().map(stacked).collect::<Option<_>>()?,
        _ => return None,
    };
    let (element_type, row_shape) = rows.first().map(|first| (first.element_type(), first.shape()))?;
    if rows.iter().any(|row| row.element_type() != element_type || row.shape() != row_shape) {
        return None;
    }
    let shape = [&[rows.len()], row_shape].concat();
    if element_type == ElementType::String {
        return Tensor::from_strings(shape, &rows.iter().flat_map(Tensor::strings).collect::<Vec<_>>()).ok();
    }
    Tensor::from_bytes(element_type, shape, rows.iter().map(Tensor::bytes).collect::<Vec<_>>().concat()).ok()
}

/// A sequence's items, or a tensor's slices along its first axis.
fn rows(node: &Node) -> Option<Vec<Node>> {
    let tensor = match node {
        Node::Sequence(items) => return Some(items.clone()),
        Node::Tensor(tensor) => tensor,
        _ => return None,
    };
    let (&count, shape) = tensor.shape().split_first()?;
    let (strings, bytes) = (tensor.strings(), tensor.bytes());
    let row = |index: usize| {
        let share = |total: usize| index * (total / count)..(index + 1) * (total / count);
        match tensor.element_type() {
            ElementType::String => Tensor::from_strings(shape.into(), &strings[share(strings.len())]),
            element_type => {
                Tensor::from_bytes(element_type, shape.into(), bytes[share(bytes.len())].to_vec())
            }
        }
    };
    (0..count).map(|index| row(index).ok().map(Node::Tensor)).collect()
}

fn describe(node: &Node) -> String {
    match node {
        Node::Tensor(tensor) => tensor.describe(),
        Node::Sequence(items) => format!("a sequence of {}", items.len()),
        Node::Map(entries) => format!("a map of {}", entries.len()),
        Node::Absent => "None".into(),
    }
}
