//! What makes a generated case red, and what does not.

use crate::common::{Run, repository, runner};
use crate::conformance::conformance;
use crate::test_delegate;

#[test]
fn the_first_cases_of_every_op_are_green() {
    let run = conformance("--cases=2").jsonl().expect(0);
    assert_eq!(run.cases().len(), 2 * 175);
    assert!(
        run.cases()
            .iter()
            .filter(|case| case["outcome"] == "pass")
            .all(|case| case["error_ratio"].as_f64().is_none_or(|ratio| ratio <= 1.0))
    );
}

#[test]
fn a_failure_shows_the_model_and_the_bounds_and_its_rerun_line_makes_only_that_case() {
    let flags = test_delegate::flags("fault:wrong;by:0.001");
    let run = conformance("--ops=CONV_2D,NEG --types=float32 --cases=1 --seed=4").args(flags).run().expect(1);
    for words in [
        "CONV_2D version ",
        "stride_h=",
        "in  weights: float32 ",
        "out y: float32 ",
        "outside their bounds",
        "allowed",
    ] {
        assert!(run.stdout.contains(words), "{words:?} is not in {}", run.stdout);
    }
    let line = run.stdout.lines().find_map(|line| line.trim().strip_prefix("rerun: ")).unwrap();
    assert!(line.contains(" conformance --ops=CONV_2D --seed=4 "), "{line}");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("{line} --format=jsonl")]).env("TFLITE_RUNTIME", crate::common::runtime());
    assert_eq!(shell.run().expect(1).column("outcome"), ["mismatch"]);
}

#[test]
fn a_crash_shows_the_model_too() {
    let run = conformance("--ops=RELU --types=int8 --cases=1")
        .args(test_delegate::flags("fault:segv"))
        .jsonl()
        .expect(1);
    assert!(run.column("model")[0].contains("zero point"), "{run:?}");
    assert_eq!(run.cases()[0]["delegation"]["extent"], "full");
}

#[test]
fn a_kernel_must_leave_its_input_and_the_bytes_after_its_output_alone() {
    for (fault, words) in
        [("overrun", "wrote to the bytes after this output"), ("clobber", "changed this input")]
    {
        let run = conformance("--ops=NEG --cases=3")
            .args(test_delegate::flags(&format!("fault:{fault}")))
            .jsonl()
            .expect(1);
        assert!(
            run.column("message")
                .iter()
                .all(|message| message.contains(words) && !message.contains("bounds")),
            "{run:?}"
        );
    }
}

#[test]
fn a_kernel_that_is_wrong_only_from_the_second_invoke_is_red() {
    let run = conformance("--ops=NEG --cases=1")
        .args(test_delegate::flags("fault:flood;megabytes:0;later:unwritten"))
        .jsonl()
        .expect(1);
    assert!(run.column("message")[0].starts_with("invoke 2, "), "{run:?}");
}

#[test]
fn truncation_shows_in_the_mean_error() {
    let truncating = "--ops=SQRT --types=int8 --gtest_filter=*scales_rounding*";
    assert_eq!(conformance(truncating).jsonl().expect(0).column("verdict"), ["known_bug"]);
    let run = conformance(truncating).arg("--builtin_known_bugs=false").jsonl().expect(1);
    assert!(run.column("message")[0].contains("rounding leans down"), "{run:?}");
}

#[test]
fn bounds_can_be_loosened() {
    let slightly_wrong = |flags: &str| {
        conformance(&format!("--ops=TANH --types=float32 --cases=2 {flags}"))
            .args(test_delegate::flags("fault:wrong;by:0.0001"))
            .run()
    };
    slightly_wrong("").expect(1);
    for flags in ["--bound_scale=1000", "--atol=0.001", "--precision=fp16"] {
        slightly_wrong(flags).expect(0);
    }
}

#[test]
fn a_type_that_a_kernel_lacks_is_not_skipped() {
    let run = conformance("--ops=EXP --types=float16 --builtin_known_bugs=false").jsonl().expect(1);
    assert!(run.column("outcome").iter().all(|outcome| outcome == "unsupported"));
}

#[test]
fn the_cpus_known_bugs_apply_only_where_a_delegate_declined() {
    let line = "--ops=ADD_N --gtest_filter=*values_infinity* --ignore_unsupported";
    let with = |options| conformance(line).args(test_delegate::flags(options)).jsonl();
    assert!(with("take:nothing").expect(0).column("verdict").contains(&"known_bug".into()));
    with("").expect(1);
    runner().arg(repository("edge-cases")).args(test_delegate::flags("take:NEG")).run().expect(0);
}

#[test]
fn healthy_kernels_whose_errors_all_lean_one_way_are_green() {
    // One rounds its multiplier by nearly half a unit, and the other adds up 294 equal terms.
    for line in [
        "--ops=DEPTHWISE_CONV_2D --seed=1 --gtest_filter=*_n_239",
        "--ops=MEAN --seed=81 --gtest_filter=*_n_106",
    ] {
        let cases = conformance(line).arg("--builtin_known_bugs=false").jsonl().expect(0).cases();
        assert!(cases.len() == 1 && cases[0]["error_ratio"].as_f64().unwrap() > 0.45, "{cases:?}");
    }
}

#[test]
fn an_accelerator_is_not_blamed_for_the_faults_of_its_api() {
    let line = "--ops=DEQUANTIZE,RESHAPE --cases=40 --accelerator=cpu --ignore_unsupported";
    conformance(line).run().expect(0);
    let bare = conformance(line).arg("--builtin_known_bugs=false").run().expect(1);
    assert!(bare.stdout.contains("nothing wrote this output"));
}

#[test]
#[ignore = "needs TFLite 2.9; see .ci/checks/old-runtime.sh"]
fn on_tflite_2_9_a_known_fault_is_recognised_by_its_probe() {
    let old = format!("--runtime={}", std::env::var("TFLITE_2_9").unwrap());
    let run = conformance("--ops=RESIZE_BILINEAR,CONV_3D --format=pretty").arg(old).run().expect(0);
    assert!(run.stdout.contains("resize_bilinear_drift"), "{run:?}");
    assert!(run.stdout.contains("fixed in 2.23.0, wrong: conv_3d_dilated"), "{run:?}");
}
