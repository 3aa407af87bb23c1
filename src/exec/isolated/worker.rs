//! A worker's life: take a job, run it, send back what was seen.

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
    SoFar(usize, Observation),
    Done(Observation),
}

/// Memory that the parent and its workers share: a phase for each seat, on a cache line of its own.
pub struct Board {
    start: *mut libc::c_void,
    seats: usize,
}

const SEAT_SIZE: usize = 128;

impl Board {
    pub fn new(seats: usize) -> io::Result<Self> {
        let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a fresh mapping, at an address of the kernel's choosing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), seats * SEAT_SIZE, access, sharing, -1, 0) };
        if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(Self { start, seats }) }
    }

    pub fn seat(&self, seat: usize) -> &PhaseCell {
        assert!(seat < self.seats);
        // SAFETY: it is inside the mapping, and any byte is a valid atomic.
        unsafe { &*self.start.byte_add(seat * SEAT_SIZE).cast() }
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        // SAFETY: seats borrow the board, so none is left.
        unsafe { libc::munmap(self.start, self.seats * SEAT_SIZE) };
    }
}

pub fn work(
    mut channel: Channel,
    mut capture: Capture,
    runtime: &mut dyn Runtime,
    workload: &Workload,
    phase: &PhaseCell,
) -> io::Result<()> {
    child::volunteer_for_oom_killer();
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
            // If the parent has gone, sending the result will tell.
            let mut channel = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let _ = channel.send(&Reply::SoFar(interpreter, seen.clone()));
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
