//! What a run and its reports say first: the worst causes, the known faults, and what an upgrade changes.

use serde_json::Value;

use crate::common::{Run, events, runner};
use crate::conformance::{causes, conformance};

/// The default library has a fault of each severity in these ops.
const FAULTY: &str = "--ops=ADD,DIV,REVERSE_V2,SOFTMAX,SQRT --builtin_known_bugs=false";

fn severities(causes: &[Value]) -> Vec<&str> {
    let mut severities = Vec::from_iter(causes.iter().map(|cause| cause["severity"].as_str().unwrap()));
    severities.dedup();
    severities
}

#[test]
fn the_worst_causes_come_first_and_the_mild_ones_get_one_line() {
    let text = conformance(FAULTY).args(["--format=pretty", "--shrink_time=5m"]).run().expect(1).stdout;
    assert!(text.starts_with("FAILED: ") && text.lines().next().unwrap().contains(" wrong, "), "{text}");
    let mut labels = Vec::from_iter(
        text.lines().skip(1).map_while(|line| (!line.is_empty()).then(|| line.split(' ').next().unwrap())),
    );
    let mild = labels.iter().position(|label| *label == "edge").unwrap();
    assert!(!labels[mild..].contains(&""), "{text}");
    labels.retain(|label| ["WRONG", "CRASH", "edge", "refusal"].contains(label));
    labels.dedup();
    assert_eq!(labels, ["WRONG", "CRASH", "edge", "refusal"], "{text}");
    let empty = Vec::from_iter(text.lines().filter(|line| line.contains("an empty tensor")));
    assert!(matches!(empty[..], [line] if line.contains("SOFTMAX") && line.contains("REVERSE_V2")), "{text}");
}

#[test]
fn ordinary_cases_give_no_edge_cause() {
    let causes = causes(&conformance(FAULTY).args(["--ordinary", "--shrink_time=5m"]).jsonl().expect(1));
    assert_eq!(severities(&causes), ["wrong", "crash", "refusal"], "{causes:#?}");
}

#[test]
fn a_green_run_names_its_known_faults_and_only_counts_what_it_skipped() {
    let text = conformance("--ops=DIV,SQRT --types=int8,float16 --format=pretty").run().expect(0).stdout;
    assert!(text.starts_with("PASSED: no new fault\nthis library has "), "{text}");
    assert!(text.contains("wrong on ordinary data") && text.contains("sqrt_truncates"), "{text}");
    assert!(
        text.contains("skipped because this release is known to refuse them: DIV")
            && !text.contains("div_type"),
        "{text}"
    );
}

#[test]
fn merged_shards_keep_their_causes() {
    let folder = tempfile::tempdir().unwrap();
    for index in 0..2 {
        let line = format!(
            "--ops=RESIZE_BILINEAR --types=int8 --builtin_known_bugs=false --total_shards=2 --shard_index={index} --results={index}"
        );
        conformance(&line).current_dir(&folder).run().expect(1);
    }
    let merged = runner().args(["merge", "0", "1", "--output=-"]).current_dir(&folder).run().expect(1);
    let failed =
        events(&merged.stdout, "case").into_iter().filter(|case| case["verdict"] == "failed").count();
    let causes = causes(&merged);
    assert_eq!(causes.iter().map(|cause| cause["cases"].as_array().unwrap().len()).sum::<usize>(), failed);
    assert!(
        causes.iter().all(|cause| cause["model"].as_str().unwrap().starts_with("RESIZE_BILINEAR")),
        "{causes:#?}"
    );
}

#[test]
fn a_report_of_two_runs_says_what_changed_by_cause() {
    let folder = tempfile::tempdir().unwrap();
    for kernels in ["builtin", "reference"] {
        let line =
            format!("--gtest_filter=*/_ceil_*:*/_local_response_* --kernels={kernels} --results={kernels}");
        conformance(&line).current_dir(&folder).run().expect(0);
    }
    let report = |runs: [&str; 2]| {
        runner().arg("report").args(runs).arg("--markdown=-").current_dir(&folder).run().stdout
    };
    let has = |text: &str, change: &str, subject: &str| {
        let section = text.split("\n#").find(|section| section.lines().next().unwrap().contains(change));
        assert!(
            section.is_some_and(|section| section.replace('\\', "").contains(subject)),
            "{change}: {subject} in\n{text}"
        );
    };
    let [there, back] = [["builtin", "reference"], ["reference", "builtin"]].map(report);
    has(&there, "Broke", "lrn_reference_window");
    has(&there, "No longer supported", "CEIL");
    has(&back, "Fixed", "lrn_reference_window");
    has(&back, "Newly supported", "CEIL");
}
