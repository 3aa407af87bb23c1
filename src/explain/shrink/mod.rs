//! Makes a failing case as small as it can be while it fails in the same way, and names the conditions that trigger it.
//!
//! Shrinking edits the model itself, so it serves for any case. The exact evaluator tells whether an edited model
//! is valid, and what it should compute. An edit is kept if the case still fails. If the case passes, the edit has
//! taken away one of those conditions, which is noted as a `Need`.

mod axes;
mod broadcasts;
mod causes;
mod float_kind;
mod forms;
mod invokes;
mod matching;
mod need;
mod operands;
mod ops;
mod options;
mod passes;
mod reading;
mod search;
mod severity;
mod symptom;
mod values;

pub use causes::Causes;
pub use passes::shrink;
pub use search::Bench;
pub use symptom::Symptom;
