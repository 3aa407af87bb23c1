//! What GoogleTest's and Bazel's schedulers rely on.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::common::model::{one_op, ops, tensor, types};
use crate::common::{Run, Suite, invoke};
use crate::reports::{Lab, assert_has, field, tagged};

const RUN: &str = "[ RUN      ]";

fn ran(command: &mut std::process::Command, status: i32) -> Vec<String> {
    tagged(&command.run().expect(status).stdout, RUN)
}

/// A pass, a mismatch, a known bug, a fixed one, and an op that the runtime lacks.
fn one_of_each() -> Lab {
    let custom = one_op(ops::CUSTOM, &[tensor("x", types::F32, &[1]), tensor("y", types::F32, &[1])]);
    let suite =
        Suite::new().passing("good").mismatching("bad_shape=[2]").mismatching("known").passing("fixed");
    let lab = Lab::with(&suite.case("custom", &custom.build(), &invoke(&[("x", "1")], &[("y", "1")])));
    lab.write("bugs.toml", "[[bug]]\nid = 'b/1'\ncases = 'known|fixed'\nexpect = ['mismatch']\n");
    lab
}

const EACH: &str = "op.zip --known_bugs=bugs.toml --ignore_unsupported";

#[test]
fn every_run_line_has_one_status_and_the_banners_agree() {
    let output = one_of_each().run(&format!("{EACH} --gtest_print_time=0 --jobs=3"), 1);
    let protocol: Vec<&str> = output.lines().filter(|line| line.starts_with('[')).collect();
    insta::assert_snapshot!(protocol.join("\n").replace("tests/OpsTest.RunZipTests/", "*"), @r"
    [==========] Running 5 tests from 1 test suite.
    [----------] 5 tests from tests/OpsTest
    [ RUN      ] *_good
    [       OK ] *_good
    [ RUN      ] *_bad_shape__2_
    [  FAILED  ] *_bad_shape__2_
    [ RUN      ] *_known
    [       OK ] *_known
    [ RUN      ] *_fixed
    [  FAILED  ] *_fixed
    [ RUN      ] *_custom
    [  SKIPPED ] *_custom
    [----------] 5 tests from tests/OpsTest
    [==========] 5 tests from 1 test suite ran.
    [  PASSED  ] 2 tests.
    [  SKIPPED ] 1 test, listed below:
    [  SKIPPED ] *_custom
    [  FAILED  ] 2 tests, listed below:
    [  FAILED  ] *_bad_shape__2_
    [  FAILED  ] *_fixed
    ");
}

#[test]
fn listing_is_filtered_not_sharded_and_needs_no_runtime() {
    let lab = Lab::of(&["a=1", "a-1", "b"]);
    let mut list = lab.runner("op.zip --gtest_list_tests --gtest_filter=-*b --runtime=absent.so");
    let listed = list.envs([("GTEST_TOTAL_SHARDS", "2"), ("GTEST_SHARD_INDEX", "1")]).run().expect(0);
    assert_eq!(listed.stdout, "tests/OpsTest.\n  RunZipTests/_a_1\n  RunZipTests/_a_1_2\n");
}

#[test]
fn the_kth_case_that_passes_the_filter_runs_on_shard_k() {
    let lab = Lab::of(&["a", "left_out", "b", "c"]);
    for (prefix, total, index, expected) in
        [("GTEST", "2", "0", &["a", "c"][..]), ("TEST", "2", "1", &["b"]), ("TEST", "9", "8", &[])]
    {
        let status_file = format!("status{index}");
        let mut shard = lab.runner("op.zip --gtest_filter=-*left*");
        shard.env(format!("{prefix}_TOTAL_SHARDS"), total).env(format!("{prefix}_SHARD_INDEX"), index);
        assert_eq!(ran(shard.env(format!("{prefix}_SHARD_STATUS_FILE"), &status_file), 0), expected);
        assert!(lab.path(&status_file).exists());
    }
    let beyond = [("GTEST_TOTAL_SHARDS", "2"), ("GTEST_SHARD_INDEX", "2")];
    lab.runner("op.zip").envs(beyond).run().expect_refusal("no shard 2 of 2");
    lab.runner("op.zip").env("GTEST_TOTAL_SHARDS", "2").run().expect_refusal("both the index and the total");
}

#[test]
fn only_bazels_filter_may_match_nothing() {
    let lab = Lab::of(&["a", "b", "c"]);
    assert_eq!(ran(&mut lab.runner("op.zip --gtest_filter=*_a:*/_?-*_b"), 0), ["a", "c"]);
    assert_eq!(ran(lab.runner("op.zip").env("TESTBRIDGE_TEST_ONLY", "*_b"), 0), ["b"]);
    assert!(ran(lab.runner("op.zip").env("TESTBRIDGE_TEST_ONLY", "other"), 0).is_empty());
    lab.runner("op.zip").env("GTEST_FILTER", "other").run().expect_refusal("matches none");
}

#[test]
fn each_flag_has_a_variable_that_it_outranks() {
    let lab = Lab::of(&["a", "bad", "c"]);
    lab.write("flags", "--gtest_filter=*_c\r\n--gtest_repeat=2\r\n");
    for (name, value, status, expected) in [
        ("filter", "*_a", 0, &["a"][..]),
        ("repeat", "2", 1, &["a", "bad", "c", "a", "bad", "c"]),
        ("brief", "1", 1, &["bad"]),
        ("fail_fast", "1", 1, &["a", "bad"]),
        ("flagfile", "flags", 0, &["c", "c"]),
        ("list_tests", "1", 0, &[]),
        ("also_run_disabled_tests", "1", 1, &["a", "bad", "c"]),
    ] {
        let variable = format!("GTEST_{}", name.to_uppercase());
        assert_eq!(ran(&mut lab.runner(&format!("op.zip -j1 --gtest_{name}={value}")), status), expected);
        assert_eq!(ran(lab.runner("op.zip -j1").env(variable, value), status), expected, "{name}");
    }
    assert_eq!(ran(lab.runner("op.zip --gtest_filter=*_c").env("GTEST_FILTER", "*_a"), 0), ["c"]);
    assert_eq!(ran(lab.runner("op.zip -j1").env("TESTBRIDGE_TEST_RUNNER_FAIL_FAST", "1"), 1), ["a", "bad"]);
    assert_has(&lab.runner("op.zip").env("GTEST_COLOR", "yes").run().stdout, "\x1b[31m[  FAILED  ]");
    assert_has(&lab.run("op.zip", 1), " ms)\n");
    assert!(!lab.runner("op.zip").env("GTEST_PRINT_TIME", "0").run().stdout.contains(" ms"));
}

#[test]
fn a_variable_that_is_set_and_empty_is_not_set() {
    let lab = Lab::of(&["a"]);
    let flags = "FILTER LIST_TESTS REPEAT SHUFFLE RANDOM_SEED FLAGFILE OUTPUT PRINT_TIME COLOR BRIEF FAIL_FAST \
                 TOTAL_SHARDS SHARD_INDEX SHARD_STATUS_FILE";
    let empty = flags.split(' ').map(|flag| (format!("GTEST_{flag}"), ""));
    assert_eq!(ran(lab.runner("op.zip").envs(empty).env("XML_OUTPUT_FILE", ""), 0), ["a"]);
}

#[test]
fn a_seed_repeats_a_shuffle() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let lab = Lab::of(&names);
    let mut order = ran(&mut lab.runner("op.zip --gtest_shuffle --gtest_random_seed=7"), 0);
    assert_eq!(
        ran(lab.runner("op.zip").envs([("GTEST_SHUFFLE", "1"), ("GTEST_RANDOM_SEED", "7")]), 0),
        order
    );
    assert_ne!(order, names);
    order.sort();
    assert_eq!(order, names);
}

