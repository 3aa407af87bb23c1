//! What starting a worker by exec needs from Windows.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, RawHandle};
use std::process::ExitStatus;

use crate::worker::isolated::death::Death;

const STD_OUTPUT_HANDLE: u32 = -11i32 as u32;
/// `SEM_FAILCRITICALERRORS` and `SEM_NOGPFAULTERRORBOX`.
const NO_DIALOGS: u32 = 3;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetErrorMode(mode: u32) -> u32;
    fn SetStdHandle(which: u32, handle: RawHandle) -> i32;
}

/// Returns the three standard streams. From then on, libraries read nothing, and print only to the third.
pub fn become_worker() -> io::Result<[File; 3]> {
    let copy = |stream: BorrowedHandle| stream.try_clone_to_owned().map(File::from);
    let streams =
        [copy(io::stdin().as_handle())?, copy(io::stdout().as_handle())?, copy(io::stderr().as_handle())?];
    // SAFETY: these only change settings of this process, and nothing else uses its standard streams yet.
    unsafe {
        // A crash must end the process, and not wait for a click.
        SetErrorMode(NO_DIALOGS);
        // The console sends Ctrl-C to every process. It is for the parent to decide what stops.
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        libc::close(0);
        libc::dup2(2, 1);
        // A library with its own C runtime asks the system for the stream.
        SetStdHandle(STD_OUTPUT_HANDLE, io::stderr().as_raw_handle());
    }
    Ok(streams)
}

/// An exception gets the name of the matching signal, so that one known bug serves on every system.
pub fn death_of(status: ExitStatus, was_killed: bool) -> Death {
    let Some(code) = status.code() else { return Death::Unknown };
    Death::Signal(String::from(match code as u32 {
        1 if was_killed => "SIGKILL",
        0x8000_0003 => "SIGTRAP",
        0xc000_0005 | 0xc000_00fd => "SIGSEGV",
        0xc000_0006 => "SIGBUS",
        0xc000_001d => "SIGILL",
        0xc000_008d..=0xc000_0095 => "SIGFPE",
        0xc000_0374 | 0xc000_0409 => "SIGABRT",
        _ => return Death::Exit(code),
    }))
}
