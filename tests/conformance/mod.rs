//! `runner conformance`, as its users run it. `.ci/checks/conformance.sh` runs all its cases.

mod catalogue;
mod causes;
mod choosing;
#[cfg(target_os = "linux")]
mod control_run;
mod graphs;
#[cfg(target_os = "linux")]
mod missing_ops;
mod untested;
mod verdicts;
mod zips;

use std::process::Command;

/// `runner conformance` with the flags in `line`.
fn conformance(line: &str) -> Command {
    let mut command = crate::common::runner();
    command.arg("conformance").args(line.split_whitespace());
    command
}

/// The `causes` at the end of a run with `--format=jsonl`.
fn causes(run: &crate::common::Finished) -> Vec<serde_json::Value> {
    crate::common::events(&run.stdout, "run_end")[0]["causes"].as_array().cloned().unwrap_or_default()
}
