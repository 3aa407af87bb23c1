//! Plumbing that knows nothing of cases: text, files and interrupts.

pub mod files;
pub mod interrupt;
pub mod text;
