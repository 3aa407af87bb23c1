//! Draws valid models and their inputs from a seed.
//!
//! A case is made in two steps. A function in `ops` draws its [`Sketch`]: the graph, the shapes and the
//! name. That is quick, and it is all that a list of cases needs. When the case runs, the sketch is
//! filled with values and quantized, which gives a [`Specimen`].
//!
//! Nothing here knows what an op computes. The caller passes in a function that evaluates a graph.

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

pub(crate) use graphs::NAME as GRAPHS;
pub(crate) use scenario::Values;
pub use series::Series;
pub use sketch::Specimen;
pub(crate) use values::draw_tensor;
pub use version::set_versions;

/// Goes up whenever a seed gives other cases than it did before. Results and baselines record it.
pub const VERSION: u32 = 1;
