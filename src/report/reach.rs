//! Follows the results of a whole run, to see whether its delegate, the ops that it names and those of its models were tested.

use std::collections::{BTreeMap, BTreeSet};

use super::model_check::ModelVerdicts;
use super::{CaseResult, ComputedBy, RunStart, Untested};
use crate::backend::Extent;
use crate::outcome::{Outcome, ProblemKind, Verdict};

pub struct Reach {
    has_delegate: bool,
    named_suites: BTreeSet<String>,
    /// By device if each ran every case, and otherwise all under `None`.
    reached: BTreeMap<Option<String>, Reached>,
    each_device: bool,
    models: ModelVerdicts,
}

#[derive(Default)]
struct Reached {
    delegate: bool,
    suites: BTreeSet<String>,
}

impl Reach {
    pub fn new(start: &RunStart) -> Self {
        let ops = start.settings.get("ops").into_iter().flat_map(|ops| ops.split(','));
        Self {
            has_delegate: start.runtime.delegate.is_some(),
            named_suites: ops.map(|op| op.trim().to_lowercase()).collect(),
            reached: BTreeMap::new(),
            each_device: start.settings.contains_key("each_device"),
            models: ModelVerdicts::default(),
        }
    }

    pub fn add(&mut self, case: &CaseResult) {
        self.models.add(case);
        let reached = self.reached.entry(case.device.clone().filter(|_| self.each_device)).or_default();
        let has_run = case.verdict != Verdict::Skipped && case.kind != Some(ProblemKind::MissingOp);
        if has_run && self.named_suites.contains(&case.suite) {
            reached.suites.insert(case.suite.clone());
        }
        reached.delegate |= match &case.delegation {
            Some(delegation) => delegation.extent != Extent::None,
            // Some backends cannot tell what their delegate took, and a delegate may fail before it has a share.
            None => {
                matches!(case.outcome, Outcome::Pass | Outcome::Mismatch)
                    || (has_run && case.computed_by == Some(ComputedBy::Delegate))
            }
        };
    }

    pub fn untested(&self) -> Vec<Untested> {
        let mut untested = Vec::from_iter(self.models.untested());
        for (device, reached) in &self.reached {
            if self.has_delegate && !reached.delegate {
                untested.push(Untested::Delegate { device: device.clone() });
            }
            let ops =
                Vec::from_iter(self.named_suites.difference(&reached.suites).map(|op| op.to_uppercase()));
            if !ops.is_empty() {
                untested.push(Untested::Ops { ops, device: device.clone() });
            }
        }
        untested
    }
}
