//! Takes a run through further seeds, for as long as `--duration` leaves time.

use anyhow::Result;

use super::session::Session;
use crate::cases::generated::{Wanted, generated_suites};

/// Calls `run_plan` for the session's plan, and then for the plan of each further seed, with that seed.
pub fn run_every_seed<'a>(
    session: &mut Session<'a>,
    mut run_plan: impl FnMut(&mut Session<'a>, Option<u64>) -> Result<()>,
) -> Result<()> {
    run_plan(session, None)?;
    let config = session.config;
    let Some(conformance) = config.mode.conformance().filter(|conformance| conformance.duration.is_some())
    else {
        return Ok(());
    };
    let mut seed = conformance.seed;
    while session.cases_left() == 0 && session.keep_going() {
        seed = seed.wrapping_add(1);
        let suites = generated_suites(&Wanted { seed, ..conformance.wanted() });
        // The probes of the catalogue are the same for every seed.
        if suites.is_empty() {
            break;
        }
        session.go_on_with(config.selection.plan(suites)?);
        run_plan(session, Some(seed))?;
    }
    if session.cases_left() > 0 && session.has_run_out_of_time {
        session.drop_cases_left();
    }
    Ok(())
}
