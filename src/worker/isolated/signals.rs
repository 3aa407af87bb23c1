//! Signals, as a process that exists only to serve its parent should take them.

use std::io;

use nix::sys::signal::{SigHandler, Signal, signal};

pub fn set_up_for_child() -> io::Result<()> {
    // SAFETY: no handler is installed; these only set dispositions of this process.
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
    }
    Ok(())
}
