//! Classes as data: in results, and in the known bugs that match on them.

use serde_json::{Value, json};

use crate::common::{Finished, Run, repository, runner};
use crate::conformance::conformance;
use crate::test_delegate;

/// Runs `command` with one known bug, whose id is `mine`.
fn with_bug(mut command: std::process::Command, entry: &str) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bugs.toml"), format!("[[bug]]\nid = 'mine'\n{entry}")).unwrap();
    command.arg("--known_bugs=bugs.toml").current_dir(&folder).jsonl()
}

#[test]
fn a_result_has_the_classes_that_its_name_was_made_from() {
    for case in conformance("--ops=MEAN --cases=20").jsonl().expect(0).cases() {
        let (name, classes) = (case["name"].as_str().unwrap(), case["classes"].as_object().unwrap());
        assert!(classes["shape"].is_array() && classes["keep_dims"].is_boolean(), "{case}");
        for (key, value) in classes {
            assert!(name.contains(&format!("{key}={value},").replace('"', "")), "{key} in {name}");
        }
    }
}

#[test]
fn an_entry_lists_the_cases_whose_op_and_classes_fit() {
    fn last_axis(classes: &Value) -> u64 {
        classes["shape"].as_array().unwrap().last().map_or(0, |length| length.as_u64().unwrap())
    }
    type Fits = fn(&Value, &Value) -> bool;
    let entries: [(&str, Fits); 5] = [
        ("op = 'ABS'", |op, _| op == "abs"),
        ("op = ['neg', 'ABS']\ntype = ['int8', 'int16']", |_, classes| {
            [json!("int8"), json!("int16")].contains(&classes["type"])
        }),
        ("size = ['!small', '!tail']", |_, classes| classes["size"] != "small" && classes["size"] != "tail"),
        ("last_axis = '>=8, <100'", |_, classes| (8..100).contains(&last_axis(classes))),
        ("shape = 1\ncases = '^/neg'", |op, classes| {
            op == "neg" && classes["shape"].as_array().unwrap().contains(&json!(1))
        }),
    ];
    for (entry, fits) in entries {
        let run = with_bug(conformance("--ops=ABS,NEG --cases=60"), &format!("expect = 'skipped'\n{entry}"));
        let (listed, others): (Vec<_>, Vec<_>) =
            run.cases().into_iter().partition(|case| case["bug"] == "mine");
        assert!(!listed.is_empty() && !others.is_empty(), "{entry}");
        assert!(
            listed.iter().all(|case| fits(&case["suite"], &case["classes"]) && case["verdict"] == "skipped"),
            "{entry}"
        );
        assert!(!others.iter().any(|case| fits(&case["suite"], &case["classes"])), "{entry}");
    }
}

#[test]
fn an_op_matches_stored_cases_and_classes_match_generated_ones_in_a_zip() {
    let folder = tempfile::tempdir().unwrap();
    conformance("--ops=NEG --cases=12 --output=drawn.zip").current_dir(&folder).run().expect(0);
    let listed_suites = |entry: &str| {
        let mut command = runner();
        command
            .arg(folder.path().join("drawn.zip"))
            .args(["testdata/neg.zip", "testdata/exp.zip"].map(repository));
        let mut cases =
            with_bug(command, &format!("expect = ['mismatch', 'pass']\n{entry}")).expect(0).cases();
        cases.retain(|case| case["bug"] == "mine");
        cases.dedup_by_key(|case| case["suite"].clone());
        Vec::from_iter(cases.iter().map(|case| case["suite"].clone()))
    };
    assert_eq!(listed_suites("op = 'NEG'"), ["drawn", "neg"]);
    assert_eq!(listed_suites("type = 'float32'"), ["drawn"]);
}

#[test]
fn a_difference_narrows_an_entry_to_one_way_of_being_wrong() {
    let status = |difference: &str| {
        let mut command = conformance("--ops=NEG --types=float32 --cases=1 --shrink_time=0");
        command.args(test_delegate::flags("fault:wrong"));
        with_bug(command, &format!("op = 'NEG'\ndifference = {{ {difference} }}"))
    };
    status("kind = 'values', invoke = 1, diff = '>0'").expect(0);
    for other in ["kind = 'shape'", "unwritten = true", "invoke = 2", "diff = '>1e30'", "got = inf"] {
        status(other).expect(1);
    }
}

#[test]
fn whatever_could_never_match_is_refused_with_a_hint() {
    for (entry, words) in [
        ("op = 'SOFMAX'", "did you mean \"softmax\"?"),
        ("type = 'flaot32'", "did you mean \"float32\"?"),
        ("sise = 'tail'", "did you mean \"size\"?"),
        ("size = ['small', '!tial']", "did you mean \"tail\"?"),
        ("size = '>3'", "`size` is never"),
        ("last_axis = 'long'", "a comparison such as"),
        ("type = []", "match nothing"),
        ("expect = 'crash'", "give `op`, a class or `cases`"),
        ("op = 'NEG'\nwhen = { kernels = 'refrence' }", "did you mean \"reference\"?"),
        ("op = 'NEG'\nwhen = { delegate = 'armnn' }", "a delegate's file name"),
        ("op = 'NEG'\ndifference = { knid = 'shape' }", "did you mean \"kind\"?"),
        ("op = 'NEG'\ndifference = { kind = 'shap' }", "did you mean \"shape\"?"),
    ] {
        let run = with_bug(conformance("--ops=NEG"), entry);
        assert!(run.stderr.contains("bugs.toml"), "{run:?}");
        run.expect_refusal(words);
    }
}

/// The plain case that tells a fault from a broken kernel has another fault, which these cases do not reach.
#[test]
fn a_known_fault_is_recognised_however_few_cases_are_selected() {
    let line = "--ops=BIDIRECTIONAL_SEQUENCE_RNN --gtest_filter=*weights_float32*other_depth_merged_true*";
    assert!(conformance(line).jsonl().expect(0).column("verdict").contains(&"known_bug".into()));
}
