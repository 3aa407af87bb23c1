//! Judges how one side computes a user's model, op by op and as a whole.
//!
//! The side runs the model once more, with every tensor as an output. The exact evaluator then checks each op's result
//! against the inputs that the op had. If all are right, that run shows what the real one should have given.

mod coverage;
mod disguise;
mod examination;
mod suspects;
mod values;
mod whole;

pub use disguise::Disguise;
pub use examination::{Examination, Examined};
pub use values::BareModel;
