//! Every document says what made a run easier to pass.

use crate::common::Run;
use crate::reports::{Lab, assert_has, field};
use crate::test_delegate;

#[track_caller]
fn assert_in_every_document(lab: &Lab, words: &str) {
    let merged = lab.run("merge r --output=all", 0);
    let summary = lab.run("report all --markdown=r.md --sheet=s.md --junit=r.xml --csv=r.csv", 0);
    lab.run("report all --sheet=s.csv", 0);
    let line =
        |text: String, label: &str| String::from_iter(text.lines().filter(|line| line.contains(label)));
    for text in [
        line(merged, "loosened on"),
        line(summary, "loosened on"),
        line(lab.read("r.md"), "**Loosened:**"),
        line(lab.read("s.md"), "**Loosened:**"),
        line(lab.read("r.xml"), "loosened_in_this_run"),
        field(&lab.parsed("r.csv"), "loosened").concat(),
        field(&lab.parsed("s.csv"), "loosened").remove(0),
        lab.page_data("all")["loosened"].to_string(),
    ] {
        assert_has(&text, words);
    }
}

#[test]
fn a_wider_bound_is_named_beside_the_error_that_it_hides() {
    let lab = Lab::of(&[]);
    let mut run = lab.runner("conformance --ops=EXP --types=float32 --bound_scale=1000 --results=r");
    run.args(test_delegate::flags("fault:scaled;by:0.0001")).run().expect(0);
    assert_in_every_document(&lab, "--bound_scale=1000");
    assert_has(&lab.read("s.md"), "%, **loosened** |");
}

#[test]
fn a_known_bugs_tolerances_are_named_for_its_cases_alone() {
    let lab = Lab::of(&["bad", "good"]);
    lab.write("bugs.toml", "[[bug]]\nid = 'B-1'\ncases = 'bad'\natol = 10\n");
    lab.run("op.zip --known_bugs=bugs.toml --results=r", 0);
    assert_in_every_document(&lab, "known bug B-1 (atol=10)");
    assert_has(&lab.read("r.md"), "(atol=10) in 1 case");
    assert_eq!(field(&lab.parsed("r.csv"), "loosened"), ["known bug B-1 (atol=10)", ""]);
}

#[test]
fn every_flag_that_loosens_is_named_and_none_that_tightens() {
    let lab = Lab::of(&["a"]);
    let loosened = |flags: &str| {
        lab.runner(&format!("op.zip --results=r {flags}")).args(test_delegate::flags("")).run().expect(0);
        lab.page_data("r")["loosened"][0].clone()
    };
    let flags = "--compare=upstream --rtol=0.5 --atol=2 --quantized_steps=9 --bound_scale=2 --min_snr=10 \
        --min_cosine=0.5 --max_mean_error=1 --precision=fp16 --skip_undelegated --ignore_unsupported \
        --ignore_unsupported_nnapi --retries=2 --allow_flaky";
    assert_eq!(loosened(flags), serde_json::json!(Vec::from_iter(flags.split(' '))));
    assert_eq!(loosened("--bound_scale=0.5 --quantized_steps=0 --require_delegation"), serde_json::json!([]));
    assert!(!lab.run("report r", 0).contains("Loosened"));
}
