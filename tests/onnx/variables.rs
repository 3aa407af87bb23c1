//! The variables that ONNX Runtime reads: in a library user's process, which has threads, and in the binary.

use std::path::Path;
use std::process::Command;

use tflite_op_runner::Runner;

use crate::common::{Finished, Run, runtime};
use crate::onnx::build::{Files, field, float_model, floats, number};
use crate::onnx::onnx_runtime;

const TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";
const OPSETS: &str = "ALLOW_RELEASED_ONNX_OPSET_ONLY";

/// What the user's program does. Its one case has an opset that no runtime has released.
fn user_program() {
    let model = [float_model("Neg"), field(8, number(2, 99))].concat();
    let files = Files::default().case("future", model, floats(&[1.0]), floats(&[-1.0]));
    let folder = tempfile::tempdir().unwrap();
    let path = files.write(folder.path());
    let variables = || [TELEMETRY, OPSETS].map(std::env::var_os);
    let before = variables();
    let result = std::thread::spawn(|| Runner::new().path(path).run()).join().unwrap();
    println!("{}", result.unwrap_err());
    assert_eq!(variables(), before);
}

/// Runs the calling test again in a new process, where it acts as the user's program and gets `None`.
fn in_own_process(test: &str, library: &Path, variables: &[(&str, &str)]) -> Option<Finished> {
    const IS_USER_PROGRAM: &str = "IS_USER_PROGRAM";
    if std::env::var_os(IS_USER_PROGRAM).is_some() {
        user_program();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("onnx::variables::{test}"), "--nocapture"]).env(IS_USER_PROGRAM, "1");
    command.env("ONNX_RUNTIME", library).env_remove(TELEMETRY).env_remove(OPSETS);
    Some(command.envs(variables.iter().copied()).run().expect(0))
}

#[test]
fn newer_opsets_are_tried() {
    let Some(run) = in_own_process("newer_opsets_are_tried", onnx_runtime(), &[(TELEMETRY, "1")]) else {
        return;
    };
    // The runtime gets as far as looking for the op.
    assert!(run.stdout.contains("No Op registered for Neg") && !run.stderr.contains("warning"), "{run:?}");
}

#[test]
fn the_user_can_forbid_newer_opsets() {
    let variables = [(TELEMETRY, "1"), (OPSETS, "1")];
    let Some(run) = in_own_process("the_user_can_forbid_newer_opsets", onnx_runtime(), &variables) else {
        return;
    };
    assert!(run.stdout.contains("support for models stamped with"), "{run:?}");
}

/// The library here is not ONNX Runtime, so that the test sends nothing.
#[test]
fn telemetry_is_warned_of() {
    let Some(run) = in_own_process("telemetry_is_warned_of", runtime(), &[]) else { return };
    assert!(run.stderr.contains("set ORT_DISABLE_TELEMETRY=1"), "{run:?}");
}

#[test]
fn the_binary_sets_the_variables_with_or_without_isolation() {
    let source = r#"
        #include <stdio.h>
        #include <stdlib.h>
        __attribute__((constructor)) static void show(void) {
          fprintf(stderr, "telemetry %s, opsets %s\n", getenv("ORT_DISABLE_TELEMETRY"), getenv("ALLOW_RELEASED_ONNX_OPSET_ONLY"));
        }"#;
    let library = crate::test_delegate::build(source, "libshow.so", &[]);
    let folder = tempfile::tempdir().unwrap();
    let path = Files::default().neg("neg", -2.0).write(folder.path());
    for isolate in ["--isolate=true", "--isolate=false"] {
        let mut command = crate::onnx::runner(&path);
        command.arg(isolate).env("ONNX_RUNTIME", &library).env_remove(TELEMETRY).env_remove(OPSETS);
        command.run().expect_refusal("telemetry 1, opsets 0");
    }
}
