//! Shrinks what has been cut out of a model.

use std::time::{Duration, Instant};

use anyhow::Result;
use tflite_model::Graph;

use super::{Finding, Sides};
use crate::cases::Case;
use crate::cases::generated::describe_model;
use crate::compare::Rule;
use crate::explain::shrink::{Bench, shrink};
use crate::outcome::Outcome;
use crate::report::{ShrunkFinding, WrongSide, needs_sentence};
use crate::worker::Observation;

pub struct FindingShrinker {
    pub timeout: Duration,
    pub time_left: Duration,
}

impl FindingShrinker {
    /// Makes the finding's case smaller, and gives lines that describe it. The wrong side is judged by the exact
    /// values, so a case cannot shrink into a harmless difference between the sides.
    pub fn shrink(&mut self, sides: &mut Sides, finding: &mut Finding, rule: Rule) -> Result<Vec<String>> {
        let wrong_side = finding.details.wrong_side;
        if self.time_left.is_zero() || matches!(wrong_side, Some(WrongSide::Neither | WrongSide::Unknown)) {
            return Ok(Vec::new());
        }
        let (outcome, timeout, rule) = (finding.outcome, self.timeout, rule.for_bounds());
        let (wrong, other) = match wrong_side {
            Some(WrongSide::Reference) => (&mut *sides.reference, &mut *sides.tested),
            _ => (&mut *sides.tested, &mut *sides.reference),
        };
        // A case must not shrink into another fault, which the two sides share.
        let asks_other = wrong_side != Some(WrongSide::Both) && !other.info().is_exact();
        let mut run = |case: &Case, deadline| {
            wrong.set_timeout(deadline);
            let seen = wrong.check(case, rule);
            wrong.set_timeout(timeout);
            let seen = seen?;
            let is_shared =
                asks_other && seen.outcome() == outcome && other.check(case, rule)?.outcome() == outcome;
            Ok(if is_shared { Observation::new(Outcome::Skipped, "both sides fail it") } else { seen })
        };
        let until = Instant::now() + self.time_left;
        let shrunk = shrink(&finding.case, outcome, &mut Bench { run: &mut run, timeout, until });
        self.time_left = until.saturating_duration_since(Instant::now());
        let shrunk = match shrunk {
            Ok(shrunk) => shrunk,
            Err(why) => return Ok(vec![format!("it was not shrunk: {why:#}")]),
        };
        let (needs, model) = (
            shrunk.needs(),
            Graph::read(&shrunk.case.model).map(|graph| describe_model(&graph)).unwrap_or_default(),
        );
        let lines = vec![
            needs_sentence(&needs).map_or("shrunk:".into(), |needs| format!("shrunk, it {needs}:")),
            model.clone(),
        ];
        finding.details.shrunk = Some(ShrunkFinding {
            needs,
            model,
            message: shrunk.seen.message(),
            severity: Some(shrunk.severity()),
        });
        finding.case = shrunk.case;
        Ok(lines)
    }
}