#[test]
fn the_xml_has_googletests_names_and_the_verdicts() {
    let lab = one_of_each();
    lab.run(&format!("{EACH} --gtest_output=xml:new/out.xml"), 1);
    let cases = lab.parsed("new/out.xml");
    assert_eq!(field(&cases, "result"), ["pass", "failure", "pass", "failure", "skipped"]);
    assert_eq!(
        ["suite", "classname", "name", "value_param"].map(|name| cases[1][name].as_str().unwrap()),
        ["op", "tests/OpsTest", "RunZipTests/_bad_shape__2_", "bad_shape=[2]"]
    );
    assert_has(&field(&cases, "text")[1], "1 of 2 values differ");
    assert_has(&field(&cases, "text")[2], "known bug b/1");
}

#[test]
fn the_xml_goes_where_googletest_would_put_it() {
    let lab = Lab::of(&["a"]);
    let bazel = ("XML_OUTPUT_FILE", "bazel.xml");
    for (line, variables, file) in [
        ("op.zip --gtest_output=xml", &[][..], "test_detail.xml"),
        ("op.zip --gtest_output=xml:out/", &[], "out/runner.xml"),
        ("op.zip --gtest_output=xml:out/", &[], "out/runner_1.xml"),
        ("op.zip", &[bazel, ("GTEST_OUTPUT", "xml:variable.xml")], "variable.xml"),
        ("op.zip", &[bazel], "bazel.xml"),
    ] {
        assert!(!lab.path(file).exists());
        lab.runner(line).envs(variables.iter().copied()).run().expect(0);
        assert_eq!(field(&lab.parsed(file), "result"), ["pass"]);
    }
    lab.runner("op.zip --gtest_output=json:a.json").run().expect_refusal("use --results");
    lab.runner("op.zip --gtest_output=xml:op.zip/a.xml").run().expect_refusal("cannot write op.zip/a.xml");
}

#[test]
fn a_run_that_stops_short_leaves_an_error_in_its_xml() {
    let lab = Lab::of(&["bad", "b", "c"]);
    lab.run("op.zip -j1 --gtest_fail_fast --gtest_output=xml:early.xml", 1);
    let cases = lab.parsed("early.xml");
    assert_eq!(field(&cases, "result"), ["failure", "error"]);
    assert_has(&field(&cases, "text")[1], "no result for 2 of its 3 cases");
}

#[test]
fn a_killed_run_leaves_its_marker_and_no_green_xml() {
    let lab = Lab::of(&["a"]);
    let variables = [("TEST_PREMATURE_EXIT_FILE", "marker"), ("XML_OUTPUT_FILE", "out.xml")];
    lab.runner("op.zip").envs(variables).run().expect(0);
    assert!(!lab.path("marker").exists());

    // It cannot end first, since its output fills the pipe.
    let mut long_run = lab.runner("op.zip --gtest_repeat=9000");
    let mut child = long_run.envs(variables).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(lab.path("marker").exists());
    assert_eq!(field(&lab.parsed("out.xml"), "result"), ["error"]);
}
