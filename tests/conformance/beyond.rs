//! Cases that lie one step past an op's limits, and the faults that are found with no help from the catalogue.

use crate::common::Run;
use crate::conformance::conformance;

#[test]
fn a_clean_refusal_beyond_a_limit_is_skipped() {
    let run = conformance("--ops=NEG --gtest_filter=*beyond_type*").jsonl().expect(0);
    assert!(run.column("kind").contains(&"beyond_limits".into()));
    assert!(run.column("verdict").iter().all(|verdict| verdict == "skipped" || verdict == "ok"));
}

#[test]
fn a_wrong_answer_beyond_a_limit_is_an_edge_finding() {
    let line = "--ops=RESHAPE --gtest_filter=*own_scales* --builtin_known_bugs=false --format=pretty";
    let output = conformance(line).run().expect(1);
    assert!(
        output.stdout.contains("\nedge    RESHAPE") && output.stdout.contains("(0 wrong, 0 crash,"),
        "{}",
        output.stdout
    );
}

#[test]
fn three_seeds_find_the_reported_faults_without_the_catalogue() {
    for (line, ops, need) in [
        ("--ops=graphs --gtest_filter=*lure_zero_or_one* --kernels=xnnpack", "MUL > M", "zeros"),
        (
            "--ops=custom --gtest_filter=*custom_op_detection*threads*",
            "TFLite_Detection_PostProcess",
            "more than 1 thread",
        ),
        ("--ops=REVERSE_V2 --gtest_filter=*no_axes*", "REVERSE_V2", "crash"),
    ] {
        let is_found = (1..=3).any(|seed| {
            let flags = format!("{line} --seed={seed} --builtin_known_bugs=false --format=pretty");
            conformance(&flags).run().stdout.lines().any(|line| line.contains(ops) && line.contains(need))
        });
        assert!(is_found, "{line}");
    }
}
