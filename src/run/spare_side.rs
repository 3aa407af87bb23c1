//! A side that runs a failure again in another way, as the control run does without the delegate.

use std::sync::Arc;

use anyhow::{Context, Result};

use crate::backend::Backend;
use crate::cases::Suites;
use crate::verdict::Control;
use crate::worker::{self, ExecOptions, Executor, Job, Observation};

/// It starts when it is first needed, since many runs have no probe and no failure.
pub struct SpareSide {
    backend: Arc<dyn Backend>,
    suites: Suites,
    options: ExecOptions,
    started: Option<Box<dyn Executor>>,
}

impl SpareSide {
    pub fn new(backend: Arc<dyn Backend>, suites: Suites, options: &ExecOptions) -> Self {
        Self { backend, suites, options: ExecOptions { jobs: Some(1), ..options.clone() }, started: None }
    }

    pub fn executor(&mut self) -> Result<&mut dyn Executor> {
        let side = match &mut self.started {
            Some(side) => side,
            none => none
                .insert(worker::start(self.backend.clone(), self.suites.clone(), &self.options).context(
                    "the library cannot start without its delegate, so failures cannot be blamed",
                )?),
        };
        Ok(&mut **side)
    }

    /// Runs a job again that has failed as `seen` says.
    pub fn repeat(&mut self, job: Job, seen: &Observation) -> Result<Control> {
        Ok(Control::new(seen, &self.executor()?.run_all(&[Job { timed_runs: None, ..job }])?[0]))
    }
}
