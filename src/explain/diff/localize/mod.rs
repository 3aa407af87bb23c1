//! Finds the fewest ops on which two sides still differ, and says which they are.

mod report;
mod search;

pub use report::Localized;
pub use search::{find_culprit, smallest_part, sweep, with_neighbours};
