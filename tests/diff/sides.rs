use crate::common::model::{Tensor, one_op, ops, tensor, types};
use crate::common::{Run, events, repository};
use crate::diff::{Folder, float_chain, floats, message};
use crate::test_delegate;

const RANDOM_UNIFORM: i32 = 148;

#[test]
fn edge_values_find_division_by_zero_and_exp_of_nan() {
    let div = one_op(ops::DIV, &[floats("a", &[4]), floats("b", &[4]), floats("y", &[4])]);
    let exp = one_op(ops::EXP, &[floats("x", &[]), floats("y", &[])]);
    // Each of XNNPACK's x86 kernels for EXP drops a NaN, and its ARM kernel does not.
    let exp = cfg!(target_arch = "x86_64").then_some((exp, "nan"));
    for (model, sign) in [(div, "inf")].into_iter().chain(exp) {
        let folder = Folder::with(&model);
        folder.runner("diff m.tflite --kernels=xnnpack").run().expect(0);
        let found = folder
            .runner("diff m.tflite --kernels=xnnpack --edge_values --save_failures=f.zip")
            .jsonl()
            .expect(1);
        let findings: Vec<String> =
            found.column("message").into_iter().filter(|text| !text.is_empty()).collect();
        assert!(findings.iter().any(|text| text.contains(sign)), "{findings:?}");
        for text in &findings {
            assert!(text.contains("xnnpack kernels") && text.contains("reference kernels"), "{text}");
            assert!(!text.contains("expected") && !text.contains("got"), "{text}");
        }
        // Each saved case fails on the side that was wrong. If neither was, it expects the reference side's values.
        let wrong_sides =
            Vec::from_iter(found.column("wrong_side").into_iter().filter(|side| !side.is_empty()));
        for (kernels, other_side) in [("xnnpack", "baseline"), ("reference", "tested")] {
            let passes = |wrong: &str| wrong == other_side || (wrong == "neither" && kernels == "reference");
            let outcome = |wrong: &String| if passes(wrong) { "pass" } else { "mismatch" };
            let replayed = folder.runner(&format!("f.zip --kernels={kernels}")).jsonl();
            assert_eq!(replayed.column("outcome"), Vec::from_iter(wrong_sides.iter().map(outcome)));
        }
    }
}

#[test]
fn a_side_against_itself_finds_nothing_and_is_not_green() {
    let folder = Folder::with(&float_chain(3));
    let shape = Tensor { constant: 8i32.to_le_bytes().into(), ..tensor("shape", types::I32, &[1]) };
    let mut random = one_op(RANDOM_UNIFORM, &[shape, floats("y", &[8])]);
    random.inputs.clear();
    folder.write("random.tflite", &random.build());

    // Built-in known bugs say that some of these must fail.
    let suites = ["local_response_norm", "gather", "div"].map(|op| repository(&format!("testdata/{op}.zip")));
    for kernels in ["builtin", "xnnpack"] {
        // The random model can never be compared.
        let words = format!(
            "diff . --edge_values --ignore_unsupported --kernels={kernels} --baseline_kernels={kernels}"
        );
        let finished = folder.runner(&words).args(&suites).jsonl().expect(3);
        assert!(finished.stdout.contains("the two sides are the same"));
        assert!(finished.column("verdict").iter().all(|verdict| verdict == "ok" || verdict == "skipped"));
    }
}

#[test]
fn outputs_that_are_all_empty_compare_nothing() {
    let folder = Folder::with(&one_op(ops::NEG, &[floats("x", &[0]), floats("y", &[0])]));
    let run = folder.runner("diff m.tflite").jsonl().expect(3);
    assert_eq!(events(&run.stdout, "run_end")[0]["untested"][0]["what"], "empty_outputs");
}

#[test]
#[ignore = "needs TFLite 2.9, which .ci/checks/old-runtime.sh installs"]
fn tflite_2_9_has_no_reference_kernels_and_is_judged_by_the_exact_values() {
    let runtime = format!("--runtime={}", std::env::var("TFLITE_2_9").unwrap());
    let run = Folder::with(&float_chain(3)).runner("diff m.tflite").arg(runtime).jsonl().expect(0);
    assert_eq!(events(&run.stdout, "run_start")[0]["baseline_side"]["kernels"], "exact");
}

