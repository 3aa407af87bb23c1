//! Cases on the caller's thread, with no isolation and no deadline: for iOS, debuggers and plain `#[test]`s.

use std::time::Duration;

use anyhow::Result;

use super::exit_guard::ExitGuard;
use super::phase::PhaseCell;
use super::run_job::Progress;
use super::{Executor, Next, Pace, Schedule, Workload};
use crate::backend::{Backend, Runtime, RuntimeInfo};

pub struct InProcess {
    runtime: Box<dyn Runtime>,
    info: RuntimeInfo,
    workload: Workload,
    // This field is dropped last, so that it also covers the runtime's end.
    _exit_guard: ExitGuard,
}

impl InProcess {
    pub fn start(backend: &dyn Backend, workload: Workload) -> Result<Self> {
        let _exit_guard = ExitGuard::new();
        let mut runtime = backend.open()?;
        Ok(Self { info: super::start_runtime(&mut *runtime)?, runtime, workload, _exit_guard })
    }
}

impl Executor for InProcess {
    fn info(&self) -> &RuntimeInfo {
        &self.info
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.runtime.set_timeout(timeout);
    }

    fn run(&mut self, job_ids: &[usize], _: Pace, schedule: &mut dyn Schedule) -> Result<()> {
        for &job_id in job_ids {
            if !schedule.keep_going() {
                break;
            }
            schedule.started(job_id);
            while schedule.keep_going() {
                let progress = Progress { phase: &PhaseCell::new(&|_| {}), report: &|_, _| {} };
                let observation = self.workload.run(&*self.runtime, &schedule.job(job_id), progress)?;
                if schedule.finished(job_id, observation) == Next::Done {
                    break;
                }
            }
        }
        Ok(())
    }
}
