//! One job from start to end: read the case, load its model, and run it in one interpreter or several.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{Observation, steps};
use crate::backend::{Model, Runtime};
use crate::compare::{Comparator, Rule};
use crate::outcome::{Fault, Outcome, Phase};
use crate::suite::{Case, Suites};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub source: Source,
    pub rule: Rule,
    pub task: Task,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Source {
    /// A case of [`Workload::suites`], which the worker reads itself.
    Indexed { suite: usize, index: usize },
    /// A case that was made during the run. These need [`Pace::Announced`](super::Pace) or slower.
    Inline(Box<Case>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    /// Compare outputs with the case's expectations.
    Check,
    /// Ignore the expectations, and hand back the case with typed inputs and every output.
    Record,
}

/// What every job of a run shares. Workers inherit it.
#[derive(Clone)]
pub struct Workload {
    pub suites: Suites,
    pub comparator: Option<Arc<dyn Comparator>>,
    /// How many interpreters of one model run each case at once.
    pub concurrency: usize,
    /// How many times to time the last invoke.
    pub benchmark_runs: Option<usize>,
}

/// The phase under way, in memory that the parent can read after the worker's death.
#[derive(Default)]
#[repr(transparent)]
pub struct PhaseCell(AtomicU8);

impl PhaseCell {
    pub fn set(&self, phase: Option<Phase>) {
        self.0.store(phase.map_or(0, |phase| phase as u8 + 1), Ordering::Relaxed);
    }

    pub fn get(&self) -> Option<Phase> {
        Phase::ALL.get(usize::from(self.0.load(Ordering::Relaxed)).checked_sub(1)?).copied()
    }
}

impl Workload {
    pub fn new(suites: Suites) -> Self {
        Self { suites, comparator: None, concurrency: 1, benchmark_runs: None }
    }

    pub(super) fn run(&self, runtime: &dyn Runtime, job: &Job, phase: &PhaseCell) -> Observation {
        let began = Instant::now();
        let mut observation = guarded(phase, || self.load_and_run(runtime, job, phase));
        observation.duration_us = began.elapsed().as_micros() as u64;
        observation
    }

    fn load_and_run(
        &self,
        runtime: &dyn Runtime,
        job: &Job,
        phase: &PhaseCell,
    ) -> Result<Observation, Fault> {
        phase.set(Some(Phase::Read));
        let case = match &job.source {
            Source::Indexed { suite, index } => &self.suites[*suite].load(*index)?,
            Source::Inline(case) => &**case,
        };
        if job.task == Task::Check && !case.checks_something() {
            return Err(Fault::invalid("the case checks nothing: it has no invoke with an expected output"));
        }
        phase.set(Some(Phase::Load));
        let model = runtime.load(&case.model)?;
        if self.concurrency > 1 && job.task == Task::Check {
            return Ok(self.run_together(&*model, case, job, phase));
        }
        steps::run(&*model, case, job, self, phase, &mut || {})
    }

    /// The interpreters wait for each other before their first invoke, so that their kernels overlap.
    fn run_together(&self, model: &dyn Model, case: &Case, job: &Job, phase: &PhaseCell) -> Observation {
        let barrier = Barrier::new(self.concurrency);
        let run_one = || {
            let mut unmet = Some(&barrier);
            let mut meet = || _ = unmet.take().map(Barrier::wait);
            let observation = guarded(phase, || steps::run(model, case, job, self, phase, &mut meet));
            // One that failed early must not leave the others waiting.
            meet();
            observation
        };
        let mut all: Vec<Observation> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..self.concurrency).map(|_| scope.spawn(run_one)).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
        let failures = all.iter().filter(|one| one.outcome != Outcome::Pass).count();
        let mut chosen =
            all.swap_remove(all.iter().position(|one| one.outcome != Outcome::Pass).unwrap_or(0));
        if failures > 0 {
            chosen.message +=
                &format!("\nin {failures} of {} interpreters running at once", self.concurrency);
        }
        chosen
    }
}

/// Turns a fault, or a panic in a backend that is written in Rust, into the case's outcome.
fn guarded(phase: &PhaseCell, run: impl FnOnce() -> Result<Observation, Fault>) -> Observation {
    let stopped = match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(observation)) => return observation,
        Ok(Err(fault)) => Observation::new(fault.outcome, fault.message),
        Err(panic) => {
            let words =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Observation::new(Outcome::Crash, format!("panicked: {}", words.unwrap_or("no message")))
        }
    };
    Observation { phase: phase.get(), ..stopped }
}
