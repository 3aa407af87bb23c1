#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

#[cfg(any(test, fuzzing))]
pub mod arbitrary;
mod array;
mod budget;
mod definition;
mod error;
mod evaluator;
mod large_weights;
mod node;
mod number;
mod ops;
mod rounding;
mod shape;
mod state;
mod storage;

pub use budget::Limits;
pub use error::Error;
use error::{Result, require};
pub use evaluator::{Evaluator, Shapes};

/// Whether the evaluator has a definition of this builtin op. Some forms of it may still be unsupported.
pub fn covers(op: tflite_model::BuiltinOp) -> bool {
    ops::builtin(op).is_some()
}
