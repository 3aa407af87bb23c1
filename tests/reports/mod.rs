//! Schedulers, `merge`, `report` and `coverage`, through the real binary.

mod baseline;
mod coverage;
mod documents;
mod hostile;
mod loosened;
mod merge;
mod protocol;
mod sheet;
mod worse;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Run, Suite};

const PREFIX: &str = "tests/OpsTest.RunZipTests/_";

/// A folder that holds `op.zip`, and in which the runner runs.
struct Lab(tempfile::TempDir);

impl Lab {
    fn with(suite: &Suite) -> Self {
        let lab = Self(tempfile::tempdir().unwrap());
        suite.zip(lab.path("op.zip"));
        lab
    }

    /// A case whose name starts with `bad` mismatches, and the others pass.
    fn of(names: &[&str]) -> Self {
        let add = |suite: Suite, name: &&str| match name.starts_with("bad") {
            true => suite.mismatching(name),
            false => suite.passing(name),
        };
        Self::with(&names.iter().fold(Suite::new(), add))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Writes a results file with these cases. They pass unless they say otherwise.
    fn write_results(&self, name: &str, device: &str, cases: &[Value]) {
        let start =
            json!({"event": "run_start", "format": 1, "cases": cases.len(), "device": {"name": device}});
        let mut text = format!("{start}\n");
        for fields in cases {
            let mut case = json!({"event": "case", "suite": "op", "outcome": "pass", "verdict": "ok"});
            case.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
            text += &format!("{case}\n");
        }
        self.write(name, &format!("{text}{}\n", json!({"event": "run_end"})));
    }

    /// Takes a field out of the events that `is_chosen`, as in a file from an earlier release.
    fn remove_field(&self, name: &str, field: &str, is_chosen: impl Fn(&Value) -> bool) {
        let older = |line: &str| {
            let mut event: Value = serde_json::from_str(line).unwrap();
            if is_chosen(&event) {
                event.as_object_mut().unwrap().remove(field);
            }
            format!("{event}\n")
        };
        self.write(name, &String::from_iter(self.read(name).lines().map(older)));
    }

    /// The results that a report's page is drawn from.
    fn page_data(&self, files: &str) -> Value {
        let page = self.run(&format!("report {files} --html=-"), 0);
        let (_, rest) = page.split_once(r#"id="results">"#).unwrap();
        serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
    }

    /// `line` is split at spaces.
    fn runner(&self, line: &str) -> Command {
        let mut command = crate::common::runner();
        command.current_dir(self.0.path()).args(line.split(' '));
        command
    }

    /// Runs it, and returns its standard output.
    #[track_caller]
    fn run(&self, line: &str, status: i32) -> String {
        self.runner(line).run().expect(status).stdout
    }

    /// A JUnit file's test cases, or a CSV file's rows.
    fn parsed(&self, name: &str) -> Vec<Value> {
        parse_independently(&self.path(name))
    }
}

fn parse_independently(path: &Path) -> Vec<Value> {
    let script = crate::common::repository("tests/reports/parse.py");
    serde_json::from_str(&Command::new("python3").arg(script).arg(path).run().expect(0).stdout).unwrap()
}

fn field(records: &[Value], name: &str) -> Vec<String> {
    records.iter().map(|record| record[name].as_str().unwrap_or_default().into()).collect()
}

/// The short names on the lines that start with `tag`, up to the closing banner.
fn tagged(gtest: &str, tag: &str) -> Vec<String> {
    let lines = gtest.lines().take_while(|line| !line.contains(" ran."));
    let names = lines.filter_map(|line| line.strip_prefix(&format!("{tag} {PREFIX}")));
    names.map(|rest| rest.split(' ').next().unwrap().into()).collect()
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "expected {words:?} in:\n{text}");
}
