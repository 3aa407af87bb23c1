//! Shrinks what `--localize` has cut out of a model.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::blame::WrongSide;
use super::{Finding, Sides};
use crate::compare::Rule;
use crate::exec::Observation;
use crate::model::Graph;
use crate::outcome::Outcome;
use crate::report::needs_sentence;
use crate::shrink::{Bench, shrink};
use crate::suite::Case;
use crate::suite::generated::describe_model;
use crate::suite::write::as_saved;

pub struct FindingShrinker {
    pub timeout: Duration,
    pub time_left: Duration,
}

impl FindingShrinker {
    /// Makes the finding's case smaller, and gives lines that describe it. The wrong side is judged by the exact
    /// values, so a case cannot shrink into a harmless difference between the sides.
    pub fn shrink(&mut self, sides: &mut Sides, finding: &mut Finding, rule: Rule) -> Result<Vec<String>> {
        let wrong_side = finding.wrong_side;
        if self.time_left.is_zero() || matches!(wrong_side, Some(WrongSide::Neither | WrongSide::Unknown)) {
            return Ok(Vec::new());
        }
        let (outcome, tolerance, timeout) = (finding.outcome, finding.case.tolerance, self.timeout);
        let record = |sides: &mut Sides, case: &Case| -> Result<Option<Case>> {
            Ok(sides.baseline.record(&Case { tolerance, is_generated: false, ..case.clone() })?.ok())
        };
        // A saved finding holds the baseline side's values and no bounds, so the error must stay large enough.
        let shows_when_saved = |sides: &mut Sides, case: &Case| -> Result<bool> {
            let Some(saved) = record(sides, case)?.and_then(|recorded| as_saved(&recorded).ok()) else {
                return Ok(false);
            };
            Ok(outcome != Outcome::Mismatch || sides.tested.check(&saved, rule)?.outcome() == outcome)
        };
        let must_show = shows_when_saved(sides, &finding.case)?;
        let mut run = |case: &Case, timeout| {
            let wrong = if wrong_side == Some(WrongSide::Baseline) {
                &mut *sides.baseline
            } else {
                &mut *sides.tested
            };
            wrong.set_timeout(timeout);
            let seen = wrong.check(case, rule.for_bounds());
            wrong.set_timeout(self.timeout);
            match seen? {
                seen if seen.passed() || !must_show || shows_when_saved(sides, case)? => Ok(seen),
                _ => Ok(Observation::new(Outcome::Skipped, "the sides are too close")),
            }
        };
        let until = Instant::now() + self.time_left;
        let shrunk = shrink(&finding.case, outcome, &mut Bench { run: &mut run, timeout, until });
        self.time_left = until.saturating_duration_since(Instant::now());
        let shrunk = match shrunk {
            Ok(shrunk) => shrunk,
            Err(why) => return Ok(vec![format!("it was not shrunk: {why:#}")]),
        };
        let Some(case) = record(sides, &shrunk.case)? else { return Ok(Vec::new()) };
        let (needs, model) = (
            shrunk.needs(),
            Graph::read(&case.model).map(|graph| describe_model(&graph)).unwrap_or_default(),
        );
        let lines = vec![
            needs_sentence(&needs).map_or("shrunk:".into(), |needs| format!("shrunk, it {needs}:")),
            model.clone(),
        ];
        finding.extra.insert("shrunk".into(), json!({ "needs": needs, "model": model }));
        finding.case = case;
        Ok(lines)
    }
}
