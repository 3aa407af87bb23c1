#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

#[cfg(any(test, fuzzing))]
pub mod arbitrary;
mod array;
mod budget;
mod error;
mod evaluator;
mod node;
mod number;
mod ops;
mod rounding;
mod shape;
mod storage;

pub use budget::Limits;
pub use error::Error;
use error::{Result, require};
pub use evaluator::{Evaluator, Shapes};
