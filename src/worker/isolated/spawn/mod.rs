//! Workers that are new runs of this program, started by exec.
//!
//! Windows cannot fork, and on macOS a forked child may not use Metal or Objective-C. Such a worker inherits
//! nothing, so the parent first sends it an `Order`. Requests go to its standard input, replies come from its
//! standard output, and whatever its libraries print goes to its standard error.

mod child;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender, TryRecvError};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::child::work_for_parent;
use super::death::Death;
use super::launcher::{Launcher, Process, TICK};
use super::output::{KEPT_BYTES, Tail};
use super::protocol::{Inbox, Reply, Request, encode};
use crate::backend::{Backend, BackendSettings};
use crate::cases::Suite;
use crate::outcome::Phase;
use crate::worker::Workload;

/// The argument that makes this program a worker.
pub const WORKER_COMMAND: &str = "__worker";
/// A worker prints this after each case, so that the parent can tell whose output is whose.
const END_OF_OUTPUT: &[u8] = b"\0\x1eend of case\x1e\0";
/// What a worker has already written reaches the parent well within this time.
const PIPE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Order {
    backend: BackendSettings,
    /// The arguments of a run that has the same suites. There are none if no job needs a suite.
    cases_command: Vec<OsString>,
    /// A job names its case by position, so the worker checks that it has found the same suites.
    suites: Vec<SuiteIdentity>,
    concurrency: usize,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct SuiteIdentity {
    name: String,
    /// A checksum of its cases' names, and one of its content.
    names: u32,
    fingerprint: u32,
}

impl SuiteIdentity {
    fn of(suite: &dyn Suite) -> Self {
        let mut names = crc32fast::Hasher::new();
        (0..suite.case_count()).for_each(|index| names.update(suite.case_name(index).as_bytes()));
        Self { name: suite.name().into(), names: names.finalize(), fingerprint: suite.fingerprint() }
    }
}

pub struct Spawner {
    order: Vec<u8>,
    /// The threads that read replies ring this to wake the parent.
    bell: (SyncSender<()>, Receiver<()>),
}

/// Each of the worker's three pipes has a thread in the parent, since Windows cannot poll a pipe.
pub struct Spawned {
    child: Child,
    queued: Vec<u8>,
    requests: Sender<Vec<u8>>,
    replies: Receiver<Reply>,
    /// One text for the start, one for each case, and one for the end.
    outputs: Receiver<String>,
    phase: Option<Phase>,
    has_hung_up: bool,
    has_ended: bool,
}

impl Spawner {
    pub fn new(backend: &dyn Backend, workload: &Workload, cases_command: &[OsString]) -> Result<Self> {
        let order = Order {
            backend: backend.settings().context("this backend cannot be handed to a new process")?,
            cases_command: cases_command.into(),
            suites: workload.suites.iter().map(|suite| SuiteIdentity::of(&**suite)).collect(),
            concurrency: workload.concurrency,
        };
        let mut encoded = Vec::new();
        encode(&order, &mut encoded).context("cannot describe the run to a worker")?;
        Ok(Self { order: encoded, bell: mpsc::sync_channel(1) })
    }
}

impl Launcher for Spawner {
    type Process = Spawned;

    fn launch(&mut self, _index: usize, _timeout: Duration) -> Result<Spawned> {
        let program = std::env::current_exe()?;
        let mut command = Command::new(&program);
        command.arg(WORKER_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().with_context(|| format!("cannot start {} as a worker", program.display()))?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), stderr) = pipes.context("the worker has no pipes")?;
        let ((requests, to_send), (arrived, replies), (printed, outputs)) =
            (mpsc::channel::<Vec<u8>>(), mpsc::channel(), mpsc::channel());
        let (queued, bell) = (self.order.clone(), self.bell.0.clone());
        let spawned = Spawned {
            child,
            queued,
            requests,
            replies,
            outputs,
            phase: None,
            has_hung_up: false,
            has_ended: false,
        };
        let thread = std::thread::Builder::new;
        thread().spawn(move || to_send.iter().try_for_each(|bytes| stdin.write_all(&bytes)))?;
        thread().spawn(move || read_replies(stdout, arrived, &bell))?;
        thread().spawn(move || split_output(stderr, &printed))?;
        Ok(spawned)
    }

    fn wait(&mut self, _processes: &mut [&mut Spawned]) {
        let _ = self.bell.1.recv_timeout(TICK);
    }

    fn end(&mut self, process: &mut Spawned) -> Result<Death> {
        Ok(process.end())
    }
}

