//! When a green run has tested less than it seems to, a note says so, and the summary repeats it.

use crate::common::{Finished, Run, Suite, events, invoke, model};
use crate::runs::Scratch;

fn notes(run: &Finished) -> Vec<String> {
    events(&run.stdout, "note").iter().map(|note| note["text"].as_str().unwrap().into()).collect()
}

/// The run is green, and says `words` once in each format. For people, that is just above the last line.
#[track_caller]
fn assert_warns(scratch: &Scratch, arguments: &[&str], words: &str) {
    let run = scratch.runner(arguments).jsonl().expect(0);
    assert!(matches!(&notes(&run)[..], [note] if note.contains(words)), "{:?}", notes(&run));
    for format in ["--format=pretty", "--format=gtest"] {
        let printed = scratch.runner(arguments).arg(format).run().expect(0).stdout;
        let line = printed.lines().rev().nth(1).unwrap();
        assert!(
            line.starts_with("warning: ") && line.contains(words) && printed.matches(words).count() == 1,
            "{printed}"
        );
    }
}

#[test]
fn a_filter_or_a_shard_is_no_cause_for_a_warning() {
    let scratch = Scratch::new();
    let suite = Suite::new().passing("a").passing("b");
    scratch.run(&suite, &["--baseline=base.tsv", "--update_baseline"]).expect(0);
    for part in [&["--gtest_filter=*a"][..], &["--total_shards=2", "--shard_index=1"]] {
        assert_eq!(
            notes(&scratch.run(&suite, &[&["--baseline=base.tsv"], part].concat()).expect(0)),
            [""; 0]
        );
    }
}

#[test]
fn a_field_of_a_spec_that_is_unknown() {
    let scratch = Scratch::new();
    let steps = invoke(&[("x", "1,2")], &[("y", "-1,-2")]) + "invoke { input: \"1,2\" outputs: \"7,7\" }";
    Suite::new()
        .case("a", &model::neg(), &steps)
        .case("b", &model::neg(), &steps)
        .zip(scratch.path("neg.zip"));
    let words = "first in the case a: the spec's field \"outputs\" is unknown, and was ignored; did you mean \"output\"?";
    assert_warns(&scratch, &["neg.zip", "--jobs=1"], words);
    assert_warns(&scratch, &["diff", "neg.zip", "--jobs=1"], words);

    // The second and third run only resume the first, and `merge` only reads it.
    assert_warns(&scratch, &["neg.zip", "--jobs=1", "--results=r.jsonl", "--resume"], words);
    assert!(
        scratch.runner(&["merge", "r.jsonl", "--output=all.jsonl"]).run().expect(0).stdout.contains(words)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_worker_that_is_killed_from_outside_between_cases() {
    use crate::runs::processes::{signal, wait_until};

    // One worker hangs in the victim, and the other is idle once it has run the other two cases.
    let scratch = Scratch::new();
    let running = crate::runs::faults::hanging(&scratch, &["--jobs=2", "--results=r.jsonl"]);
    wait_until("two cases have passed", || {
        scratch.read("r.jsonl").matches("\"outcome\":\"pass\"").count() == 2
    });
    running.workers().into_iter().for_each(|pid| signal(pid, nix::sys::signal::SIGKILL));
    let run = running.finish().expect(1);
    assert_eq!(run.column("outcome"), ["pass", "crash", "pass"]);
    assert!(
        matches!(&notes(&run)[..], [note] if note.starts_with("a worker died of SIGKILL")),
        "{:?}",
        notes(&run)
    );
}
