//! Finds the suites on which `diff` compared nothing.

use std::collections::BTreeMap;

use crate::cases::is_model;
use crate::cases::select::Plan;
use crate::outcome::Outcome;
use crate::report::{CaseResult, Untested};

/// The counts of each device's copy of each suite, by the numbers of both.
#[derive(Default)]
pub struct Compared(BTreeMap<(usize, usize), Counts>);

#[derive(Default)]
struct Counts {
    results: usize,
    /// Those that could not be compared, and not because the user chose to skip them.
    refused: usize,
    skipped: usize,
    empty: usize,
}

impl Compared {
    pub fn add(&mut self, plan: &Plan, case: &CaseResult, is_skip_accepted: bool) {
        let (copy, position) = (case.index / plan.len(), case.index % plan.len());
        let counts = self.0.entry((copy, plan.source(position).0)).or_default();
        let is_skipped = case.outcome == Outcome::Skipped;
        counts.results += 1;
        counts.refused += usize::from(is_skipped && !is_skip_accepted);
        counts.skipped += usize::from(is_skipped);
        counts.empty += usize::from(case.diff.empty_outputs && !is_skipped);
    }

    pub fn untested(&self, plan: &Plan) -> Vec<Untested> {
        let refused = self.suites_where(plan, |counts| counts.refused == counts.results);
        let empty = self
            .suites_where(plan, |counts| counts.empty > 0 && counts.empty + counts.skipped == counts.results);
        let refused = (!refused.is_empty()).then_some(Untested::NeverCompared { suites: refused });
        refused
            .into_iter()
            .chain((!empty.is_empty()).then_some(Untested::EmptyOutputs { suites: empty }))
            .collect()
    }

    /// If only part of a zip ran, the rest may have been compared in another shard. The trials of a bare model are
    /// all alike.
    fn suites_where(&self, plan: &Plan, holds: impl Fn(&Counts) -> bool) -> Vec<String> {
        let suites = self.0.iter().map(|((_, suite), counts)| (&plan.suites[*suite], counts));
        suites
            .filter(|(suite, counts)| {
                counts.results >= suite.case_count() || suite.path().is_some_and(is_model)
            })
            .filter(|(_, counts)| holds(counts))
            .map(|(suite, _)| suite.name().into())
            .collect()
    }
}
