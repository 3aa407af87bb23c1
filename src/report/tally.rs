//! Counts results, and decides the exit status.

use std::time::Duration;

use super::model_check::ModelVerdicts;
use super::{CaseResult, RunEnd, RunStart, Untested};
use crate::backend::Extent;
use crate::outcome::{ExitStatus, Verdict};

#[derive(Default)]
pub struct Tally {
    totals: RunEnd,
    models: ModelVerdicts,
    pub reported: usize,
    pub red: usize,
}

impl Tally {
    pub fn add(&mut self, case: &CaseResult) {
        self.reported += 1;
        self.models.add(case);
        self.red += usize::from(case.is_red());
        *self.totals.counts.entry(case.verdict).or_default() += 1;
        *self.totals.outcomes.entry(case.outcome).or_default() += 1;
        self.totals.could_not_fail += usize::from(case.could_not_fail);
        if let Some(delegation) = &case.delegation {
            *self.totals.delegation.entry(delegation.extent).or_default() += 1;
        }
    }

    pub fn warn(&mut self, text: String) {
        self.totals.warnings.push(text);
    }

    /// The counts and the warnings.
    pub fn totals(&self) -> RunEnd {
        RunEnd { models: self.models.all(), ..self.totals.clone() }
    }

    /// `error` is why the run stopped short or could not save its work, if it did.
    pub fn end(
        &self,
        start: &RunStart,
        error: Option<String>,
        untested: Vec<Untested>,
        duration: Duration,
    ) -> (RunEnd, ExitStatus) {
        let missing = start.cases.saturating_sub(self.reported);
        let all_skipped = self.totals.counts.get(&Verdict::Skipped) == Some(&start.cases);
        // A delegate or an op that was not tested says more than that every case was skipped.
        let says_why = untested.iter().any(|what| {
            matches!(what, Untested::Delegate { .. } | Untested::Ops { .. } | Untested::ModelOps { .. })
        });
        let mut end = self.totals();
        let (status, reason) = if self.red > 0 {
            (ExitStatus::Red, error)
        } else if missing > 0 || error.is_some() {
            (ExitStatus::Incomplete, error)
        } else if all_skipped && !start.is_one_shard() && !says_why {
            (ExitStatus::Red, Some("every case was skipped, so nothing was tested".into()))
        } else if !untested.is_empty() {
            for what in &untested {
                if let Untested::NeverCompared { suites } = what {
                    end.never_compared.clone_from(suites);
                }
            }
            let reason = Vec::from_iter(untested.iter().map(ToString::to_string)).join("\n");
            end.untested = untested;
            (ExitStatus::Incomplete, Some(reason))
        } else {
            (ExitStatus::Green, None)
        };
        (end.missing, end.reason) = (missing, reason);
        (end.duration_ms, end.exit_status) = (duration.as_millis() as u64, status.code());
        if start.runtime.delegate.is_some() {
            Extent::ALL.iter().for_each(|extent| _ = end.delegation.entry(*extent).or_default());
        }
        (end, status)
    }
}
