//! The folder that `--save_failures` adds for each cause. `.ci/checks/adapters.sh` installs what its script needs.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::common::model::{self, one_op, ops, tensor, types};
use crate::common::{Finished, Run, Suite, runner};
use crate::test_delegate::{flags, fusing};

/// A working folder, in which a red run has saved `f.zip`. That is unzipped into `f`.
struct Saved(TempDir);

impl Saved {
    fn by(line: &str, more: &[String]) -> Self {
        Self::in_folder(tempfile::tempdir().unwrap(), line, more)
    }

    fn in_folder(folder: TempDir, line: &str, more: &[String]) -> Self {
        fs::write(folder.path().join("neg.tflite"), model::neg()).unwrap();
        let saved = Self(folder);
        saved.runner(line).args(more).arg("--save_failures=f.zip").run().expect(1);
        let zip = fs::File::open(saved.0.path().join("f.zip")).unwrap();
        zip::ZipArchive::new(zip).unwrap().extract(saved.0.path().join("f")).unwrap();
        saved
    }

    fn runner(&self, line: &str) -> Command {
        let mut command = runner();
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    fn reports(&self) -> Vec<PathBuf> {
        self.0.path().join("f/reports").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.reports()[0].join(file)).unwrap()
    }

    fn script(&self) -> Command {
        let mut python = Command::new("python3");
        python.arg(self.reports()[0].join("repro.py")).current_dir("/");
        python
    }

    /// The script exits 1, and then 0 once the delegate's option has changed from `bug` to `mended`.
    #[track_caller]
    fn assert_follows_the_fault(&self, bug: &str, mended: &str) -> Finished {
        let shown = self.script().run().expect(1);
        let script = self.read("repro.py").replace(&format!("{bug:?}]"), &format!("{mended:?}]"));
        fs::write(self.reports()[0].join("repro.py"), script).unwrap();
        self.script().run().expect(0);
        shown
    }
}

#[test]
fn each_cause_has_one_folder_and_the_zip_still_replays() {
    let wrong = flags("fault:wrong");
    for line in
        ["conformance --ops=NEG --types=float32 --ordinary --cases=9", "diff neg.tflite", "neg.tflite"]
    {
        let saved = Saved::by(line, &wrong);
        let [folder] = &saved.reports()[..] else { panic!("{line}: {:?}", saved.reports()) };
        for file in ["model.tflite", "inputs.npz", "expected.npz", "limits.npz", "repro.py"] {
            assert!(folder.join(file).is_file(), "{line}: {file}");
        }
        let report = saved.read("report.md");
        for words in [
            "delegate libtest_delegate.so",
            "### Device",
            "### Trigger",
            "NEG version",
            " got ",
            " expected ",
        ] {
            assert!(report.contains(words), "{words} is not in {report}");
        }
        for path in ["f.zip", "f"] {
            saved.runner(path).run().expect(0);
            assert!(
                saved
                    .runner(path)
                    .args(&wrong)
                    .jsonl()
                    .expect(1)
                    .column("verdict")
                    .iter()
                    .all(|verdict| verdict == "failed")
            );
        }
    }
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn the_script_shows_each_planted_bug_of_a_delegate_until_it_is_mended() {
    for (bug, op) in [
        ("tail", "ADD"),
        ("padding", "CONV_2D"),
        ("precision", "FULLY_CONNECTED"),
        ("stale", "DEPTHWISE_CONV_2D"),
        ("overrun", "RELU"),
        ("inner", "graphs --cases=60"),
    ] {
        let saved = Saved::by(
            &format!("conformance --types=float32 --ordinary --max_case_size=20K --ops={op}"),
            &fusing(bug),
        );
        saved.assert_follows_the_fault(bug, "none");
    }
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn it_serves_diff_a_model_and_each_kind_of_stored_output() {
    let gain = [fusing("none")[0].clone(), "--external_delegate_options=gain:1.2".into()];
    let folder = || {
        let folder = tempfile::tempdir().unwrap();
        let tensors = ["a", "b", "y"].map(|name| tensor(name, types::F32, &[50]));
        fs::write(folder.path().join("add.tflite"), one_op(ops::ADD, &tensors).build()).unwrap();
        fs::copy(crate::common::repository("testdata/add.zip"), folder.path().join("add.zip")).unwrap();
        folder
    };
    for line in
        ["add.tflite", "diff add.tflite", "diff add.tflite --localize=false", "add.zip --shrink_time=0"]
    {
        Saved::in_folder(folder(), line, &gain).assert_follows_the_fault("1.2", "1");
    }
    // The limit is in steps, and the stored values are real numbers.
    let int8 = "add.zip --shrink_time=0 --gtest_filter=*quantize_True*";
    let saved = Saved::in_folder(folder(), &format!("{int8} --quantized_steps=0"), &[]);
    saved.script().run().expect(1);
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn a_crash_exits_1_and_what_python_cannot_test_exits_2() {
    let saved =
        Saved::by("conformance --ops=REVERSE_V2 --builtin_known_bugs=false --gtest_filter=*empty*", &[]);
    assert!(saved.script().run().expect(1).stdout.contains("It crashed"));
    saved.script().env_remove("PYTHONPATH").run().expect(2);
    let saved = Saved::by("conformance --ops=RELU --cases=3", &flags("fault:wrong"));
    saved.script().arg("/no/such/delegate.so").run().expect(2);
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn an_adapter_is_called_by_the_script_and_text_stays_text() {
    const TEXT: &str = "\"\"\"'\\\n# end\nopen('/proc/self/cwd/marker', 'w')\r\u{202e}<b>```";
    let folder = tempfile::tempdir().unwrap();
    let model = one_op(ops::NEG, &[tensor("x", types::F32, &[1]), tensor(TEXT, types::F32, &[1])]).build();
    Suite::new().case("a", &model, "invoke { input: \"1\" output: \"-1\" }").zip(folder.path().join("a.zip"));
    let adapter = folder.path().join(TEXT.replace('/', "_") + ".py");
    fs::write(&adapter, "def load(path): return lambda inputs: [inputs[0]]").unwrap();
    let saved =
        Saved::in_folder(folder, "a.zip --shrink_time=0", &[format!("--adapter={}", adapter.display())]);
    assert!(saved.read("repro.py").is_ascii());
    let is_plain = |line: &str| line.is_empty() || line.starts_with("    ") || line.starts_with("### ");
    assert!(saved.read("report.md").lines().skip(1).all(is_plain), "{}", saved.read("report.md"));
    assert!(saved.script().run().expect(1).stdout.contains("is 1.0; expected -1.0"));
    fs::write(&adapter, "def load(path): return lambda inputs: [-inputs[0]]").unwrap();
    saved.script().run().expect(0);
}
