//! Examines a difference between two sides: whether it is real, and which op causes it.

mod blame;
mod choices;
mod finding;
mod isolator;
mod localize;
mod location;
mod shrinking;
mod sides;
#[cfg(test)]
mod tests;
mod trace;
mod witness;

pub use blame::{Blame, correction};
pub use choices::split_at_choices;
pub use finding::{Finding, is_judged_op_by_op};
pub use shrinking::FindingShrinker;
pub use sides::Sides;
pub use trace::Trace;
pub use witness::{Replay, judged_by_distance, witness_of_reference_fault};
