//! What a report says of a run against its baseline.

use serde_json::json;

use crate::common::Suite;
use crate::reports::{Lab, assert_has};

const UNCHANGED: &str = "Nothing changed.";

/// Four cases, and their baseline in `golden`, which the run in `update` has written.
fn with_baseline() -> Lab {
    let lab = Lab::of(&["a", "b", "c", "bad"]);
    lab.run("op.zip --baseline=golden --update_baseline --results=update", 0);
    lab
}

/// The Markdown, the page and the summary all have the caveat, and none says that nothing changed.
#[track_caller]
fn assert_caveat(lab: &Lab, files: &str, caveat: &str) {
    let summary = lab.run(&format!("report {files} --markdown=r.md"), 0);
    for text in [summary, lab.read("r.md"), lab.page_data(files)["baseline"].to_string()] {
        assert_has(&text, caveat);
        assert!(!text.contains(UNCHANGED), "{text}");
    }
}

#[test]
fn changes_are_listed() {
    let lab = with_baseline();
    lab.run("op.zip --baseline=golden --results=same", 0);
    assert_has(&lab.run("report same", 0), UNCHANGED);
    Suite::new().mismatching("a").passing("b").passing("c").passing("bad").zip(lab.path("op.zip"));
    lab.run("op.zip --baseline=golden --results=changed", 1);
    let summary = lab.run("report changed", 0);
    assert_has(&summary, "- `fixed: mismatch in the baseline`: 1 case\n  - `bad`");
    assert_has(&summary, "- `new failure: pass in the baseline`: 1 case\n  - `a`");
}

#[test]
fn a_run_that_rewrote_it_was_not_compared() {
    let lab = with_baseline();
    assert_caveat(&lab, "update", "update was run to rewrite its baseline");
    lab.remove_field("update", "baseline", |_| true);
    assert_caveat(&lab, "update", "update was run to rewrite its baseline");
    assert_has(&lab.read("r.md"), "No case was compared.");
}

#[test]
fn cases_that_only_one_of_them_has_are_counted() {
    let lab = with_baseline();
    lab.run("op.zip --baseline=golden --gtest_filter=*_a --results=few", 0);
    assert_caveat(&lab, "few", "few has no result for 3 of the 4 cases in its baseline");
    lab.remove_field("few", "baseline", |_| true);
    assert_caveat(&lab, "few", "few does not say how much of its baseline it covered");

    lab.run("op.zip --baseline=small --update_baseline --gtest_filter=*_a", 0);
    lab.run("op.zip --baseline=small --gtest_filter=-*_bad --results=more", 0);
    assert_caveat(&lab, "more", "more has 2 cases that its baseline does not list");
}

#[test]
fn shards_cover_it_together() {
    let lab = with_baseline();
    for index in 0..2 {
        lab.run(
            &format!("op.zip --baseline=golden --total_shards=2 --shard_index={index} --results={index}"),
            0,
        );
    }
    assert_caveat(&lab, "0", "has no result for 2 of the 4 cases");
    lab.run("merge 0 1 --output=all", 0);
    assert_eq!(lab.page_data("all")["baseline"], json!({"caveats": [], "if_unchanged": UNCHANGED}));
}

#[test]
fn a_case_that_has_become_invalid_is_not_unchanged() {
    let lab = with_baseline();
    Suite::new()
        .case("a", b"no model", "no spec")
        .passing("b")
        .passing("c")
        .mismatching("bad")
        .zip(lab.path("op.zip"));
    lab.run("op.zip --baseline=golden --results=broken", 1);
    assert_caveat(&lab, "broken", "1 case failed in a way that no baseline excuses");
}
