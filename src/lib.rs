//! Checks that TensorFlow Lite (LiteRT) kernels compute the right values.

mod backend;
mod cli;
mod compare;
mod coverage;
mod device;
mod diff;
mod exec;
mod expect;
#[cfg(feature = "ios")]
mod ios;
mod model;
mod outcome;
mod report;
mod run;
mod runtime;
mod select;
mod suite;
mod tensor;
mod util;

#[doc(hidden)]
pub use cli::main as cli_main;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
