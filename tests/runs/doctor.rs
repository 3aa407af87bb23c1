//! `runner doctor` on this machine. Its PATH is a folder of the test's own, so it never meets a real adb.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::common::{Finished, Run};
use crate::runs::Scratch;

fn doctor(home: &Scratch) -> Command {
    let mut command = home.runner(&["doctor"]);
    for variable in
        ["ANDROID_HOME", "ANDROID_SDK_ROOT", "ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "LOCALAPPDATA"]
    {
        command.env_remove(variable);
    }
    command
        .env("HOME", home.path(""))
        .env("PATH", home.path("bin"))
        .env("XDG_CACHE_HOME", home.path("cache"));
    command
}

fn install(home: &Scratch, path: &str, script: &str) {
    std::fs::create_dir_all(home.path(path).parent().unwrap()).unwrap();
    let file = home.write(path, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(file, std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
fn assert_says(run: &Finished, phrases: &[&str]) {
    let text = Vec::from_iter(run.stdout.split_whitespace()).join(" ");
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "{phrase:?} is not in\n{}", run.stdout));
}

#[test]
fn a_new_machine_is_told_what_to_install_and_nothing_is_downloaded() {
    let home = Scratch::new();
    install(&home, "bin/rustc", "echo /no/such/folder");
    let run = doctor(&home).env_remove("TFLITE_RUNTIME").run().expect(0);
    assert_says(&run, &["ok CPU", "ok space", "fix: runner runtime fetch", "fix: sdkmanager platform-tools"]);
    assert_says(&run, &["fix: sdkmanager 'ndk;", "fix: rustup target add aarch64-linux-android"]);
    assert!(!home.path("cache").exists());
}

#[test]
fn android_studios_own_sdk_is_found_and_a_locked_phone_is_a_problem() {
    for sdk in ["Android/Sdk", "Library/Android/sdk"] {
        let home = Scratch::new();
        install(&home, &format!("{sdk}/platform-tools/adb"), r"printf 'List of devices\nA1\tunauthorized\n'");
        for version in ["9.0.1", "27.3.1"] {
            std::fs::create_dir_all(home.path(&format!("{sdk}/ndk/{version}/toolchains/llvm/prebuilt")))
                .unwrap();
        }
        let run = doctor(&home).run().expect(1);
        assert_says(&run, &["ok runtime TFLite 2.", " GPU ", "adb lists 1 device", "ndk/27.3.1"]);
        assert_says(&run, &["device A1 PROBLEM adb the device A1 is unauthorized: unlock it"]);
    }
}

#[test]
fn a_library_that_does_not_load_is_a_problem() {
    let home = Scratch::new();
    home.write("broken.so", "not a library");
    assert_says(&doctor(&home).arg("--runtime=broken.so").run().expect(1), &["PROBLEM runtime", "broken.so"]);
}

#[test]
fn an_intel_mac_is_told_the_ways_out() {
    let run = Scratch::new().runner(&["runtime", "fetch", "--platform=macos-x86_64"]).run().expect(2);
    assert!(["--runtime", "runner adb", "aarch64-apple-darwin"].iter().all(|way| run.stderr.contains(way)));
}
