//! Through a script in place of adb, for what needs no real device or what the lab's cannot do.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{Run, Suite, bare_runner, events, repository, runtime};
use crate::devices::{assert_each_case_once, mixed_suite, notes, with_cursed_case};
use crate::test_delegate;

const TWO: &str = "one\tdevice\ntwo\tdevice\n";

/// A working folder with an `adb` that lists `devices`.
fn desk(devices: &str) -> TempDir {
    let desk = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(repository("tests/devices/old-adb.sh"), desk.path().join("adb")).unwrap();
    fs::write(desk.path().join("devices"), devices).unwrap();
    wrap_runner(desk.path(), "");
    desk
}

/// Makes the device's binary a script, which runs `first` and then the real one.
fn wrap_runner(desk: &Path, first: &str) {
    let script = format!("#!/bin/sh\n{first}\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_runner"));
    fs::write(desk.join("wrapper"), script).unwrap();
}

fn adb(desk: &TempDir, arguments: &[&str]) -> Command {
    let mut command = bare_runner();
    let path = format!("{}:{}", desk.path().display(), std::env::var("PATH").unwrap());
    command.current_dir(desk).env("PATH", path).env_remove("ANDROID_SERIAL");
    command.args(["adb", "--device_binary=wrapper"]).args(arguments);
    command.arg(format!("--device_dir={}/it's a device", desk.path().display()));
    command.arg(format!("--env=TFLITE_RUNTIME={}", runtime().display()));
    command
}

#[test]
fn an_old_adb_gives_the_same_verdicts_and_host_rerun_lines() {
    let desk = desk(TWO);
    mixed_suite(200).zip(desk.path().join("a b.zip"));
    wrap_runner(desk.path(), "echo 'WARNING: linker: unused DT entry' >&2");
    let run = adb(&desk, &["a b.zip", "--serial=two"]).jsonl().expect(1);
    assert_each_case_once(&run, 200);
    let rerun = run.case("mismatch_6")["rerun"].as_str().unwrap().to_owned();
    assert!(rerun.contains(" adb --serial=two 'a b.zip' "), "{rerun}");
    let mut shell = Command::new("sh");
    shell.current_dir(&desk).env("PATH", format!("{}:/usr/bin:/bin", desk.path().display()));
    let again = shell.args(["-c", &format!("{rerun} --format=jsonl")]).run().expect(1);
    assert_eq!(again.column("name"), ["mismatch_6"]);
    assert!(!again.stderr.contains("pushing"), "{}", again.stderr);
}

#[test]
fn a_changed_or_damaged_file_is_pushed_again_and_replaces_the_old() {
    let desk = desk("one\tdevice\n");
    let copies = || {
        let all = walkdir::WalkDir::new(desk.path().join("it's a device")).into_iter().map(Result::unwrap);
        all.filter(|entry| entry.file_name() == "a.zip").map(|entry| entry.into_path()).collect::<Vec<_>>()
    };
    Suite::new().mismatching("a").zip(desk.path().join("a.zip"));
    adb(&desk, &["a.zip"]).run().expect(1);
    Suite::new().passing("a").zip(desk.path().join("a.zip"));
    assert!(adb(&desk, &["a.zip"]).run().expect(0).stderr.contains("pushing a.zip ("));
    assert_eq!(copies().len(), 1);
    fs::write(&copies()[0], "").unwrap();
    adb(&desk, &["a.zip"]).run().expect(0);
}

#[test]
fn repeats_shards_and_unreadable_paths_are_counted_as_in_a_local_run() {
    let desk = desk(TWO);
    mixed_suite(3).folder(desk.path().join("folder"));
    mixed_suite(2).zip(desk.path().join("twins.zip"));
    let flags =
        ["folder", "twins.zip", "gone.zip", "--gtest_repeat=3", "--total_shards=2", "--shard_index=1"];
    let remote = adb(&desk, &flags).jsonl().expect(1);
    let local = crate::common::runner().current_dir(&desk).args(flags).jsonl().expect(1);
    for field in ["suite", "test", "outcome", "message"] {
        assert_eq!(remote.column(field), local.column(field));
    }
}

