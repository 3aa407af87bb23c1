//! Stands in for the listener where standard error cannot be diverted. A failed shader would go
//! unnoticed there, so nothing is run.

use std::io;

const ONLY_UNIX: &str = "--accelerator works only on Unix systems";

pub fn listen<T>(_call: impl FnOnce() -> T) -> io::Result<(T, String)> {
    Err(io::Error::other(ONLY_UNIX))
}

pub struct QuietOutput;

impl QuietOutput {
    pub fn begin() -> io::Result<Self> {
        Err(io::Error::other(ONLY_UNIX))
    }
}
