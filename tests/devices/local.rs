//! A runner that was copied to a device by hand.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{Finished, Run, events, runner, runtime};
use crate::devices::mixed_suite;

fn load(library: &Path) -> Finished {
    runner().args(["runtime", "info", "--runtime"]).arg(library).run()
}

pub fn compile(folder: &Path, name: &str, source: &str, flags: &[&str]) -> PathBuf {
    fs::write(folder.join("source.c"), source).unwrap();
    fs::write(folder.join("runtime.h"), include_str!("../test_delegate/runtime.h")).unwrap();
    let mut compiler = Command::new("cc");
    compiler
        .current_dir(folder)
        .args(["-shared", "-fPIC", "source.c", "-o", name])
        .args(flags)
        .run()
        .expect(0);
    folder.join(name)
}

#[test]
fn run_start_describes_the_device() {
    let folder = tempfile::tempdir().unwrap();
    let run = runner().arg(mixed_suite(1).zip(folder.path().join("a.zip"))).jsonl().expect(0);
    let device = &events(&run.stdout, "run_start")[0]["device"];
    assert!(device["abi"].as_str().unwrap().starts_with("linux-"), "{device}");
    assert!(!device["cpu_features"].as_array().unwrap().is_empty(), "{device}");
}

#[test]
fn a_file_that_is_no_whole_library_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lib.so");
    load(&path).expect_refusal("does not exist");
    load(folder.path()).expect_refusal("not a regular file");
    let mut start = vec![0; 1 << 20];
    fs::File::open(runtime()).unwrap().read_exact(&mut start).unwrap();
    for (content, words) in [
        (&start[..], "cut short"),
        (&start[..100], "cut short"),
        (&start[..10], "cut short"),
        (b"<html>", "not a shared library"),
        (b"MZ\x90", "built for Windows"),
    ] {
        fs::write(&path, content).unwrap();
        load(&path).expect_refusal(words);
    }
}

#[test]
fn a_missing_dependency_and_a_wrong_abi_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let needing = |name: &str| {
        let needed = compile(folder.path(), name, "void f(void) {}", &["-nostdlib"]);
        let flags = ["-nostdlib", "-L.", &format!("-l:{name}")];
        let library = compile(folder.path(), "lib.so", "void f(void); void g(void) { f(); }", &flags);
        fs::remove_file(needed).unwrap();
        library
    };
    load(&needing("libvendor.so")).expect_refusal("it needs libvendor.so, which was not found");
    let library = needing("liblog.so");
    load(&library).expect_refusal("wrong ABI: it was built for android");

    const MACHINE: usize = 18;
    let mut bytes = fs::read(&library).unwrap();
    bytes[MACHINE] = 40;
    fs::write(&library, bytes).unwrap();
    load(&library).expect_refusal("built for android arm,");
}
