//! Forking, and the settings of a process that exists only to serve its parent.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{ForkResult, Pid, dup2_stderr, dup2_stdin, dup2_stdout, fork};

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
        set_up_signals()?;
        body()
    }));
    // SAFETY: leaves without running the destructors and buffers that are the parent's.
    unsafe { libc::_exit(i32::from(!matches!(ended, Ok(Ok(()))))) }
}

fn set_up_signals() -> io::Result<()> {
    // SAFETY: no handler is installed; these only set dispositions and flags of this process.
    unsafe {
        // A terminal signals the whole group. It is for the parent to decide what stops.
        for ignored in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
            signal(ignored, SigHandler::SigIgn)?;
        }
        signal(Signal::SIGCHLD, SigHandler::SigDfl)?;
        // Rust's stack-overflow handler swallows a raised SIGSEGV. Android's writes a tombstone, and stays.
        if !cfg!(target_os = "android") {
            signal(Signal::SIGSEGV, SigHandler::SigDfl)?;
            signal(Signal::SIGBUS, SigHandler::SigDfl)?;
        }
        #[cfg(any(target_os = "linux", target_os = "android"))]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
    Ok(())
}

/// When memory runs out, the system should take a worker rather than the process that reports.
pub fn raise_oom_score() {
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

/// Keeps freed buffers for the next case, which saves a page fault for every 4 KB of each large one.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: only tunes the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
        // Fast bins would be merged again for every case, each time that a large block is freed.
        libc::mallopt(libc::M_MXFAST, 0);
    }
}

/// The bytes of private memory that a process holds, where `/proc` tells.
pub fn private_memory(pid: Pid) -> Option<u64> {
    kilobytes(&format!("/proc/{pid}/status"), "RssAnon:")
}

pub fn machine_memory() -> Option<u64> {
    kilobytes("/proc/meminfo", "MemTotal:")
}

fn kilobytes(file: &str, field: &str) -> Option<u64> {
    let text = std::fs::read_to_string(file).ok()?;
    Some(text.split_once(field)?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
