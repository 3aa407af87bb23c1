//! The suite `graphs`.

use crate::common::{Run, runner};
use crate::conformance::causes::contents;
use crate::conformance::conformance;
use crate::test_delegate;

#[test]
fn the_first_graphs_of_every_pattern_are_green() {
    for side in
        [&["--kernels=builtin".into()][..], &["--kernels=xnnpack".into()], &test_delegate::fusing("none")]
    {
        let run = conformance("--ops=graphs --cases=200").args(side).jsonl().expect(0);
        assert!(run.column("suite").iter().all(|suite| suite == "graphs"));
        assert!(run.column("verdict").iter().filter(|verdict| *verdict == "ok").count() > 190);
    }
}

#[test]
fn random_graphs_show_the_two_reported_faults_in_a_few_ops() {
    for (line, words, most_ops) in [
        (&*super::graphs_that_overwrite_a_view(4), "RESHAPE", 6),
        (
            "--seed=7 --gtest_filter=*pattern_random*transpose_batch_matmul__* --kernels=xnnpack",
            "TRANSPOSE",
            2,
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let line = format!("--ops=graphs {line}");
        assert!(conformance(&line).jsonl().expect(0).column("verdict").contains(&"known_bug".into()));
        let flags = ["--builtin_known_bugs=false", "--save_failures=f.zip"];
        conformance(&line).args(flags).current_dir(&folder).run().expect(1);
        let [graph] = &contents(&folder.path().join("f.zip")).0[..] else { panic!("{line}") };
        assert!(graph.main().ops.len() <= most_ops && graph.ops().any(|op| op.name() == words), "{graph:?}");
    }
}

#[test]
fn graphs_replay_from_a_zip() {
    let folder = tempfile::tempdir().unwrap();
    conformance("--ops=graphs --cases=60 --output=g.zip").current_dir(&folder).run().expect(0);
    runner().arg("g.zip").current_dir(&folder).run().expect(0);
    runner().arg("g.zip").args(test_delegate::fusing("inner")).current_dir(&folder).run().expect(1);
}

#[test]
fn a_known_fault_is_followed_through_a_variable_into_the_next_invoke() {
    let line = "--ops=graphs --seed=72 --gtest_filter=*lure_variable*_n_2001 --kernels=xnnpack";
    assert_eq!(conformance(line).jsonl().expect(0).column("verdict"), ["known_bug"]);
}
