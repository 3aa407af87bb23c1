//! The committed cases, on the default library.

use crate::common::{Run, repository, runner};

/// The kernel places its samples with too few bits, which only the bounds of int16 are fine enough to show.
const INT16_RESIZES: [&str; 2] = ["resize_bilinear"; 2];

#[test]
fn every_committed_case_but_the_int16_resizes_passes_with_no_excuse() {
    let run = runner().arg(repository("testdata")).arg("--builtin_known_bugs=false").jsonl().expect(1);
    assert!(run.cases().len() >= 1000);
    let others = run.cases().into_iter().filter(|case| case["verdict"] != "ok");
    assert_eq!(Vec::from_iter(others.map(|case| case["suite"].clone())), INT16_RESIZES);
    let mut suites = run.column("suite");
    suites.dedup();
    assert_eq!(suites.len(), 53);
}

#[test]
fn only_the_reference_kernels_need_two_more_known_bugs() {
    let excused = |flags: &[&str]| {
        let run = runner().arg(repository("testdata")).args(flags).jsonl().expect(0);
        let cases = run.cases().into_iter().filter(|case| case["verdict"] == "known_bug");
        cases.map(|case| case["suite"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(excused(&["--kernels=xnnpack"]), INT16_RESIZES);
    #[cfg(unix)]
    assert_eq!(excused(&["--accelerator=cpu", "--ignore_unsupported"]), INT16_RESIZES);
    for (mode, resizes) in [("--compare=strict", &INT16_RESIZES[..]), ("--compare=upstream", &[])] {
        let expected = [&["local_response_norm"; 15], resizes, &["strided_slice"]].concat();
        assert_eq!(excused(&["--kernels=reference", mode]), expected);
    }
}
