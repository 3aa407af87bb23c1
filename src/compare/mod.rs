//! Got against expected, with a description of the difference. Knows nothing of where tensors came from.

mod bounded;
mod checks;
mod difference;
mod distribution;
mod peaks;
mod right_values;
mod rule;
mod scan;
#[cfg(test)]
mod tests;
mod values;
mod whole;

pub use difference::{Difference, DifferenceKind, LargestError, WrongValue};
pub use right_values::RightValues;
pub use rule::{Mode, Rule, Tolerance, WholeLimits};
pub use scan::index_text;
pub use values::{Comparator, Comparison, expected_type};
