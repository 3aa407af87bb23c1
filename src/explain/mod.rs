//! Explains a failure: which side is wrong and at which op, and the smallest case that still fails.

pub(crate) mod bug_report;
pub(crate) mod diff;
pub mod model;
pub mod shrink;
