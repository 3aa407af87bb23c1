//! Captures standard error during a call, because LiteRT and many delegates report only there.
//!
//! During a call, standard error is redirected into a pipe. A thread keeps emptying that pipe, so a call
//! can print any amount without blocking or losing text.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::unistd::{dup2_stderr, dup2_stdout};

use crate::backend::transcript::Transcript;

const FATAL: [Signal; 6] =
    [Signal::SIGABRT, Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGTRAP];

/// The first call creates the pipe and its thread, which then last as long as the process.
static PIPE: Mutex<Option<Pipe>> = Mutex::new(None);
/// For the signal handler, which cannot take a lock: the pipe's reading end, and whether it is being read.
static READER: AtomicI32 = AtomicI32::new(-1);
static IS_DRAINING: AtomicBool = AtomicBool::new(false);

struct Pipe {
    reader: PipeReader,
    writer: PipeWriter,
    /// A process has one standard error, so calls that overlap share one redirection and get the same text.
    redirection: Option<Redirection>,
}

/// Standard error goes into the pipe until this is dropped.
struct Redirection {
    original: File,
    original_handlers: Vec<(Signal, SigAction)>,
    transcript: Transcript,
    calls: usize,
}

/// Runs `call`, and returns what was printed meanwhile. The text also goes to the real standard error.
/// A long text is shortened, but the first of `error_phrases` in it is always kept.
pub fn capture<T>(
    error_phrases: &'static [&'static str],
    call: impl FnOnce() -> T,
) -> io::Result<(T, String)> {
    {
        let mut shared = lock();
        let pipe = shared.take().map_or_else(Pipe::open, Ok)?;
        shared.insert(pipe).begin_call(error_phrases)?;
    }
    let result = call();
    Ok((result, lock().as_mut().and_then(Pipe::end_call).unwrap_or_default()))
}

fn lock() -> MutexGuard<'static, Option<Pipe>> {
    PIPE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pipe {
    fn open() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        READER.store(reader.as_raw_fd(), Ordering::SeqCst);
        let watched = reader.try_clone()?;
        std::thread::Builder::new().name("stderr capture".into()).spawn(move || {
            loop {
                _ = poll(&mut [PollFd::new(watched.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE);
                lock().as_mut().map(Self::drain);
            }
        })?;
        Ok(Self { reader, writer, redirection: None })
    }

    fn begin_call(&mut self, error_phrases: &'static [&'static str]) -> io::Result<()> {
        let begin = || Redirection::begin(&self.writer, Transcript::new(error_phrases));
        let redirection = self.redirection.take().map_or_else(begin, Ok)?;
        self.redirection.insert(redirection).calls += 1;
        Ok(())
    }

    fn end_call(&mut self) -> Option<String> {
        self.drain();
        let redirection = self.redirection.as_mut()?;
        redirection.calls -= 1;
        let text = redirection.transcript.text();
        self.redirection.take_if(|redirection| redirection.calls == 0);
        Some(text)
    }

    /// Reads what is in the pipe. It stops after a megabyte, more than a pipe holds, in case the text never ends.
    fn drain(&mut self) {
        IS_DRAINING.store(true, Ordering::SeqCst);
        let mut block = [0; 4096];
        for _ in 0..256 {
            let Ok(length @ 1..) = self.reader.read(&mut block) else { break };
            let text = &block[..length];
            if let Some(redirection) = &mut self.redirection {
                redirection.transcript.push(text);
                _ = redirection.original.write_all(text);
            } else {
                // It came after the call. `write_all` on `Stderr` could wait for a lock that a caller holds.
                _ = nix::unistd::write(io::stderr(), text);
            }
        }
        IS_DRAINING.store(false, Ordering::SeqCst);
    }
}

impl Redirection {
    fn begin(pipe: &PipeWriter, transcript: Transcript) -> io::Result<Self> {
        let original = io::stderr().as_fd().try_clone_to_owned()?.into();
        let mut redirection = Self { original, original_handlers: Vec::new(), transcript, calls: 0 };
        let flags = SaFlags::SA_RESETHAND | SaFlags::SA_ONSTACK;
        let action = SigAction::new(SigHandler::Handler(drain_before_dying), flags, SigSet::empty());
        for signal in FATAL {
            // SAFETY: the handler makes only async-signal-safe calls.
            redirection.original_handlers.push((signal, unsafe { sigaction(signal, &action) }?));
        }
        dup2_stderr(pipe)?;
        Ok(redirection)
    }
}

impl Drop for Redirection {
    fn drop(&mut self) {
        _ = dup2_stderr(&self.original);
        for (signal, handler) in &self.original_handlers {
            // SAFETY: it restores the handler that was there before.
            _ = unsafe { sigaction(*signal, handler) };
        }
    }
}

/// When a call crashes, this waits up to a second for the thread to pass on what the call printed last.
extern "C" fn drain_before_dying(signal: libc::c_int) {
    let mut pipe = libc::pollfd { fd: READER.load(Ordering::SeqCst), events: libc::POLLIN, revents: 0 };
    // SAFETY: each `poll` gets as many entries as it is told; with none, it sleeps for a millisecond.
    unsafe {
        for _ in 0..1000 {
            if libc::poll(&mut pipe, 1, 0) == 0 && !IS_DRAINING.load(Ordering::SeqCst) {
                break;
            }
            libc::poll(std::ptr::null_mut(), 0, 1);
        }
        // The handler has been reset, so the signal now ends the process.
        libc::raise(signal);
    }
}

/// Sends standard output to standard error until it is dropped. LiteRT prints a notice on standard output
/// when it starts, which would otherwise be mixed with the results of a run without isolation.
pub struct QuietOutput(OwnedFd);

impl QuietOutput {
    pub fn begin() -> io::Result<Self> {
        let original = Self(io::stdout().as_fd().try_clone_to_owned()?);
        dup2_stdout(io::stderr())?;
        Ok(original)
    }
}

impl Drop for QuietOutput {
    fn drop(&mut self) {
        // SAFETY: a null argument flushes every C stream.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        _ = dup2_stdout(&self.0);
    }
}
