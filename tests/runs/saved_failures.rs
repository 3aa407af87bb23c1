//! `--save_failures` keeps a failure that could not be shrunk.

use std::process::Command;

use nix::sys::signal::Signal;

use crate::common::Run;
use crate::runs::Scratch;
use crate::runs::faults::three_cases;
use crate::runs::processes::{Running, signal, wait_until};
use crate::test_delegate;

/// The stored cases, and then generated ones, each with one EXP that the delegate spoils as `options` say.
fn commands(scratch: &Scratch, options: &str) -> [Command; 2] {
    three_cases().zip(scratch.path("suite.zip"));
    [&["suite.zip"][..], &["conformance", "--ops=EXP,NEG", "--cases=1"]].map(|cases| {
        let mut command = scratch.runner(cases);
        command
            .args(test_delegate::flags(&format!("op:EXP;counter:count;{options}")))
            .arg("--save_failures=found.zip");
        command
    })
}

/// The zip has one case, which is green on the CPU and red on a wrong delegate. This also resets the folder.
fn assert_saved(scratch: &Scratch) {
    assert_eq!(scratch.runner(&["found.zip"]).jsonl().expect(0).cases().len(), 1);
    scratch.runner(&["found.zip"]).args(test_delegate::flags("fault:wrong")).run().expect(1);
    ["found.zip", "count", "r.jsonl"].iter().for_each(|name| drop(std::fs::remove_file(scratch.path(name))));
}

fn wait_for_second_try(scratch: &Scratch) {
    wait_until("the failure is run again", || {
        std::fs::read(scratch.path("count")).is_ok_and(|count| count.len() > 1)
    });
}

#[test]
fn a_failure_that_does_not_repeat() {
    let scratch = Scratch::new();
    for retries in ["--retries=0", "--retries=1"] {
        for mut command in commands(&scratch, "fault:wrong") {
            command.arg(retries).run().expect(1);
            assert_saved(&scratch);
        }
    }
}

#[test]
fn a_run_that_is_killed_while_it_shrinks_and_is_then_resumed() {
    let scratch = Scratch::new();
    for mut command in commands(&scratch, "fault:wrong;then:hang") {
        let running = Running::start(command.args(["--results=r.jsonl", "--resume", "--timeout=600"]));
        wait_for_second_try(&scratch);
        running.kill();
        assert!(scratch.path("found.zip").exists());
        command.run().expect(1);
        assert_saved(&scratch);
    }
}

#[test]
fn a_run_that_is_interrupted_before_it_shrinks() {
    let scratch = Scratch::new();
    for mut command in commands(&scratch, "fault:wrong;then:hang") {
        let running = Running::start(command.args(["--gtest_repeat=2", "--timeout=600"]));
        wait_for_second_try(&scratch);
        signal(running.pid(), Signal::SIGINT);
        running.finish().expect(1);
        assert_saved(&scratch);
    }
}
