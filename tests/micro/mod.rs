//! TFLite Micro on emulated boards. `.ci/checks/micro.sh` installs what these tests need, and runs them.
#![cfg(all(feature = "micro", target_os = "linux"))]

mod faults;
mod lines;
mod verdicts;

use std::process::Command;
use std::sync::OnceLock;

use crate::common::model::{one_op, ops, tensor, types};
use crate::common::{Finished, Run, Suite, invoke, repository};

/// A shell command that runs the test firmware, which is built once.
fn board() -> &'static str {
    static COMMAND: OnceLock<String> = OnceLock::new();
    COMMAND.get_or_init(|| {
        let built = Command::new(repository("micro/qemu.sh")).arg("--build-only").run().expect(0);
        format!("'{}' --firmware='{}'", repository("micro/qemu.sh").display(), built.stdout.trim_end())
    })
}

/// A temporary folder in which the runner is started.
struct Bench(tempfile::TempDir);

impl Bench {
    fn with(suite: &Suite) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        suite.zip(bench.path("suite.zip"));
        bench
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn runner(&self, arguments: &[&str]) -> Command {
        let mut command = crate::common::runner();
        command.current_dir(self.0.path()).args(arguments);
        command
    }

    fn run_on_board(&self, arguments: &[&str]) -> Finished {
        self.runner(arguments).arg(format!("--micro_command={}", board())).jsonl()
    }
}

/// A case whose op is one of those that the test firmware has for misbehaving.
fn with_drill(suite: Suite, drill: &str) -> Suite {
    let model = one_op(ops::CUSTOM, &[tensor("x", types::F32, &[1]), tensor("y", types::F32, &[1])]);
    suite.case(drill, &model.build_with_custom_op(drill), &invoke(&[("x", "1")], &[("y", "1")]))
}

#[track_caller]
fn assert_says(run: &Finished, case: &str, words: &str) {
    let case = run.case(case);
    assert!(case["message"].as_str().unwrap().contains(words), "expected {words:?} in {case}");
}
