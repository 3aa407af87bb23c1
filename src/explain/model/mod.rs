//! Judges how one side computes a user's model, op by op and as a whole.
//!
//! The side runs the model once more, with every tensor *exposed* as an output. The exact evaluator checks each op's
//! result against the inputs that the op had. Exposing may bring out faults that the model does not have, so the
//! verdict comes from how the real run compares with that one.

mod coverage;
mod disguise;
mod examination;
mod stages;
mod suspects;
mod values;
mod whole;

pub use disguise::Disguise;
pub use examination::{Examination, Examined};
pub use values::BareModel;
