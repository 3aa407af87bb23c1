//! Whether a case tested what its column names. A case that passed on the CPU says nothing of a delegate.

use serde::Serialize;
use tflite_model::OpKind;

use crate::backend::{Delegation, Extent};
use crate::outcome::Outcome;
use crate::report::CaseResult;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// The delegate took the op or, where there is no delegate, the runtime did.
    Taken,
    /// The op was left to the CPU, or refused.
    Declined,
    Skipped,
}

impl Standing {
    pub fn of(case: &CaseResult) -> Self {
        let is_left_to_cpu = |delegation: &Delegation| {
            let kinds = main_kinds(case);
            let is_left = |kind: &&OpKind| delegation.cpu_ops.contains(&kind.op);
            delegation.extent == Extent::None || (!kinds.is_empty() && kinds.iter().all(is_left))
        };
        if case.outcome == Outcome::Unsupported || case.is_undelegated() {
            Self::Declined
        } else if matches!(case.outcome, Outcome::Skipped | Outcome::Invalid) {
            Self::Skipped
        } else if case.delegation.as_ref().is_some_and(is_left_to_cpu) {
            Self::Declined
        } else {
            Self::Taken
        }
    }
}

/// The kinds of op that a case is about. There are none if its result does not name them.
pub fn main_kinds(case: &CaseResult) -> Vec<&OpKind> {
    let kinds = case.tested_kinds();
    // An op such as WHILE comes with the ops of its body.
    let named_by_suite = kinds.iter().find(|kind| kind.op.eq_ignore_ascii_case(&case.suite));
    named_by_suite.map(|kind| vec![*kind]).unwrap_or(kinds)
}
