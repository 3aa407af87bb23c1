//! Finding, fetching and loading the library.
#![cfg(target_os = "linux")]

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::common::{Finished, Run, bare_runner, repository, runtime};
use crate::runs::Scratch;
use crate::runs::archives::zipped;

fn with_empty_cache(scratch: &Scratch) -> Command {
    let mut command = bare_runner();
    command.env("XDG_CACHE_HOME", scratch.path("cache"));
    command
}

/// A runner whose `python3 -m pip download` hands over a wheel that holds `library`.
fn with_pip_that_serves(scratch: &Scratch, library: Vec<u8>) -> impl Fn() -> Command {
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let wheel = scratch.write(
        "served.whl",
        crate::common::zip_bytes(&[("litert_lm/liblitert-lm.so".into(), library)], stored),
    );
    let script = format!(
        "#!/bin/sh\nfor last; do :; done\n[ \"$last\" = --version ] || /bin/ln -s '{}' \"$last\"\n",
        wheel.display()
    );
    std::fs::set_permissions(scratch.write("python3", script), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    || {
        let mut command = with_empty_cache(scratch);
        command.env("PATH", scratch.path("")).arg(repository("testdata/neg.zip"));
        command
    }
}

fn cached_files(scratch: &Scratch) -> Vec<String> {
    let files = walkdir::WalkDir::new(scratch.path("cache"))
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    files.map(|file| file.file_name().to_string_lossy().into()).collect()
}

#[test]
fn two_first_runs_fill_the_cache_at_once() {
    let scratch = Scratch::new();
    let first_run = with_pip_that_serves(&scratch, std::fs::read(runtime()).unwrap());
    let rivals = [(); 2].map(|()| first_run().stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let said = rivals.map(|rival| Finished::from(rival.wait_with_output().unwrap()).expect(0).stderr);
    assert!(said.concat().contains("checked its SHA-256"));
    assert_eq!(cached_files(&scratch), ["liblitert-lm.so"]);
    assert_eq!(first_run().arg("--offline").run().expect(0).stderr, "");
}

#[test]
fn a_download_with_another_checksum_is_not_cached() {
    let scratch = Scratch::new();
    with_pip_that_serves(&scratch, zipped(&vec![]))().run().expect_refusal("not the pinned");
    assert!(cached_files(&scratch).is_empty());
}

#[test]
fn with_no_library_the_way_out_is_named() {
    let scratch = Scratch::new();
    let neg = repository("testdata/neg.zip");
    with_empty_cache(&scratch).arg(&neg).arg("--offline").run().expect_refusal("--offline forbids");
    with_empty_cache(&scratch).arg(&neg).env("PATH", "").run().expect_refusal("needs pip");
    with_empty_cache(&scratch)
        .args(["runtime", "fetch", "--platform=linux-armv7"])
        .run()
        .expect_refusal("--runtime");
    bare_runner()
        .arg(&neg)
        .env("XDG_CACHE_HOME", "/proc/read-only")
        .run()
        .expect_refusal("cannot write to the cache");
}

#[test]
fn the_flag_outranks_the_variable_which_outranks_the_binarys_folder() {
    let scratch = Scratch::new();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::hard_link(env!("CARGO_BIN_EXE_runner"), folder.path().join("runner")).unwrap();
    let [beside, variable, flag] =
        [folder.path().join("libtensorflowlite_c.so"), scratch.path("variable.so"), scratch.path("flag.so")];
    for link in [&beside, &variable, &flag] {
        symlink(runtime(), link).unwrap();
    }
    let mut info = Command::new(folder.path().join("runner"));
    info.args(["runtime", "info"]).env_remove("TFLITE_RUNTIME");
    assert!(info.run().expect(0).stdout.contains("libtensorflowlite_c.so\nversion: 2."));
    assert!(info.env("TFLITE_RUNTIME", variable).run().stdout.contains("variable.so"));
    assert!(info.arg("--runtime").arg(flag).run().stdout.contains("flag.so"));
}

#[test]
fn a_library_that_is_not_tflite_or_dies_while_loading_stops_the_run() {
    let scratch = Scratch::new();
    let dies = "#include <signal.h>\n#include <stdio.h>\n__attribute__((constructor)) void f(void) { fputs(\"farewell\", stderr); raise(SIGSEGV); }";
    for (source, words) in
        [("int unrelated;", &["no TFLite C API"][..]), (dies, &["died of SIGSEGV while", "farewell"])]
    {
        let source = scratch.write("library.c", source);
        Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .arg(scratch.path("library.so"))
            .arg(source)
            .run()
            .expect(0);
        let run =
            scratch.runner(&["--runtime=library.so"]).arg(repository("testdata/neg.zip")).run().expect(2);
        assert!(words.iter().all(|word| run.stderr.contains(word)), "{}", run.stderr);
    }
}

#[test]
#[ignore = "needs TFLite 2.9, which .ci/checks/old-runtime.sh gets"]
fn tflite_2_9_runs_cases_with_no_signature_api() {
    let library = std::env::var_os("TFLITE_2_9").expect("TFLITE_2_9 names the library");
    let zips = ["conv", "mul", "reshape", "topk", "exp"].map(|op| repository(&format!("testdata/{op}.zip")));
    let run =
        bare_runner().args(zips).arg("--runtime").arg(library).arg("--ignore_unsupported").jsonl().expect(0);
    assert!(run.stdout.contains("\"version\":\"2.9."));
    // Quantized EXP is newer than that release.
    for case in run.cases() {
        let is_newer =
            case["suite"] == "exp" && case["name"].as_str().unwrap().contains("fully_quantize=True");
        assert_eq!(case["outcome"], if is_newer { "unsupported" } else { "pass" }, "{case:#}");
    }
}
