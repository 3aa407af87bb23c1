//! What got worse from one run to another.

use serde_json::json;

use crate::common::Run;
use crate::reports::sheet::run_delegate;
use crate::reports::{Lab, assert_has, field};
use crate::test_delegate;

#[test]
fn a_second_green_run_shows_what_got_worse() {
    let lab = Lab::of(&[]);
    run_delegate(&lab, "old", &["exp", "neg"], "");
    run_delegate(&lab, "new", &["exp", "neg"], "leave:NEG;fault:scaled;op:EXP;by:0.005");
    for document in ["--markdown=-", "--sheet=-"] {
        let text = lab.run(&format!("report old new {document}"), 0);
        for words in [
            "# PASSED",
            "`EXP float32`: less accurate",
            "`NEG float32`: less delegated",
            "from 1 to 0 of 1 ops",
        ] {
            assert_has(&text, words);
        }
    }
    assert_has(&lab.run("report new old", 0), "Nothing, in the ");
}

#[test]
fn every_way_to_stop_passing_is_listed_with_the_red_ones_first() {
    let lab = Lab::of(&[]);
    let result = |name, outcome, verdict| json!({"name": name, "outcome": outcome, "verdict": verdict});
    let mut old = Vec::from(["a", "b", "c", "d", "e", "f"].map(|name| json!({"name": name})));
    old.extend([result("g", "mismatch", "known_bug"), result("h", "error", "failed")]);
    let new = [
        result("a", "error", "known_bug"),
        result("b", "mismatch", "failed"),
        result("c", "skipped", "skipped"),
        result("d", "unsupported", "skipped"),
        result("e", "pass", "flaky"),
        result("g", "crash", "failed"),
        result("h", "error", "failed"),
    ];
    lab.write_results("old", "phone", &old);
    lab.write_results("new", "phone", &new);
    let kinds = [
        "from mismatch (a known bug) to crash",
        "from pass to mismatch",
        "from pass to error (a known bug)",
        "from pass to flaky",
        "from pass to no result",
        "from pass to skipped",
        "from pass to unsupported",
    ];
    assert_eq!(
        field(lab.page_data("old new")["comparison"]["regressions"].as_array().unwrap(), "kind"),
        kinds
    );
    let list = kinds.map(|kind| format!("- `op`: {kind} in 1 case\n")).concat();
    for document in ["--markdown=-", "--sheet=-"] {
        assert_has(&lab.run(&format!("report old new {document}"), 0), &list);
    }
}

#[test]
fn runs_of_other_cases_cannot_be_compared() {
    let lab = Lab::of(&[]);
    lab.write_results("one", "phone", &[json!({"name": "a"})]);
    lab.write_results("other", "board", &[json!({"name": "b"})]);
    let text = lab.run("report one other", 0);
    assert_has(&text, "They have no case in common");
    assert!(!text.contains("no result"), "{text}");
}

#[test]
fn a_wider_bound_does_not_hide_a_larger_error() {
    let lab = Lab::of(&[]);
    let cases = "conformance --ops=EXP --types=float32";
    lab.run(&format!("{cases} --results=old"), 0);
    let mut loose = lab.runner(&format!("{cases} --bound_scale=1000000 --results=new"));
    loose.args(test_delegate::flags("fault:scaled;by:0.0001")).run().expect(0);
    assert_has(&lab.run("report old new", 0), "`EXP float32`: less accurate");
}

#[test]
fn a_delegate_that_does_not_count_its_ops_can_still_lose_them() {
    let lab = Lab::of(&[]);
    for extent in ["full", "partial"] {
        lab.write_results(extent, "npu", &[json!({"name": "a", "delegation": {"extent": extent, "ops": 2}})]);
    }
    assert_has(
        &lab.run("report full partial", 0),
        "less delegated in 1 case, at worst from full delegation to partial",
    );
}
