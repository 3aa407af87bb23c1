//! Plumbing that knows nothing of cases: text, patterns, files, threads and interrupts.

pub mod files;
pub mod interrupt;
mod one_or_many;
pub mod parallel;
pub mod text;
#[cfg(any(feature = "onnx", all(unix, not(target_os = "ios"))))]
pub mod threads;
pub mod value_pattern;

pub(crate) use one_or_many::OneOrMany;
