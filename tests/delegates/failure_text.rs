//! What these tests print when they fail.

use crate::common::{Run, Suite, runner};

#[test]
fn a_failed_expectation_shows_the_red_cases_and_not_the_green_ones() {
    let folder = tempfile::tempdir().unwrap();
    let suite =
        (0..100).fold(Suite::new().mismatching("red"), |suite, n| suite.passing(&format!("green{n}")));
    let zip = suite.zip(folder.path().join("suite.zip"));
    for format in ["--format=jsonl", "--format=gtest"] {
        let run = runner().arg(&zip).arg(format).run();
        let panic = std::panic::catch_unwind(|| run.expect(0)).unwrap_err();
        let text = panic.downcast_ref::<String>().unwrap();
        assert!(text.contains("1 of 2 values differ") && text.contains("100"), "{text}");
        assert!(!text.contains("green") && text.lines().count() < 30, "{text}");
    }
}
