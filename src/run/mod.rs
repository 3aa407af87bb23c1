//! Carries out a [`RunConfig`](crate::config::RunConfig): starts its sides, takes each case through one loop,
//! and gives it one result.

mod baselines;
mod causes_zip;
mod compared;
mod description;
mod ending;
mod explain;
mod failures;
mod incidents;
mod journal;
mod judge;
mod oracle;
mod overrides;
mod previous;
mod probes;
mod queue;
mod rerun;
mod run_loop;
mod scouting;
mod seeds;
mod session;
mod setup;
mod sides;
mod skips;
mod spare_side;
mod start;
#[cfg(test)]
mod tests;
mod writers;

pub use description::RUNNER_VERSION;
pub use overrides::Overrides;
pub use queue::{Loss, Queue, Turn};
pub use rerun::Rerun;
pub use seeds::run_every_seed;
pub use session::Session;
pub use setup::Setup;
pub use start::{describe, run};
