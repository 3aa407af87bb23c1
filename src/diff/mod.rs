//! Examines a difference between two sides: whether it is real, and which op causes it.

mod finding;
mod isolator;
mod localize;
mod sides;
#[cfg(test)]
mod tests;

pub use finding::{Finding, is_judged_op_by_op};
pub use isolator::Trace;
pub use sides::Sides;
