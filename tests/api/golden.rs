//! Golden files.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tflite_op_runner::{TestDir, assert_error_matches, assert_matches_file, check_matches_file};

use crate::api::snapshot_failures;

fn profile(took: u32) -> Value {
    json!({"took": took, "id": 7, "layers": [{"op": "ADD", "id": took, "took": took}]})
}

#[test]
fn only_the_listed_fields_may_change() {
    let folder = TestDir::new().unwrap();
    let [path, missing, broken] = ["profile", "missing", "broken"].map(|name| folder.path().join(name));
    fs::write(&path, format!("\u{feff}{:#}\r\n", profile(1)).replace('\n', "\r\n")).unwrap();
    fs::write(&broken, "{\"took\": ").unwrap();
    assert_matches_file!(profile(1), path);
    assert_matches_file!(profile(2), path, ignore = ["took", "layers.*.id"]);
    assert_matches_file!(profile(2), path, ignore = vec![".took", "layers.0"], "a message");

    let mut settings = insta::Settings::clone_current();
    settings.add_filter(&(regex::escape(folder.path().to_str().unwrap()) + "."), "");
    settings.add_filter(r": .*\(os error 2\)", ": not found");
    let _bound = settings.bind_to_scope();
    snapshot_failures!(
        assert_matches_file,
        check_matches_file,
        (profile(2), path, ignore = [".took", ".id"], "run {}", 2),
        (profile(1), missing),
        (profile(1), broken, "a message"),
    );
    assert!(!missing.exists());
    assert_matches_file!(profile(1), path);
}

/// The variable is set for a copy of this test in another process, since other tests share this one.
#[test]
fn the_file_is_written_only_when_the_variable_asks() {
    // The second double is one that a hasty JSON reader gets wrong in its last bit.
    let value = (profile(1), 0.1f32, 51.248178375505404, f64::NAN, u64::MAX);
    let check = |path| check_matches_file!(value, path, ignore = ["took"]);
    if let Some(path) = std::env::var_os("GOLDEN_FILE_UNDER_TEST") {
        return check(path).unwrap();
    }
    let folder = TestDir::new().unwrap();
    let path = folder.path().join("new/golden.json");
    let passes_with = |update: &str| {
        let mut copy = Command::new(std::env::current_exe().unwrap());
        copy.arg("golden::the_file_is_written").env("GOLDEN_FILE_UNDER_TEST", &path);
        copy.env("UPDATE_GOLDEN", update).output().unwrap().status.success()
    };
    assert!(!passes_with("0") && !passes_with("") && !path.exists());
    assert!(passes_with("1"));
    insta::assert_snapshot!(fs::read_to_string(&path).unwrap());
    check(path.clone().into()).unwrap();

    fs::write(&path, "[]").unwrap();
    assert_error_matches!(check(path.clone().into()), "has length 5, expected length 0");
    assert!(passes_with("1"));
    check(path.into()).unwrap();
}
