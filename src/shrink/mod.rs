//! Makes a failing case as small as it can be while it fails in the same way, and says what the failure needs.
//!
//! Shrinking edits the model itself, so it serves for any case. The exact evaluator tells whether an edited model
//! is valid, and what it should compute. An edit is kept if the case still fails. If the case passes, the edit has
//! taken away something that the failure needs.

mod axes;
mod broadcasts;
mod causes;
mod invokes;
mod need;
mod operands;
mod ops;
mod options;
mod resize;
mod search;
mod subject;
mod symptom;
mod values;

pub use causes::Causes;
pub use search::{Bench, shrink};
pub use symptom::Symptom;