#[test]
fn a_case_that_the_reference_side_cannot_run_is_skipped_and_a_broken_model_is_invalid() {
    let folder = Folder::with(&one_op(ops::CUSTOM, &[floats("x", &[2]), floats("y", &[2])]));
    let finished = folder.runner("diff m.tflite --trials=1").jsonl().expect(1);
    assert_eq!(finished.column("verdict"), ["skipped"]);
    assert!(message(&finished.cases()[0]).contains("the reference side cannot run it"));
    assert!(message(&finished.cases()[0]).contains("NoSuchOp"));

    folder.write("good.tflite", &float_chain(1).build());
    folder.write("short.tflite", &float_chain(1).build()[..100]);
    let finished = folder.runner("diff short.tflite good.tflite --trials=1").jsonl().expect(1);
    assert_eq!(finished.column("outcome"), ["invalid", "pass"]);
    assert!(!finished.stdout.contains("warning"));
    folder.runner("diff short.tflite").run().expect_refusal("short.tflite is cut short");
    folder
        .runner("diff good.tflite --baseline_runtime=none.so")
        .run()
        .expect_refusal("the reference side cannot start");
}

#[test]
fn a_suite_keeps_its_inputs_and_loses_its_expected_values() {
    let folder = Folder::with(&float_chain(1));
    crate::common::Suite::new().mismatching("a").zip(folder.path().join("s.zip"));
    folder.runner("diff s.zip").run().expect(0);
    let spoiled = folder
        .runner("diff s.zip --save_failures=f.zip")
        .args(test_delegate::flags("fault:wrong"))
        .jsonl()
        .expect(1);
    assert_eq!(spoiled.cases()[0]["differences"][0]["worst"][0]["expected"], "-1.0");
    folder.runner("diff f.zip --save_failures=f.zip").run().expect_refusal("both read and written");
    // An old zip would pass for the findings of this run.
    folder.runner("diff s.zip --save_failures=f.zip").run().expect(0);
    assert!(!folder.path().join("f.zip").exists());
}

#[test]
fn a_resumed_run_keeps_the_findings_that_were_saved() {
    let folder = Folder::with(&float_chain(1));
    let run = |more: &str| {
        let words = format!("diff m.tflite --trials=3 --results=r.jsonl --save_failures=f.zip {more}");
        folder.runner(&words).args(test_delegate::flags("fault:wrong")).jsonl().expect(1)
    };
    assert_eq!(run("--max_failures=1").cases().len(), 1);
    assert_eq!(run("--resume").cases().len(), 3);
    let replayed = folder.runner("f.zip").jsonl().expect(0);
    assert_eq!(replayed.column("name"), [1, 2, 3].map(|seed| format!("diff_m_seed={seed},op0=ADD")));
}

#[test]
fn a_failure_that_does_not_come_back_is_flaky() {
    let folder = Folder::with(&float_chain(2));
    let mut diff = folder.runner("diff m.tflite --trials=1 --retries=1");
    assert_eq!(
        diff.args(test_delegate::flags("fault:wrong;counter:count")).jsonl().expect(1).column("verdict"),
        ["flaky"]
    );
}

#[test]
fn both_sides_are_timed_and_errors_have_thresholds() {
    let folder = Folder::with(&float_chain(2));
    let finished = folder.runner("diff m.tflite --trials=1 --kernels=xnnpack --benchmark").jsonl().expect(0);
    assert_eq!(events(&finished.stdout, "run_start")[0]["baseline_side"]["kernels"], "reference");
    for side in ["timing", "baseline_timing"] {
        let [min, median, p90] =
            ["min_us", "median_us", "p90_us"].map(|key| finished.cases()[0][side][key].as_f64().unwrap());
        assert!(0.0 < min && min <= median && median <= p90);
    }
    let spoiled =
        |words: &str| folder.runner(words).args(test_delegate::flags("fault:wrong;by:0.01")).jsonl();
    let case = &spoiled("diff m.tflite").expect(1).cases()[0];
    assert!(["max_error", "mean_error", "cosine", "snr_db"].iter().all(|key| case[key].is_f64()), "{case}");
    spoiled("diff m.tflite --min_snr=20").expect(0);
    spoiled("diff m.tflite --min_cosine=0.99").expect(0);
    spoiled("diff m.tflite --max_mean_error=0.001").expect(1);
}

