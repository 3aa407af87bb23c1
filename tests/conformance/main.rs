//! `runner conformance`, as its users run it. `.ci/checks/conformance.sh` runs all its cases.

#[path = "../common/mod.rs"]
mod common;
#[path = "../delegate/mod.rs"]
mod delegate;

mod choosing;
mod verdicts;
mod zips;

use std::process::Command;

/// `runner conformance` with the flags in `line`.
fn conformance(line: &str) -> Command {
    let mut command = common::runner();
    command.arg("conformance").args(line.split_whitespace());
    command
}
