//! Workers that are forked from a server, which has loaded the library once.
//!
//! They start quickly, and they also start under qemu-user, where a program cannot exec itself.

mod capture;
mod channel;
mod child;
mod phases;
mod server;

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::Pid;

use self::capture::Capture;
use self::channel::Channel;
use self::phases::SharedPhases;
use self::server::Server;
use super::death::Death;
use super::launcher::{Launcher, Process, TICK};
use super::protocol::{Reply, Request};
use crate::backend::Backend;
use crate::outcome::Phase;
use crate::util::threads::is_only_thread;
use crate::worker::Workload;

pub struct Forker {
    // Dropping the server ends its workers.
    server: Option<Server>,
    phases: SharedPhases,
    backend: Arc<dyn Backend>,
    workload: Workload,
    owns_process: bool,
}

pub struct Forked {
    pid: Pid,
    index: usize,
    channel: Channel,
    capture: Capture,
    /// Whether the socket has something to read.
    is_readable: bool,
    /// A worker collects its own output. The parent reads it too only while a case takes long.
    is_slow: bool,
    last_phase: Option<Phase>,
}

impl Forker {
    pub fn new(
        backend: Arc<dyn Backend>,
        workload: Workload,
        jobs: usize,
        owns_process: bool,
    ) -> Result<Self> {
        Ok(Self { server: None, phases: SharedPhases::new(jobs)?, backend, workload, owns_process })
    }
}

impl Launcher for Forker {
    type Process = Forked;

    fn launch(&mut self, index: usize, timeout: Duration) -> Result<Forked> {
        ensure!(
            self.server.is_some() || self.owns_process || is_only_thread(),
            "`isolate` forks, which is unsafe beside other threads; call it from a `main` that has started none, \
             as in a test with `harness = false`"
        );
        let server = match &mut self.server {
            Some(server) => server,
            none => none.insert(Server::start(&*self.backend, &self.workload, &self.phases, timeout)?),
        };
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let (capture, output) = Capture::open()?;
        self.phases.of(index).set(None);
        let pid = server.spawn(index, theirs, output, &capture)?;
        let channel = Channel::new(ours);
        Ok(Forked { pid, index, channel, capture, is_readable: false, is_slow: false, last_phase: None })
    }

    fn wait(&mut self, processes: &mut [&mut Forked]) {
        let sockets = processes.iter().map(|process| {
            let room = if process.channel.has_unsent() { PollFlags::POLLOUT } else { PollFlags::empty() };
            PollFd::new(process.channel.socket.as_fd(), PollFlags::POLLIN | room)
        });
        let slow = processes.iter().filter(|process| process.is_slow);
        let pipes = slow.map(|process| PollFd::new(process.capture.pipe.as_fd(), PollFlags::POLLIN));
        let mut watched = Vec::from_iter(sockets.chain(pipes));
        // If the poll fails, nothing is marked as ready, and the next tick tries again.
        let _ = poll(&mut watched, TICK.as_millis() as u8);
        let ready = Vec::from_iter(watched.iter().map(|socket| socket.any() != Some(false)));
        processes.iter_mut().zip(ready).for_each(|(process, ready)| process.is_readable = ready);
    }

    fn end(&mut self, process: &mut Forked) -> Result<Death> {
        let death = self.server.as_mut().and_then(|server| server.reap(process.pid).ok());
        // What it sent just before its end is still in the socket.
        while process.channel.fill().is_ok() {}
        process.last_phase = self.phases.of(process.index).get();
        death.context("the fork server has gone")
    }

    fn reset(&mut self) {
        self.server = None;
    }
}

impl Process for Forked {
    fn id(&self) -> u32 {
        self.pid.as_raw() as u32
    }

    fn queue(&mut self, request: &Request) -> io::Result<()> {
        self.channel.queue(request)
    }

    fn send(&mut self) -> io::Result<bool> {
        self.channel.flush()
    }

    fn next_reply(&mut self) -> io::Result<Option<Reply>> {
        let mut reply = self.channel.inbox.next()?;
        if reply.is_none() && std::mem::take(&mut self.is_readable) {
            match self.channel.fill() {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => reply = self.channel.inbox.next()?,
            }
        }
        if let Some(Reply::Started(Ok(_)) | Reply::Done(_) | Reply::Last(_)) = reply {
            let printed_earlier = self.capture.tail.take();
            if let Some(Reply::Done(seen) | Reply::Last(seen)) = &mut reply
                && !seen.passed()
            {
                seen.output.insert_str(0, &printed_earlier);
            }
            self.is_slow = false;
        }
        Ok(reply)
    }

    fn drain_output(&mut self) {
        self.is_slow = true;
        self.capture.drain();
    }

    fn last_output(&mut self) -> String {
        self.capture.take_all()
    }

    fn last_phase(&self) -> Option<Phase> {
        self.last_phase
    }
}
