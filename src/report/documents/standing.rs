//! Whether a case tested what its column names. A case that passed on the CPU says nothing of a delegate.

use serde::Serialize;

use super::sheet::tested_ops;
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
            let ops = tested_ops(case);
            let is_left = |op: &&str| delegation.cpu_ops.iter().any(|left| left == op);
            delegation.extent == Extent::None || (!ops.is_empty() && ops.iter().all(is_left))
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
