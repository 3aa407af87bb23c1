//! The run loop and the verdict, on a backend that computes in memory.

use tflite_model::{Graph, GraphTensor, Subgraph, TensorType};

use crate::cases::Case;
use crate::outcome::ExitStatus::{Green, Incomplete, Red};
use crate::outcome::{Outcome, Verdict};
use crate::tensor::Tensor;
use crate::testing::Behavior::{Crash, Refuse, Right, Wrong};
use crate::testing::{Harness, chain, negating};

const RESUME: &str = "--results={dir}/results.jsonl --resume";
const KNOWN_BUGS: &str = "--known_bugs={dir}/bugs.toml";

/// Writes the file of [`KNOWN_BUGS`]. Each entry is a case's name, which is also its id, and its `expect`.
fn list_bugs(harness: &Harness, entries: &[(&str, &str)]) {
    let entry = |(name, expect): &(&str, &str)| {
        format!("[[bug]]\nid = '{name}'\ncases = '^/{name}$'\nexpect = [{expect}]\n")
    };
    harness.write("bugs.toml", entries.iter().map(entry).collect::<String>());
}

#[test]
fn each_case_gets_its_own_outcome_and_a_failure_stops_no_other() {
    let mut harness = Harness::new(&["a", "b", "c", "d"]);
    assert_eq!(harness.run("", Green).verdicts(), [Verdict::Ok; 4]);

    harness.tested.script("a", &[Wrong]);
    harness.tested.script("b", &[Refuse]);
    harness.tested.script("c", &[Crash]);
    let run = harness.run("", Red);
    assert_eq!(run.outcomes(), [Outcome::Mismatch, Outcome::Error, Outcome::Crash, Outcome::Pass]);
    assert_eq!(run.end.counts, [(Verdict::Ok, 1), (Verdict::Failed, 3)].into());
}

#[test]
fn a_failure_is_retried_until_it_passes_or_the_retries_run_out() {
    let mut harness = Harness::new(&["good", "flaky", "bad"]);
    harness.tested.script("flaky", &[Refuse, Right]);
    harness.tested.script("bad", &[Wrong]);
    let run = harness.run("--retries=2", Red);
    assert_eq!(run.verdicts(), [Verdict::Ok, Verdict::Flaky, Verdict::Failed]);
    assert_eq!(harness.tested.ops_run(), ["good", "flaky", "flaky", "bad", "bad", "bad"]);
    assert_eq!(Vec::from_iter(run.cases.iter().map(|case| case.attempts.len())), [0, 1, 2]);
}

#[test]
fn a_flaky_case_is_red_only_if_it_gave_a_wrong_answer() {
    for (first_try, flags, status) in
        [(Refuse, "", Green), (Crash, "", Green), (Wrong, "", Red), (Wrong, "--allow_flaky", Green)]
    {
        let mut harness = Harness::new(&["a"]);
        harness.tested.script("a", &[first_try, Right]);
        assert_eq!(harness.run(&format!("--retries=1 {flags}"), status).verdicts(), [Verdict::Flaky]);
    }
}

#[test]
fn fail_fast_runs_nothing_after_the_first_failure() {
    let mut harness = Harness::new(&["a", "b", "c", "d"]);
    harness.tested.script("b", &[Wrong]);
    harness.tested.script("c", &[Wrong]);
    let run = harness.run("--gtest_fail_fast", Red);
    assert_eq!(harness.tested.ops_run(), ["a", "b"]);
    assert_eq!((run.end.missing, run.end.reason.as_deref()), (2, Some("stopped early, after 1 failure")));

    // A known bug does not count as a failure.
    list_bugs(&harness, &[("b", "'mismatch'")]);
    harness.run(&format!("--gtest_fail_fast {KNOWN_BUGS}"), Red);
    assert_eq!(harness.tested.ops_run(), ["a", "b", "c"]);
}

