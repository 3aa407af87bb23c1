//! A worker that keeps a file descriptor from each case would fail every case after the first thousand.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::common::{Suite, runner};
use crate::test_delegate;

/// How many are open in a process and in all below it.
fn open_in_tree(process: u32) -> usize {
    let children =
        std::fs::read_to_string(format!("/proc/{process}/task/{process}/children")).unwrap_or_default();
    let open = std::fs::read_dir(format!("/proc/{process}/fd")).map_or(0, Iterator::count);
    open + children.split_whitespace().map(|child| open_in_tree(child.parse().unwrap())).sum::<usize>()
}

pub fn assert_steady(flags: &[String], cases: usize) {
    let folder = tempfile::tempdir().unwrap();
    // Long names fill the pipe, so the run cannot get far ahead of its reader.
    let suite = (0..cases).fold(Suite::new(), |suite, number| suite.passing(&format!("{number:0>200}")));
    let mut command = runner();
    command.arg(suite.zip(folder.path().join("long.zip"))).args(flags).args([
        "--jobs=1",
        "--format=jsonl",
        "--ignore_unsupported",
    ]);
    let mut child =
        command.arg("--results").arg(folder.path().join("r.jsonl")).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let results = lines.filter(|line| line.as_ref().unwrap().starts_with(r#"{"event":"case","#));
    let counts = Vec::from_iter(results.map(|_| open_in_tree(child.id())));
    assert!(child.wait().unwrap().success());
    let [early, late] = [0, 6].map(|tenth| *counts[tenth * cases / 10..][..cases / 10].iter().max().unwrap());
    // A few are open only during a call. More than the parent's own shows that the worker was counted.
    assert!(late > 12 && late <= early + 4, "{flags:?}: {early} at first, and later {late}");
}

#[test]
fn workers_do_not_gather_file_descriptors() {
    let plain =
        ["--kernels=builtin", "--kernels=xnnpack", "--accelerator=cpu"].map(|flag| vec![flag.to_owned()]);
    for flags in plain
        .iter()
        .map(Vec::as_slice)
        .chain([&test_delegate::flags("")[..], &test_delegate::fusing("none;shapes:static")])
    {
        assert_steady(flags, 1000);
    }
}
