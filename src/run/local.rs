//! Golden cases, on an executor in this machine.

use std::collections::HashMap;

use anyhow::Result;

use super::{Expectations, Judge, Session, SessionOptions};
use crate::exec::{Executor, Job, Next, Observation, Pace, Schedule, Source, Task};
use crate::outcome::ExitStatus;
use crate::report::{Attempt, Device, RunEnd, RunStart};
use crate::select::Plan;

/// An error means that the run could not start.
pub fn run_locally(
    plan: &Plan,
    executor: &mut dyn Executor,
    device: Device,
    expectations: &Expectations,
    options: SessionOptions,
) -> Result<(RunEnd, ExitStatus)> {
    let judge = Judge::new(plan, expectations, executor.info(), &device);
    let start = RunStart { runtime: executor.info().clone(), device, ..RunStart::default() };
    let mut driver = Driver {
        session: Session::start(plan, options, start)?,
        judge,
        attempts: HashMap::new(),
        alone: true,
    };
    let driven = driver.drive(executor);
    Ok(driver.session.finish(driven))
}

struct Driver<'a> {
    session: Session<'a>,
    judge: Judge<'a>,
    /// The failed attempts of the cases that are being tried again.
    attempts: HashMap<usize, Vec<Attempt>>,
    alone: bool,
}

impl Driver<'_> {
    fn drive(&mut self, executor: &mut dyn Executor) -> Result<()> {
        for slot in self.session.pending() {
            let lost = || Some(self.judge.conclude(slot, self.session.lost_twice(slot)?, Vec::new()));
            if let Some(result) = self.judge.skipped(slot).or_else(lost) {
                self.session.case_ended(slot, result);
            }
        }
        executor.run(&self.session.suspects(), Pace::Alone, self)?;
        self.alone = false;
        let pace = if self.session.announces_starts() { Pace::Announced } else { Pace::Ahead };
        executor.run(&self.session.pending(), pace, self)
    }
}

impl Schedule for Driver<'_> {
    fn job(&mut self, slot: usize) -> Job {
        let (suite, index) = self.session.plan.source(slot);
        Job { source: Source::Indexed { suite, index }, rule: self.judge.rule(slot), task: Task::Check }
    }

    fn started(&mut self, slot: usize) {
        self.session.case_started(slot, self.alone, None);
    }

    fn finished(&mut self, slot: usize, observation: Observation) -> Next {
        let mut result =
            self.judge.conclude(slot, observation, self.attempts.remove(&slot).unwrap_or_default());
        if self.judge.wants_retry(&result) {
            result.attempts.push(Attempt {
                outcome: result.outcome,
                message: result.message,
                duration_us: result.duration_us,
            });
            self.attempts.insert(slot, result.attempts);
            return Next::Again;
        }
        self.session.case_ended(slot, result);
        Next::Done
    }

    fn keep_going(&mut self) -> bool {
        self.session.keep_going()
    }
}
