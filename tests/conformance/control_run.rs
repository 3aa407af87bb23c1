//! Under a delegate, the CPU's known bugs excuse only what the CPU does too.

use crate::common::{Finished, Run};
use crate::conformance::conformance;
use crate::test_delegate;

fn delegated(line: &str, options: &str) -> Finished {
    conformance(line).arg("--shrink_time=0s").args(test_delegate::flags(options)).jsonl()
}

#[test]
fn a_delegates_crash_is_not_taken_for_the_cpus() {
    let empty = "--ops=SOFTMAX --types=float32 --gtest_filter=*size_empty* --ignore_unsupported";
    assert!(delegated(empty, "take:nothing").expect(0).column("outcome").contains(&"crash".into()));
    let run = delegated(empty, "fault:abort;phase:prepare").expect(1);
    assert!(run.cases().iter().all(|case| case["verdict"] == "failed" && case["computed_by"] == "delegate"));
}

#[test]
fn a_delegate_that_is_wrong_in_part_of_a_graph_is_red_though_the_graph_has_a_known_bug() {
    // The entry for the memory planner's fault accepts a wrong answer in each of these cases.
    let line = &format!("--ops=graphs {}", super::graphs_that_overwrite_a_view(1));
    let on_cpu = conformance(line).jsonl().expect(0);
    let run = delegated(line, "take:RESHAPE;fault:wrong").expect(1);
    let partly =
        Vec::from_iter(run.cases().into_iter().filter(|case| case["delegation"]["extent"] == "partial"));
    assert!(
        !partly.is_empty() && on_cpu.cases().iter().all(|case| case["could_not_fail"] == true),
        "{run:?}"
    );
    for case in partly.iter().filter(|case| case["outcome"] != "pass") {
        assert!(case["verdict"] == "failed" && case["computed_by"] == "delegate", "{case}");
    }
}

#[test]
fn the_cpus_fault_is_excused_beside_a_healthy_delegate_and_blamed_on_the_cpu() {
    // XNNPACK leaves the LSTM to the CPU, and takes NEG so that it is not idle.
    let line = "--ops=NEG,SVDF,BIDIRECTIONAL_SEQUENCE_LSTM --kernels=xnnpack --shrink_time=0s";
    assert!(conformance(line).jsonl().expect(0).column("verdict").contains(&"known_bug".into()));
    let run = conformance("--ops=SVDF --kernels=xnnpack --shrink_time=0s --builtin_known_bugs=false")
        .jsonl()
        .expect(1);
    let mut failures = run.cases().into_iter().filter(|case| case["verdict"] == "failed");
    assert!(failures.all(|case| case["computed_by"] == "cpu" && case["control"]["fails_alike"] == true));
}

#[test]
fn a_failure_says_how_the_case_ends_without_the_delegate() {
    let run = conformance("--ops=NEG --cases=1 --format=pretty")
        .args(test_delegate::flags("fault:segv;phase:prepare"))
        .run();
    assert!(run.expect(1).stdout.contains("the delegate is at fault: without it, the case passes"));
}
