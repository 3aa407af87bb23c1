//! The exact evaluator: the right answer for a `.tflite` graph, and how far a healthy kernel may be from it.
//!
//! Floats and quantized values are real numbers, held in `f64`. Each carries a bound, which grows as the value
//! moves through the graph (`number.rs`). An op adds the rounding error that its kernels may have
//! (`rounding.rs`), and its result is then rounded to its tensor's type (`storage/`).
//!
//! To add an op, write one function in `ops/`, and one line in the table in `ops/mod.rs`.

#[cfg(any(test, fuzzing))]
pub mod arbitrary;
mod array;
mod budget;
mod evaluator;
mod node;
mod number;
mod ops;
mod rounding;
mod shape;
mod storage;

pub use budget::Limits;
pub use evaluator::{Evaluator, Shapes};

type Result<T> = std::result::Result<T, crate::outcome::Fault>;

/// Refuses a model that breaks a rule of its op.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::outcome::Fault::error(format!($($message)+))),
        }
    };
}
use require;
