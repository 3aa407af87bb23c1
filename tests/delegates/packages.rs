//! Runtimes inside `.aar` and `.apk` files. The packages hold Linux libraries, under this CPU's Android name.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{Run, bare_runner, repository, runtime, zip_bytes};
use crate::delegates::extents;
use crate::test_delegate;

const ABI: &str = if cfg!(target_arch = "aarch64") { "arm64-v8a" } else { "x86_64" };

/// The classic GPU delegate's interface, on the test delegate. It takes nodes only if it may lose precision.
const GPU: &str = r#"
typedef struct { int32_t is_precision_loss_allowed, others[15]; } GpuOptions;
GpuOptions TfLiteGpuDelegateOptionsV2Default(void) { return (GpuOptions){0, {7}}; }
void TfLiteGpuDelegateV2Delete(Delegate *self) { tflite_plugin_destroy_delegate(self); }
Delegate *TfLiteGpuDelegateV2Create(const GpuOptions *options) {
  bool takes = options && options->is_precision_loss_allowed && options->others[0] == 7;
  return tflite_plugin_create_delegate((char *[]){"take"}, (char *[]){"nothing"}, !takes, NULL);
}
"#;

struct Workshop(tempfile::TempDir);

impl Workshop {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn package(&self, name: &str, entries: &[(String, Vec<u8>)]) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::write(&path, zip_bytes(entries, zip::write::SimpleFileOptions::default())).unwrap();
        path
    }

    fn runner(&self, package: &Path) -> Command {
        let mut command = bare_runner();
        command.env("XDG_CACHE_HOME", self.0.path().join("cache"));
        command.arg(repository("testdata/neg.zip")).arg("--runtime").arg(package);
        command
    }
}

/// A small library that stands for the runtime by depending on it, and on a neighbour, as apps' libraries do.
fn runtime_entries(folder: &str) -> Vec<(String, Vec<u8>)> {
    let neighbour = test_delegate::build("int neighbour;", "libneighbour.so", &[]);
    let shim = test_delegate::build("int shim;", "libtensorflowlite_jni.so", &[&neighbour, runtime()]);
    let mut entries = vec![entry(folder, &neighbour), entry(folder, &shim)];
    entries.push((format!("{folder}/mips/libtensorflowlite_jni.so"), b"for another CPU".into()));
    entries
}

fn entry(folder: &str, library: &Path) -> (String, Vec<u8>) {
    (format!("{folder}/{ABI}/{}", library.file_name().unwrap().display()), std::fs::read(library).unwrap())
}

fn gpu_entry(folder: &str) -> (String, Vec<u8>) {
    let source = format!("{}{GPU}", include_str!("../test_delegate/delegate.c"));
    entry(folder, &test_delegate::build(&source, "libtensorflowlite_gpu_jni.so", &[]))
}

#[test]
fn an_aar_or_an_apk_is_a_runtime() {
    let workshop = Workshop::new();
    for (name, folder) in [("litert.aar", "jni"), ("My App.APK", "lib")] {
        workshop.runner(&workshop.package(name, &runtime_entries(folder))).run().expect(0);
    }
}

#[test]
fn a_rebuilt_package_is_unpacked_anew() {
    let workshop = Workshop::new();
    let mut entries = runtime_entries("jni");
    workshop.runner(&workshop.package("a.aar", &entries)).run().expect(0);
    entries[1].1.fill(0);
    workshop.runner(&workshop.package("a.aar", &entries)).run().expect_refusal("libtensorflowlite_jni.so");
}

#[test]
fn with_no_home_a_package_is_unpacked_beside_the_binary() {
    let workshop = Workshop::new();
    let device = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let binary = device.path().join("runner");
    std::fs::hard_link(env!("CARGO_BIN_EXE_runner"), &binary).unwrap();
    let package = workshop.package("a.aar", &runtime_entries("jni"));
    let mut command = Command::new(binary);
    command.env_clear().arg(repository("testdata/neg.zip")).arg("--runtime").arg(package).run().expect(0);
    assert!(device.path().join("unpacked").is_dir());
}

#[test]
fn the_classic_gpu_delegate_is_found_beside_the_runtime_or_in_its_own_aar() {
    let workshop = Workshop::new();
    let takes = |command: &mut Command| {
        extents(&command.args(["--use_gpu", "--ignore_unsupported"]).jsonl().expect(0))[0] == "full"
    };
    let app = workshop.package("app.apk", &[runtime_entries("lib"), vec![gpu_entry("lib")]].concat());
    assert!(!takes(&mut workshop.runner(&app)));
    assert!(takes(workshop.runner(&app).arg("--precision=fp16")));

    let plain = workshop.package("litert.aar", &runtime_entries("jni"));
    workshop.runner(&plain).arg("--use_gpu").run().expect_refusal("--gpu_delegate_path");
    let gpu = workshop.package("litert-gpu.aar", &[gpu_entry("jni")]);
    assert!(takes(workshop.runner(&plain).arg("--precision=fp16").arg("--gpu_delegate_path").arg(gpu)));
}

#[test]
fn a_package_that_will_not_do_is_refused_with_the_reason() {
    let workshop = Workshop::new();
    let files = |names: &[&str]| -> Vec<_> {
        names.iter().map(|name| (name.replace("ABI", ABI), vec![0; 64])).collect()
    };
    for (names, words) in [
        (&["classes.dex"][..], "no native library"),
        (&["lib/ABI/../../../../escaped.so", "lib/ABI/..\\escaped.so"], "no native library"),
        (&["lib/mips/libtensorflowlite_jni.so"], "\"mips\""),
        (&["lib/ABI/liba.so", "lib/ABI/libb.so"], "liba.so, libb.so"),
    ] {
        workshop.runner(&workshop.package("app.apk", &files(names))).run().expect_refusal(words);
    }
    let cut = workshop.package("cut.aar", &runtime_entries("jni"));
    std::fs::File::options().write(true).open(&cut).unwrap().set_len(500).unwrap();
    workshop.runner(&cut).run().expect_refusal("download or push it again");
    workshop.runner(Path::new("absent.aar")).run().expect_refusal("absent.aar");
}

#[test]
fn a_package_with_two_runtimes_says_which_is_tested_and_how_to_test_the_other() {
    let mut entries = runtime_entries("lib");
    entries.push(entry("lib", &test_delegate::build("int other;", "libLiteRt.so", &[runtime()])));
    let workshop = Workshop::new();
    let warning = workshop.runner(&workshop.package("app.apk", &entries)).run().expect(0).stderr;
    assert!(warning.contains("holds both libtensorflowlite_jni.so and libLiteRt.so"), "{warning}");
    let other = warning.trim_end().rsplit("name ").next().unwrap();
    assert!(workshop.runner(Path::new(other)).run().expect(0).stdout.contains("tested libLiteRt.so"));
}

#[test]
fn workers_with_the_classic_gpu_interface_do_not_gather_file_descriptors() {
    let package = Workshop::new();
    let aar = package.package("gpu.aar", &[gpu_entry("jni")]);
    let flags =
        ["--use_gpu".into(), "--precision=fp16".into(), format!("--gpu_delegate_path={}", aar.display())];
    crate::delegates::descriptors::assert_steady(&flags, 1000);
}
