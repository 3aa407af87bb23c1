//! The special-value cases, and the known bugs that they found.

use std::collections::BTreeSet;

use crate::common::{Run, Suite, events, repository, runner};

#[test]
fn edge_cases_are_green_only_because_of_their_known_bugs() {
    let accelerator = ["--accelerator=cpu", "--ignore_unsupported"];
    for side in [&["--kernels=builtin"][..], &["--kernels=reference"], &["--kernels=xnnpack"], &accelerator] {
        let names = |flag: &str, status, is_wanted: fn(&serde_json::Value) -> bool| {
            let run = runner().arg(repository("edge-cases")).args(side).arg(flag).jsonl().expect(status);
            BTreeSet::from_iter(
                run.cases().into_iter().filter(is_wanted).map(|case| case["name"].to_string()),
            )
        };
        let excused = names("--ignore_known_bugs=true", 0, |case| !case["excuse"].is_null());
        let failed = names("--ignore_known_bugs=false", 1, |case| case["verdict"] == "failed");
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
