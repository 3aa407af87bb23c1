//! Explains a failure: which side is wrong and at which op, and the smallest case that still fails.

pub mod diff;
pub mod model;
pub mod shrink;
