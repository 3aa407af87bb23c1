//! Damaged and outsized input is refused by name, and its neighbours run.

use std::process::Command;

use zip::write::SimpleFileOptions;

use crate::common::model::{neg, one_op, ops, tensor, types};
use crate::common::{Finished, Run, Suite, invoke, runtime, zip_bytes};
use crate::runs::Scratch;
use crate::runs::archives::{Entries, gzipped, suite, tarred, zipped};

/// The case called `bad` is invalid with these words, and the one after it passes.
#[track_caller]
fn assert_refused_alone(run: Finished, words: &str) {
    let run = run.expect(1);
    let bad = run.case("bad");
    assert!(bad["outcome"] == "invalid" && bad["message"].as_str().unwrap().contains(words), "{bad:#}");
    assert_eq!(run.case("good")["verdict"], "ok");
}

fn bad_then_good(model: &[u8], steps: &str) -> Suite {
    Suite::new().case("bad", model, steps).passing("good")
}

fn check() -> String {
    invoke(&[("x", "1,2")], &[("y", "-1,-2")])
}

/// Runs with 1 GiB of address space, on Linux. macOS refuses that limit, and Windows has none.
fn capped(scratch: &Scratch, path: &str) -> Finished {
    let mut command = crate::common::runner();
    if cfg!(target_os = "linux") {
        command = Command::new("sh");
        command.args(["-c", "ulimit -v 1048576 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_runner")]);
    }
    command.arg(scratch.path(path)).env("TFLITE_RUNTIME", runtime()).jsonl()
}

#[test]
fn a_cut_short_archive_is_named_as_such() {
    let scratch = Scratch::new();
    let tar = tarred(&suite().entries());
    Suite::new().passing("good").zip(scratch.path("good.zip"));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let artifact =
        zip_bytes(&["a.zip", "b.zip"].map(|name| (name.into(), zipped(&suite().entries()))), stored);
    for (name, bytes) in [
        ("bad.zip", zipped(&suite().entries())),
        ("bad.zip", artifact),
        ("bad.tgz", gzipped(&tar)),
        ("bad.tar", tar),
    ] {
        for kept in [bytes.len() * 3 / 4, 1024.min(bytes.len() - 1), 0] {
            scratch.write(name, &bytes[..kept]);
            scratch.runner(&[name]).run().expect_refusal("cut short");
        }
        assert_refused_alone(
            scratch.runner(&[name, "good.zip", "--gtest_filter=*good"]).jsonl(),
            "cut short",
        );
    }
}

#[test]
fn a_path_with_no_cases_says_why() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("empty")).unwrap();
    Suite::new().zip(scratch.path("none.zip"));
    scratch.write("page.zip", "<html>");
    for (path, words) in [
        ("absent.zip", "absent.zip does not exist"),
        ("empty", "holds no cases"),
        ("none.zip", "lists no cases"),
        ("page.zip", "is not a zip"),
    ] {
        scratch.runner(&[path]).run().expect_refusal(words);
    }
}

#[test]
fn a_model_cut_short_anywhere_is_named_as_such() {
    let model = neg();
    let cut = |suite: Suite, kept| suite.case(&format!("cut_{kept}"), &model[..kept], &check());
    let run = Scratch::new().run(&(0..model.len() - 4).step_by(3).fold(Suite::new(), cut), &[]);
    for case in run.expect(1).cases() {
        assert!(
            case["outcome"] == "invalid" && case["message"].as_str().unwrap().contains("cut short"),
            "{case:#}"
        );
    }
}

#[test]
fn a_flipped_bit_fails_the_checksum() {
    let scratch = Scratch::new();
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut bytes =
        zip_bytes(&bad_then_good(&neg(), &invoke(&[("x", "1,2")], &[("y", "-1,-3")])).entries(), stored);
    // The flip would make the case pass.
    let at = memchr::memmem::find(&bytes, b"-1,-3").unwrap() + 4;
    bytes[at] ^= 1;
    scratch.write("suite.zip", bytes);
    assert_refused_alone(scratch.runner(&["suite.zip"]).jsonl(), "CRC-32");
}

