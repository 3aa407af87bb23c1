//! The control run: a case that failed under a delegate, run again without it.

use serde::{Deserialize, Serialize};

use crate::backend::gist;
use crate::compare::Difference;
use crate::outcome::{Outcome, Phase};
use crate::worker::{Observation, Problem};

/// A healthy delegate rounds in its own way before a faulty CPU kernel, so the same fault may give errors, and
/// counts of wrong values, that differ by this share.
const SAME_WITHIN: f64 = 0.25;

/// How a case ended without the delegate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Control {
    pub outcome: Outcome,
    /// It failed in the same way, so the fault is the CPU's, unless the delegate computed the whole case.
    pub fails_alike: bool,
}

impl Control {
    pub fn new(with_delegate: &Observation, without: &Observation) -> Self {
        // A delegate that took no op has computed no value, and a faulty CPU kernel need not repeat its own.
        let is_idle = with_delegate.has_idle_delegate();
        let fails_alike = with_delegate.signal == without.signal
            && all_alike(&with_delegate.problems, &without.problems, is_same_problem)
            && (is_idle || all_alike(&with_delegate.differences, &without.differences, is_same_difference));
        Self { outcome: without.outcome(), fails_alike }
    }
}

fn all_alike<T>(some: &[T], others: &[T], are_alike: impl Fn(&T, &T) -> bool) -> bool {
    some.len() == others.len() && some.iter().zip(others).all(|(one, other)| are_alike(one, other))
}

fn is_same_problem(with_delegate: &Problem, without: &Problem) -> bool {
    // Applying a delegate prepares the ops while the model loads, and adds lines of its own to the runtime's reason.
    let phase = |problem: &Problem| problem.phase.map(|phase| phase.max(Phase::Prepare));
    // The numbers in a reason may come from stray memory.
    let has_same_reason = match without.runtime_said.lines().next() {
        Some(reason) => with_delegate.runtime_said.lines().any(|line| gist(line) == gist(reason)),
        None => with_delegate.runtime_said.is_empty(),
    };
    (with_delegate.outcome, with_delegate.kind) == (without.outcome, without.kind)
        && phase(with_delegate) == phase(without)
        && has_same_reason
}

/// Whether the same output is wrong in the same places, and by about as much.
fn is_same_difference(one: &Difference, other: &Difference) -> bool {
    let healthy_error = other.worst.iter().filter_map(|wrong| wrong.allowed).fold(0.0, f64::max);
    let is_same_error =
        |one: &Option<f32>, other: &Option<f32>| match (one.map(f64::from), other.map(f64::from)) {
            (Some(one), Some(other)) => (one - other).abs() <= SAME_WITHIN * other + healthy_error,
            (one, other) => one == other,
        };
    let change_in_count =
        one.wrong_values.abs_diff(other.wrong_values) as f64 / other.wrong_values.max(1) as f64;
    (&one.output, &one.tensor, one.kind, one.unwritten)
        == (&other.output, &other.tensor, other.kind, other.unwritten)
        && change_in_count <= SAME_WITHIN
        && all_alike(&one.profile, &other.profile, is_same_error)
}
