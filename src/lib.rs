//! Checks that TensorFlow Lite (LiteRT) kernels compute the right values.
//!
#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs, unnameable_types)]

mod api;
mod backend;
mod cases;
mod catalogue;
mod cli;
mod compare;
mod config;
mod devices;
mod explain;
#[cfg(fuzzing)]
#[allow(missing_docs)]
pub mod fuzzing;
mod outcome;
mod report;
mod run;
mod tensor;
#[cfg(test)]
mod testing;
mod util;
mod verdict;
mod worker;

pub use anyhow;
#[doc(hidden)]
pub use api::expansion as __expansion;
pub use api::{
    Accelerator, AssertionError, CheckedThread, ModelOutline, Operand, Placement, Runner, TestDir,
    TestInterpreter, Tflite,
};
pub use backend::tflite::Kernels;
#[doc(hidden)]
pub use backend::{Aftermath, BackendSettings, BoardUsage, Capabilities, Machine};
pub use backend::{Backend, Delegation, Extent, Interpreter, Model, PortInfo, Runtime, RuntimeInfo};
#[doc(hidden)]
pub use cases::Drawing;
pub use cases::onnx::Download;
pub use cases::{Case, ModelKind, Suite};
#[doc(hidden)]
pub use cli::main as cli_main;
pub use compare::Comparator;
pub use half;
pub use outcome::{Fault, Outcome, Verdict};
pub use report::{CaseResult, CaseStart, Event, Reporter, RunEnd, RunStart};
pub use tensor::{Element, ElementType, Quantization, Tensor, Value};

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
