//! `runner adb` and `runner ssh`, and what a runner says about the device that it is on.
#![cfg(target_os = "linux")]

mod lab;
mod local;
mod scripted;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::common::model::{one_op, ops, tensor, types};
use crate::common::{Finished, Suite, events, invoke};

/// Every seventh case fails. Each name starts with its outcome.
fn mixed_suite(count: usize) -> Suite {
    (0..count).fold(Suite::new(), |suite, number| match number % 7 {
        6 => suite.mismatching(&format!("mismatch_{number}")),
        _ => suite.passing(&format!("pass_{number}")),
    })
}

/// Adds a case that the test delegate spoils under `tensor:cursed`.
fn with_cursed_case(suite: Suite, name: &str) -> Suite {
    let model = one_op(ops::NEG, &[tensor("x", types::F32, &[1]), tensor("cursed", types::F32, &[1])]);
    suite.case(name, &model.build(), &invoke(&[("x", "1")], &[("cursed", "-1")]))
}

#[track_caller]
fn assert_each_case_once(run: &Finished, count: usize) {
    let mut names = run.column("name");
    for (name, outcome) in names.iter().zip(run.column("outcome")) {
        assert!(name.starts_with(&outcome), "{name} ended as {outcome}\n{}", run.stderr);
    }
    assert_eq!(names.len(), count, "{}", run.stderr);
    names.sort();
    names.dedup();
    assert_eq!(names.len(), count);
    assert_eq!(events(&run.stdout, "run_end")[0]["missing"], 0);
}

fn notes(run: &Finished) -> String {
    events(&run.stdout, "note").iter().map(|note| format!("{}\n", note["text"])).collect()
}

/// Runs with `--format=jsonl`, and shows `react` each event as it comes, with the runner's process id.
fn watch(command: &mut Command, mut react: impl FnMut(&Value, u32)) -> Finished {
    let errors = tempfile::NamedTempFile::new().unwrap();
    let mut child = command
        .arg("--format=jsonl")
        .stdout(Stdio::piped())
        .stderr(errors.reopen().unwrap())
        .spawn()
        .unwrap();
    let mut stdout = String::new();
    for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
        react(&serde_json::from_str(&line).unwrap(), child.id());
        stdout += &(line + "\n");
    }
    let status = child.wait().unwrap().code().unwrap();
    Finished { status, stdout, stderr: std::fs::read_to_string(errors.path()).unwrap() }
}
