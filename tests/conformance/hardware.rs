//! Delegates that are slow, that leak, that take little, or that compute in 16 bits.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::common::{Run, events, runner};
use crate::conformance::{causes, conformance};
use crate::test_delegate;

fn on_hardware(line: &str, options: &str) -> Command {
    let mut command = conformance(line);
    command.args(test_delegate::fusing(&format!("none;{options}")));
    command
}

fn taken(cases: &[Value], field: &str) -> BTreeSet<String> {
    let is_taken = |case: &&Value| case["delegation"]["extent"] == "full";
    cases.iter().filter(is_taken).map(|case| case[field].as_str().unwrap().into()).collect()
}

const FEW_TAKEN: &str = "--ops=ABS,NEG,EXP,LOG,SIN,COS,RELU6 --cases=9";

#[test]
fn a_slow_delegate_is_created_only_for_the_cases_that_it_takes() {
    let all = on_hardware(FEW_TAKEN, "takes:little").jsonl().expect(0).cases();
    // With so few creations allowed, a delegate for each case would need a second worker.
    let run = on_hardware(&format!("{FEW_TAKEN} --ordinary"), "takes:little;speed:slow;leaks:20")
        .env("RUST_LOG", "debug")
        .jsonl()
        .expect(0);
    assert!(run.cases().len() > 60 && !run.stderr.contains("replacing worker"), "{run:?}");
    let slow = on_hardware(FEW_TAKEN, "takes:little;speed:slow").jsonl().expect(0).cases();
    assert_eq!((slow.len(), taken(&slow, "name")), (all.len(), taken(&all, "name")));
}

#[test]
fn a_slow_delegate_that_works_only_once_loses_no_case() {
    let [once, often] = ["speed:slow;uses:1", "uses:-1"]
        .map(|options| on_hardware(FEW_TAKEN, options).jsonl().expect(0).cases());
    assert!(!taken(&once, "name").is_empty());
    assert_eq!((once.len(), taken(&once, "name")), (often.len(), taken(&often, "name")));
}

#[test]
fn a_delegate_that_leaks_gets_a_new_worker_and_no_op_is_blamed() {
    let run = on_hardware("--ops=RELU --types=float32", "leaks:5").jsonl().expect(0);
    assert!(run.cases().len() > 20 && run.column("verdict").iter().all(|verdict| verdict == "ok"));
    let run = on_hardware("--ops=RELU --types=float32", "leaks:1").jsonl().expect(3);
    assert!(run.cases().is_empty() && run.stdout.contains("too many open files"), "{run:?}");
}

#[test]
fn a_duration_ends_a_run_within_its_first_seed_and_the_results_are_whole() {
    let folder = tempfile::tempdir().unwrap();
    let line = "--ops=RELU,RELU6 --types=float32 --duration=2s --results=r.jsonl";
    let run = on_hardware(line, "speed:slow").current_dir(&folder).jsonl().expect(0);
    assert!(
        run.cases().len() < 10 && events(&run.stdout, "run_start")[0]["cases"].as_u64() > Some(40),
        "{run:?}"
    );
    assert_eq!(taken(&run.cases(), "suite").len(), 2);
    runner().args(["merge", "r.jsonl", "--output=m.jsonl"]).current_dir(&folder).run().expect(0);
}

#[test]
fn the_first_case_of_each_op_is_one_that_a_choosy_delegate_takes() {
    for seed in 1..=3 {
        let line = format!(
            "--ops=ADD,MUL,CONV_2D,DEPTHWISE_CONV_2D,FULLY_CONNECTED,MAX_POOL_2D --cases=1 --seed={seed}"
        );
        assert_eq!(taken(&on_hardware(&line, "takes:little").jsonl().expect(0).cases(), "suite").len(), 6);
    }
    let types = conformance("--ops=ADD --cases=3").jsonl().expect(0).cases();
    let types =
        BTreeSet::from_iter(types.iter().map(|case| case["classes"]["type"].as_str().unwrap().to_owned()));
    assert_eq!(types, ["float32", "int8", "uint8"].map(String::from).into());
}

#[test]
fn in_half_precision_a_healthy_delegate_is_green_and_an_error_of_one_percent_is_not() {
    let line = "--ops=ADD,CONV_2D,FULLY_CONNECTED --types=float32 --cases=60 --precision=fp16 --skip_undelegated --shrink_time=0";
    on_hardware(line, "floats:half").run().expect(0);
    for gain in [0.99, 1.01] {
        let run = on_hardware(line, &format!("floats:half;gain:{gain}")).jsonl().expect(1);
        let mut cases = run.cases();
        // A fused activation would give the error away, since its limits are exact.
        cases.retain(|case| case["verdict"] == "failed" && case["classes"]["activation"] == "none");
        assert_eq!(taken(&cases, "suite").len(), 3, "{:?}", causes(&run));
    }
}

#[test]
fn the_sheet_has_a_row_for_what_was_taken_with_its_limits() {
    let folder = tempfile::tempdir().unwrap();
    on_hardware("--ops=ABS,ADD,FULLY_CONNECTED,NEG --types=float32,int32 --results=r.jsonl", "takes:little")
        .current_dir(&folder)
        .run()
        .expect(0);
    runner().args(["report", "r.jsonl", "--sheet=ops.md"]).current_dir(&folder).run().expect(0);
    let sheet = std::fs::read_to_string(folder.path().join("ops.md")).unwrap();
    let rows = Vec::from_iter(sheet.lines().filter(|line| line.starts_with("| `")));
    let has = |row: &str, parts: &[&str]| parts.iter().all(|part| row.contains(part));
    assert!(rows.len() == 2 && has(rows[0], &["ADD", "no broadcasting", "up to 4 axes", "ULP"]), "{sheet}");
    assert!(has(rows[1], &["FULLY_CONNECTED", "constant weights"]), "{sheet}");
    assert!(sheet.contains("always declined: `ABS`, `NEG`."), "{sheet}");
}

#[test]
fn ops_that_die_with_the_same_last_words_have_one_cause() {
    let run = conformance("--ops=ABS,EXP,NEG --cases=3")
        .args(test_delegate::flags("fault:throw"))
        .jsonl()
        .expect(1);
    let [cause] = &causes(&run)[..] else { panic!("{:#?}", causes(&run)) };
    assert!(cause["trigger"].as_str().unwrap().contains("the test delegate throws"), "{cause}");
    assert_eq!(cause["other_ops"].as_array().unwrap().len(), 2);
}
