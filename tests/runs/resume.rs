//! The results file, and runs that continue from it.

use std::path::Path;

use crate::common::{Finished, Run, Suite, events, repository, runtime};
use crate::runs::Scratch;
use crate::runs::faults::{hanging, three_cases};
use crate::runs::processes::Running;

const RESUME: [&str; 2] = ["--results=results.jsonl", "--resume"];

/// The results file, which must hold one whole run, as if it had been printed.
fn stored(scratch: &Scratch) -> Finished {
    let text = scratch.read("results.jsonl");
    assert_eq!([events(&text, "run_start").len(), events(&text, "run_end").len()], [1, 1]);
    Finished { status: 0, stdout: text, stderr: String::new() }
}

#[test]
fn a_run_killed_at_random_points_ends_as_an_unbroken_one() {
    let scratch = Scratch::new();
    let command = |flags: &[&str]| {
        let mut command = scratch.runner(flags);
        command
            .args(["conv", "add", "mean"].map(|op| repository(&format!("testdata/{op}.zip"))))
            .args(["--quantized_steps=0", "--jobs=2"]);
        command
    };
    let unbroken = command(&[]).jsonl().expect(1);
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..6 {
        // A kill while a suspect runs alone would rightly be held against it, so that stage is let pass.
        let mut running = Running::start(&mut command(&RESUME));
        while running
            .next_line()
            .is_some_and(|line| !line.contains("case_start") || line.contains("\"alone\""))
        {}
        (0..random.usize(..12)).for_each(|_| _ = running.next_line());
        running.kill();
    }
    let resumed = command(&RESUME).jsonl().expect(1);
    for field in ["test", "outcome"] {
        assert_eq!(resumed.column(field), unbroken.column(field));
        assert_eq!(stored(&scratch).column(field), unbroken.column(field));
    }
}

#[test]
fn a_file_torn_at_any_byte_resumes() {
    let scratch = Scratch::new();
    let suite = Suite::new().passing("café").mismatching("b");
    scratch.run(&suite, &RESUME[..1]).expect(1);
    let whole = scratch.read("results.jsonl");
    for kept in (0..whole.len()).step_by(whole.len() / 12).chain([whole.rfind('é').unwrap() + 1, whole.len()])
    {
        scratch.write("results.jsonl", &whole.as_bytes()[..kept]);
        scratch.run(&suite, &RESUME).expect(1);
        assert_eq!(stored(&scratch).column("outcome"), ["pass", "mismatch"], "{kept} bytes");
    }
}

#[test]
fn a_case_in_flight_runs_again_alone_and_is_a_crash_if_it_is_lost_again() {
    for (times_lost, outcome) in [(1, "pass"), (2, "crash")] {
        let scratch = Scratch::new();
        for _ in 0..times_lost {
            scratch.write("tries", "");
            hanging(&scratch, &RESUME).kill();
        }
        let options = crate::test_delegate::flags("op:EXP;fault:hang;counter:tries");
        let run = scratch.run(&three_cases(), &[RESUME[0], RESUME[1], &options[0], &options[1]]);
        assert_eq!(run.column("outcome"), ["pass", outcome, "pass"]);
        let starts = events(&stored(&scratch).stdout, "case_start");
        assert_eq!(
            starts
                .iter()
                .filter(|start| start["alone"] == true)
                .map(|start| &start["name"])
                .collect::<Vec<_>>(),
            ["victim"]
        );
    }
}