#[test]
fn each_device_has_its_own_baseline() {
    let desk = desk(TWO);
    mixed_suite(7).zip(desk.path().join("a.zip"));
    let flags = ["a.zip", "--each_device", "--baseline=base/{device}.tsv"];
    assert_eq!(adb(&desk, &flags).arg("--update_baseline").jsonl().cases().len(), 14);
    assert_eq!(fs::read_dir(desk.path().join("base")).unwrap().count(), 2);
    adb(&desk, &flags).run().expect(0);
}

#[test]
fn a_case_that_kills_its_runner_is_blamed_and_the_rest_run() {
    let desk = desk("one\tdevice\n");
    with_cursed_case(mixed_suite(3), "crash").passing("pass_last").zip(desk.path().join("a.zip"));
    let mut command = adb(&desk, &["a.zip", "--isolate=false"]);
    let run = command.args(test_delegate::flags("fault:abort;tensor:cursed")).jsonl().expect(1);
    assert_each_case_once(&run, 5);
    assert!(notes(&run).contains("it was running crash"), "{run:#?}");
}

#[test]
fn a_recording_is_whole_although_a_runner_was_lost() {
    let desk = desk(TWO);
    with_cursed_case(Suite::new().passing("pass_1"), "crash")
        .passing("pass_2")
        .zip(desk.path().join("a.zip"));
    let mut command = adb(&desk, &["--serial=one", "record", "a.zip", "--output=b.zip", "--isolate=false"]);
    assert_each_case_once(
        &command.args(test_delegate::flags("fault:abort;tensor:cursed")).jsonl().expect(1),
        3,
    );
    let replayed = crate::common::runner().arg(desk.path().join("b.zip")).jsonl().expect(0);
    assert_eq!(replayed.column("name"), ["pass_1", "pass_2"]);
    adb(&desk, &["record", "a.zip", "--output=./a.zip"]).run().expect_refusal("both read and written");
}

#[test]
fn a_runner_that_leaves_cases_out_is_not_believed() {
    let desk = desk(TWO);
    mixed_suite(5).zip(desk.path().join("a.zip"));
    wrap_runner(desk.path(), "set -- \"$@\" --total_shards=9 --shard_index=8");
    let run = adb(&desk, &["a.zip"]).jsonl().expect(3);
    assert_eq!(events(&run.stdout, "run_end")[0]["missing"], 5);
}

#[test]
fn what_cannot_start_says_what_to_do() {
    let desk = desk("one\tdevice\ntwo\tunauthorized\n");
    mixed_suite(1).zip(desk.path().join("a.zip"));
    let run = |flag: &str| adb(&desk, &["a.zip", flag]).run();
    run("--serial=two").expect_refusal("accept the USB debugging prompt");
    adb(&desk, &["a.zip"]).env("ANDROID_SERIAL", "three").run().expect_refusal("three is not attached");
    run("--device_binary=none/{abi}").expect_refusal("build one with `android/build.sh linux-");
    run("--runtime=none.so").expect_refusal("cannot push none.so");
    run("--runtime=devices").expect_refusal("one: cannot load devices: it is not a shared library");
    run("--env=A B=c").expect_refusal("a variable's name");
    fs::write(desk.path().join("devices"), "").unwrap();
    run("--gtest_list_tests").expect(0);
    run("--jobs=1").expect_refusal("no device is attached");
}

