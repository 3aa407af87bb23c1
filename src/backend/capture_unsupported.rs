//! Replaces `capture.rs` on systems where standard error cannot be redirected. The failure of a shader would
//! go unnoticed there, so every call is refused.

use std::io;

const ONLY_UNIX: &str = "--accelerator works only on Unix systems";

pub fn capture<T>(
    _error_phrases: &'static [&'static str],
    _call: impl FnOnce() -> T,
) -> io::Result<(T, String)> {
    Err(io::Error::other(ONLY_UNIX))
}

pub struct QuietOutput;

impl QuietOutput {
    pub fn begin() -> io::Result<Self> {
        Err(io::Error::other(ONLY_UNIX))
    }
}
