//! Known bugs and baselines: an outcome goes in, and a verdict comes out. Knows nothing of runtimes.

mod baseline;
mod condition;
mod control;
mod known_bugs;
mod releases;
#[cfg(test)]
mod tests;
mod verdict;

pub use baseline::{Baseline, BaselineEntry, BaselinePolicy};
pub use condition::Environment;
pub use control::Control;
pub use known_bugs::{Bug, KnownBugs, Loosening};
pub use releases::is_newer_than;
pub use verdict::{Expected, Judgement, Observed, Policy, judge};
