//! A case cannot end the run.

use std::process::Command;

use crate::common::{Run, Suite};
use crate::micro::{Bench, assert_says, board, with_drill};

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn a_crash_has_its_address_and_last_words_and_the_run_goes_on() {
    let suite = ["DRILL_ASSERT", "DRILL_FAULT", "DRILL_STACK"].into_iter().fold(Suite::new(), with_drill);
    let bench = Bench::with(&suite.passing("after"));
    for workers in ["--workers=fork", "--workers=exec", "--isolate=false"] {
        let run = bench.run_on_board(&["suite.zip", workers]).expect(1);
        assert_eq!(run.column("outcome"), ["crash", "crash", "crash", "pass"]);
        assert_says(&run, "DRILL_ASSERT", "this op asserts on purpose");
        assert_says(&run, "DRILL_FAULT", "this op faults on purpose");
        assert_says(&run, "DRILL_STACK", "a stack overflow");

        let firmware = board().split('\'').nth(3).unwrap();
        for (message, function) in run.column("message").iter().zip(["FailAssertion", "ReadNowhere"]) {
            let address = message.split_once(" at 0x").unwrap().1.get(..8).unwrap();
            let place = Command::new("arm-none-eabi-addr2line").args(["-fe", firmware, address]).run();
            assert!(place.stdout.contains(function), "{address} is in {}", place.stdout);
        }
    }
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn a_hang_is_a_timeout_and_the_command_is_started_again() {
    let bench = Bench::with(&with_drill(Suite::new().passing("before"), "DRILL_HANG").passing("after"));
    let run = bench.run_on_board(&["suite.zip", "--timeout=1"]).expect(1);
    assert_eq!(run.column("outcome"), ["pass", "timeout", "pass"]);
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn the_first_build_is_shared_by_all_jobs_and_has_no_deadline() {
    let bench = Bench::with(&Suite::new().passing("a").passing("b"));
    let script = format!("--micro_command='{}'", crate::micro::repository("micro/qemu.sh").display());
    let start = || {
        let mut runner = bench.runner(&["suite.zip", &script, "--timeout=2", "--jobs=2"]);
        runner.env("CARGO_TARGET_DIR", bench.path("a fresh folder")).jsonl().expect(0)
    };
    std::thread::scope(|scope| {
        for run in [scope.spawn(start), scope.spawn(start)] {
            assert_eq!(run.join().unwrap().column("outcome"), ["pass", "pass"]);
        }
    });
}

#[test]
fn a_board_that_cannot_be_reached_is_refused_with_the_way_out() {
    let bench = Bench::with(&Suite::new().passing("a"));
    for (flag, words) in [
        ("--micro_port=/dev/no-such-port", "check its name and its cable"),
        ("--micro_port=suite.zip", "cannot open it as a serial port"),
        ("--micro_command=exit 3", "the command has ended"),
        ("--micro_reset=true", "needs --micro_port or --micro_command"),
    ] {
        bench.runner(&["suite.zip", flag]).run().expect_refusal(words);
    }
    let mixed = ["suite.zip", "--micro_command=true", "--kernels=xnnpack"];
    bench.runner(&mixed).run().expect_refusal("--kernels has no effect on a microcontroller");
}
