//! A library that crashes or exits where no case can be blamed still makes the run red.

use crate::common::{Run, Suite};
use crate::runs::Scratch;
use crate::test_delegate;

/// The flag for a delegate that runs `ending` as it unloads.
fn unloading_with(ending: &str) -> String {
    let unload = format!(
        "__attribute__((destructor)) static void unload(void) {{ fputs(\"goodbye\", stderr); {ending} }}"
    );
    let library = test_delegate::build(
        &(include_str!("../test_delegate/delegate.c").to_owned() + &unload),
        "libunload.so",
        &[],
    );
    format!("--external_delegate_path={}", library.display())
}

#[test]
fn a_crash_or_a_hang_while_unloading_has_a_result_of_its_own() {
    for (ending, outcome) in [("abort();", "crash"), ("for (;;) pause();", "timeout")] {
        let flags = [&unloading_with(ending), "--timeout=2", "--jobs=2"];
        let run = Scratch::new().run(&Suite::new().passing("a").passing("b"), &flags).expect(1);
        assert_eq!(run.column("outcome"), ["pass", "pass", outcome]);
        assert_eq!(run.case("unloading")["output"], "goodbye");
    }
}

#[test]
fn that_result_is_excused_like_any_other_and_outlasts_a_resume_and_a_merge() {
    let (scratch, suite, delegate) =
        (Scratch::new(), Suite::new().passing("a").passing("b"), unloading_with("abort();"));
    let run = |flags: &[&str]| scratch.run(&suite, &[&[&*delegate], flags].concat());
    for _ in 0..2 {
        assert_eq!(
            run(&["--results=r.jsonl", "--resume"]).expect(1).column("verdict"),
            ["ok", "ok", "failed"]
        );
    }
    scratch.runner(&["merge", "r.jsonl", "--output=all.jsonl"]).run().expect(1);

    run(&["--baseline=b.tsv", "--update_baseline"]).expect(0);
    run(&["--baseline=b.tsv"]).expect(0);

    scratch.write("bugs.toml", "[[bug]]\nid = 'NPU-7'\ncases = '^/unloading'\nexpect = 'crash'");
    for shard in ["0", "1"] {
        let results = format!("--results={shard}.jsonl");
        run(&["--known_bugs=bugs.toml", "--total_shards=2", "--shard_index", shard, &results]).expect(0);
    }
    scratch.runner(&["merge", "0.jsonl", "1.jsonl", "--output=all.jsonl"]).run().expect(0);
}

#[test]
fn a_call_of_exit_without_isolation_is_red() {
    for phase in ["create", "invoke"] {
        let [path, options] = test_delegate::flags(&format!("fault:exit;status:0;phase:{phase}"));
        let run =
            Scratch::new().run(&Suite::new().passing("a"), &[&path, &options, "--isolate=false"]).expect(1);
        assert!(run.stderr.contains("called exit()"), "{run:?}");
    }
}
