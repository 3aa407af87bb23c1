//! The way in which a case fails.

use crate::backend::{Delegation, Extent};
use crate::compare::Difference;
use crate::outcome::Outcome;
use crate::report::CaseResult;
use crate::worker::Observation;

#[derive(Clone, Debug, PartialEq)]
pub struct Symptom {
    pub outcome: Outcome,
    /// The failure's first words, without those that hold numbers, since those change as the case shrinks.
    pub words: String,
    /// A delegate took some of the case. If it declines a smaller one, that one tests other kernels.
    pub is_delegated: bool,
    /// The rounding leans to one side. That shows only in the mean error, so it needs many different values.
    pub is_biased: bool,
}

impl Symptom {
    pub fn of_result(case: &CaseResult) -> Self {
        Self::new(case.outcome, &case.message, &case.differences, case.delegation.as_ref())
    }

    pub fn of(seen: &Observation) -> Self {
        Self::new(seen.outcome(), &seen.message(), &seen.differences, seen.delegation.as_ref())
    }

    fn new(
        outcome: Outcome,
        message: &str,
        differences: &[Difference],
        delegation: Option<&Delegation>,
    ) -> Self {
        let difference = differences.first().filter(|_| outcome == Outcome::Mismatch);
        let text = match difference {
            Some(difference) => difference.summary.split(';').next(),
            None if outcome == Outcome::Timeout => None,
            // A crash or an error is the last line, after any wrong values.
            None if outcome == Outcome::Crash || !differences.is_empty() => message.lines().last(),
            None => message.lines().next(),
        };
        let words =
            text.unwrap_or_default().split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
        Self {
            outcome,
            words: Vec::from_iter(words).join(" "),
            is_delegated: outcome != Outcome::Unsupported
                && delegation.is_some_and(|own| own.extent != Extent::None),
            is_biased: difference.is_some_and(|own| own.in_steps && own.worst.is_empty()),
        }
    }
}
