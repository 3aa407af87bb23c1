//! What the pool needs from a way of starting workers.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::death::Death;
use super::protocol::{Reply, Request};
use crate::outcome::{Fault, Phase};
use crate::util::interrupt;

/// The parent wakes at least this often, to check deadlines and memory.
pub const TICK: Duration = Duration::from_millis(20);

pub trait Launcher {
    type Process: Process;

    /// Starts the worker with this index. Its first reply will say whether its runtime has started.
    fn launch(&mut self, index: usize, timeout: Duration) -> Result<Self::Process>;

    /// Waits up to a tick for one of these workers to need attention.
    fn wait(&mut self, processes: &mut [&mut Self::Process]);

    /// Kills a worker if it still lives, and tells how it ended. An error means that the launcher is broken.
    fn end(&mut self, process: &mut Self::Process) -> Result<Death>;

    /// Starts over. It is called before all the workers are dropped.
    fn reset(&mut self) {}

    /// Waits for a worker's next reply.
    fn await_reply(&mut self, process: &mut Self::Process, timeout: Duration) -> io::Result<Reply> {
        let began = Instant::now();
        while began.elapsed() < timeout {
            if interrupt::requested() {
                return Ok(Reply::Started(Err(Fault::error("interrupted"))));
            }
            process.send()?;
            process.drain_output();
            self.wait(&mut [process]);
            if let Some(reply) = process.next_reply()? {
                return Ok(reply);
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}

/// The parent's handle on one worker. No call blocks, so the two can never wait for each other.
pub trait Process {
    fn id(&self) -> u32;

    fn queue(&mut self, request: &Request) -> io::Result<()>;

    /// Sends as much of what is queued as the worker has room for. Returns whether anything was sent.
    fn send(&mut self) -> io::Result<bool>;

    /// The next reply that has fully arrived. It is an error if there is none and the worker has gone.
    fn next_reply(&mut self) -> io::Result<Option<Reply>>;

    /// Keeps a worker that prints a lot from blocking on a full pipe.
    fn drain_output(&mut self) {}

    /// After its end: the last of what it printed, since the case before.
    fn last_output(&mut self) -> String;

    /// After its end: where it was in a case, if it was in one.
    fn last_phase(&self) -> Option<Phase>;
}
