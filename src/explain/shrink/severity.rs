//! How grave a shrunk failure is, and which trigger it may share with other ops.

use super::float_kind::{FloatKind, is_float};
use super::need::{Need, in_words};
use crate::cases::Edge;
use crate::cases::editable::Subject;
use crate::outcome::{Outcome, Severity};

/// No ordinary data has numbers that are larger, or smaller and not zero.
const ORDINARY_SIZES: std::ops::RangeInclusive<f64> = 1e-12..=1e5;

pub fn classify(outcome: Outcome, subject: &Subject, needs: &[Need]) -> (Severity, Option<String>) {
    let edge = edge_in(subject, needs);
    let is_about_shapes = |need: &&Need| matches!(need, Need::Rank(_) | Need::Resize);
    let of_shapes =
        || in_words(&Vec::from_iter(needs.iter().filter(is_about_shapes).cloned())).into_iter().next();
    (Severity::of(outcome, edge.is_some()), edge.map(|edge| edge.words().into()).or_else(of_shapes))
}

/// Shrinking has simplified all that it could, so whatever is still extreme is needed.
fn edge_in(subject: &Subject, needs: &[Need]) -> Option<Edge> {
    let is_plain = |source: &usize| subject.tensor(*source).quantization.is_none();
    let tensors = subject.sources().into_iter().filter(is_plain).flat_map(|source| subject.values(source));
    let numbers =
        tensors.filter(|tensor| is_float(tensor) || tensor.element_type().integer_range().is_some());
    let sizes = Vec::from_iter(numbers.flat_map(|tensor| tensor.reals()).map(f64::abs));
    let found = [
        (subject.shapes().any(|shape| shape.contains(&0)), Edge::EmptyTensor),
        (sizes.iter().any(|size| size.is_nan()), Edge::Nan),
        (sizes.iter().any(|size| size.is_infinite()), Edge::Infinity),
        (sizes.iter().any(|size| *size != 0.0 && !ORDINARY_SIZES.contains(size)), Edge::ExtremeValues),
        (needs.contains(&Need::ResultsOutOfRange), Edge::ExtremeScale),
        (needs.iter().any(|need| matches!(need, Need::Values(FloatKind::Large))), Edge::ExtremeValues),
    ];
    found.into_iter().find_map(|(is_there, edge)| is_there.then_some(edge))
}
