//! A known fault excuses a case only in a library that shows it.

use tflite_model::BuiltinOp;

use crate::common::Run;
use crate::conformance::{conformance, faults, on_broken_build};

#[test]
fn a_broken_kernel_inherits_no_excuse_from_its_version() {
    for (op, line) in [
        (BuiltinOp::NotEqual, "--types=int16"),
        (BuiltinOp::Sqrt, "--types=int8"),
        (BuiltinOp::Softmax, "--types=float32"),
    ] {
        let line = format!("--ops={} {line} --cases=24 --shrink_time=0", op.name());
        for how in ["wrong", "crash"] {
            let verdicts = on_broken_build(&line, op, how).jsonl().expect(1).column("verdict");
            let excused = verdicts.iter().filter(|verdict| *verdict == "known_bug").count();
            assert!(10 * excused <= verdicts.len(), "{line}, {how}: {verdicts:?}");
        }
    }
}

#[test]
fn only_the_faults_that_a_chosen_case_may_reach_are_probed() {
    let found = |line: &str| faults(&conformance(line).jsonl().expect(0));
    assert_eq!(found("--ops=SQRT --types=int8 --cases=3"), ["sqrt_truncates"]);
    assert!(
        found("--ops=SQRT --types=float32 --cases=3").is_empty() && found("--ops=NEG --cases=3").is_empty()
    );
}

#[test]
fn a_probe_that_passes_is_green_and_its_fault_is_not_named() {
    let run = conformance("--ops=catalogue --gtest_filter=*fault_sqrt_truncates:*fault_conv_3d_dilated")
        .jsonl()
        .expect(0);
    assert_eq!(run.column("verdict"), ["ok", "known_bug"]);
    assert_eq!(
        ["conv_3d_dilated", "sqrt_truncates"].map(|id| faults(&run).contains(&id.into())),
        [false, true]
    );
}

#[test]
fn a_probe_that_fails_in_another_way_confirms_nothing() {
    let line = "--ops=SQRT --types=int8 --cases=3 --shrink_time=0";
    assert!(faults(&on_broken_build(line, BuiltinOp::Sqrt, "wrong").jsonl().expect(1)).is_empty());
}