#[test]
fn two_entries_of_one_name_are_ambiguous() {
    let scratch = Scratch::new();
    let mut entries = bad_then_good(&neg(), &check()).entries();
    entries.push(("./optest/bad_tests.txt".into(), b"other".to_vec()));
    for (name, bytes) in [("suite.zip", zipped(&entries)), ("suite.tar", tarred(&entries))] {
        scratch.write(name, bytes);
        assert_refused_alone(scratch.runner(&[name]).jsonl(), "twice");
    }
}

#[test]
fn an_entry_past_the_limit_is_refused_whatever_its_header_claims() {
    let scratch = Scratch::new();
    let suite = bad_then_good(&neg(), &(check() + &" ".repeat(100_000)));
    assert_refused_alone(scratch.run(&suite, &["--max_entry_size=64K"]), "--max_entry_size");
    scratch.write("suite.tgz", gzipped(&tarred(&suite.entries())));
    suite.folder(scratch.path("folder"));
    for path in ["suite.tgz", "folder"] {
        assert_refused_alone(scratch.runner(&[path, "--max_entry_size=64K"]).jsonl(), "--max_entry_size");
    }

    let honest = zipped(&suite.entries());
    let size_in_directory = memchr::memmem::rfind(&honest, b"optest/bad_tests.txt").unwrap() - 22;
    for (claim, words) in [(100u32, "past the size"), (1 << 30, "memory"), (u32::MAX - 1, "--max_entry_size")]
    {
        let mut bytes = honest.clone();
        bytes[size_in_directory..][..4].copy_from_slice(&claim.to_le_bytes());
        scratch.write("lying.zip", bytes);
        assert_refused_alone(capped(&scratch, "lying.zip"), words);
    }
}

#[test]
fn a_tensor_past_the_limit_is_refused() {
    let scratch = Scratch::new();
    let huge =
        one_op(ops::NEG, &[tensor("x", types::F32, &[1 << 15, 1 << 15]), tensor("y", types::F32, &[2])]);
    let reshaped = "reshape { input: \"2000000000,2000000000,2000000000\" }".to_owned() + &check();
    for suite in [bad_then_good(&huge.build(), &check()), bad_then_good(&neg(), &reshaped)] {
        suite.zip(scratch.path("suite.zip"));
        assert_refused_alone(capped(&scratch, "suite.zip"), "--max_tensor_size");
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let scratch = Scratch::new();
    bad_then_good(&neg(), &"a {".repeat(1_000_000)).zip(scratch.path("suite.zip"));
    assert_refused_alone(capped(&scratch, "suite.zip"), "nest deeper");

    let nested = (0..6).fold(zipped(&suite().entries()), |inner, _| zipped(&vec![("bad.zip".into(), inner)]));
    let outer: Entries = vec![
        ("deep.zip".into(), nested),
        ("good.zip".into(), zipped(&Suite::new().passing("good").entries())),
    ];
    scratch.write("outer.zip", zipped(&outer));
    assert_refused_alone(capped(&scratch, "outer.zip"), "nested deeper");
}

#[cfg(unix)]
#[test]
fn a_case_cannot_read_outside_its_suite() {
    let scratch = Scratch::new();
    let outside = scratch.write("outside.bin", neg());
    let folder = bad_then_good(&neg(), &check()).folder(scratch.path("suite"));
    std::os::unix::fs::symlink(&outside, folder.join("optest/link.bin")).unwrap();
    for (model, words) in [
        ("../../outside.bin", "outside the suite"),
        ("link.bin", "outside the suite"),
        (outside.to_str().unwrap(), "missing"),
    ] {
        scratch.write("suite/optest/bad_tests.txt", format!("load_model: \"{model}\"\n{}", check()));
        assert_refused_alone(scratch.runner(&["suite"]).jsonl(), words);
    }
}

#[test]
fn a_mistyped_flag_suggests_the_right_one() {
    Scratch::new().runner(&["--zip_file_pth=x"]).run().expect_refusal("--zip_file_path");
}