#[test]
fn a_runner_that_cannot_describe_itself_is_to_be_rebuilt() {
    let desk = desk("one\tdevice\n");
    mixed_suite(1).zip(desk.path().join("a.zip"));
    let earlier_release = r#"case "$*" in
        --version) echo 'runner 0.1.0'; exit 0;;
        *--describe*) echo "error: unexpected argument '--describe' found" >&2; exit 2;;
    esac"#;
    wrap_runner(desk.path(), earlier_release);
    let run = adb(&desk, &["a.zip"]).run();
    assert!(run.stderr.contains("one: its runner is version 0.1.0"), "{run:?}");
    run.expect_refusal("rebuild it with `android/build.sh linux-");
}

#[test]
fn the_host_judges_by_the_api_that_the_device_drives() {
    let desk = desk("one\tdevice\n");
    Suite::new().mismatching("a").zip(desk.path().join("a.zip"));
    let bug = "[[bug]]\nid = 'a'\ncases = 'a'\nexpect = ['mismatch']\nwhen = { api = 'compiled_model' }\n";
    fs::write(desk.path().join("bugs.toml"), bug).unwrap();
    let flags = ["a.zip", "--known_bugs=bugs.toml"];
    assert_eq!(adb(&desk, &flags).jsonl().expect(1).column("verdict"), ["failed"]);
    let run = adb(&desk, &flags).arg("--accelerator=cpu").jsonl().expect(0);
    assert_eq!(run.column("verdict"), ["known_bug"]);
    assert!(events(&run.stdout, "run_start")[0]["runtime"]["api"].is_null());
}

#[test]
fn a_switch_that_is_off_in_any_spelling_is_off() {
    let desk = desk("one\tdevice\n");
    mixed_suite(1).zip(desk.path().join("a.zip"));
    // The cache is a file, so a download fails at once, and the error tells that it was tried.
    let without_library = |flag: &str| {
        let mut command = bare_runner();
        command
            .current_dir(&desk)
            .env("XDG_CACHE_HOME", desk.path().join("devices"))
            .env_remove("ANDROID_SERIAL");
        command.env("PATH", format!("{}:/usr/bin:/bin", desk.path().display()));
        command
            .args(["adb", "--device_binary=wrapper", "a.zip", flag])
            .arg("--device_dir")
            .arg(desk.path())
            .run()
    };
    without_library("--offline=1").expect_refusal("--offline forbids");
    for off in ["--offline=0", "--offline=no", "--offline=false"] {
        without_library(off).expect_refusal("cannot write to the cache");
    }
}

#[test]
fn the_host_refuses_to_resume_after_a_pushed_library_was_rebuilt() {
    let desk = desk(TWO);
    mixed_suite(3).zip(desk.path().join("a.zip"));
    let flags = ["a.zip", "--external_delegate_path=npu.so", "--results=r.jsonl", "--resume"];
    let mut library = fs::read(test_delegate::path()).unwrap();
    fs::write(desk.path().join("npu.so"), &library).unwrap();
    adb(&desk, &flags).run().expect(0);
    adb(&desk, &flags).arg("--serial=two").run().expect(0);
    library.push(0);
    fs::write(desk.path().join("npu.so"), &library).unwrap();
    adb(&desk, &flags).run().expect_refusal("npu.so has changed");
}

#[test]
fn flags_may_stand_on_either_side_of_a_subcommand_and_warnings_come_back() {
    let desk = desk(TWO);
    let steps = crate::common::invoke(&[("x", "1,2")], &[("y", "-1,-2")]) + "extra: 1";
    Suite::new().case("a", &crate::common::model::neg(), &steps).zip(desk.path().join("a.zip"));
    let run =
        adb(&desk, &["-s", "two", "--kernels", "xnnpack", "diff", "a.zip", "--baseline_kernels=builtin"])
            .jsonl()
            .expect(0);
    let start = &events(&run.stdout, "run_start")[0];
    assert_eq!([&start["runtime"]["kernels"], &start["baseline_side"]["kernels"]], ["xnnpack", "builtin"]);
    assert!(events(&run.stdout, "run_end")[0]["warnings"][0].to_string().contains("extra"));
}
