//! `runner conformance`, as its users run it. `.ci/checks/conformance.sh` runs all its cases.

mod catalogue;
mod causes;
mod choosing;
#[cfg(target_os = "linux")]
mod control_run;
mod graphs;
mod known_bugs;
#[cfg(target_os = "linux")]
mod missing_ops;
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

/// The `causes` at the end of a run with `--format=jsonl`.
fn causes(run: &crate::common::Finished) -> Vec<serde_json::Value> {
    crate::common::events(&run.stdout, "run_end")[0]["causes"].as_array().cloned().unwrap_or_default()
}

/// The flags that choose a seed's random graphs in which the memory planner's known fault could show.
fn graphs_that_overwrite_a_view(seed: u64) -> String {
    let line = format!("--ops=graphs --seed={seed} --gtest_filter=*pattern_random*shared_*");
    let mut cases = conformance(&line).jsonl().expect(0).cases();
    cases.retain(|case| case["bug"].as_str().is_some_and(|id| id.contains("memory planner")));
    let tests = Vec::from_iter(cases.iter().map(|case| case["test"].as_str().unwrap()));
    format!("--seed={seed} --gtest_filter={}", tests.join(":"))
}
