//! Reads standard error during LiteRT's calls: its reasons go only there, and so does a shader's failure.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::unistd::{dup2_stderr, dup2_stdout};

const FATAL: [Signal; 6] =
    [Signal::SIGABRT, Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGTRAP];

/// A process has one standard error, so calls that overlap share one diversion, and all hear the same.
static DIVERSION: Mutex<Option<Diversion>> = Mutex::new(None);
/// The diversion's pipe and the real standard error, for the signal handler.
static DESCRIPTORS: [AtomicI32; 2] = [AtomicI32::new(-1), AtomicI32::new(-1)];

struct Diversion {
    pipe: PipeReader,
    real: std::fs::File,
    handlers: Vec<(Signal, SigAction)>,
    heard: Vec<u8>,
    listeners: usize,
}

/// Runs `call` and returns what was printed meanwhile, which also goes where it would have gone.
pub fn listen<T>(call: impl FnOnce() -> T) -> io::Result<(T, String)> {
    let lock = || DIVERSION.lock().unwrap_or_else(PoisonError::into_inner);
    {
        let mut shared = lock();
        let diversion = shared.take().map_or_else(Diversion::begin, Ok)?;
        shared.insert(diversion).listeners += 1;
    }
    let result = call();
    let mut shared = lock();
    let heard = shared.as_mut().map(Diversion::leave).unwrap_or_default();
    shared.take_if(|diversion| diversion.listeners == 0);
    Ok((result, heard))
}

impl Diversion {
    fn begin() -> io::Result<Self> {
        let (pipe, writer) = io::pipe()?;
        // Nothing reads during the call, so what overflows the pipe must be lost and not block.
        for end in [pipe.as_fd(), writer.as_fd()] {
            fcntl(end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        let real: OwnedFd = io::stderr().as_fd().try_clone_to_owned()?;
        DESCRIPTORS[0].store(pipe.as_raw_fd(), Ordering::SeqCst);
        DESCRIPTORS[1].store(real.as_raw_fd(), Ordering::SeqCst);
        let mut diversion =
            Self { pipe, real: real.into(), handlers: Vec::new(), heard: Vec::new(), listeners: 0 };
        let flags = SaFlags::SA_RESETHAND | SaFlags::SA_ONSTACK;
        let action = SigAction::new(SigHandler::Handler(pass_on_last_words), flags, SigSet::empty());
        for signal in FATAL {
            // SAFETY: the handler makes only calls that are safe in one.
            diversion.handlers.push((signal, unsafe { sigaction(signal, &action) }?));
        }
        dup2_stderr(writer)?;
        Ok(diversion)
    }

    fn leave(&mut self) -> String {
        self.listeners -= 1;
        let known = self.heard.len();
        // It ends with an error when the pipe is empty; what was read until then is kept.
        _ = (&self.pipe).take(1 << 20).read_to_end(&mut self.heard);
        _ = self.real.write_all(&self.heard[known..]);
        String::from_utf8_lossy(&self.heard).into_owned()
    }
}

impl Drop for Diversion {
    fn drop(&mut self) {
        _ = dup2_stderr(&self.real);
        for (signal, handler) in &self.handlers {
            // SAFETY: it puts back what was there.
            _ = unsafe { sigaction(*signal, handler) };
        }
    }
}

extern "C" fn pass_on_last_words(signal: libc::c_int) {
    let [pipe, real] = [0, 1].map(|index| DESCRIPTORS[index].load(Ordering::SeqCst));
    let mut block = [0u8; 512];
    // SAFETY: the lengths are the block's. The handler has been reset, so the signal now ends the process.
    unsafe {
        while let length @ 1.. = libc::read(pipe, block.as_mut_ptr().cast(), block.len()) {
            libc::write(real, block.as_ptr().cast(), length as usize);
        }
        libc::raise(signal);
    }
}

/// Sends standard output to standard error while it lives. LiteRT prints a notice there as it starts,
/// which would land among the results of a run without isolation.
pub struct QuietOutput(OwnedFd);

impl QuietOutput {
    pub fn begin() -> io::Result<Self> {
        let real = Self(io::stdout().as_fd().try_clone_to_owned()?);
        dup2_stdout(io::stderr())?;
        Ok(real)
    }
}

impl Drop for QuietOutput {
    fn drop(&mut self) {
        // SAFETY: null flushes every C stream.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        _ = dup2_stdout(&self.0);
    }
}
