//! What computed, and how much of each graph.

use serde_json::json;

use crate::common::{Run, Suite, events, repository, runner};
use crate::delegates::{delegated, extents, run, three_graphs};
use crate::test_delegate;

#[test]
fn each_case_records_what_was_left_on_the_cpu() {
    let run = delegated(&three_graphs(), "take:NEG", &[]).expect(0);
    assert_eq!(extents(&run), ["full", "none", "partial"]);
    let partial = json!({"extent": "partial", "ops": 2, "delegated_ops": 1, "cpu_ops": ["EXP"]});
    assert_eq!(run.case("both")["delegation"], partial);
    assert_eq!(events(&run.stdout, "run_end")[0]["delegation"], json!({"full": 1, "partial": 1, "none": 1}));
}

#[test]
fn the_summary_names_the_side_and_warns_of_an_idle_delegate() {
    let summary = |options| {
        runner()
            .arg(repository("testdata/neg.zip"))
            .args(test_delegate::flags(options))
            .arg("--ignore_unsupported")
            .run()
            .expect(0)
            .stdout
    };
    let idle = summary("take:nothing");
    assert!(idle.contains("builtin kernels, delegate libtest_delegate.so, fp32"), "{idle}");
    assert!(idle.contains("0 fully, 0 partly") && idle.contains("the delegate ran nothing"), "{idle}");
    assert!(!summary("").contains("the delegate ran nothing"));
}

#[test]
fn required_delegation_is_red_whatever_else_is_ignored() {
    let folder = tempfile::tempdir().unwrap();
    let bugs = folder.path().join("bugs.toml");
    std::fs::write(&bugs, "[[bug]]\nid = 'any'\ncases = '.'\nexpect = ['unsupported', 'pass']\n").unwrap();
    let bugs = format!("--known_bugs={}", bugs.display());
    let baseline = format!("--baseline={}", folder.path().join("baseline.tsv").display());
    let suite = three_graphs();
    for excuses in [&["--ignore_unsupported"][..], &[&bugs], &[&baseline, "--update_baseline"], &[&baseline]]
    {
        let run = delegated(&suite, "take:NEG", &[&["--require_delegation"], excuses].concat()).expect(1);
        assert_eq!(run.column("verdict"), ["ok", "failed", "failed"], "{excuses:?}");
        assert!(run.column("message")[2].contains("left on the CPU: EXP"));
    }
    delegated(&suite, "", &["--require_delegation"]).expect(0);
    run(&suite, ["--require_delegation"]).expect(1);
}

#[test]
fn delegation_can_be_required_of_some_cases() {
    let requiring =
        |regex| delegated(&three_graphs(), "take:NEG", &[&format!("--require_delegation_for={regex}")]);
    requiring("neg").expect(0);
    assert_eq!(requiring("neg|both").expect(1).column("verdict"), ["ok", "ok", "failed"]);
    requiring("conv").expect_refusal("matches no case");
}

#[test]
fn xnnpack_takes_the_graph_with_any_number_of_threads() {
    for flags in [["--kernels=xnnpack", "--num_threads=1"], ["--use_xnnpack", "--num_threads=3"]] {
        assert_eq!(extents(&run(&three_graphs(), flags).expect(0)), ["full"; 3]);
    }
    assert_eq!(extents(&run(&three_graphs(), ["--num_threads=3"]).expect(0)), [""; 3]);
}

#[test]
fn fp16_loosens_floats_and_needs_a_delegate() {
    // An error of 0.004 is too much for a zero in fp32, and within 1% of this output's largest value.
    let steps = crate::common::invoke(&[("x", "0,1")], &[("y", "0,-1")]);
    let suite = Suite::new().case("neg", &crate::common::model::neg(), &steps);
    delegated(&suite, "fault:wrong;by:0.004", &[]).expect(1);
    let loosened = delegated(&suite, "fault:wrong;by:0.004", &["--precision=fp16"]).expect(0);
    assert_eq!(events(&loosened.stdout, "run_start")[0]["runtime"]["precision"], "fp16");
    delegated(&suite, "fault:wrong;by:0.05", &["--precision=fp16"]).expect(1);
    run(&suite, ["--precision=fp16"]).expect_refusal("would only loosen tolerances");
}

#[test]
fn a_side_that_cannot_be_had_is_refused_with_the_reason() {
    for (flags, words) in [
        (&["--use_gpu"][..], "TfLiteGpuDelegateV2Create"),
        (&["--use_nnapi"], "--use_nnapi needs"),
        (&["--use_xnnpack", "--kernels=reference"], "contradicts"),
        (&["--use_xnnpack", "--use_gpu"], "one at a time"),
        (&["--accelerator=gpu", "--use_gpu"], "one at a time"),
        (&["--accelerator=gpu", "--kernels=reference"], "cannot be used with"),
        (&["--accelerator=npu"], "--plugin_dir"),
        (&["--accelerator=npu", "--plugin_dir=absent"], "is not a folder"),
    ] {
        run(&three_graphs(), flags).expect_refusal(words);
    }
}

/// Run by `.ci/checks/old-runtime.sh`.
#[test]
#[ignore = "needs TFLite 2.9 in $TFLITE_2_9"]
fn tflite_2_9_applies_only_the_delegate_that_is_asked_for() {
    let old = format!("--runtime={}", std::env::var("TFLITE_2_9").unwrap());
    // XNNPACK gives infinity here, and the builtin kernel the largest float.
    let by_zero = |flags: &[&str]| {
        let mut command = runner();
        command.arg(repository("edge-cases/edge_div.zip")).args([&old, "--builtin_known_bugs=false"]);
        command.args(flags).jsonl().case("edge_div_dtype=tf.float32,values='by_zero'")
    };
    assert_eq!(by_zero(&[])["outcome"], "mismatch");
    let threaded = by_zero(&["--kernels=xnnpack", "--num_threads=3"]);
    assert!(threaded["outcome"] == "pass" && threaded["delegation"]["extent"] == "full", "{threaded}");

    let unwritten = delegated(&Suite::new().passing("neg"), "fault:unwritten", &[&old]).expect(1);
    assert!(unwritten.column("message")[0].contains("nothing wrote this output"));
    run(&three_graphs(), [&old, "--kernels=reference"]).expect_refusal("no reference kernels");
    run(&three_graphs(), [&old, "--accelerator=cpu"]).expect_refusal("LiteRtCreateCompiledModel");
}
