//! Which cases run, in which order and under which names: filters and shards, as in GoogleTest.

mod filter;
mod names;
mod plan;

pub use filter::Filter;
pub use names::TEST_SUITE;
pub use plan::{CaseId, Plan, Selection, Shard};
