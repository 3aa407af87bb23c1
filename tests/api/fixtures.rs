//! Temporary folders and checked threads.

use std::path::PathBuf;

use tflite_op_runner::{CheckedThread, TestDir, assert_near};

use crate::api::panic_of;

#[test]
fn a_folder_outlives_only_a_failure() {
    let (folder, other) = (TestDir::new().unwrap(), TestDir::new().unwrap());
    let path = folder.path().to_owned();
    assert_ne!(path, other.path());
    std::fs::write(path.join("file"), "").unwrap();
    drop(folder);
    assert!(!path.exists());

    let kept = PathBuf::from(panic_of(move || std::panic::panic_any({ other }.path().display().to_string())));
    std::fs::remove_dir(kept).expect("the folder is kept");
}

#[test]
fn a_thread_hands_over_its_result_or_its_failure() {
    assert_eq!(CheckedThread::spawn(|| 7).join(), 7);
    let failing = CheckedThread::spawn(|| assert_near!(1, 3, 1));
    assert!(panic_of(|| failing.join()).starts_with("the values are not near"));
}

#[test]
fn a_thread_that_is_never_joined_fails_the_test() {
    let text = panic_of(|| drop(CheckedThread::spawn(|| ())));
    assert!(text.contains("fixtures.rs:") && text.ends_with("was never joined"), "{text}");
    let first_failure = panic_of(|| {
        let _thread = CheckedThread::spawn(|| ());
        panic!("the first failure");
    });
    assert_eq!(first_failure, "the first failure");
}
