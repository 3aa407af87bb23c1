//! The fork server: loads the runtime once, then forks and reaps workers when the parent asks.

use std::io::{self, IoSlice, IoSliceMut, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use nix::unistd::Pid;

use super::capture::Capture;
use super::channel::Channel;
use super::child;
use super::phases::SharedPhases;
use crate::backend::{Backend, Runtime};
use crate::outcome::{Fault, Phase};
use crate::util::interrupt;
use crate::worker::Workload;
use crate::worker::isolated::death::Death;
use crate::worker::isolated::protocol::{Reply, Request};
use crate::worker::isolated::worker::{self, Parent};
use crate::worker::phase::AtomicPhase;

/// A request is one of these codes and a number. The number is the worker's index, or its process id for
/// `REAP`.
const SPAWN: i32 = 0;
const REAP: i32 = 1;
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

/// The parent's handle on the fork server.
pub struct Server {
    pid: Option<Pid>,
    channel: Channel,
    capture: Capture,
}

impl Server {
    pub fn start(
        backend: &dyn Backend,
        workload: &Workload,
        phases: &SharedPhases,
        timeout: Duration,
    ) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let (capture, output) = Capture::open()?;
        let parents_end = ours.as_raw_fd();
        let pid = child::spawn(output, || {
            // SAFETY: the child never returns to the frame that owns it. Closing it lets the server notice
            // that the parent has exited.
            drop(unsafe { OwnedFd::from_raw_fd(parents_end) });
            serve(Channel::new(theirs), backend, workload, phases)
        })?;
        let mut server = Self { pid: Some(pid), channel: Channel::new(ours), capture };
        let Some(answer) = server.await_library(timeout).transpose() else {
            server.channel.socket.set_read_timeout(Some(REPLY_TIMEOUT))?;
            return Ok(server);
        };
        let death = child::reap(server.pid.take().unwrap_or(pid), Duration::ZERO);
        Err(death.failed_start(answer, &server.capture.take_all(), "loading the library"))
    }

    /// Waits until the library is loaded, while keeping the server's output flowing. A fault says why it is not.
    fn await_library(&mut self, timeout: Duration) -> io::Result<Option<Fault>> {
        let began = Instant::now();
        while began.elapsed() < timeout {
            if interrupt::requested() {
                return Ok(Some(Fault::error("interrupted")));
            }
            let mut watched = [self.channel.socket.as_fd(), self.capture.pipe.as_fd()]
                .map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            let ready = poll(&mut watched, 100u8).is_ok() && watched[0].any() == Some(true);
            self.capture.drain();
            if ready {
                self.channel.fill()?;
            }
            if let Some(answer) = self.channel.inbox.next()? {
                return Ok(answer);
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    /// The worker gets `socket`, prints into `output`, and shares `capture`'s pipe to collect what it printed.
    pub fn spawn(
        &mut self,
        index: usize,
        socket: UnixStream,
        output: PipeWriter,
        capture: &Capture,
    ) -> Result<Pid> {
        let descriptors = [socket.as_raw_fd(), output.as_raw_fd(), capture.pipe.as_raw_fd()];
        let request = [SPAWN, index as i32].map(i32::to_le_bytes);
        let rights = [ControlMessage::ScmRights(&descriptors)];
        sendmsg::<()>(
            self.channel.socket.as_raw_fd(),
            &[IoSlice::new(request.as_flattened())],
            &rights,
            MsgFlags::empty(),
            None,
        )?;
        let forked: Result<i32, Fault> = self.channel.receive()?;
        forked.map(Pid::from_raw).map_err(|why| anyhow!("cannot fork a worker: {why}"))
    }

    /// Kills a worker if it still lives, and tells how it ended. An error means that the server is gone.
    pub fn reap(&mut self, worker: Pid) -> io::Result<Death> {
        self.channel.socket.write_all([REAP, worker.as_raw()].map(i32::to_le_bytes).as_flattened())?;
        self.channel.receive()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // When its input ends, the server kills its workers and exits.
        let _ = self.channel.socket.shutdown(std::net::Shutdown::Both);
        self.pid.map(|pid| child::reap(pid, Duration::from_secs(1)));
    }
}

fn serve(
    mut channel: Channel,
    backend: &dyn Backend,
    workload: &Workload,
    phases: &SharedPhases,
) -> io::Result<()> {
    let mut runtime = match backend.open() {
        Ok(runtime) => runtime,
        Err(error) => return channel.send(&Some(Fault::from_error(error))),
    };
    channel.send(&None::<Fault>)?;
    let mut workers = Vec::new();
    while let Ok((request, number, descriptors)) = next_request(&channel.socket) {
        let replied = if request == REAP {
            workers.retain(|pid: &Pid| pid.as_raw() != number);
            channel.send(&child::reap(Pid::from_raw(number), Duration::ZERO))
        } else {
            let forked =
                fork_worker(descriptors, &channel.socket, &mut *runtime, workload, phases, number as usize);
            workers.extend(forked.as_ref().ok());
            channel.send(&forked.map(Pid::as_raw).map_err(|error| Fault::error(error.to_string())))
        };
        if replied.is_err() {
            break;
        }
    }
    for pid in &workers {
        let _ = nix::sys::signal::kill(*pid, nix::sys::signal::SIGKILL);
    }
    for pid in workers {
        child::reap(pid, Duration::ZERO);
    }
    // Tearing a runtime down gains nothing here, and could hang.
    std::mem::forget(runtime);
    Ok(())
}

fn fork_worker(
    descriptors: Vec<OwnedFd>,
    control: &UnixStream,
    runtime: &mut dyn Runtime,
    workload: &Workload,
    phases: &SharedPhases,
    index: usize,
) -> io::Result<Pid> {
    let [socket, output, capture] =
        descriptors.try_into().map_err(|_| io::Error::other("too many open files"))?;
    child::spawn(output.into(), || {
        // SAFETY: the child never returns to the frame that owns it. Closing it lets the parent notice that
        // the server has exited.
        drop(unsafe { OwnedFd::from_raw_fd(control.as_raw_fd()) });
        let (channel, capture) = (Channel::new(socket.into()), Capture::of(PipeReader::from(capture)));
        let parent = Link { channel: channel.into(), capture: capture.into(), phase: phases.of(index) };
        worker::work(&parent, runtime, workload)
    })
}

/// A forked worker's link to the parent.
struct Link<'a> {
    channel: Mutex<Channel>,
    capture: Mutex<Capture>,
    phase: &'a AtomicPhase,
}

impl Parent for Link<'_> {
    fn receive(&self) -> io::Result<Request> {
        self.channel.lock().unwrap_or_else(PoisonError::into_inner).receive()
    }

    fn send(&self, reply: &Reply) -> io::Result<()> {
        self.channel.lock().unwrap_or_else(PoisonError::into_inner).send(reply)
    }

    fn tell_phase(&self, phase: Option<Phase>) {
        self.phase.set(phase);
    }

    fn end_output(&self) -> String {
        self.capture.lock().unwrap_or_else(PoisonError::into_inner).take_all()
    }
}

fn next_request(socket: &UnixStream) -> Result<(i32, i32, Vec<OwnedFd>)> {
    let mut words = [[0; 4]; 2];
    let mut space = nix::cmsg_space!([RawFd; 3]);
    let mut descriptors = Vec::new();
    loop {
        let mut buffers = [IoSliceMut::new(words.as_flattened_mut())];
        let message =
            match recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut space), MsgFlags::empty()) {
                Err(Errno::EINTR) => continue,
                received => received?,
            };
        if message.bytes != 8 {
            bail!("the parent has gone");
        }
        for control in message.cmsgs().into_iter().flatten() {
            if let ControlMessageOwned::ScmRights(received) = control {
                // SAFETY: the kernel has just opened them for this process.
                descriptors.extend(received.into_iter().map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }));
            }
        }
        return Ok((i32::from_le_bytes(words[0]), i32::from_le_bytes(words[1]), descriptors));
    }
}
