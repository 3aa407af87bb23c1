//! Which cases run, in which order and under which names: filters and shards, as in GoogleTest.

mod filter;
mod kind;
mod names;
mod plan;

pub use filter::Filter;
pub use kind::model_kind;
pub use names::{TEST_SUITE, name_matches, test_name};
pub use plan::{CaseId, Plan, Selection, Shard};
