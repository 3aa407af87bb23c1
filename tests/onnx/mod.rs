//! ONNX's backend tests, on the real ONNX Runtime.
#![cfg(feature = "onnx")]

mod build;
mod data;
mod downloads;
mod runs;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::common::{Finished, Run, bare_runner};

fn onnx_runtime() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    let fetch = || bare_runner().args(["runtime", "fetch", "onnx"]).run().expect(0).stdout.trim_end().into();
    PATH.get_or_init(|| std::env::var_os("ONNX_RUNTIME").map_or_else(fetch, PathBuf::from))
}

/// The binary on `path`, with no TFLite library to be had.
fn runner(path: &Path) -> Command {
    let mut command = bare_runner();
    command.env("ONNX_RUNTIME", onnx_runtime()).env("TFLITE_RUNTIME", "absent").arg(path).arg("--jobs=1");
    command
}

/// Runs cases whose names start with their right outcomes.
#[track_caller]
fn judge(files: &build::Files) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    let run = runner(&files.write(folder.path())).jsonl();
    assert_named_outcomes(&run);
    run
}

#[track_caller]
fn assert_named_outcomes(run: &Finished) {
    assert!(!run.cases().is_empty(), "{run:#?}");
    for case in run.cases() {
        assert_eq!(case["name"].as_str().unwrap().split('_').next(), case["outcome"].as_str(), "{case:#}");
    }
}

#[track_caller]
fn assert_says(run: &Finished, name: &str, words: &str) {
    let case = run.case(name);
    assert!(case["message"].as_str().unwrap().contains(words), "expected {words:?} in {case:#}");
}
