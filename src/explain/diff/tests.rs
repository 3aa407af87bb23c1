//! `diff` and its search for a bad op, on two backends that compute in memory.

use crate::outcome::ExitStatus::{Green, Incomplete, Red};
use crate::outcome::Outcome;
use crate::report::CaseResult;
use crate::testing::Behavior::{Crash, Refuse, Right, Wrong};
use crate::testing::{Harness, chain};

const OPS: [&str; 6] = ["op0", "op1", "op2", "op3", "op4", "op5"];
const DIFF: &str = "diff {dir}/chain.tflite --trials=1 --localize --save_failures={dir}/found.zip";

fn with_chain() -> Harness {
    let harness = Harness::new(&[]);
    harness.write("chain.tflite", chain(&OPS));
    harness
}

/// The indices of the ops that were found to fail together.
fn blamed_ops(case: &CaseResult) -> &[usize] {
    &case.diff.localized.as_ref().unwrap().ops
}

#[test]
fn sides_that_agree_are_green_and_no_search_is_made() {
    let harness = with_chain();
    assert_eq!(harness.run(DIFF, Green).outcomes(), [Outcome::Pass]);
    assert_eq!([harness.tested.ops_run(), harness.baseline.ops_run()], [OPS, OPS]);
}

#[test]
fn one_bad_op_is_found_wherever_it_is_in_a_chain() {
    for (behavior, outcome) in [(Wrong, Outcome::Mismatch), (Refuse, Outcome::Error), (Crash, Outcome::Crash)]
    {
        for index in [0, 3, 5] {
            let mut harness = with_chain();
            harness.tested.script(OPS[index], &[behavior]);
            let case = harness.run(DIFF, Red).cases.remove(0);
            assert_eq!((case.outcome, blamed_ops(&case)), (outcome, &[index][..]));

            // The saved case holds only that op, and fails in the same way.
            assert_eq!(harness.run("{dir}/found.zip", Red).outcomes(), [outcome]);
            assert_eq!(harness.tested.ops_run(), [OPS[index]]);
        }
    }
}

#[test]
fn the_first_of_two_bad_ops_is_named() {
    let mut harness = with_chain();
    harness.tested.script("op1", &[Wrong]);
    harness.tested.script("op3", &[Wrong]);
    assert_eq!(blamed_ops(&harness.run(DIFF, Red).cases[0]), [1]);
}

#[test]
fn a_fault_that_needs_two_ops_is_narrowed_to_those_two() {
    for [first, second] in [[0, 1], [2, 3], [4, 5], [1, 4]] {
        let mut harness = with_chain();
        harness.tested.bad_pair = Some([OPS[first], OPS[second]]);
        let case = harness.run(DIFF, Red).cases.remove(0);
        assert_eq!(blamed_ops(&case), [first, second]);
        assert!(!case.diff.localized.unwrap().alone);
        assert!(case.diff.saved.unwrap().reproduces);
    }
}

#[test]
fn a_crash_on_the_reference_side_is_red_and_names_that_side() {
    let mut harness = Harness::new(&["a", "b"]);
    harness.baseline.script("a", &[Crash]);
    let run = harness.run("diff --ignore_unsupported --localize=false", Red);
    assert_eq!(run.outcomes(), [Outcome::Crash, Outcome::Pass]);
    assert!(run.cases[0].message.contains("crash on the reference side"), "{}", run.cases[0].message);
    assert_eq!(harness.tested.ops_run(), ["b"]);
}

#[test]
fn a_model_that_the_reference_side_refuses_makes_the_run_incomplete() {
    let mut harness = with_chain();
    harness.write("other.tflite", chain(&["other"]));
    harness.baseline.script("op2", &[Refuse]);
    let both = "diff {dir}/chain.tflite {dir}/other.tflite --trials=1";
    let run = harness.run(both, Incomplete);
    assert_eq!(run.outcomes(), [Outcome::Skipped, Outcome::Pass]);
    assert_eq!(run.end.never_compared, ["chain"]);
    harness.run(&format!("{both} --ignore_unsupported"), Green);

    // With no other model, nothing at all was tested.
    harness.run(&format!("{DIFF} --ignore_unsupported"), Red);
}

#[test]
fn a_difference_is_no_finding_if_the_reference_side_does_not_repeat_it() {
    let mut harness = Harness::new(&["a", "b"]);
    harness.baseline.script("a", &[Wrong, Right]);
    assert_eq!(harness.run("diff", Green).outcomes(), [Outcome::Skipped, Outcome::Pass]);

    harness.baseline.script("a", &[Wrong]);
    assert_eq!(harness.run("diff", Red).outcomes(), [Outcome::Mismatch, Outcome::Pass]);

    harness.baseline.script("a", &[Wrong, Crash]);
    assert_eq!(harness.run("diff", Red).outcomes(), [Outcome::Crash, Outcome::Pass]);
}
