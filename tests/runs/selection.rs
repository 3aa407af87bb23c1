//! Filters, listing and shards.

use crate::common::{Run, Suite, bare_runner, repository, runner};
use crate::runs::Scratch;

#[test]
fn twenty_shards_run_each_case_exactly_once() {
    let add = repository("testdata/add.zip");
    let mut ran = Vec::new();
    for index in 0..20 {
        let shard = [("GTEST_TOTAL_SHARDS", "20".to_owned()), ("GTEST_SHARD_INDEX", index.to_string())];
        ran.extend(runner().arg(&add).envs(shard).jsonl().expect(0).column("test"));
    }
    let mut all = runner().arg(&add).jsonl().column("test");
    ran.sort();
    all.sort();
    assert!(all.len() > 20);
    assert_eq!(ran, all);
}

#[test]
fn an_empty_shard_is_green_and_an_empty_filter_is_an_error() {
    let (scratch, suite) = (Scratch::new(), Suite::new().mismatching("a"));
    assert!(scratch.run(&suite, &["--total_shards=2", "--shard_index=1"]).expect(0).cases().is_empty());
    scratch.run(&suite, &["--total_shards=2", "--shard_index=2"]).expect_refusal("no shard 2 of 2");
    scratch.run(&suite, &["--gtest_filter=a"]).expect_refusal("matches none");
    scratch.runner(&["suite.zip"]).env("TESTBRIDGE_TEST_ONLY", "other").run().expect(0);
}

#[test]
fn listing_needs_no_runtime_and_makes_names_unique() {
    let scratch = Scratch::new();
    let zip = Suite::new().passing("a=[1]").passing("a=(1)").passing("b").zip(scratch.path("suite.zip"));
    let flags = [
        "--gtest_list_tests",
        "--gtest_filter=-*b",
        "--runtime=absent.so",
        "--total_shards=2",
        "--shard_index=0",
    ];
    let listed = bare_runner().arg(zip).args(flags).run().expect(0);
    assert_eq!(listed.stdout, "tests/OpsTest.\n  RunZipTests/_a__1_\n  RunZipTests/_a__1__2\n");
}

#[test]
fn a_run_stops_at_its_limit_of_failures() {
    let suite = (0..40).fold(Suite::new(), |suite, number| suite.mismatching(&number.to_string()));
    let run = Scratch::new().run(&suite, &["--max_failures=3"]).expect(1);
    assert_eq!(run.cases().len(), 3);
    assert_eq!(crate::common::events(&run.stdout, "run_end")[0]["missing"], 37);
}
