//! `--output`, which writes the cases as an op zip.

use std::io::Read;

use crate::common::{Finished, Run, repository, runner, zip_bytes};
use crate::conformance::conformance;
use crate::test_delegate;

fn verdicts(run: Finished) -> Vec<String> {
    let row = |case: &serde_json::Value| {
        let ratio = case["error_ratio"].as_f64().map(|ratio| format!("{ratio:.3e}"));
        format!("{} {} {} {ratio:?}", case["name"], case["outcome"], case["verdict"])
    };
    run.cases().iter().map(row).collect()
}

#[test]
fn a_zip_replays_with_the_same_verdicts() {
    // These have ties, strings, complex and half floats, packed weights, resizes, state and missing kernels.
    let ops = "--ops=ARG_MAX,CAST,CEIL,EMBEDDING_LOOKUP,GATHER,QUANTIZE,RNN,SQRT,TOPK_V2,UNIQUE,RANDOM_UNIFORM --cases=12 --gtest_filter=-*size_large*";
    let folder = tempfile::tempdir().unwrap();
    let written = conformance(ops)
        .args(["--output=c.zip", "--runtime=missing.so"])
        .current_dir(&folder)
        .run()
        .expect(0);
    assert!(written.stdout.starts_with("saved "), "{written:?}");
    let wrong = test_delegate::flags("fault:wrong;by:0.00001");
    for side in [
        &["--kernels=builtin".into()][..],
        &["--kernels=reference".into()],
        &wrong,
        &test_delegate::flags("fault:clobber;op:GATHER"),
    ] {
        let replayed = verdicts(runner().arg(folder.path().join("c.zip")).args(side).jsonl());
        let drawn = verdicts(conformance(ops).args(side).jsonl());
        assert_eq!(replayed.len(), drawn.len(), "{side:?}");
        // The planted error pushes an unseeded random number past 1 in some runs and not in others.
        let is_repeatable = |row: &str| side != wrong || !row.contains("seeds=none");
        for (replayed, drawn) in replayed.iter().zip(&drawn).filter(|(row, _)| is_repeatable(row)) {
            assert_eq!(replayed, drawn, "{side:?}");
        }
    }
}

#[test]
fn the_sample_of_version_2_still_opens_with_its_bounds() {
    let run =
        |flags: &[String]| runner().arg(repository("tests/samples/generated-2.zip")).args(flags).jsonl();
    assert_eq!(run(&[]).expect(0).column("outcome"), ["pass"; 6]);
    assert_eq!(
        run(&test_delegate::flags("fault:wrong;by:0.00001;op:TANH")).expect(1).column("outcome")[2..],
        ["mismatch"; 4]
    );
}

#[test]
fn damaged_bounds_make_a_case_invalid() {
    let mut sample =
        zip::ZipArchive::new(std::fs::File::open(repository("tests/samples/generated-2.zip")).unwrap())
            .unwrap();
    let entries = Vec::from_iter((0..sample.len()).map(|index| {
        let (mut entry, mut bytes) = (sample.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (entry.name().unwrap().into_owned(), bytes)
    }));
    let folder = tempfile::tempdir().unwrap();
    for (from, to, words) in [
        ("bounds {", "ignored {", "it has no bounds"),
        ("within=", "within=1,", "differ in number"),
        ("within=", "within=-", "a bound is negative"),
        ("\"shape=", "\"colour=", "use a newer runner"),
        ("version=2", "version=3", "from a newer runner"),
    ] {
        let damage = |(name, bytes): &(String, Vec<u8>)| match name.ends_with("_tests.txt") {
            true => (name.clone(), String::from_utf8_lossy(bytes).replace(from, to).into_bytes()),
            false => (name.clone(), bytes.clone()),
        };
        let zip =
            zip_bytes(&Vec::from_iter(entries.iter().map(damage)), zip::write::SimpleFileOptions::default());
        std::fs::write(folder.path().join("damaged.zip"), zip).unwrap();
        let last = runner().arg(folder.path().join("damaged.zip")).jsonl().expect(1).cases().remove(5);
        assert!(
            last["outcome"] == "invalid" && last["message"].as_str().unwrap().contains(words),
            "{to}: {last}"
        );
    }
}
