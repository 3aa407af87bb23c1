//! Text files as editors save them give the same result as clean ones.

use crate::common::Run;
use crate::runs::Scratch;
use crate::runs::archives::{suite, zipped};

fn savings(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("UTF-8 with a mark", marked.clone().into()),
        ("UTF-16LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("blank lines", format!("\n{}", text.replace('\n', "\n\n")).into()),
        ("trailing spaces", text.replace('\n', " \t\n").into()),
        ("no last newline", text.trim_end().into()),
    ]
}

#[test]
fn manifests_and_specs() {
    let scratch = Scratch::new();
    for way in 0..savings("").len() {
        let mut entries = suite().entries();
        for (_, content) in entries.iter_mut().filter(|(name, _)| name.ends_with(".txt")) {
            *content = savings(std::str::from_utf8(content).unwrap()).remove(way).1;
        }
        scratch.write("neg.zip", zipped(&entries));
        let run = scratch.runner(&["neg.zip"]).jsonl();
        assert_eq!(
            [run.column("name"), run.column("outcome")],
            [["café", "wrong"], ["pass", "mismatch"]],
            "{}",
            savings("")[way].0
        );
    }
}

/// Each of these files turns the red suite green, if it is read rightly.
fn assert_each_saving_is_read(flag: &str, text: &str) {
    let scratch = Scratch::new();
    for (way, bytes) in savings(text) {
        scratch.write("file", bytes);
        // The sample baseline lists a suite that this run lacks, which only a filtered run may.
        let run = scratch.run(&suite().passing("left_out"), &["--gtest_filter=-*left_out", flag, "file"]);
        assert_eq!((run.status, run.case("café")["verdict"].as_str()), (0, Some("ok")), "{way}: {run:?}");
    }
}

#[test]
fn known_bug_files() {
    assert_each_saving_is_read("--known_bugs", include_str!("../samples/known-bugs-1.toml"));
}

#[test]
fn baselines() {
    assert_each_saving_is_read("--baseline", include_str!("../samples/baseline-1.tsv"));
}

#[test]
fn flag_files() {
    assert_each_saving_is_read("--gtest_flagfile", "--jobs=1\n--gtest_filter=-*wrong\n");
}
