//! Why a call failed. The crate has no error reporter, so the runtime prints its reasons to standard error.

use crate::backend::tflite::messages::fault_from_words;
use crate::outcome::Fault;

/// Makes a call and, only if it fails, makes it again to overhear why. Listening to the first try would
/// keep concurrent interpreters from overlapping, and lose the last words of one that crashes.
pub fn explained<T>(action: &str, call: impl Fn() -> tflitec::Result<T>) -> Result<T, Fault> {
    call().map_err(|_| {
        let printed = standard_error_of(|| drop(call())).unwrap_or_default();
        let lines = printed.lines().filter(|line| !line.starts_with("INFO: "));
        let words: Vec<&str> = lines.map(|line| line.strip_prefix("ERROR: ").unwrap_or(line)).collect();
        fault_from_words(action, &words.join("\n"))
    })
}

#[cfg(unix)]
fn standard_error_of(call: impl FnOnce()) -> std::io::Result<String> {
    use std::io::{self, Read};
    use std::os::fd::AsFd;

    use nix::fcntl::{FcntlArg, OFlag, fcntl};
    use nix::unistd::dup2_stderr;

    // The process has one descriptor 2, so its listeners take turns.
    let standard_error = io::stderr().lock();
    let original = standard_error.as_fd().try_clone_to_owned()?;
    let (mut reader, writer) = io::pipe()?;
    // What does not fit in the pipe is lost, and neither side ever waits.
    for end in [reader.as_fd(), writer.as_fd()] {
        fcntl(end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    }
    dup2_stderr(&writer)?;
    call();
    dup2_stderr(&original)?;
    let mut printed = Vec::new();
    match reader.read_to_end(&mut printed) {
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
        _ => Ok(String::from_utf8_lossy(&printed).into_owned()),
    }
}

#[cfg(not(unix))]
fn standard_error_of(_call: impl FnOnce()) -> std::io::Result<String> {
    Err(std::io::ErrorKind::Unsupported.into())
}
