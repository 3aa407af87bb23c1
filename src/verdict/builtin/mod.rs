//! What the runner knows of TFLite: its faults, and the release that brought each version of each op.

mod graph_forms;
mod releases;

pub use graph_forms::GraphForm;
pub use releases::is_newer_than;

pub const BUGS_OF_STORED_CASES: &str = include_str!("stored.toml");
pub const BUGS_OF_GENERATED_CASES: &str = include_str!("conformance.toml");