#[test]
fn a_known_bug_excuses_only_the_outcomes_that_it_lists() {
    for (behavior, expect, verdict, status) in [
        (Wrong, "'mismatch'", Verdict::KnownBug, Green),
        (Crash, "'mismatch'", Verdict::Failed, Red),
        (Right, "'mismatch'", Verdict::UnexpectedPass, Red),
        (Right, "'mismatch', 'pass'", Verdict::Ok, Green),
    ] {
        let mut harness = Harness::new(&["a"]);
        harness.tested.script("a", &[behavior]);
        list_bugs(&harness, &[("a", expect)]);
        let run = harness.run(KNOWN_BUGS, status);
        assert_eq!((run.cases[0].verdict, run.cases[0].bug.as_deref()), (verdict, Some("a")));
    }
}

#[test]
fn a_known_failure_is_not_retried_and_a_skipped_case_is_not_run() {
    let mut harness = Harness::new(&["known", "slow"]);
    harness.tested.script("known", &[Wrong]);
    list_bugs(&harness, &[("known", "'mismatch'"), ("slow", "'skipped'")]);
    let run = harness.run(&format!("{KNOWN_BUGS} --retries=2"), Green);
    assert_eq!(run.verdicts(), [Verdict::KnownBug, Verdict::Skipped]);
    assert_eq!(harness.tested.ops_run(), ["known"]);

    let run = harness.run(&format!("{KNOWN_BUGS} --ignore_known_bugs=false"), Red);
    assert_eq!(run.verdicts(), [Verdict::Failed, Verdict::Ok]);
}

#[test]
fn each_problem_of_a_case_needs_its_own_excuse() {
    let mut harness = Harness::new(&["a"]);
    harness.cases[0].1 = negating(harness.cases[0].1.clone(), &[3.0, 4.0]);
    harness.tested.script("a", &[Wrong, Crash]);
    for (expect, status) in [("'crash'", Red), ("'mismatch'", Red), ("'mismatch', 'crash'", Green)] {
        list_bugs(&harness, &[("a", expect)]);
        let case = harness.run(KNOWN_BUGS, status).cases.remove(0);
        let problems = Vec::from_iter(case.problems.iter().map(|problem| problem.outcome));
        assert_eq!((case.outcome, problems), (Outcome::Crash, vec![Outcome::Mismatch, Outcome::Crash]));
        assert!(case.message.contains("2 of 2 values differ") && case.message.contains("a crashes"));
    }
}

#[test]
fn a_wrong_answer_before_a_crash_is_not_forgotten_by_a_retry() {
    let mut harness = Harness::new(&["a"]);
    harness.cases[0].1 = negating(harness.cases[0].1.clone(), &[3.0, 4.0]);
    harness.tested.script("a", &[Wrong, Crash, Right]);
    assert_eq!(harness.run("--retries=1", Red).verdicts(), [Verdict::Flaky]);
}

#[test]
fn a_resumed_run_keeps_the_old_results_and_runs_only_the_rest() {
    let mut harness = Harness::new(&["a", "b", "c"]);
    harness.tested.script("b", &[Wrong]);
    harness.run(&format!("{RESUME} --gtest_fail_fast"), Red);

    harness.tested.script("b", &[Right]);
    assert_eq!(harness.run(RESUME, Red).verdicts(), [Verdict::Ok, Verdict::Failed, Verdict::Ok]);
    assert_eq!(harness.tested.ops_run(), ["c"]);
}

