//! However a suite is packed, it gives the same results.

use std::io::Write;

use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use crate::common::{Run, Suite, zip_bytes};
use crate::runs::Scratch;

pub type Entries = Vec<(String, Vec<u8>)>;

pub fn suite() -> Suite {
    Suite::new().passing("café").mismatching("wrong")
}

pub fn zipped(entries: &Entries) -> Vec<u8> {
    zip_bytes(entries, SimpleFileOptions::default())
}

pub fn tarred(entries: &Entries) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, format!("./{name}"), content.as_slice()).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn renamed(rename: impl Fn(&str) -> String) -> Entries {
    suite().entries().into_iter().map(|(name, content)| (rename(&name), content)).collect()
}

#[track_caller]
fn assert_as_clean(scratch: &Scratch, path: &str) {
    let run = scratch.runner(&[path]).jsonl().expect(1);
    assert_eq!(
        [run.column("suite"), run.column("name"), run.column("outcome")],
        [["neg", "neg"], ["café", "wrong"], ["pass", "mismatch"]]
    );
}

#[track_caller]
fn assert_file_as_clean(name: &str, bytes: Vec<u8>) {
    let scratch = Scratch::new();
    scratch.write(name, bytes);
    assert_as_clean(&scratch, name);
}

#[test]
fn zips_of_every_kind() {
    let plain = SimpleFileOptions::default();
    for options in [plain, plain.compression_method(CompressionMethod::Stored), plain.large_file(true)] {
        assert_file_as_clean("neg.zip", zip_bytes(&suite().entries(), options));
    }
}

#[test]
fn tars_plain_and_gzipped() {
    let tar = tarred(&suite().entries());
    assert_file_as_clean("neg.tar.gz", gzipped(&tar));
    assert_file_as_clean("neg.tar", tar);
}

#[test]
fn rezipped_by_windows() {
    assert_file_as_clean("neg.ZIP", zipped(&renamed(|name| format!("neg\\{}", name.replace('/', "\\")))));
}

#[test]
fn rezipped_by_finder() {
    let mut entries = renamed(|name| format!("neg copy/{}", name.replace('é', "e\u{301}")));
    entries.extend(
        ["__MACOSX/neg copy/._manifest.txt", "__MACOSX/._x.zip", "neg copy/.DS_Store"]
            .map(|name| (name.into(), vec![0, 5])),
    );
    assert_file_as_clean("neg.zip", zipped(&entries));
}

#[test]
fn a_ci_artifact_that_holds_zips() {
    let artifact = vec![("out/neg.zip".into(), zipped(&suite().entries())), ("out/log.txt".into(), vec![])];
    assert_file_as_clean("artifact.zip", zipped(&artifact));
    assert_file_as_clean("artifact.tgz", gzipped(&tarred(&artifact)));
}

#[test]
fn folders_unzipped_and_of_zips() {
    let scratch = Scratch::new();
    suite().folder(scratch.path("mes données/neg"));
    std::fs::create_dir(scratch.path("zips")).unwrap();
    suite().zip(scratch.path("zips/neg.zip"));
    for path in [
        "mes données/neg",
        "mes données/neg/",
        "mes données",
        "zips",
        "--zip_files_dir=zips",
        "--zip-file-path=zips/neg.zip",
    ] {
        assert_as_clean(&scratch, path);
    }
}

#[test]
fn a_space_in_a_manifest_starts_a_label_unless_the_path_has_it() {
    let mut suite = Suite::new().passing("with space").passing("short");
    suite.manifest = "optest/with space\n/optest/short optest/a long label\n".into();
    assert_eq!(Scratch::new().run(&suite, &[]).expect(0).column("name"), ["with space", "a long label"]);
}

/// macOS refuses such names.
#[cfg(target_os = "linux")]
#[test]
fn zips_and_folders_whose_names_are_not_utf8_are_run() {
    use std::os::unix::ffi::OsStrExt;

    let scratch = Scratch::new();
    let path = |name: &[u8]| scratch.path("").join(std::ffi::OsStr::from_bytes(name));
    Suite::new().passing("a").zip(path(b"caf\xe8.zip"));
    Suite::new().mismatching("b").zip(path(b"caf\xe9.zip"));
    Suite::new().passing("c").folder(path(b"th\xe9"));
    let run = scratch.runner(&["."]).jsonl().expect(1);
    assert_eq!(["a", "b", "c"].map(|name| run.case(name)["outcome"].clone()), ["pass", "mismatch", "pass"]);
    assert!(run.case("b")["rerun"].as_str().unwrap().contains("runner . "));
}
