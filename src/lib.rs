//! Checks that TensorFlow Lite (LiteRT) kernels compute the right values.
//!
#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs, unnameable_types)]

mod backend;
mod cli;
mod compare;
mod config;
mod coverage;
mod device;
mod diff;
mod doctor;
mod exec;
mod expect;
#[cfg(fuzzing)]
#[allow(missing_docs)]
pub mod fuzzing;
#[cfg(feature = "ios")]
mod ios;
mod library;
mod oracle;
mod outcome;
mod remote;
mod report;
mod run;
mod runtime;
mod select;
mod shrink;
mod suite;
mod tensor;
#[cfg(test)]
mod testing;
mod util;

pub use backend::tflite::Kernels;
pub use backend::{Backend, Delegation, Extent, Interpreter, Model, PortInfo, Runtime, RuntimeInfo};
#[doc(hidden)]
pub use backend::{BackendSettings, BoardUsage, Capabilities, Machine};
#[doc(hidden)]
pub use cli::main as cli_main;
pub use compare::Comparator;
#[doc(hidden)]
pub use library::expansion as __expansion;
pub use library::{
    Accelerator, AssertionError, CheckedThread, ModelOutline, Operand, Placement, Runner, TestDir,
    TestInterpreter, Tflite,
};
pub use outcome::{Fault, Outcome, Verdict};
pub use report::{CaseResult, CaseStart, Event, Reporter, RunEnd, RunStart};
pub use suite::onnx::Download;
pub use suite::{Case, ModelKind, Suite};
pub use tensor::{Element, ElementType, Quantization, Tensor, Value};
pub use {anyhow, half};
use {tflite_exact as exact, tflite_generate as generate, tflite_model as model};

/// The model type and its builder, for this project's tests. They may change in any release.
#[doc(hidden)]
pub use tflite_model as __model;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