#[test]
fn a_case_that_is_in_flight_when_the_run_is_lost_twice_is_a_crash() {
    let harness = Harness::new(&["a", "b", "c"]);
    let lose_the_run_during_b = || {
        let is_result_of_b =
            |line: &str| line.contains(r#""event":"case","#) && line.contains(r#""name":"b""#);
        let results = harness.read("results.jsonl");
        let kept = results.split_inclusive('\n').take_while(|line| !is_result_of_b(line));
        harness.write("results.jsonl", kept.collect::<String>());
    };
    harness.run(RESUME, Green);
    lose_the_run_during_b();
    harness.run(RESUME, Green);
    assert_eq!(harness.tested.ops_run(), ["b", "c"]);

    lose_the_run_during_b();
    assert_eq!(harness.run(RESUME, Red).outcomes(), [Outcome::Pass, Outcome::Crash, Outcome::Pass]);
    assert_eq!(harness.tested.ops_run(), ["c"]);
}

#[test]
fn a_run_of_other_cases_is_not_resumed_and_its_file_is_kept() {
    let harness = Harness::new(&["a", "b"]);
    harness.run(&format!("{RESUME} --gtest_filter=*a"), Green);
    let results = harness.read("results.jsonl");
    assert!(harness.refusal(&format!("{RESUME} --gtest_filter=*b")).contains("another filter"));
    assert_eq!(harness.read("results.jsonl"), results);
}

#[test]
fn a_recording_holds_only_the_cases_that_ran_and_were_right() {
    let mut recorder = Harness::new(&["right", "wrong", "refused"]);
    recorder.tested.script("wrong", &[Wrong]);
    recorder.tested.script("refused", &[Refuse]);
    let recorded = recorder.run("record --output={dir}/golden.zip", Red);
    assert_eq!(recorded.outcomes(), [Outcome::Pass, Outcome::Mismatch, Outcome::Error]);
    assert_eq!(recorder.run("{dir}/golden.zip", Green).outcomes(), [Outcome::Pass]);

    recorder.tested.script("right", &[Wrong]);
    assert_eq!(recorder.run("{dir}/golden.zip", Red).outcomes(), [Outcome::Mismatch]);
}

#[test]
fn a_run_that_cannot_write_its_baseline_is_incomplete() {
    let harness = Harness::new(&["a"]);
    harness.write("file", "");
    let run = harness.run("--baseline={dir}/file/base.tsv --update_baseline", Incomplete);
    assert_eq!(run.verdicts(), [Verdict::Ok]);
}

#[test]
fn a_backend_that_cannot_resize_still_runs_the_cases_that_keep_their_shape() {
    let mut harness = Harness::new(&["same"]);
    harness.cases.push(("longer".into(), negating(Case::new(chain(&["longer"])), &[1.0, 2.0, 3.0])));
    harness.run("", Green);

    harness.tested.capabilities.resize = false;
    assert_eq!(harness.run("--retries=1", Red).outcomes(), [Outcome::Pass, Outcome::Unsupported]);
    assert_eq!(harness.tested.ops_run(), ["same"]);
    assert_eq!(harness.run("--ignore_unsupported", Green).verdicts(), [Verdict::Ok, Verdict::Skipped]);
}

#[test]
fn a_string_input_is_unsupported_on_a_backend_without_strings() {
    let mut identity = Subgraph::default();
    let text = identity.add_input(GraphTensor::new("text", TensorType::String, &[1]));
    identity.outputs.push(text);
    let value = Tensor::from_strings(vec![1], &["word"]).unwrap();
    let case = Case::new(Graph::new(identity).write().unwrap()).invoke([value.clone()], [value]);
    let mut harness = Harness::new(&["floats"]);
    harness.cases.push(("strings".into(), case));
    harness.run("", Green);

    harness.tested.capabilities.strings = false;
    assert_eq!(harness.run("", Red).outcomes(), [Outcome::Pass, Outcome::Unsupported]);
}

#[test]
fn concurrency_is_refused_on_a_backend_without_threads() {
    let mut harness = Harness::new(&["a"]);
    harness.run("--concurrency=3", Green);
    assert_eq!(harness.tested.ops_run(), ["a"; 3]);

    harness.tested.capabilities.threads = false;
    assert!(harness.refusal("--concurrency=3").contains("no threads"));
    harness.run("", Green);
}
