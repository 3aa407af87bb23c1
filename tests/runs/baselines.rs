//! Baselines, as golden files.

use crate::common::{Run, Suite, events};
use crate::runs::Scratch;

const UPDATE: [&str; 2] = ["--baseline=base.tsv", "--update_baseline"];

fn entries(scratch: &Scratch) -> Vec<String> {
    scratch.read("base.tsv").lines().filter(|line| !line.starts_with('#')).map(String::from).collect()
}

#[test]
fn only_changes_are_red() {
    let scratch = Scratch::new();
    let suite = Suite::new().mismatching("b").passing("a");
    scratch.run(&suite, &UPDATE[..1]).expect_refusal("--update_baseline writes it");
    scratch.run(&suite, &UPDATE).expect(0);
    assert_eq!(entries(&scratch), ["pass\tsuite\ta", "mismatch\tsuite\tb"]);
    let written = scratch.read("base.tsv");
    assert_eq!(scratch.run(&suite, &UPDATE[..1]).expect(0).column("verdict"), ["known_bug", "ok"]);

    let regressed = scratch.run(&Suite::new().mismatching("b").mismatching("a"), &UPDATE[..1]).expect(1);
    assert_eq!(regressed.column("change"), ["", "new failure: pass in the baseline"]);
    let fixed = Suite::new().passing("b").passing("a");
    assert_eq!(scratch.run(&fixed, &UPDATE[..1]).expect(1).column("verdict"), ["unexpected_pass", "ok"]);
    let reported = scratch.run(&fixed, &[UPDATE[0], "--fail_on=regressions"]).expect(0);
    assert_eq!(reported.column("change"), ["fixed: mismatch in the baseline", ""]);
    assert_eq!(scratch.read("base.tsv"), written);
}

#[test]
fn a_filtered_or_sharded_update_keeps_the_other_entries() {
    let scratch = Scratch::new();
    scratch.run(&Suite::new().mismatching("a").mismatching("b").mismatching("c"), &UPDATE).expect(0);
    let mended = Suite::new().passing("a").passing("b").passing("c");
    scratch.run(&mended, &[UPDATE[0], UPDATE[1], "--gtest_filter=*_a"]).expect(0);
    scratch.run(&mended, &[UPDATE[0], UPDATE[1], "--total_shards=3", "--shard_index=2"]).expect(0);
    assert_eq!(entries(&scratch), ["pass\tsuite\ta", "mismatch\tsuite\tb", "pass\tsuite\tc"]);
    scratch.run(&Suite::new().passing("a"), &UPDATE).expect(0);
    assert_eq!(entries(&scratch), ["pass\tsuite\ta"]);
}

#[test]
fn an_incomplete_run_updates_nothing() {
    let scratch = Scratch::new();
    let suite = Suite::new().case("invalid", b"", "").passing("a");
    scratch.run(&suite, &[UPDATE[0], UPDATE[1], "--max_failures=1", "--jobs=1"]).expect(1);
    assert!(!scratch.path("base.tsv").exists());
}

#[test]
fn another_runtime_is_noted_and_leaving_the_delegate_is_red() {
    let scratch = Scratch::new();
    let suite = Suite::new().passing("a");
    scratch.run(&suite, &[UPDATE[0], UPDATE[1], "--kernels=xnnpack"]).expect(0);
    let run = scratch.run(&suite, &UPDATE[..1]).expect(1);
    assert_eq!(run.column("change"), ["left its delegate: full in the baseline, none now"]);
    assert!(events(&run.stdout, "note")[0]["text"].as_str().unwrap().contains("the runtime differs"));
}

#[test]
fn each_device_gets_its_own_file() {
    let scratch = Scratch::new();
    scratch.run(&Suite::new().passing("a"), &["--baseline=golden/{device}.tsv", UPDATE[1]]).expect(0);
    let files: Vec<_> = scratch
        .path("golden")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap())
        .collect();
    assert!(files.len() == 1 && !files[0].contains('{'), "{files:?}");
}

#[test]
fn a_case_that_passed_and_is_now_skipped_is_red() {
    let scratch = Scratch::new();
    let suite = Suite::new().passing("a").passing("b");
    scratch.run(&suite, &UPDATE).expect(0);
    scratch.write("bugs.toml", "[[bug]]\nid = 'slow'\ncases = '^/b'\nexpect = 'skipped'");
    let run = scratch.run(&suite, &[UPDATE[0], "--known_bugs=bugs.toml", "--fail_on=regressions"]).expect(1);
    assert_eq!(run.column("change"), ["", "no longer run: pass in the baseline"]);
    scratch.run(&suite, &[UPDATE[0], UPDATE[1], "--known_bugs=bugs.toml"]).expect(0);
    scratch.run(&suite, &[UPDATE[0], "--known_bugs=bugs.toml"]).expect(0);
}

#[test]
fn a_baseline_that_a_spreadsheet_has_saved_is_read() {
    let scratch = Scratch::new();
    let suite = Suite::new().mismatching("a=1,b=2").mismatching("plain");
    scratch.run(&suite, &UPDATE).expect(0);
    let written = scratch.read("base.tsv");
    let saved = |separator: &str, needs_quotes: fn(&str) -> bool| -> String {
        let quoted = |cell: &str| if needs_quotes(cell) { format!("\"{cell}\"") } else { cell.into() };
        let row = |line: &str| {
            Vec::from_iter(line.split('\t').map(quoted).chain(["".into(), "".into()]))[..3].join(separator)
        };
        written.lines().map(|line| row(line) + "\r\n").collect()
    };
    for text in [saved("\t", |cell| cell.contains(',')), saved("\t", |_| true)] {
        scratch.write("base.tsv", text);
        let run = scratch.run(&suite, &UPDATE[..1]).expect(0);
        assert!(
            run.column("verdict") == ["known_bug"; 2] && events(&run.stdout, "note").is_empty(),
            "{run:?}"
        );
    }
    scratch.write("base.tsv", saved(",", |cell| cell.contains(',')));
    scratch.run(&suite, &UPDATE[..1]).expect_refusal("save it as text with tabs");
}

#[test]
fn a_baseline_whose_cases_are_gone_or_renamed_makes_the_run_incomplete_until_it_is_updated() {
    let scratch = Scratch::new();
    let run = |arguments: &[&str]| scratch.runner(arguments).arg(UPDATE[0]).run();
    Suite::new().passing("a").zip(scratch.path("neg.zip"));
    Suite::new().passing("b").passing("c").zip(scratch.path("other.zip"));
    run(&[".", UPDATE[1]]).expect(0);
    // The other zip is still there, so an update of one suite keeps its entries.
    run(&["neg.zip", UPDATE[1]]).expect(0);
    assert_eq!(entries(&scratch).len(), 3);

    std::fs::remove_file(scratch.path("other.zip")).unwrap();
    for flags in [&["."][..], &[".", "--ignore_unsupported"], &[".", "--total_shards=2", "--shard_index=0"]] {
        assert!(run(flags).expect(3).stdout.contains("lists 2 cases that this run is missing (2 of other)"));
    }
    std::fs::rename(scratch.path("neg.zip"), scratch.path("neg (1).zip")).unwrap();
    assert!(run(&[".", "--results=r.jsonl"]).expect(3).stdout.contains("matches no case"));
    scratch.runner(&["merge", "r.jsonl", "--output=all.jsonl"]).run().expect(3);

    run(&[".", UPDATE[1]]).expect(0);
    run(&["."]).expect(0);
    assert_eq!(entries(&scratch), ["pass\tneg (1)\ta"]);
}