fn read_replies(mut pipe: impl Read, arrived: Sender<Reply>, bell: &SyncSender<()>) {
    let mut inbox = Inbox::new();
    while let Ok(reply) = inbox.receive(&mut pipe) {
        let is_news = !matches!(reply, Reply::Phase(_) | Reply::Partial(..));
        if arrived.send(reply).is_ok() && is_news {
            let _ = bell.try_send(());
        }
    }
    drop(arrived);
    let _ = bell.try_send(());
}

fn split_output(mut pipe: impl Read, outputs: &Sender<String>) {
    let (mut block, mut pending, mut tail) = ([0; KEPT_BYTES], Vec::new(), Tail::default());
    while let Ok(length @ 1..) = pipe.read(&mut block) {
        pending.extend(&block[..length]);
        while let Some(at) = memchr::memmem::find(&pending, END_OF_OUTPUT) {
            tail.push(&pending.drain(..at + END_OF_OUTPUT.len()).as_slice()[..at]);
            let _ = outputs.send(tail.take());
        }
        // The last few bytes may be the start of the next mark.
        tail.push(pending.drain(..pending.len().saturating_sub(END_OF_OUTPUT.len())).as_slice());
    }
    tail.push(&pending);
    let _ = outputs.send(tail.take());
}

impl Spawned {
    fn end(&mut self) -> Death {
        self.has_ended = true;
        // A worker whose pipe has closed is already ending, and a kill could hide the reason.
        let grace = if self.has_hung_up { PIPE_TIMEOUT } else { Duration::ZERO };
        let mut was_killed = false;
        Death::wait_for(grace, |must_kill| {
            let Ok(status) = self.child.try_wait() else { return Some(Death::Unknown) };
            was_killed |= status.is_none() && must_kill && self.child.kill().is_ok();
            status.map(|status| system::death_of(status, was_killed))
        })
    }
}

impl Drop for Spawned {
    fn drop(&mut self) {
        if !self.has_ended {
            self.end();
        }
    }
}

impl Process for Spawned {
    fn id(&self) -> u32 {
        self.child.id()
    }

    fn queue(&mut self, request: &Request) -> io::Result<()> {
        encode(request, &mut self.queued)
    }

    fn send(&mut self) -> io::Result<bool> {
        if self.queued.is_empty() {
            return Ok(false);
        }
        self.requests.send(std::mem::take(&mut self.queued)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(true)
    }

    fn next_reply(&mut self) -> io::Result<Option<Reply>> {
        loop {
            let mut received = match self.has_ended {
                true => self.replies.recv_timeout(PIPE_TIMEOUT).map_err(|_| TryRecvError::Disconnected),
                false => self.replies.try_recv(),
            };
            if let Ok(Reply::Done(seen) | Reply::Last(seen)) = &mut received {
                let printed = self.last_output();
                seen.output = if seen.passed() { String::new() } else { printed };
            }
            match received {
                Ok(Reply::Phase(phase)) => self.phase = phase,
                Ok(started @ Reply::Started(Ok(_))) => {
                    self.last_output();
                    return Ok(Some(started));
                }
                Ok(reply) => return Ok(Some(reply)),
                Err(TryRecvError::Empty) => return Ok(None),
                Err(TryRecvError::Disconnected) => {
                    self.has_hung_up = true;
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
            }
        }
    }

    fn last_output(&mut self) -> String {
        self.outputs.recv_timeout(PIPE_TIMEOUT).unwrap_or_default()
    }

    fn last_phase(&self) -> Option<Phase> {
        self.phase
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_split_between_cases_wherever_a_read_ends() {
        let printed = [&b"one"[..], END_OF_OUTPUT, END_OF_OUTPUT, b"\0last"].concat();
        for cut in 1..printed.len() {
            let (sender, outputs) = mpsc::channel();
            split_output(printed[..cut].chain(&printed[cut..]), &sender);
            assert_eq!(Vec::from_iter(outputs.try_iter()), ["one", "", "\0last"], "cut at {cut}");
        }
    }
}
