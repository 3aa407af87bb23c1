//! An op that the library lacks is skipped only if it is newer than the library.

use std::process::Command;

use tflite_model::BuiltinOp;

use crate::common::{Run, events};
use crate::conformance::{conformance, on_broken_build};
use crate::test_delegate;

fn without_conv_2d(line: &str) -> Command {
    on_broken_build(line, BuiltinOp::Conv2d, "missing")
}

#[test]
fn a_build_that_lacks_an_old_op_is_red() {
    let run = without_conv_2d("--ops=CONV_2D,NEG --cases=2").jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["unsupported", "unsupported", "pass", "pass"]);
    without_conv_2d("--ops=CONV_2D,NEG --cases=2 --ignore_unsupported").run().expect(0);
}

#[test]
fn the_gaps_of_the_reference_kernels_are_a_known_refusal() {
    let line = "--cases=1 --gtest_filter=*_ceil_*:*_neg_* --kernels=reference";
    assert_eq!(conformance(line).jsonl().expect(0).column("verdict"), ["skipped", "ok"]);
    conformance(line).arg("--builtin_known_bugs=false").run().expect(1);
}

#[test]
fn a_delegate_that_speaks_of_an_unresolved_custom_op_has_failed() {
    let source = include_str!("../test_delegate/delegate.c").replace(
        "context, \"the test delegate refuses",
        "context, \"Encountered unresolved custom op: DISPATCH_OP",
    );
    let library = test_delegate::build(&source, "libunresolved.so", &[]);
    for phase in ["prepare", "invoke"] {
        let mut command =
            conformance("--ops=NEG,ABS --cases=1 --ignore_unsupported --external_delegate_path");
        command.arg(&library).arg(format!("--external_delegate_options=fault:refuse;op:NEG;phase:{phase}"));
        assert_eq!(command.jsonl().expect(1).column("outcome"), ["pass", "error"]);
    }
}

#[test]
#[ignore = "needs TFLite 2.9; see .ci/checks/old-runtime.sh"]
fn tflite_2_9_skips_the_ops_that_came_after_it_and_counts_them_in_one_note() {
    let old = format!("--cases=2 --runtime={}", std::env::var("TFLITE_2_9").unwrap());
    let run = conformance(&old).arg("--gtest_filter=*_atan2_*:*_neg_*:*_sign_*").jsonl().expect(0);
    assert_eq!(run.column("outcome"), ["skipped", "skipped", "pass", "pass", "skipped", "skipped"]);
    let notes = events(&run.stdout, "note");
    assert!(
        notes.len() == 1 && notes[0]["text"].as_str().unwrap().ends_with(": ATAN2 2, SIGN 2"),
        "{notes:?}"
    );
    conformance(&old).arg("--ops=NEG,SIGN").run().expect(3);
}

#[test]
#[ignore = "needs LiteRT's wheels; see .ci/checks/litert.sh"]
fn on_litert_a_missing_op_is_unsupported() {
    let library = format!("--runtime={}", std::env::var("LITERT").unwrap());
    let run =
        conformance("--ops=STABLEHLO_SHIFT_LEFT --cases=1 --builtin_known_bugs=false").arg(library).jsonl();
    assert_eq!(run.expect(1).column("outcome"), ["unsupported"]);
}

#[test]
#[ignore = "needs LiteRT's wheels; see .ci/checks/litert.sh"]
fn on_litert_the_library_is_the_only_flag_that_is_needed() {
    let library = format!("--runtime={}", std::env::var("LITERT").unwrap());
    let run = conformance("--ops=ADD,CONCATENATION").arg(library).jsonl().expect(0);
    assert!(run.column("verdict").iter().filter(|verdict| *verdict == "ok").count() > 100);
}

#[test]
#[ignore = "needs LiteRT's wheels; see .ci/checks/litert.sh"]
fn on_litert_an_npu_compiler_that_fails_is_an_error() {
    let [library, plugins] = ["NPU_LITERT", "NPU_PLUGINS"].map(|name| std::env::var(name).unwrap());
    let line = format!(
        "--ops=ADD --cases=1 --accelerator=npu --ignore_unsupported --runtime={library} --plugin_dir={plugins}"
    );
    let run = conformance(&line).jsonl().expect(1);
    assert_eq!([run.column("outcome"), run.column("computed_by")], [["error"], ["delegate"]]);
}

/// Intel's plug-in, computing on the CPU.
fn on_intels_npu_path(line: &str, folder: &str) -> Command {
    let [library, plugins] = ["NPU_LITERT", "NPU_PLUGINS"].map(|name| std::env::var(name).unwrap());
    let mut command = conformance(line);
    command.args([
        "--accelerator=npu",
        "--accelerator_options=intel_openvino:graph.-1.graph_backend=0",
        "--shrink_time=0",
    ]);
    command.args([format!("--runtime={library}"), format!("--plugin_dir={plugins}/{folder}")]);
    command
}

#[test]
#[ignore = "needs LiteRT's wheels; see .ci/checks/litert.sh"]
fn on_litert_an_npu_plug_in_computes_and_says_what_it_left_or_cannot_resize() {
    let line = "--ops=RELU,TANH --types=float32 --ordinary";
    for case in on_intels_npu_path(line, "").jsonl().expect(1).cases() {
        // Its compiler refuses a tensor with six axes or more.
        if case["classes"]["beyond"] == "axes" && case["kind"] == "beyond_limits" {
            continue;
        }
        let outcome = if case["classes"]["size"] == "resized" { "unsupported" } else { "pass" };
        assert!(case["outcome"] == outcome && case["delegation"]["extent"] == "full", "{case}");
    }
    let line = "--ops=graphs --types=float32 --gtest_filter=*ops__conv_2d_add_relu6_*size_small*";
    // Where the CPU has bfloat16, the plug-in convolves in that, so the values may be right or wrong.
    let cases = on_intels_npu_path(line, "").jsonl().cases();
    assert!(!cases.is_empty());
    for case in cases {
        assert_eq!(case["delegation"]["cpu_ops"], serde_json::json!(["RELU6"]), "{case}");
    }
    on_intels_npu_path("--ops=RELU", "dispatch").run().expect_refusal("no libLiteRtCompilerPlugin");
}
