//! `runner report`. What the page draws is tested in a browser, by `browser/`.

use serde_json::json;

use crate::common::{Run, repository};
use crate::reports::{Lab, assert_has, field};

const EVERY_FORMAT: &str = "--html=r.html --junit=r.xml --csv=r.csv --markdown=r.md";

const MINIMAL: &str = r#"{"event":"run_start","format":1,"cases":1,"runtime":{"path":"x","version":"2.23.0"},"device":{"arch":"aarch64"}}
{"event":"case","suite":"add","name":"add_dtype=tf.int32","outcome":"pass","verdict":"ok","duration_us":84}
{"event":"run_end","counts":{"ok":1}}
"#;

#[test]
fn failures_are_grouped_by_what_they_share() {
    let mut suite = crate::common::Suite::new();
    for (size, quantize) in (0..4).flat_map(|size| [(size, "True"), (size, "False")]) {
        let name = format!("op_fully_quantize={quantize},same=1,shape=[{size},2]");
        suite = if quantize == "True" { suite.mismatching(&name) } else { suite.passing(&name) };
    }
    let lab = Lab::with(&suite);
    lab.run("op.zip --results=a", 1);
    lab.run("op.zip --results=b --kernels=reference", 1);
    lab.run("op.zip --results=c --atol=10", 0);
    let summary = lab.run("report a b c", 0);
    assert_has(&summary, "# FAILED: 24 cases (16 ok, 8 failed)");
    assert_has(
        &summary,
        "4 mismatch on `builtin`, `reference`: all 4 have `fully_quantize=True`; no other case does",
    );
    assert_has(&summary, "| op | `builtin` | `reference` | `builtin, atol=10` |");
    assert_has(&summary, "| `op` | **4 of 8 failed** | **4 of 8 failed** | 0 of 8 |");
}

#[test]
fn a_group_states_only_what_all_its_cases_share() {
    let lab = Lab::of(&[]);
    let crash = |name, message, needs: Option<&str>| json!({"name": name, "outcome": "crash", "verdict": "failed", "message": message, "needs": needs});
    for (message, needs, shared) in [
        ("died in invoke", Some("SAME padding"), Some("SAME padding")),
        ("died in invoke", Some("a stride"), Some("died in invoke")),
        ("died in prepare", None, None),
    ] {
        let cases = [crash("a", "died in invoke", Some("SAME padding")), crash("b", message, needs)];
        lab.write_results("r", "phone", &cases);
        let group = &lab.page_data("r")["groups"][0];
        assert_eq!([&group["rows"], &group["explanation"]], [&json!([0, 1]), &json!(shared)]);
    }
}

#[test]
fn a_group_counts_the_cases_of_all_its_columns() {
    let lab = Lab::of(&[]);
    let failed = json!({"name": "a", "outcome": "error", "verdict": "failed"});
    lab.write_results("few", "phone", std::slice::from_ref(&failed));
    lab.write_results("all", "board", &[failed, json!({"name": "b"})]);
    assert_has(&lab.run("report few all", 0), "1 error on `phone`, `board`: one of 2 cases");
}

#[test]
fn a_suite_that_was_wholly_declined_is_not_shown_as_passed() {
    let lab = Lab::of(&[]);
    let declined = |suite| json!({"suite": suite, "name": "a", "delegation": {"extent": "none", "ops": 1}});
    let failed = json!({"suite": "add", "name": "a", "outcome": "error", "verdict": "failed"});
    lab.write_results("npu", "npu", &[declined("add"), declined("neg")]);
    lab.write_results("gpu", "gpu", &[failed]);
    lab.run(&format!("report npu gpu {EVERY_FORMAT}"), 0);
    assert_has(&lab.read("r.md"), "| `add` | 1 of 1 not tested | **1 of 1 failed** |");
    assert_has(&lab.read("r.md"), "wholly declined or skipped in some column: 2.");
    assert_has(
        &field(&lab.parsed("r.xml"), "text").concat(),
        "declined: the delegate left its op to the CPU",
    );
}

#[test]
fn two_runs_of_the_same_cases_stand_side_by_side() {
    let lab = Lab::of(&[]);
    lab.write("monday", MINIMAL);
    lab.write("tuesday", &format!("\u{feff}{}", MINIMAL.replace('\n', "\r\n")));
    assert_eq!(lab.run(&format!("report monday tuesday {EVERY_FORMAT}"), 0), "PASSED: 2 cases (2 ok)\n");
    assert_eq!(field(&lab.parsed("r.csv"), "configuration"), ["monday", "tuesday"]);
    assert_eq!(field(&lab.parsed("r.xml"), "classname"), ["add on monday", "add on tuesday"]);
}

#[test]
fn an_incomplete_run_is_green_in_no_format() {
    let lab = Lab::of(&[]);
    let without_end = &MINIMAL[..MINIMAL.find(r#"{"event":"run_end""#).unwrap()];
    let one_shard = MINIMAL.replace(r#""cases":1"#, r#""cases":1,"shard":{"index":0,"total":2}"#);
    for text in [without_end, &MINIMAL.replace(r#""cases":1"#, r#""cases":2"#), &one_shard] {
        lab.write("results", text);
        assert_has(&lab.run(&format!("report results {EVERY_FORMAT}"), 0), "INCOMPLETE");
        assert_eq!(field(&lab.parsed("r.xml"), "result"), ["pass", "error"]);
        assert_eq!(field(&lab.parsed("r.csv"), "verdict"), ["ok", "incomplete"]);
        assert_has(&lab.read("r.md"), "# INCOMPLETE");
        assert_has(&lab.read("r.html"), "<title>INCOMPLETE");
    }
}

#[test]
fn the_samples_of_format_1_still_read() {
    let lab = Lab::of(&[]);
    for sample in ["format-1.jsonl", "format-1-merged.jsonl"] {
        std::fs::copy(repository("tests/reports").join(sample), lab.path("sample")).unwrap();
        assert_eq!(
            lab.run("report sample --csv=r.csv", 0),
            "loosened on linux-x86_64: --retries=1\nFAILED: 3 cases (1 ok, 2 failed)\n"
        );
        let rows = lab.parsed("r.csv");
        let mut outcomes = field(&rows, "outcome");
        outcomes.sort();
        assert_eq!(outcomes, ["crash", "mismatch", "pass"]);
        assert_eq!(field(&rows, "configuration"), ["linux-x86_64"; 3]);
    }
}

#[test]
fn a_document_never_overwrites_the_results() {
    let lab = Lab::of(&[]);
    lab.write("results", MINIMAL);
    lab.runner("report results --html=./results").run().expect_refusal("named twice");
    assert_eq!(lab.read("results"), MINIMAL);
}
