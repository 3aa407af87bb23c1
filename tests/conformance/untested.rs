//! A run that did not test what it was asked to exits 3, and so does the merge of its shards.

use std::path::Path;

use crate::common::{Run, bare_runner};
use crate::conformance::conformance;
use crate::test_delegate;

/// The exit statuses of the whole run, of each of its two shards, and of their merge.
fn statuses(folder: &Path, line: &str, flags: &[String]) -> [i32; 4] {
    let status =
        |more: &str| conformance(&format!("{line} {more}")).args(flags).current_dir(folder).run().status;
    let shard = |index| status(&format!("--total_shards=2 --shard_index={index} --results={index}.jsonl"));
    let merge =
        || bare_runner().args(["merge", "0.jsonl", "1.jsonl", "-o", "all.jsonl"]).current_dir(folder).run();
    [status(""), shard(0), shard(1), merge().status]
}

#[test]
fn a_delegate_that_took_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let with = |line, options| statuses(folder.path(), line, &test_delegate::flags(options));
    assert_eq!(with("--ops=ABS,NEG --cases=1", "take:nothing"), [3, 0, 0, 3]);
    assert_eq!(with("--ops=ABS,NEG --cases=1 --ignore_unsupported", "take:nothing"), [0; 4]);
    assert_eq!(with("--ops=ABS,NEG --cases=1", "take:NEG"), [0; 4]);
}

#[test]
fn a_named_op_of_which_no_case_ran() {
    let folder = tempfile::tempdir().unwrap();
    let with = |line| statuses(folder.path(), line, &[]);
    assert_eq!(with("--ops=NEG,LOGICAL_NOT --types=float32 --cases=2"), [3, 0, 0, 3]);
    assert_eq!(with("--ops=NEG,CEIL --cases=2 --kernels=reference"), [3, 0, 0, 3]);
    assert_eq!(with("--ops=NEG,CEIL --cases=2 --kernels=reference --ignore_unsupported"), [0; 4]);
    assert_eq!(with("--ops=NEG,CEIL --cases=1"), [0; 4]);
}

#[test]
fn fewer_ops_or_another_seed_than_the_baseline_has_are_a_filter() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| conformance(line).arg("--baseline=b.tsv").current_dir(&folder).run().status;
    assert_eq!(
        [run("--ops=NEG,CEIL --update_baseline"), run("--ops=NEG --seed=2 --update_baseline")],
        [0, 0]
    );
    assert_eq!(["--ops=NEG", "--ops=NEG --cases=2", "--ops=NEG --seed=2"].map(run), [0; 3]);
    assert_eq!(["--ops=ABS", "--ops=NEG --seed=3"].map(run), [3; 2]);
}
