//! The special-value cases, and the known bugs that they found.

use crate::common::{Run, repository, runner};

#[test]
fn edge_cases_are_green_only_because_of_their_known_bugs() {
    for side in ["--kernels=builtin", "--kernels=reference", "--kernels=xnnpack"] {
        let with_verdict = |verdict: &str, flag: &str, status| {
            let run = runner().arg(repository("edge-cases")).args([side, flag]).jsonl().expect(status);
            let cases = run.cases().into_iter().filter(|case| case["verdict"] == verdict);
            cases.map(|case| case["name"].to_string()).collect::<Vec<_>>()
        };
        let excused = with_verdict("known_bug", "--ignore_known_bugs=true", 0);
        assert_eq!(excused, with_verdict("failed", "--ignore_known_bugs=false", 1), "{side}");
    }
}

#[test]
fn the_cpus_bugs_do_not_excuse_another_delegate() {
    let mut command = runner();
    command.arg(repository("edge-cases/edge_add.zip")).args(crate::delegate::flags(""));
    assert_eq!(
        command.jsonl().expect(1).case("edge_add_dtype=tf.float32,values='overflow'")["verdict"],
        "failed"
    );
}
