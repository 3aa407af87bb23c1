//! Whatever breaks, there is no green run with missing cases, no hang, no stray process and no damaged file.

use std::process::Command;

use nix::sys::signal::Signal;

use crate::common::model::{one_op, ops, tensor, types};
use crate::common::{Run, Suite, events, invoke, repository, runner, runtime};
use crate::runs::Scratch;
use crate::runs::processes::{Running, assert_gone, signal, wait_until};

/// `before`, `victim` and `after`, of which only the second has an EXP for the delegate to spoil.
pub fn three_cases() -> Suite {
    let exp = one_op(ops::EXP, &[tensor("x", types::F32, &[1]), tensor("y", types::F32, &[1])]).build();
    Suite::new()
        .passing("before")
        .case("victim", &exp, &invoke(&[("x", "0")], &[("y", "1")]))
        .passing("after")
}

fn spoiled(scratch: &Scratch, options: &str, flags: &[&str]) -> Command {
    three_cases().zip(scratch.path("suite.zip"));
    let mut command = scratch.runner(flags);
    command.arg("suite.zip").args(crate::test_delegate::flags(&format!("op:EXP;{options}")));
    command
}

/// A run in which the victim hangs the first time that it is invoked, and is doing so now.
pub fn hanging(scratch: &Scratch, flags: &[&str]) -> Running {
    let running = Running::start(&mut spoiled(scratch, "fault:hang;counter:tries", flags));
    wait_until("the victim hangs", || scratch.path("tries").metadata().is_ok_and(|file| file.len() > 0));
    running.until("victim")
}

#[test]
fn a_crash_or_a_hang_is_one_cases_outcome() {
    let scratch = Scratch::new();
    let run = spoiled(&scratch, "fault:abort", &[]).jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["pass", "crash", "pass"]);
    assert_eq!([&run.column("signal")[1], &run.column("phase")[1]], ["SIGABRT", "invoke"]);
    assert!(run.column("output")[1].contains("last words"));
    assert_eq!(
        spoiled(&scratch, "fault:hang", &["--timeout=2"]).jsonl().expect(1).column("outcome"),
        ["pass", "timeout", "pass"]
    );
}

#[test]
fn an_interrupted_run_leaves_a_summary_and_no_process() {
    for stop in [Signal::SIGINT, Signal::SIGTERM] {
        let scratch = Scratch::new();
        let running = hanging(&scratch, &[]);
        let others = running.descendants();
        // As a terminal does, to the whole group.
        others.iter().chain([&running.pid()]).for_each(|pid| signal(*pid, stop));
        let end = events(&running.finish().expect(3).stdout, "run_end").remove(0);
        assert!(end["missing"] == 2 && end["reason"] == "interrupted", "{end}");
        assert_gone(&others);
    }
}

#[test]
fn workers_do_not_outlive_a_killed_parent() {
    let scratch = Scratch::new();
    let running = hanging(&scratch, &[]);
    let others = running.descendants();
    running.kill();
    assert_gone(&others);
}

#[test]
fn a_killed_worker_costs_only_its_case() {
    let scratch = Scratch::new();
    let running = hanging(&scratch, &[]);
    signal(running.workers()[0], Signal::SIGKILL);
    let run = running.finish().expect(1);
    assert_eq!(
        [run.column("outcome"), run.column("signal")],
        [["pass", "crash", "pass"], ["", "SIGKILL", ""]]
    );
}

#[test]
fn a_killed_fork_server_is_replaced() {
    let scratch = Scratch::new();
    let running = hanging(&scratch, &["--workers=fork"]);
    let others = running.descendants();
    signal(running.servers()[0], Signal::SIGKILL);
    assert_eq!(running.finish().expect(0).column("outcome"), ["pass"; 3]);
    assert_gone(&others);
}

#[test]
fn a_zip_that_is_truncated_while_it_is_mapped_makes_its_cases_invalid() {
    let scratch = Scratch::new();
    let running = hanging(&scratch, &["--workers=fork"]);
    std::fs::File::create(scratch.path("suite.zip")).unwrap();
    signal(running.workers()[0], Signal::SIGKILL);
    let after = running.finish().expect(1).case("after");
    assert!(
        after["outcome"] == "invalid" && after["message"].as_str().unwrap().contains("cut short"),
        "{after}"
    );
}

#[test]
fn a_new_worker_refuses_a_zip_that_has_changed() {
    let scratch = Scratch::new();
    let running = hanging(&scratch, &["--workers=exec"]);
    let other =
        Suite::new().passing("before").passing("victim").passing("after").zip(scratch.path("other.zip"));
    std::fs::rename(other, scratch.path("suite.zip")).unwrap();
    signal(running.workers()[0], Signal::SIGKILL);
    let run = running.finish().expect(1);
    assert!(run.stderr.contains("has changed since the run began"), "{run:?}");
    assert_eq!(run.column("outcome"), ["pass", "crash"]);
}

#[test]
fn a_flood_of_output_is_cut_to_its_end() {
    let scratch = Scratch::new();
    spoiled(&scratch, "fault:flood", &[]).run().expect(0);
    let run = spoiled(&scratch, "fault:flood,abort", &[]).jsonl().expect(1);
    let output = &run.column("output")[1];
    assert!(output.len() < 10_000 && output.contains("last words"), "{output}");
    assert_eq!(run.column("outcome"), ["pass", "crash", "pass"]);
}

