//! Known bugs and baselines: an outcome goes in, and a verdict comes out. Knows nothing of runtimes.

mod baseline;
mod bug;
mod bug_file;
mod case_pattern;
mod condition;
mod control;
mod failure_pattern;
mod judgement;
mod known_bugs;
#[cfg(test)]
mod tests;

pub use baseline::{Baseline, BaselineEntry, BaselinePolicy};
pub use bug::{Bug, Loosening};
pub use case_pattern::Candidate;
pub use condition::{Backends, Environment};
pub use control::Control;
pub use failure_pattern::Failure;
pub use judgement::{Expected, Judgement, Observed, Policy, judge};
pub use known_bugs::KnownBugs;
