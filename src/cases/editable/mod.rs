//! A case as a model and its inputs, which can be edited. The exact evaluator tells whether an edit is valid.

mod nearby;
mod resize;
mod subject;

pub use nearby::{MOST_GROWTH, nearby};
pub use resize::{End, Place, linked, resized};
pub use subject::Subject;
