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

#[test]
fn the_other_kernels_need_only_the_reference_kernels_two_known_bugs() {
    let excused = |flags: &[&str]| {
        let run = runner().arg(repository("testdata")).args(flags).jsonl().expect(0);
        let cases = run.cases().into_iter().filter(|case| case["verdict"] == "known_bug");
        cases.map(|case| case["suite"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(excused(&["--kernels=xnnpack"]), [""; 0]);
    #[cfg(unix)]
    assert_eq!(excused(&["--accelerator=cpu", "--ignore_unsupported"]), [""; 0]);
    for mode in ["--compare=strict", "--compare=upstream"] {
        let expected = [vec!["local_response_norm"; 15], vec!["strided_slice"]].concat();
        assert_eq!(excused(&["--kernels=reference", mode]), expected);
    }
}
