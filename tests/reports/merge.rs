//! `runner merge` is green only when every case is there once.

use crate::common::{Run, events};
use crate::reports::{Lab, assert_has, field};

/// Five passing cases in the files `0`, `1` and `2`.
fn three_shards() -> Lab {
    let lab = Lab::of(&["a", "b", "c", "d", "e"]);
    (0..3).for_each(|index| shard(&lab, index, &index.to_string(), ""));
    lab
}

fn shard(lab: &Lab, index: usize, file: &str, flags: &str) {
    lab.run(&format!("op.zip --total_shards=3 --shard_index={index} --results={file}{flags}"), 0);
}

fn merge(lab: &Lab, files: &str, status: i32) -> String {
    lab.run(&format!("merge {files} --output=all"), status)
}

/// Copies a file as if another device had written it.
fn on_device(lab: &Lab, file: &str, device: &str) {
    let mut start = events(&lab.read(file), "run_start").remove(0);
    start["device"]["name"] = device.into();
    lab.write(
        &format!("{device}{file}"),
        &format!("{start}\n{}", lab.read(file).split_once('\n').unwrap().1),
    );
}

#[test]
fn whole_shards_make_one_results_file() {
    let lab = three_shards();
    assert_eq!(merge(&lab, "2 0 1", 0), "PASSED: 5 cases (5 ok)\n");
    let merged = lab.read("all");
    let mut names = field(&events(&merged, "case"), "name");
    names.sort();
    assert_eq!(names, ["a", "b", "c", "d", "e"]);
    assert_eq!(events(&merged, "run_start")[0]["cases"], 5);
    assert_eq!(events(&merged, "run_end")[0]["counts"]["ok"], 5);
    assert_eq!(lab.run("merge all --output=-", 0), merged, "a second merge changes nothing");
    lab.write("cat", &["0", "1", "2"].map(|file| lab.read(file)).concat());
    merge(&lab, "cat", 0);
}

#[test]
fn a_missing_shard_is_named_and_can_be_added_later() {
    let lab = three_shards();
    assert_has(&merge(&lab, "0 2", 3), "shard 1 of 3 is missing");
    assert_has(&merge(&lab, "all", 3), "shard 1 of 3 is missing");
    merge(&lab, "all 1", 0);
}

#[test]
fn what_is_doubled_is_red() {
    let lab = three_shards();
    assert_has(&merge(&lab, "0 1 1 2", 1), "shard 1 of 3 is doubled");
    merge(&lab, "all", 1);
    lab.run("op.zip --results=whole", 0);
    assert_has(&merge(&lab, "whole whole", 1), "cases are doubled");
    assert_has(&lab.run("report all", 0), "# FAILED");
    assert_has(&merge(&lab, "0 1 2 whole", 1), "cases are doubled");

    let first_case =
        lab.read("0").lines().find(|line| line.contains(r#""event":"case","#)).unwrap().to_owned();
    lab.write("0", &lab.read("0").replace(&first_case, &format!("{first_case}\n{first_case}")));
    assert_has(&merge(&lab, "0 1 2", 1), "has two results");
}

#[test]
fn a_file_cut_at_any_point_is_incomplete() {
    let lab = three_shards();
    merge(&lab, "0 1 2", 0);
    for (file, others) in [("0", " 1 2"), ("all", "")] {
        let whole = lab.read(file);
        for length in whole.match_indices('\n').map(|(end, _)| end - 5).chain([0]) {
            lab.write("cut", &whole[..length]);
            assert_has(&lab.run(&format!("merge cut{others} --output=again"), 3), "cut short");
            lab.run("merge again --output=again", 3);
        }
    }
    let lines: Vec<String> = lab.read("0").lines().map(String::from).collect();
    lab.write("0", &format!("{}\n{}\n", lines[0], lines[lines.len() - 1]));
    assert_has(&merge(&lab, "0 1 2", 3), "no result for 2 of its 2 cases");
}

#[test]
fn shards_of_other_runs_do_not_fill_a_gap() {
    let lab = three_shards();
    let judging = [" --compare=upstream", " --bound_scale=1000", " --min_snr=10", " --allow_flaky"];
    for flags in [" --kernels=reference", " --gtest_filter=-*_e"].iter().chain(&judging) {
        shard(&lab, 2, "other", flags);
        assert_has(&merge(&lab, "0 1 other", 3), "shard 2 of 3 is missing");
    }
    shard(&lab, 2, "shuffled", " --gtest_shuffle --timeout=99");
    merge(&lab, "0 1 shuffled", 0);
}

#[test]
fn devices_share_the_shards_or_each_have_them_all() {
    let lab = three_shards();
    for file in ["0", "1", "2"] {
        ["x", "y"].iter().for_each(|device| on_device(&lab, file, device));
    }
    merge(&lab, "x0 y1 x2", 0);
    assert_has(&merge(&lab, "x0 x1 x2 y0 y1", 3), "shard 2 of 3 is missing from the run that y0 is in");
    merge(&lab, "all y2", 0);
    assert_eq!(field(&events(&lab.read("all"), "case"), "device").concat(), "xxxxxyyyyy");
}

#[test]
fn configurations_and_failures_survive_a_merge() {
    let lab = Lab::of(&["a", "bad"]);
    lab.run("op.zip --results=builtin", 1);
    lab.run("op.zip --results=reference --kernels=reference", 1);
    assert_eq!(merge(&lab, "builtin reference", 1), "FAILED: 4 cases (2 ok, 2 failed)\n");
    assert_eq!(lab.run("report all --csv=-", 0), lab.run("report builtin reference --csv=-", 0));
}

#[test]
fn shards_that_skipped_everything_tested_nothing() {
    let lab = Lab::of(&["a", "b", "c"]);
    lab.write("bugs.toml", "[[bug]]\nid = 'slow'\ncases = '.'\nexpect = ['skipped']\n");
    (0..3).for_each(|index| shard(&lab, index, &index.to_string(), " --known_bugs=bugs.toml"));
    assert_has(&merge(&lab, "0 1 2", 1), "nothing was tested");
}

#[test]
fn a_file_that_is_not_results_is_named() {
    let lab = Lab::of(&["a"]);
    lab.write("newer", "{\"event\":\"run_start\",\"format\":2}\n");
    for (file, words) in [
        ("op.zip", "op.zip is not a results file"),
        ("absent", "cannot read absent"),
        ("newer", "use a newer one"),
    ] {
        lab.runner(&format!("merge {file} --output=all")).run().expect_refusal(words);
    }
    assert!(!lab.path("all").exists());
}
