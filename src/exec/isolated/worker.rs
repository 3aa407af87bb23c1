//! A worker takes a job, runs it, and sends back what it observed.

use std::io;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::capture::Capture;
use super::channel::Channel;
use super::child;
use crate::backend::Runtime;
use crate::exec::job::{PhaseCell, Progress};
use crate::exec::{Job, Observation, Workload, start_runtime};
use crate::outcome::Fault;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Run(Job),
    /// Run the libraries' exit handlers, and end.
    Exit,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// What one interpreter has seen of a case that is still running.
    Partial(usize, Observation),
    Done(Observation),
}

/// The phase that each worker is in. The memory is shared, so the parent can read it after a worker has died.
pub struct SharedPhases {
    start: *mut libc::c_void,
    worker_count: usize,
}

/// Each worker's phase has a cache line of its own.
const CELL_SIZE: usize = 128;

impl SharedPhases {
    pub fn new(worker_count: usize) -> io::Result<Self> {
        let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a fresh mapping, at an address of the kernel's choosing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), worker_count * CELL_SIZE, access, sharing, -1, 0) };
        if start == libc::MAP_FAILED {
            Err(io::Error::last_os_error())
        } else {
            Ok(Self { start, worker_count })
        }
    }

    pub fn of(&self, index: usize) -> &PhaseCell {
        assert!(index < self.worker_count);
        // SAFETY: it is inside the mapping, and any byte is a valid atomic.
        unsafe { &*self.start.byte_add(index * CELL_SIZE).cast() }
    }
}

impl Drop for SharedPhases {
    fn drop(&mut self) {
        // SAFETY: every cell borrows `self`, so none is still in use.
        unsafe { libc::munmap(self.start, self.worker_count * CELL_SIZE) };
    }
}

pub fn work(
    mut channel: Channel,
    mut capture: Capture,
    runtime: &mut dyn Runtime,
    workload: &Workload,
    phase: &PhaseCell,
) -> io::Result<()> {
    child::raise_oom_score();
    child::keep_freed_memory();
    let started = start_runtime(runtime).map_err(Fault::from_error);
    channel.send(&started)?;
    while started.is_ok() {
        let Request::Run(job) = channel.receive()? else {
            // SAFETY: this process has nothing left to do but to end as any program does.
            unsafe { libc::exit(0) }
        };
        let shared = Mutex::new(&mut channel);
        let report = |interpreter, seen: &Observation| {
            // An error can be ignored here, because sending the final result will fail too.
            let mut channel = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let _ = channel.send(&Reply::Partial(interpreter, seen.clone()));
        };
        let mut observation = workload.run(runtime, &job, Progress { phase, report: &report });
        capture.drain();
        let printed = capture.take();
        if !observation.passed() {
            observation.output = printed;
        }
        // From here on, a death is not the case's doing.
        phase.set(None);
        channel.send(&Reply::Done(observation))?;
    }
    Ok(())
}
