//! Runs cases: their steps, worker processes and deadlines. Knows nothing of output formats.

mod exit_guard;
mod in_process;
#[cfg(not(target_os = "ios"))]
mod isolated;
mod job;
mod memory_guard;
mod observation;
mod phase;
mod run_job;
mod steps;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
#[cfg(not(target_os = "ios"))]
pub use isolated::{WORKER_COMMAND, work_for_parent};
use job::Workload;
pub use job::{Job, Source, Task};
pub use observation::{Exposure, Observation, Problem, Timing};
use serde::{Deserialize, Serialize};
pub use steps::is_poison;

use crate::backend::{Backend, Machine, Runtime, RuntimeInfo, loaded_libraries};
use crate::cases::{Case, Suites};
use crate::compare::{Comparator, Rule};
use crate::util::parallel::cores;

crate::outcome::named_enum! {
    /// How worker processes are started.
    Workers {
        /// As copies of a process that has loaded the library. The runner must have no other thread.
        Fork = "fork",
        /// As new runs of this program.
        Exec = "exec",
    }
}

impl Default for Workers {
    /// The variable lets a whole test suite use the other kind.
    fn default() -> Self {
        let named = std::env::var("RUNNER_WORKERS").unwrap_or_default();
        let usual = if cfg!(any(target_os = "macos", windows)) { Self::Exec } else { Self::Fork };
        Self::ALL.iter().copied().find(|workers| workers.as_str() == named).unwrap_or(usual)
    }
}

#[derive(Clone)]
pub struct ExecOptions {
    /// Cases run in worker processes, where the system allows any.
    pub isolate: bool,
    pub workers: Workers,
    /// For [`Workers::Exec`]: the arguments of a run that has the same suites.
    pub cases_command: Vec<OsString>,
    /// By default there is one for each core, or only one if the backend computes on an accelerator.
    pub jobs: Option<usize>,
    pub timeout: Duration,
    /// The most private memory that a worker may hold, in bytes. By default, three quarters of the machine's.
    pub max_memory: Option<u64>,
    /// The process is the runner's own. A library user's may have other threads, which forbid a fork, and exit
    /// handlers, which must not run in a worker.
    pub owns_process: bool,
    pub concurrency: usize,
    pub comparator: Option<Arc<dyn Comparator>>,
}

impl Default for ExecOptions {
    /// One worker, for a command that only asks the runtime questions.
    fn default() -> Self {
        Self {
            isolate: true,
            workers: Workers::default(),
            cases_command: Vec::new(),
            jobs: Some(1),
            timeout: Duration::from_secs(30),
            max_memory: None,
            owns_process: true,
            concurrency: 1,
            comparator: None,
        }
    }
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

/// What an executor asks and tells while it runs. A job id is the caller's number for a job.
pub trait Schedule {
    /// May be asked again for the same job, if the job was queued on a worker that died.
    fn job(&mut self, job_id: usize) -> Job;

    /// May be told again for the same job.
    fn started(&mut self, _job_id: usize) {}

    fn finished(&mut self, job_id: usize, observation: Observation) -> Next;

    /// Called whenever there is a pause: the moment to flush. `false` abandons the jobs that are left.
    fn keep_going(&mut self) -> bool {
        !crate::util::interrupt::requested()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Done,
    /// Run the same job again.
    Again,
}

/// Something that happened to a worker, for which no case was blamed.
pub enum Incident {
    /// It was not the library's doing, as when a worker is killed from outside.
    Warning(String),
    /// The library crashed or exited while the worker waited for a case.
    BetweenCases(Observation),
    /// The library crashed or hung as it unloaded.
    Unloading(Observation),
}

/// A started runtime that takes jobs.
pub trait Executor {
    fn info(&self) -> &RuntimeInfo;

    /// How many cases it runs at once.
    fn jobs(&self) -> usize {
        1
    }

    /// Changes the deadline of the jobs to come, where jobs have one.
    fn set_timeout(&mut self, _timeout: Duration) {}

    /// Finishes every job exactly once (and again when asked), unless told to stop. An error means
    /// that the executor itself broke.
    fn run(&mut self, job_ids: &[usize], pace: Pace, schedule: &mut dyn Schedule) -> Result<()>;

    /// Ends the workers, and tells what happened to them outside their cases.
    fn shut_down(&mut self) -> Vec<Incident> {
        Vec::new()
    }
}

impl dyn Executor + '_ {
    /// Runs jobs that belong to no plan, and returns what each saw.
    pub fn run_all(&mut self, jobs: &[Job]) -> Result<Vec<Observation>> {
        struct Collector<'a>(&'a [Job], Vec<Option<Observation>>);
        impl Schedule for Collector<'_> {
            fn job(&mut self, job_id: usize) -> Job {
                self.0[job_id].clone()
            }

            fn finished(&mut self, job_id: usize, observation: Observation) -> Next {
                self.1[job_id] = Some(observation);
                Next::Done
            }
        }
        let mut collector = Collector(jobs, vec![None; jobs.len()]);
        self.run(&Vec::from_iter(0..jobs.len()), Pace::Announced, &mut collector)?;
        collector.1.into_iter().map(|seen| seen.context("interrupted")).collect()
    }

    pub fn check(&mut self, case: &Case, rule: Rule) -> Result<Observation> {
        Ok(self.run_all(&[Job::inline(case.clone(), rule, Task::Check)])?.remove(0))
    }

    /// The case, expecting what this side computes; or why it could not run.
    pub fn record(&mut self, case: &Case) -> Result<Result<Case, Problem>> {
        let mut seen = self.run_all(&[Job::inline(case.clone(), Rule::default(), Task::Compute)])?.remove(0);
        let recorded = seen.recorded.take().map(|recorded| Case { model: case.model.clone(), ..recorded });
        Ok(recorded.ok_or_else(|| Problem::new(seen.outcome(), seen.message())))
    }
}

fn start_runtime(runtime: &mut dyn Runtime) -> Result<RuntimeInfo> {
    runtime.start()?;
    Ok(RuntimeInfo { libraries: loaded_libraries(), ..runtime.info() })
}

/// Loads the runtime and starts its first worker, so that an error here means that nothing can run.
pub fn start(backend: Arc<dyn Backend>, suites: Suites, options: &ExecOptions) -> Result<Box<dyn Executor>> {
    let (capabilities, concurrency) = (backend.capabilities(), options.concurrency);
    ensure!(concurrency > 0, "the concurrency must be 1 or more");
    ensure!(concurrency == 1 || capabilities.threads, "this backend has no threads; leave --concurrency out");
    let jobs = options.jobs.unwrap_or_else(|| if capabilities.machine == Machine::Cpu { cores() } else { 1 });
    let jobs = if capabilities.machine == (Machine::Microcontroller { is_single: true }) { 1 } else { jobs };
    let workload = Workload { suites, comparator: options.comparator.clone(), concurrency, capabilities };
    let mut executor = match options.isolate {
        #[cfg(not(target_os = "ios"))]
        true => isolated::start(backend, workload, jobs, options)?,
        _ => Box::new(in_process::InProcess::start(&*backend, workload)?) as Box<dyn Executor>,
    };
    #[cfg(target_os = "ios")]
    let _ = (jobs, options.max_memory, options.owns_process);
    executor.set_timeout(options.timeout);
    Ok(executor)
}
