#![doc = include_str!("../README.md")]

mod domain;
mod draw;
mod elements;
mod form;
mod graphs;
mod grid;
mod operands;
mod ops;
mod random;
mod role;
mod scenario;
mod series;
mod sizes;
mod sketch;
#[cfg(test)]
mod tests;
mod values;
mod version;

pub use graphs::NAME as GRAPHS;
pub use scenario::Values;
pub use series::Series;
pub use sketch::{Evaluate, Sketch, Specimen};
pub use values::draw_tensor;
pub use version::set_versions;

/// Goes up whenever a seed gives other cases than it did before. Results and baselines record it.
pub const VERSION: u32 = 1;
