//! Turns a crash that happened outside every case into a result, so that it is red until a known bug excuses it.

use crate::cases::select::{CaseId, test_name};
use crate::report::CaseResult;
use crate::worker::Incident;

/// The suite that such results are in.
pub const WORKERS_SUITE: &str = "workers";

/// How an incident is reported.
pub enum Reported {
    Warning(String),
    /// It has no verdict yet.
    Result(Box<CaseResult>),
}

impl Reported {
    pub fn of(incident: Incident, on_reference_side: bool) -> Self {
        let (text_prefix, name_prefix) =
            if on_reference_side { ("on the reference side, ", "baseline_") } else { ("", "") };
        let (moment, mut seen) = match incident {
            Incident::Warning(text) => return Self::Warning(format!("{text_prefix}{text}")),
            Incident::BetweenCases(seen) => ("between_cases", seen),
            Incident::Unloading(seen) => ("unloading", seen),
        };
        seen.problems.iter_mut().for_each(|problem| problem.message.insert_str(0, text_prefix));
        let name = format!("{name_prefix}{moment}");
        let id = CaseId { suite: WORKERS_SUITE.into(), test: test_name(&name, 1), name };
        Self::Result(Box::new(CaseResult::unjudged(id, seen)))
    }
}
