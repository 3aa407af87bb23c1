//! Cases in worker processes, so that a crash or a hang is one case's outcome.
//!
//! The parent never loads a runtime. Its `pool` hands jobs to workers, which `fork` or `spawn` starts.

mod death;
#[cfg(unix)]
mod fork;
mod launcher;
mod memory;
mod output;
mod pool;
mod protocol;
#[cfg(unix)]
mod signals;
mod spawn;
mod worker;

use std::sync::Arc;

use anyhow::Result;

use self::pool::Pool;
pub use self::spawn::{WORKER_COMMAND, work_for_parent};
use super::{ExecOptions, Executor, Workers, Workload};
use crate::backend::Backend;

pub fn start(
    backend: Arc<dyn Backend>,
    workload: Workload,
    jobs: usize,
    options: &ExecOptions,
) -> Result<Box<dyn Executor>> {
    let is_remote = workload.capabilities.is_remote;
    Ok(match options.workers {
        Workers::Exec => {
            let spawner = spawn::Spawner::new(&*backend, &workload, &options.cases_command)?;
            Box::new(Pool::start(spawner, jobs, options.clone(), is_remote)?)
        }
        #[cfg(unix)]
        Workers::Fork => {
            let forker = fork::Forker::new(backend, workload, jobs, options.owns_process)?;
            Box::new(Pool::start(forker, jobs, options.clone(), is_remote)?)
        }
        #[cfg(not(unix))]
        Workers::Fork => anyhow::bail!("this system cannot fork; leave --workers out"),
    })
}
