//! One `cargo test` test for each case. Its target has `harness = false` in Cargo.toml.
//!
//!     cargo test --features libtest --example harness
//!     cargo nextest run --features libtest --example harness
//!     MORE_CASES=testdata/relu.zip cargo test --features libtest --example harness   # no such kernel

#[path = "pure_rust/backend.rs"]
mod backend;

use std::process::ExitCode;

use tflite_op_runner::Runner;

fn main() -> ExitCode {
    let runner = Runner::new()
        .path("testdata/neg.zip")
        .path("testdata/exp.zip")
        .backend(backend::PureRust::default())
        .expect_failure("^exp_.*fully_quantize=True");
    std::env::var_os("MORE_CASES").into_iter().fold(runner, Runner::path).test_main()
}
