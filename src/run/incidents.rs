//! Gives a result to a crash that happened outside every case, so that it is red until a known bug excuses it.

use super::Session;
use crate::exec::Incident;
use crate::report::CaseResult;
use crate::select::{CaseId, test_name};

/// The suite that such results are in.
pub const WORKERS_SUITE: &str = "workers";

impl Session<'_> {
    pub fn report_incidents(&mut self, incidents: Vec<Incident>, on_baseline_side: bool) {
        let (text_prefix, name_prefix) =
            if on_baseline_side { ("on the baseline side, ", "baseline_") } else { ("", "") };
        for incident in incidents {
            let (moment, mut seen) = match incident {
                Incident::Warning(text) => {
                    self.warn(format!("{text_prefix}{text}"));
                    continue;
                }
                Incident::BetweenCases(seen) => ("between_cases", seen),
                Incident::Unloading(seen) => ("unloading", seen),
            };
            seen.problems.iter_mut().for_each(|problem| problem.message.insert_str(0, text_prefix));
            let name = format!("{name_prefix}{moment}");
            let id = CaseId { suite: WORKERS_SUITE.into(), test: test_name(&name, 1), name };
            self.add_result_outside_cases(CaseResult::unjudged(id, seen), 0);
        }
    }
}