#[test]
fn an_endless_flood_is_a_timeout() {
    let run = spoiled(&Scratch::new(), "fault:flood;megabytes:1000000", &["--timeout=2"]).jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["pass", "timeout", "pass"]);
}

#[test]
fn a_kernel_that_eats_memory_is_stopped() {
    let run =
        spoiled(&Scratch::new(), "fault:memory,hang;megabytes:300", &["--max_memory=200M"]).jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["pass", "crash", "pass"]);
    assert!(run.column("message")[1].contains("--max_memory"));
}

#[test]
fn a_closed_pipe_ends_the_run_as_incomplete() {
    let running = Running::start(runner().arg(repository("testdata"))).until("run_start");
    let others = running.descendants();
    assert!(running.close_pipe().expect(3).stderr.contains("cannot write the output"));
    assert_gone(&others);
}

#[test]
fn a_full_disk_is_never_green_and_damages_no_file() {
    let scratch = Scratch::new();
    let neg = repository("testdata/neg.zip");
    let full = std::fs::File::create("/dev/full").unwrap();
    assert!(runner().arg(&neg).stdout(full).run().expect(3).stderr.contains("No space"));
    runner().arg(&neg).arg("--results=/dev/full").run().expect_refusal("cannot write the results");

    // A limit on the size of files makes writes fail part of the way through.
    let cramped = |flags: &[&str]| {
        let mut shell = Command::new("sh");
        shell.args(["-c", "trap '' XFSZ; ulimit -f 4 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_runner")]);
        shell
            .arg(repository("testdata/add.zip"))
            .args(flags)
            .current_dir(scratch.path(""))
            .env("TFLITE_RUNTIME", runtime())
            .run()
    };
    let old = include_str!("../samples/baseline-1.tsv");
    scratch.write("base.tsv", old);
    assert!(
        cramped(&["--baseline=base.tsv", "--update_baseline"])
            .expect(3)
            .stderr
            .contains("cannot write base.tsv")
    );
    assert_eq!((scratch.read("base.tsv").as_str(), scratch.path("").read_dir().unwrap().count()), (old, 1));
    cramped(&["--results=results.jsonl"]).expect(3);
    scratch
        .runner(&["--results=results.jsonl", "--resume"])
        .arg(repository("testdata/add.zip"))
        .run()
        .expect(0);
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let neg = repository("testdata/neg.zip");
    runner().arg(&neg).arg("--results=/proc/results.jsonl").run().expect_refusal("/proc/results.jsonl");
    let run = runner().arg(&neg).args(["--baseline=/proc/base.tsv", "--update_baseline"]).run().expect(3);
    assert!(run.stderr.contains("cannot write /proc/base.tsv"));
}

#[test]
fn retries_tell_flaky_from_failed() {
    let verdict = |options: &str, flags: &[&str]| {
        let run = spoiled(&Scratch::new(), &format!("counter:tries;{options}"), flags).jsonl();
        let victim = run.case("victim");
        (
            victim["verdict"].as_str().unwrap().to_owned(),
            victim["attempts"].as_array().map_or(0, Vec::len),
            run.status,
        )
    };
    assert_eq!(verdict("fault:segv", &["--retries=2"]), ("flaky".into(), 1, 0));
    assert_eq!(verdict("fault:wrong;times:2", &["--retries=2"]), ("flaky".into(), 2, 1));
    assert_eq!(verdict("fault:wrong", &["--retries=2", "--allow_flaky"]), ("flaky".into(), 1, 0));
    assert_eq!(verdict("fault:wrong;times:3", &["--retries=2", "--allow_flaky"]), ("failed".into(), 2, 1));
}

/// Returns how many kills landed on a case.
fn run_while_killing_workers(path: &std::path::Path, runs: u64) -> usize {
    let unbroken = runner().arg(path).jsonl().cases();
    let mut crashes = 0;
    for seed in 0..runs {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut running = Running::start(runner().arg(path).arg("--jobs=3")).until("run_start");
        while running.next_line().is_some() {
            if random.usize(..unbroken.len() / 4) == 0 {
                random.choice(running.workers()).into_iter().for_each(|pid| signal(pid, Signal::SIGKILL));
            }
        }
        let run = running.finish();
        let cases = run.cases();
        assert_eq!(
            (cases.len(), events(&run.stdout, "case_start").len()),
            (unbroken.len(), unbroken.len()),
            "seed {seed}"
        );
        for (case, usual) in cases.iter().zip(&unbroken) {
            let was_killed = case["outcome"] == "crash" && case["signal"] == "SIGKILL" && run.status == 1;
            assert!(
                case["test"] == usual["test"] && (was_killed || case["outcome"] == usual["outcome"]),
                "seed {seed}: {case}"
            );
            crashes += usize::from(was_killed);
        }
    }
    crashes
}

#[test]
fn workers_killed_at_random_lose_no_case_and_double_none() {
    run_while_killing_workers(&repository("testdata"), 2);
}

#[test]
#[ignore = "needs the shared corpus, and a release build to be quick; .ci/checks/kills.sh runs it"]
fn a_hundred_runs_of_the_corpus_with_workers_killed_at_random() {
    let corpus = std::env::var_os("CORPUS").expect("CORPUS names a folder of zips");
    let crashes = run_while_killing_workers(corpus.as_ref(), 100);
    println!("{crashes} kills landed on a case");
    assert!(crashes > 0);
}
