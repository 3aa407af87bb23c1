//! Plumbing that knows nothing of cases: text, files, threads and interrupts.

pub mod files;
pub mod interrupt;
pub mod parallel;
pub mod text;
#[cfg(any(feature = "onnx", all(unix, not(target_os = "ios"))))]
pub mod threads;
