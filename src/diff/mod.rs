//! Needs no golden data: one side records what it computes, and another is held to that.

mod batches;
mod finding;
mod inputs;
mod localize;
mod record;
mod run;
mod side;
mod study;

pub use inputs::{InputOptions, Named, open_cases};
pub use record::{RecordOptions, record};
pub use run::{DiffOptions, run_diff};
pub use side::{Side, Sides};
