//! The committed cases, on the default library.

use crate::common::{Run, repository, runner};

#[test]
fn every_committed_case_passes_with_no_excuse() {
    let run = runner().arg(repository("testdata")).arg("--builtin_known_bugs=false").jsonl().expect(0);
    assert!(run.cases().len() >= 1000);
    assert!(run.column("verdict").iter().all(|verdict| verdict == "ok"));
    let mut suites = run.column("suite");
    suites.dedup();
    assert_eq!(suites.len(), 53);
}
