//! Which cases a run has.

use std::collections::BTreeSet;

use crate::common::{Run, events, repository, runner};
use crate::conformance::conformance;

fn names(line: &str) -> Vec<String> {
    conformance(line).jsonl().expect(0).column("name")
}

#[test]
fn a_case_is_the_same_whatever_else_is_selected() {
    let alone = names("--ops=NEG --cases=6");
    let of_neg = |line| Vec::from_iter(names(line).into_iter().filter(|name| name.starts_with("neg_")));
    assert!(alone[0].starts_with("neg_type=float32,") && alone[0].contains(",seed=1,n="), "{alone:?}");
    assert_eq!(of_neg("--ops=abs,NEG --cases=6"), alone);
    assert_eq!(names("--ops=NEG")[..6], alone);
    assert_eq!(names("--ops=NEG --cases=6 --kernels=reference"), alone);
    assert!(
        names("--ops=NEG --types=int32 --cases=2")
            .iter()
            .eq(alone.iter().filter(|name| name.contains("=int32")))
    );
    assert!(names("--ops=NEG --cases=6 --seed=2").iter().all(|name| name.contains(",seed=2,")));
}

#[test]
fn listing_needs_no_library() {
    let listed = conformance("--ops=ADD --cases=3 --gtest_list_tests --runtime=missing.so").run().expect(0);
    assert_eq!(listed.stdout.matches("RunZipTests/_add_type_").count(), 3);
}

#[test]
fn a_wrong_flag_says_what_would_be_right() {
    conformance("--ops=CONV2E").run().expect_refusal("did you mean \"CONV_2D\"");
    conformance("--ops=STABLEHLO_SORT").run().expect_refusal("no cases are drawn");
    conformance("--types=real").run().expect_refusal("there is no such type");
    conformance("--ops=SIN --types=string --cases=3").run().expect_refusal("leave --types out");
    conformance("--duration=10").run().expect_refusal("such as 90s");
    conformance("--duration=1s --results=unused.jsonl --resume --ops=NEG").run().expect_refusal("--seed=N");
}

#[test]
fn zips_may_run_beside_the_generated_cases() {
    let run = conformance("--ops=ABS --cases=2").arg(repository("testdata/neg.zip")).jsonl().expect(0);
    assert_eq!(BTreeSet::from_iter(run.column("suite")), BTreeSet::from(["abs".into(), "neg".into()]));
}

#[test]
fn a_duration_is_one_run_over_several_seeds() {
    let folder = tempfile::tempdir().unwrap();
    let run = conformance("--ops=NEG --cases=2 --seed=5 --duration=3s --results=r.jsonl")
        .current_dir(&folder)
        .jsonl()
        .expect(0);
    let names = run.column("name");
    assert!(names[0].contains(",seed=5,") && names[3].contains(",seed=6,"), "{names:?}");
    assert_eq!([events(&run.stdout, "run_start").len(), events(&run.stdout, "run_end").len()], [1, 1]);
    let merged = runner().args(["merge", "r.jsonl", "--output=m.jsonl"]).current_dir(&folder).run().expect(0);
    assert!(merged.stdout.contains(&format!("{} cases", names.len())), "{}", merged.stdout);
}

#[test]
fn shards_share_the_cases_and_a_run_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags: &str| conformance(&format!("--ops=NEG --cases=6 {flags}")).current_dir(&folder).jsonl();
    let shards =
        [0, 1].map(|index| run(&format!("--total_shards=2 --shard_index={index}")).expect(0).column("name"));
    assert_eq!(BTreeSet::from_iter(shards.concat()).len(), 6);

    assert_eq!(events(&run("--results=r.jsonl").expect(0).stdout, "run_start")[0]["generator"], 2);
    let file = folder.path().join("r.jsonl");
    let text = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, &text[..text.rfind("{\"event\":\"case\"").unwrap()]).unwrap();
    run("--results=r.jsonl --resume --seed=2").expect_refusal("cannot resume");
    let resumed = run("--results=r.jsonl --resume").expect(0);
    assert_eq!((resumed.cases().len(), events(&resumed.stdout, "case_start").len()), (6, 1));
}

#[test]
fn a_baseline_names_the_generator_and_keeps_the_cases_of_other_seeds() {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags: &str| {
        conformance(&format!("--ops=NEG --cases=2 --baseline=b.tsv {flags}"))
            .current_dir(&folder)
            .run()
            .expect(0)
    };
    run("--update_baseline");
    run("--update_baseline --seed=2");
    let text = std::fs::read_to_string(folder.path().join("b.tsv")).unwrap();
    assert_eq!((text.matches("# generator: 2\n").count(), text.matches("pass\tneg\t").count()), (1, 4));

    std::fs::write(folder.path().join("b.tsv"), text.replace("generator: 2", "generator: 1")).unwrap();
    assert!(run("--update_baseline").stdout.contains("the generator differs"));
    assert_eq!(
        std::fs::read_to_string(folder.path().join("b.tsv")).unwrap().matches("pass\tneg\t").count(),
        2
    );
}

#[test]
fn the_library_runs_them_too() {
    let backend = tflite_op_runner::Tflite::new().library(crate::common::runtime());
    let end = tflite_op_runner::Runner::new()
        .backend(backend)
        .conformance(3)
        .include("^/neg_.*size=small")
        .run()
        .unwrap();
    assert!(end.counts[&tflite_op_runner::Verdict::Ok] >= 6);
}
