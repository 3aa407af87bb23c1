//! Forks a child, and ends one.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, dup2_stderr, dup2_stdin, dup2_stdout, fork};

use crate::worker::isolated::death::Death;
use crate::worker::isolated::signals;

/// Runs `body` in a child whose descriptors 1 and 2 are `output`. The caller must have no other thread.
pub fn spawn(output: PipeWriter, body: impl FnOnce() -> io::Result<()>) -> io::Result<Pid> {
    // SAFETY: with one thread, no lock is held by a thread that the child lacks.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        return Ok(child);
    }
    let ended = catch_unwind(AssertUnwindSafe(|| {
        dup2_stdout(&output)?;
        dup2_stderr(&output)?;
        dup2_stdin(File::open("/dev/null")?)?;
        drop(output);
        signals::set_up_for_child()?;
        #[cfg(any(target_os = "linux", target_os = "android"))]
        // SAFETY: it only sets a flag of this process.
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL)
        };
        body()
    }));
    // SAFETY: leaves without running the destructors and buffers that are the parent's.
    unsafe { libc::_exit(i32::from(!matches!(ended, Ok(Ok(()))))) }
}

/// Waits for a child to end by itself for `grace`, and kills it if it has not.
pub fn reap(pid: Pid, grace: Duration) -> Death {
    Death::wait_for(grace, |must_kill| {
        if must_kill {
            // It is our child and has not been waited for, so the id is still its own.
            let _ = kill(pid, Signal::SIGKILL);
        }
        match waitpid(pid, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Signaled(_, signal, _)) => {
                Some(Death::Signal(crate::util::interrupt::signal_name(signal as i32)))
            }
            Ok(WaitStatus::Exited(_, status)) => Some(Death::Exit(status)),
            Ok(_) | Err(Errno::EINTR) => None,
            Err(_) => Some(Death::Unknown),
        }
    })
}
