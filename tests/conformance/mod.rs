//! `runner conformance`, as its users run it. `.ci/checks/conformance.sh` runs all its cases.

mod beyond;
mod catalogue;
mod causes;
mod choosing;
#[cfg(target_os = "linux")]
mod control_run;
#[cfg(target_os = "linux")]
mod earned_excuses;
mod graphs;
#[cfg(target_os = "linux")]
mod hardware;
mod known_bugs;
#[cfg(target_os = "linux")]
mod missing_ops;
mod summary;
mod untested;
mod verdicts;
mod zips;

use std::process::Command;

use crate::common::Run;

/// `runner conformance` with the flags in `line`.
fn conformance(line: &str) -> Command {
    let mut command = crate::common::runner();
    command.arg("conformance").args(line.split_whitespace());
    command
}

/// The same on a build of the default library in which the kernel of `op` is spoilt: see `broken_build.c`.
#[cfg(target_os = "linux")]
fn on_broken_build(line: &str, op: tflite_model::BuiltinOp, how: &str) -> Command {
    let healthy = crate::common::runtime();
    let library = crate::test_delegate::build(
        include_str!("../test_delegate/broken_build.c"),
        "libbroken.so",
        &[healthy],
    );
    let mut command = conformance(line);
    command.arg("--runtime").arg(library).env("LD_LIBRARY_PATH", healthy.parent().unwrap());
    command.env("BROKEN_OP", op.number().to_string()).env("BROKEN_HOW", how);
    command
}

/// The ids of the known faults that a run with `--format=jsonl` has found in the library.
#[cfg(any(target_os = "linux", target_arch = "x86_64"))]
fn faults(run: &crate::common::Finished) -> Vec<String> {
    let end = &crate::common::events(&run.stdout, "run_end")[0];
    end["faults"].as_array().into_iter().flatten().map(|fault| fault["id"].as_str().unwrap().into()).collect()
}

/// The `causes` at the end of a run with `--format=jsonl`.
fn causes(run: &crate::common::Finished) -> Vec<serde_json::Value> {
    crate::common::events(&run.stdout, "run_end")[0]["causes"].as_array().cloned().unwrap_or_default()
}

/// The flags that choose a seed's random graphs in which the memory planner's known fault could show.
fn graphs_that_overwrite_a_view(seed: u64) -> String {
    let line = format!("--ops=graphs --seed={seed} --gtest_filter=*pattern_random*shared_*");
    let mut cases = conformance(&line).jsonl().expect(0).cases();
    cases.retain(|case| case["bug"] == "planner_view");
    let tests = Vec::from_iter(cases.iter().map(|case| case["test"].as_str().unwrap()));
    format!("--seed={seed} --gtest_filter={}", tests.join(":"))
}
