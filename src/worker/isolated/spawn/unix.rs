//! What starting a worker by exec needs from Linux, Android and macOS.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::unistd::{dup2_stdin, dup2_stdout};

use crate::worker::isolated::death::Death;
use crate::worker::isolated::signals;

/// Returns the three standard streams. From then on, libraries read nothing, and print only to the third.
pub fn become_worker() -> io::Result<[File; 3]> {
    signals::set_up_for_child()?;
    let copy = |stream: BorrowedFd| stream.try_clone_to_owned().map(File::from);
    let streams = [copy(io::stdin().as_fd())?, copy(io::stdout().as_fd())?, copy(io::stderr().as_fd())?];
    dup2_stdin(File::open("/dev/null")?)?;
    dup2_stdout(io::stderr())?;
    Ok(streams)
}

pub fn death_of(status: ExitStatus, _was_killed: bool) -> Death {
    let signal = status.signal().map(|number| Death::Signal(crate::util::interrupt::signal_name(number)));
    signal.or(status.code().map(Death::Exit)).unwrap_or(Death::Unknown)
}
