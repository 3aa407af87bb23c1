//! The default command, as its users meet it: one module for each thing that they do.

mod archives;
mod bad_input;
mod baselines;
#[cfg(unix)]
mod doctor;
#[cfg(target_os = "linux")]
mod faults;
mod flags;
mod known_bugs;
mod long_text;
mod output;
#[cfg(target_os = "linux")]
mod outside_cases;
mod overwriting;
#[cfg(target_os = "linux")]
mod problems;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod resume;
mod runtime;
#[cfg(target_os = "linux")]
mod saved_failures;
mod saved_files;
mod selection;
mod specs;
mod testdata;
mod warnings;
#[cfg(unix)]
mod workers;

use std::path::PathBuf;

/// A temporary folder.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary, started in this folder.
    fn runner(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = crate::common::runner();
        command.current_dir(self.0.path()).args(arguments);
        command
    }

    /// Runs a suite, with events on standard output.
    fn run(&self, suite: &crate::common::Suite, flags: &[&str]) -> crate::common::Finished {
        suite.zip(self.path("suite.zip"));
        crate::common::Run::jsonl(self.runner(flags).arg("suite.zip"))
    }
}
