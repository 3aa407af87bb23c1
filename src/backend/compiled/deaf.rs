//! Stands in for the listener where standard error cannot be diverted.

/// A failed shader would go unnoticed, so nothing is run.
pub fn listen<T>(_call: impl FnOnce() -> T) -> std::io::Result<(T, String)> {
    Err(std::io::Error::other("--accelerator works only on Unix systems"))
}
