//! Ctrl-C and SIGTERM ask a run to stop, so that it can still write its summary.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on a signal only sets a flag. A second Ctrl-C ends the process at once, with `status`.
pub fn listen(status: u8) -> std::io::Result<()> {
    signal_hook::flag::register_conditional_shutdown(SIGINT, status.into(), Arc::clone(&REQUESTED))?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&REQUESTED))?;
    }
    Ok(())
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

/// Such as `SIGSEGV`.
#[cfg(unix)]
pub fn signal_name(number: i32) -> String {
    nix::sys::signal::Signal::try_from(number).map_or(format!("signal {number}"), |signal| signal.to_string())
}
