//! The special-value cases, and the known bugs that they found.

use std::collections::BTreeSet;

use crate::common::{Run, Suite, events, repository, runner};

#[test]
fn edge_cases_are_green_only_because_of_their_known_bugs() {
    let accelerator = ["--accelerator=cpu", "--ignore_unsupported"];
    for side in [&["--kernels=builtin"][..], &["--kernels=reference"], &["--kernels=xnnpack"], &accelerator] {
        let with_verdict = |verdict: &str, flag: &str, status| {
            let run = runner().arg(repository("edge-cases")).args(side).arg(flag).jsonl().expect(status);
            let cases = run.cases().into_iter().filter(|case| case["verdict"] == verdict);
            cases.map(|case| case["name"].to_string()).collect::<BTreeSet<_>>()
        };
        let excused = with_verdict("known_bug", "--ignore_known_bugs=true", 0);
        let failed = with_verdict("failed", "--ignore_known_bugs=false", 1);
        let differing: Vec<_> = excused.symmetric_difference(&failed).collect();
        assert!(differing.is_empty(), "{side:?}: {differing:#?}");
    }
}

#[test]
fn an_entry_can_depend_on_this_cpus_features() {
    let suite = Suite::new().mismatching("wrong");
    let start = &events(&crate::delegates::run(&suite, ["--kernels=builtin"]).stdout, "run_start")[0];
    let feature = start["device"]["cpu_features"][0].as_str().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let with_bug = |cpu: &str| {
        let file = folder.path().join("bugs.toml");
        std::fs::write(&file, format!("[[bug]]\nid = 'b/1'\ncases = 'wrong'\nwhen.cpu = '{cpu}'")).unwrap();
        crate::delegates::run(&suite, [format!("--known_bugs={}", file.display())])
    };
    with_bug(feature).expect(0);
    with_bug(&format!("!{feature}")).expect(1);
    with_bug("avx512").expect_refusal("did you mean \"avx512f\"?");
}

#[test]
fn the_cpus_bugs_do_not_excuse_another_delegate() {
    let mut command = runner();
    command.arg(repository("edge-cases/edge_add.zip")).args(crate::test_delegate::flags(""));
    assert_eq!(
        command.jsonl().expect(1).case("edge_add_dtype=tf.float32,values='overflow'")["verdict"],
        "failed"
    );
}