#[test]
#[ignore = "needs TFLite 2.9; .ci/checks/old-runtime.sh runs it"]
fn tflite_2_9_is_compared_with_the_default() {
    let folder = Folder::with(&float_chain(3));
    let old = std::env::var_os("TFLITE_2_9").unwrap();
    let finished = folder.runner("diff m.tflite --baseline_runtime").arg(old).jsonl().expect(0);
    let start = &events(&finished.stdout, "run_start")[0];
    assert_ne!(start["runtime"]["version"], start["baseline_side"]["version"]);
    assert_eq!(finished.column("verdict"), ["ok"; 5]);
}

/// Only x86's division traps.
#[cfg(target_arch = "x86_64")]
#[test]
fn a_crash_of_the_baseline_kernels_is_red() {
    let model = one_op(ops::FLOOR_MOD, &["a", "b", "y"].map(|name| tensor(name, types::I32, &[1]))).build();
    let steps = crate::common::invoke(&[("a", "-2147483648"), ("b", "-1")], &[("y", "0")]);
    let folder = Folder::with(&float_chain(1));
    crate::common::Suite::new().case("trap", &model, &steps).passing("neg").zip(folder.path().join("s.zip"));
    let run = folder.runner("diff s.zip --ignore_unsupported").jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["crash", "pass"]);
    assert!(run.column("message")[0].contains("on the reference side (liblitert-lm"), "{run:?}");
}

#[test]
fn the_reference_side_can_have_a_delegate_whose_crash_or_hang_is_red() {
    let folder = Folder::with(&float_chain(1));
    let against = |options: &str| {
        let twins = test_delegate::flags(options).map(|flag| flag.replacen("--", "--baseline_", 1));
        folder.runner("diff m.tflite --trials=1 --timeout=2").args(twins).jsonl()
    };
    let start = events(&against("").expect(0).stdout, "run_start").remove(0);
    assert!(
        start["baseline_side"]["delegate"] == "libtest_delegate.so" && start["runtime"]["delegate"].is_null()
    );
    // The last is wrong at first, and crashes when it is asked to repeat that.
    for (options, outcome) in [
        ("fault:abort", "crash"),
        ("fault:hang", "timeout"),
        ("fault:wrong;counter:count;then:abort", "crash"),
    ] {
        let run = against(options).expect(1);
        assert!(run.column("message")[0].contains(&format!("{outcome} on the reference side")), "{run:?}");
    }
}

#[test]
fn a_model_that_was_never_compared_makes_the_run_incomplete() {
    let folder = Folder::with(&float_chain(1));
    folder.write("custom.tflite", &one_op(ops::CUSTOM, &[floats("x", &[2]), floats("y", &[2])]).build());
    for words in ["m.tflite custom.tflite", ". --total_shards=2 --shard_index=1"] {
        let printed = folder.runner(&format!("diff {words} --format=pretty")).run().expect(3).stdout;
        assert!(
            printed.contains("never compared on custom;") && !printed.contains("ok      custom"),
            "{printed}"
        );
    }
    folder.runner("diff m.tflite custom.tflite --ignore_unsupported").run().expect(0);
    folder.runner("diff custom.tflite --ignore_unsupported").run().expect(1);
}

#[cfg(unix)]
#[test]
fn a_killed_run_keeps_its_findings_and_a_resumed_one_adds_to_them() {
    let folder = Folder::with(&float_chain(1));
    // The first finding takes two runs on the delegate. The third run hangs, so the kill comes there.
    let diff = || {
        let mut diff = folder.runner(
            "diff m.tflite --trials=3 --results=r.jsonl --save_failures=f.zip --resume --localize=false",
        );
        diff.args(test_delegate::flags("fault:wrong;counter:count;times:2;then:hang"));
        diff
    };
    let mut killed = diff().stdout(std::process::Stdio::null()).spawn().unwrap();
    while killed.try_wait().unwrap().is_none()
        && std::fs::read(folder.path().join("count")).unwrap_or_default().len() < 3
    {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    killed.kill().unwrap();
    killed.wait().unwrap();
    let saved = || folder.runner("f.zip").jsonl().expect(0).column("name");
    assert_eq!(saved(), ["diff_m_seed=1"]);

    // This time the first result is lost too, as if the kill had come just after its finding was saved.
    let results = String::from_utf8(folder.read("r.jsonl")).unwrap();
    folder.write("r.jsonl", results.lines().next().unwrap().as_bytes());
    for failures in 1..=3 {
        folder.write("count", b"");
        diff().arg(format!("--max_failures={failures}")).run().expect(1);
    }
    assert_eq!(saved(), ["diff_m_seed=1", "diff_m_seed=2", "diff_m_seed=3"]);
}
