//! A worker's life: take a job, run it, send back what was seen.

use std::io;

use super::capture::Capture;
use super::channel::Channel;
use super::child;
use crate::backend::{Runtime, RuntimeInfo};
use crate::exec::job::PhaseCell;
use crate::exec::{Job, Workload};
use crate::outcome::Outcome;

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
    let started: Result<RuntimeInfo, String> =
        runtime.start().map(|()| runtime.info()).map_err(|error| format!("{error:#}"));
    channel.send(&started)?;
    while started.is_ok() {
        let job: Job = channel.receive()?;
        let mut observation = workload.run(runtime, &job, phase);
        capture.drain();
        let printed = capture.take();
        if observation.outcome != Outcome::Pass {
            observation.output = printed;
        }
        // From here on, a death is not the case's doing.
        phase.set(None);
        channel.send(&observation)?;
    }
    Ok(())
}