#[test]
fn a_file_from_other_suites_or_settings_is_refused_and_kept() {
    let scratch = Scratch::new();
    let suite = Suite::new().passing("a").passing("b");
    scratch.run(&suite, &RESUME).expect(0);
    let written = scratch.read("results.jsonl");
    scratch.run(&Suite::new().passing("a").passing("c"), &RESUME).expect_refusal("other suites");
    scratch
        .run(&Suite::new().passing("a").mismatching("b"), &RESUME)
        .expect_refusal("checksum of the suites");
    for (flag, words) in [
        ("--compare=upstream", "compare was not set"),
        ("--kernels=xnnpack", "kernels"),
        ("--gtest_filter=*a", "another filter"),
    ] {
        scratch.run(&suite, &[RESUME[0], RESUME[1], flag]).expect_refusal(words);
    }
    assert_eq!(scratch.read("results.jsonl"), written);
    scratch.run(&suite, &[RESUME[0], RESUME[1], "--jobs=7"]).expect(0);
    scratch.write("results.jsonl", "my notes\n");
    scratch.run(&suite, &RESUME).expect_refusal("line 1 is not an event");
}

#[test]
fn a_library_that_was_rebuilt_at_the_same_path_is_refused() {
    // Each is a small library that stands for a large one by depending on it.
    let vendor =
        |version: u8| crate::test_delegate::build(&format!("int vendor = {version};"), "libvendor.so", &[]);
    let shim = |name: &str, real: &Path, version: u8| {
        crate::test_delegate::build(&format!("int shim = {version};"), name, &[real, &vendor(1)])
    };
    let builds = |version| {
        [
            shim("libruntime.so", runtime(), version),
            shim("libdelegate.so", crate::test_delegate::path(), version),
            vendor(version),
        ]
    };
    let scratch = Scratch::new();
    let install =
        |library: &Path| std::fs::copy(library, scratch.path("").join(library.file_name().unwrap())).unwrap();
    builds(1)
        .iter()
        .map(|library| &**library)
        .chain([crate::test_delegate::path()])
        .for_each(|library| _ = install(library));

    let suite = Suite::new().passing("a");
    let flags = [RESUME[0], RESUME[1], "--runtime=libruntime.so", "--external_delegate_path=libdelegate.so"];
    scratch.run(&suite, &flags).expect(0);
    let written = scratch.read("results.jsonl");
    for (old, new) in builds(1).iter().zip(&builds(2)) {
        install(new);
        scratch
            .run(&suite, &flags)
            .expect_refusal(&format!("{} has changed", new.file_name().unwrap().display()));
        assert_eq!(scratch.read("results.jsonl"), written);
        install(old);
    }
    scratch.run(&suite, &flags).expect(0);
}

#[test]
fn a_file_of_another_version_is_refused_and_kept_and_still_opens() {
    let scratch = Scratch::new();
    let sample = include_str!("../samples/unfinished-results-1.jsonl");
    scratch.write("results.jsonl", sample);
    let as_before = "--gtest_repeat=2 --timeout=30 --max_memory=2G --rtol=1e-3 --use_xnnpack=0";
    let mut resume = scratch.runner(&RESUME);
    resume.arg(repository("tests/samples/recorded-1.zip")).args(as_before.split(' '));
    let versions = format!("it is from runner 0.1.0, and this is runner {}", env!("CARGO_PKG_VERSION"));
    resume.run().expect_refusal(&versions);
    assert_eq!(scratch.read("results.jsonl"), sample);

    let report = scratch.runner(&["report", "results.jsonl", "--csv=cases.csv"]).run();
    assert!(scratch.read("cases.csv").contains("m_seed=1"), "{report:?}");
    let merge = scratch.runner(&["merge", "results.jsonl", "--output=merged.jsonl"]).run().expect(3);
    assert!(merge.stdout.contains("no result for 1 of its 2 cases"), "{merge:?}");
    assert_eq!(events(&scratch.read("merged.jsonl"), "case")[0]["name"], "m_seed=1");
}

#[test]
fn a_shuffled_run_resumes_only_with_its_seed() {
    let (scratch, suite) = (Scratch::new(), Suite::new().passing("a").passing("b"));
    let shuffled = |seed: &str| scratch.run(&suite, &[RESUME[0], RESUME[1], "--gtest_shuffle", seed]);
    shuffled("--gtest_random_seed=1").expect(0);
    shuffled("--gtest_random_seed=2").expect_refusal("gtest_random_seed was 1");
}
