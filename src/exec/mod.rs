//! Runs cases: their steps, worker processes and deadlines. Knows nothing of output formats.

mod in_process;
#[cfg(all(unix, not(target_os = "ios")))]
mod isolated;
mod job;
mod observation;
mod steps;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use job::{Job, Source, Task, Workload};
pub use observation::{Observation, Timing};

use crate::backend::{Backend, RuntimeInfo};

#[derive(Clone, Copy, Debug)]
pub struct ExecOptions {
    /// Cases run in forked workers, where the platform can fork. The process must have no other thread.
    pub isolate: bool,
    /// Refuses to fork beside other threads. This is for a process that belongs to a user of the library.
    pub checks_threads: bool,
    pub jobs: usize,
    pub timeout: Duration,
    /// The most private memory that a worker may hold, in bytes. By default, three quarters of the machine's.
    pub max_memory: Option<u64>,
}

impl ExecOptions {
    pub const IN_PROCESS: Self =
        Self { isolate: false, checks_threads: false, jobs: 1, timeout: Duration::MAX, max_memory: None };
}

/// How eagerly jobs are handed to workers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// Workers are given a few jobs ahead, so a start is told as it happens, or just after.
    Ahead,
    /// A job is handed over only after its start has been told and flushed.
    Announced,
    /// The same, and one job at a time.
    Alone,
}

/// What an executor asks and tells while it runs. A ticket is the caller's number for a job.
pub trait Schedule {
    /// May be asked again for the same ticket, if the job was queued on a worker that died.
    fn job(&mut self, ticket: usize) -> Job;

    fn started(&mut self, _ticket: usize) {}

    fn finished(&mut self, ticket: usize, observation: Observation) -> Next;

    /// Called whenever there is a pause: the moment to flush. `false` abandons the jobs that are left.
    fn keep_going(&mut self) -> bool {
        !crate::util::interrupt::requested()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Done,
    /// Run the same ticket again.
    Again,
}

/// A started runtime that takes jobs.
pub trait Executor {
    fn info(&self) -> &RuntimeInfo;

    /// Finishes every ticket exactly once (and again when asked), unless told to stop. An error means
    /// that the executor itself broke.
    fn run(&mut self, tickets: &[usize], pace: Pace, schedule: &mut dyn Schedule) -> Result<()>;
}

/// Loads the runtime and starts its first worker, so that an error here means that nothing can run.
pub fn start(
    backend: Arc<dyn Backend>,
    workload: Workload,
    options: ExecOptions,
) -> Result<Box<dyn Executor>> {
    #[cfg(all(unix, not(target_os = "ios")))]
    if options.isolate {
        return Ok(Box::new(isolated::Pool::start(backend, workload, options)?));
    }
    let _ = (options.isolate, options.checks_threads, options.jobs, options.timeout, options.max_memory);
    Ok(Box::new(in_process::InProcess::start(&*backend, workload)?))
}
