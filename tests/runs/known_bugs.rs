//! Known-bug files, from the command line to the exit status.

use crate::common::model::{one_op, ops, tensor, types};
use crate::common::{Finished, Run, Suite, events, invoke};
use crate::runs::Scratch;

fn with_bug(suite: &Suite, entry: &str, flags: &[&str]) -> Finished {
    let scratch = Scratch::new();
    scratch.write("bugs.toml", format!("[[bug]]\nid = 'b/7'\ncases = '^/listed'\n{entry}"));
    scratch.run(suite, &[&["--known_bugs=bugs.toml"], flags].concat())
}

#[test]
fn a_listed_failure_is_green_until_known_bugs_are_not_ignored() {
    let suite = Suite::new().mismatching("listed");
    assert_eq!(with_bug(&suite, "", &[]).expect(0).column("verdict"), ["known_bug"]);
    let demanded = with_bug(&suite, "", &["--ignore_known_bugs=false"]).expect(1);
    assert_eq!([demanded.column("verdict"), demanded.column("bug")], [["failed"], ["b/7"]]);
    with_bug(&suite, "when = { runtime = '<2' }", &[]).expect(1);
}

#[test]
fn a_listed_case_that_passes_is_named_as_fixed() {
    let scratch = Scratch::new();
    Suite::new().passing("local_response_norm_alpha=-3,beta=2").zip(scratch.path("suite.zip"));
    assert!(scratch.runner(&["suite.zip"]).run().expect(1).stdout.contains("known bug b/194364155 is fixed"));
    scratch.runner(&["suite.zip", "--ignore_known_bugs=false"]).run().expect(0);
    scratch.runner(&["suite.zip", "--builtin_known_bugs=false"]).run().expect(0);
}

#[test]
fn an_entry_can_loosen_skip_or_accept_anything() {
    let suite = Suite::new().mismatching("listed").passing("other");
    assert_eq!(with_bug(&suite, "atol = 8", &[]).expect(0).column("outcome"), ["pass", "pass"]);
    with_bug(&suite, "atol = 6", &[]).expect(1);
    assert_eq!(
        with_bug(&suite, "expect = ['skipped']", &[]).expect(0).column("outcome"),
        ["skipped", "pass"]
    );
    let run = with_bug(&suite, "expect = ['mismatch', 'pass']", &[]).expect(0);
    assert_eq!(events(&run.stdout, "run_end")[0]["could_not_fail"], 1);
}

#[test]
fn a_run_that_skips_everything_is_red_unless_it_is_a_shard() {
    let model = one_op(ops::CUSTOM, &[tensor("x", types::F32, &[]), tensor("y", types::F32, &[])]).build();
    let suite = Suite::new().case("custom", &model, &invoke(&[], &[("y", "0")]));
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&suite, &["--ignore_unsupported"]).expect(1).column("verdict"), ["skipped"]);
    scratch.run(&suite, &["--ignore_unsupported", "--total_shards=2", "--shard_index=0"]).expect(0);
    scratch.run(&suite.passing("other"), &["--ignore_unsupported"]).expect(0);
}

#[test]
fn a_mistyped_key_names_the_file_and_the_right_key() {
    with_bug(&Suite::new().passing("a"), "expct = 'crash'", &[])
        .expect_refusal("bugs.toml: entry 1: unknown key \"expct\"");
}
