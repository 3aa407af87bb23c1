#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod beyond;
mod class;
mod domain;
mod draw;
mod elements;
mod form;
mod graphs;
mod grid;
mod input_values;
mod operands;
mod ops;
mod pattern;
mod random;
mod role;
mod scenario;
mod series;
mod shape;
mod sizes;
mod sketch;
#[cfg(test)]
mod tests;
mod values;
mod version;
mod vocabulary;
mod written;

pub use beyond::BEYOND;
pub use class::{Class, ClassValue};
pub use graphs::NAME as GRAPHS;
pub use input_values::{ValueGenerator, input_range, spread_over};
pub use pattern::Pattern;
pub use scenario::Values;
pub use series::Series;
pub use sketch::{Evaluate, Sketch, Specimen};
pub use version::set_versions;
pub use vocabulary::ClassKey;

/// Goes up whenever a seed gives other cases than it did before. Results and baselines record it.
pub const VERSION: u32 = 2;
