//! A case can go wrong in several ways at once, and each of them counts.

use crate::common::{Finished, Suite, invoke, model};
use crate::runs::Scratch;

/// Runs a case of two invokes on the test delegate. A known bug lists `excused`.
fn run(scratch: &Scratch, options: &str, excused: &str, flags: &[&str]) -> Finished {
    scratch.write("bugs.toml", format!("[[bug]]\nid = 'b/1'\ncases = '.'\nexpect = [{excused}]"));
    let suite =
        Suite::new().case("twice", &model::neg(), &invoke(&[("x", "1,2")], &[("y", "-1,-2")]).repeat(2));
    let delegate = crate::test_delegate::flags(options);
    scratch.run(&suite, &[&["--known_bugs=bugs.toml", &delegate[0], &delegate[1]], flags].concat())
}

#[test]
fn a_listed_error_crash_or_hang_does_not_excuse_the_wrong_answer_before_it() {
    for (fault, outcome) in [("refuse", "error"), ("segv", "crash"), ("hang", "timeout")] {
        for concurrency in ["--concurrency=1", "--concurrency=3"] {
            let (options, flags) = (format!("fault:wrong;later:{fault}"), [concurrency, "--timeout=2"]);
            let red = run(&Scratch::new(), &options, &format!("'{outcome}'"), &flags).expect(1);
            assert_eq!(red.column("outcome"), [outcome]);
            assert!(red.column("message")[0].contains("2 of 2 values differ"), "{red:?}");
        }
    }
    for (excused, status) in [("'mismatch'", 1), ("'mismatch', 'crash'", 0)] {
        run(&Scratch::new(), "fault:wrong;later:abort", excused, &[]).expect(status);
    }
}

#[test]
fn one_interpreters_error_does_not_hide_anothers_wrong_answer() {
    for options in ["fault:refuse;then:wrong", "fault:wrong;then:refuse"] {
        for (excused, status) in [("'error'", 1), ("'mismatch'", 1), ("'error', 'mismatch'", 0)] {
            run(&Scratch::new(), &format!("{options};counter:tries"), excused, &["--concurrency=2"])
                .expect(status);
        }
    }
}

#[test]
fn a_baseline_records_every_problem() {
    let scratch = Scratch::new();
    let against =
        |options: &str, more: &str| run(&scratch, options, "'timeout'", &["--baseline=base.tsv", more]);
    against("fault:abort", "--update_baseline").expect(0);
    let worse = against("fault:wrong;later:abort", "--jobs=1").expect(1);
    assert_eq!(worse.column("change"), ["different failure: crash in the baseline"]);

    against("fault:wrong;later:abort", "--update_baseline").expect(0);
    assert!(scratch.read("base.tsv").ends_with("crash\tsuite\ttwice\tdelegated=full\talso=mismatch\n"));
    against("fault:wrong;later:abort", "--jobs=1").expect(0);
}

#[test]
fn a_wrong_answer_before_a_crash_stays_red_after_a_good_retry() {
    let scratch = Scratch::new();
    let retried =
        run(&scratch, "fault:wrong;later:abort;counter:tries", "'timeout', 'pass'", &["--retries=1"]);
    assert_eq!(retried.expect(1).column("verdict"), ["flaky"]);
}
