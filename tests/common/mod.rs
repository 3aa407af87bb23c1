//! What the integration tests share: the real binary, and small suites made on the spot.
#![allow(dead_code, reason = "each test file uses its own part")]

mod digest;
pub mod model;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The default library, fetched once if it is not in the cache.
pub fn runtime() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        if let Some(path) = std::env::var_os("TFLITE_RUNTIME") {
            return path.into();
        }
        let fetched = bare_runner().args(["runtime", "fetch"]).run();
        fetched.expect(0).stdout.trim_end().into()
    })
}

/// The binary, with none of the variables that steer it.
pub fn bare_runner() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_runner"));
    let steers = |name: &str| {
        ["GTEST_", "TEST_", "TESTBRIDGE_", "XML_OUTPUT_FILE", "TFLITE_RUNTIME", "RUST_LOG"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    for (name, _) in std::env::vars_os().filter(|(name, _)| steers(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    command
}

/// The binary, on the default library.
pub fn runner() -> Command {
    let mut command = bare_runner();
    command.env("TFLITE_RUNTIME", runtime());
    command
}

/// Its `Debug` form is short: see `digest.rs`.
pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub trait Run {
    fn run(&mut self) -> Finished;

    /// Runs with `--format=jsonl`.
    fn jsonl(&mut self) -> Finished;
}

impl Run for Command {
    fn run(&mut self) -> Finished {
        self.output().unwrap().into()
    }

    fn jsonl(&mut self) -> Finished {
        self.arg("--format=jsonl").run()
    }
}

impl From<std::process::Output> for Finished {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            status: output.status.code().unwrap_or_else(|| panic!("{}: {stderr}", output.status)),
            stdout,
            stderr,
        }
    }
}

/// The events of one kind in JSON Lines.
pub fn events(jsonl: &str, kind: &str) -> Vec<Value> {
    jsonl
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|event| event["event"] == kind)
        .collect()
}

impl Finished {
    /// The `case` events, in the run's order.
    pub fn cases(&self) -> Vec<Value> {
        let mut cases = events(&self.stdout, "case");
        cases.sort_by_key(|case| case["index"].as_u64());
        cases
    }

    #[track_caller]
    pub fn case(&self, name: &str) -> Value {
        let found = self.cases().into_iter().find(|case| case["name"] == name);
        let Some(case) = found else { panic!("there is no case {name} in {self:?}") };
        case
    }

    /// One text field of every case, in the run's order.
    pub fn column(&self, field: &str) -> Vec<String> {
        self.cases().iter().map(|case| case[field].as_str().unwrap_or_default().into()).collect()
    }

    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert!(self.status == status, "expected exit status {status} of {self:?}");
        self
    }

    /// Asserts that the run could not start, and said these words.
    #[track_caller]
    pub fn expect_refusal(self, words: &str) {
        assert!(self.status == 2 && self.stderr.contains(words), "expected {words:?} in {self:?}");
    }
}

/// The files of an op suite.
#[derive(Clone, Default)]
pub struct Suite {
    pub manifest: String,
    pub files: Vec<(String, Vec<u8>)>,
}

impl Suite {
    pub fn new() -> Self {
        Self::default()
    }

    /// `steps` is the spec after its `load_model`.
    pub fn case(mut self, name: &str, model: &[u8], steps: &str) -> Self {
        self.manifest += &format!("optest/{name}\n");
        self.files.push((format!("optest/{name}.bin"), model.to_vec()));
        self.files.push((
            format!("optest/{name}_tests.txt"),
            format!("load_model: \"{name}.bin\"\n{steps}\n").into(),
        ));
        self
    }

    pub fn passing(self, name: &str) -> Self {
        self.case(name, &model::neg(), &invoke(&[("x", "1,2")], &[("y", "-1,-2")]))
    }

    pub fn mismatching(self, name: &str) -> Self {
        self.case(name, &model::neg(), &invoke(&[("x", "1,2")], &[("y", "-1,5")]))
    }

    pub fn entries(&self) -> Vec<(String, Vec<u8>)> {
        [("manifest.txt".to_owned(), self.manifest.clone().into_bytes())]
            .into_iter()
            .chain(self.files.clone())
            .collect()
    }

    pub fn zip(&self, path: impl Into<PathBuf>) -> PathBuf {
        let path = path.into();
        std::fs::write(&path, zip_bytes(&self.entries(), zip::write::SimpleFileOptions::default())).unwrap();
        path
    }

    pub fn folder(&self, path: impl Into<PathBuf>) -> PathBuf {
        let path = path.into();
        for (name, content) in self.entries() {
            std::fs::create_dir_all(path.join(&name).parent().unwrap()).unwrap();
            std::fs::write(path.join(name), content).unwrap();
        }
        path
    }
}

pub fn zip_bytes(entries: &[(String, Vec<u8>)], options: zip::write::SimpleFileOptions) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in entries {
        writer.start_file(name, options).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// An `invoke` block, from keys and values.
pub fn invoke(inputs: &[(&str, &str)], outputs: &[(&str, &str)]) -> String {
    let fields = |kind: &str, list: &[(&str, &str)]| -> String {
        list.iter()
            .map(|(key, value)| format!("  {kind} {{ key: \"{key}\" value: \"{value}\" }}\n"))
            .collect()
    };
    format!("invoke {{\n{}{}}}\n", fields("input", inputs), fields("output", outputs))
}
