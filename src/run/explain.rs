//! Hands a session's failures over to be shrunk, sorted by cause and saved.

use anyhow::Result;

use super::judge::check_delegation;
use super::session::Session;
use crate::cases::Case;
use crate::cases::select::Plan;
use crate::catalogue;
use crate::config::Mode;
use crate::outcome::Outcome;
use crate::report::Cause;
use crate::verdict::Candidate;
use crate::worker::{Executor, Job, Observation, Task};

impl Session<'_> {
    /// Shrinks the failures of this plan on `side`, to find their causes. In `diff`, that is the reference side.
    pub fn explain_failures(&mut self, side: &mut dyn Executor) -> Result<()> {
        self.time_left().into_iter().for_each(|time| self.failures.finish_within(time));
        let Self { plan, judges, config, earlier_cases, probes, writers, .. } = self;
        let is_diff = matches!(config.mode, Mode::Diff(_));
        // Under a delegate only a control run could tell whose fault a smaller case shows.
        let may_excuse =
            side.info().delegate.is_none() && config.expect.policy().ignore_known_bugs && !is_diff;
        let confirmed = probes.confirmed.clone().filter(|_| may_excuse);
        let load = |index| load_failure(plan, index - *earlier_cases);
        self.failures.explain(&load, &mut |index, case, timeout| {
            let name = plan.case_name(index - *earlier_cases);
            let rule = judges[0].rule(&Candidate::in_plan(plan, index - *earlier_cases));
            writers.flush();
            side.set_timeout(timeout);
            let job = Job {
                confirmed: confirmed.clone().filter(|_| catalogue::covers(plan, index - *earlier_cases)),
                ..Job::inline(case.clone(), if is_diff { rule.for_bounds() } else { rule }, Task::Check)
            };
            let seen = side.run_all(&[job]);
            side.set_timeout(config.exec.timeout);
            let mut seen = seen?.remove(0);
            // A new fault must not shrink into a known one.
            if seen.is_excused() {
                return Ok(Observation::new(Outcome::Skipped, "a known fault explains it"));
            }
            if !is_diff {
                check_delegation(&config.expect, name, &mut seen);
            }
            Ok(seen)
        })
    }

    /// Saves as they are the failures of this plan that have not been shrunk.
    pub fn save_unshrunk_failures(&mut self) -> Result<()> {
        // A run that had finished before it was resumed has saved its failures already.
        if self.previous.was_complete {
            return Ok(());
        }
        self.failures.save_unshrunk(&|index| load_failure(&self.plan, index - self.earlier_cases))
    }

    /// Takes a cause that another device has found. Its `cases` are slots.
    pub fn cause_found(&mut self, mut cause: Cause) {
        cause.cases.iter_mut().for_each(|slot| *slot += self.earlier_cases);
        self.failures.include(cause);
    }
}

/// The trials of a bare model have one cause as it is, and such a model may be large, so they are left alone.
fn load_failure(plan: &Plan, slot: usize) -> Option<Case> {
    let position = slot % plan.len();
    let is_bare_model = plan.suite(position).path().is_some_and(crate::cases::is_model);
    if is_bare_model { None } else { plan.load(position).ok() }
}
