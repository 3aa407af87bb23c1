//! The files that a command reads and writes, and the rule that it never writes one that it reads.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Flag, FlagValue};
use crate::backend::library::{ONNX_RUNTIME, TFLITE, find_default};
use crate::util::files::{folder_of, resolve_path};

/// Under `adb` or `ssh`, this goes before a path that is on the device.
const ON_DEVICE: &str = "device:";

/// The path on the device, if `path` names one.
pub fn on_device(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix(ON_DEVICE)
}

/// For a command that runs on this machine.
pub fn refuse_device_paths(flags: &[Flag]) -> Result<()> {
    match flags.iter().find_map(|flag| on_device(flag.path()?)) {
        Some(path) => bail!(
            "{ON_DEVICE}{path} names a file on another device; use `runner adb` or `runner ssh`, or leave `{ON_DEVICE}` out"
        ),
        None => Ok(()),
    }
}

/// A file or folder that is read. It is pushed to a device that needs it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "FlagValue")]
pub struct InputPath(pub PathBuf);

/// A file that is written. It is brought back from a device that writes it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "FlagValue")]
pub struct OutputPath(pub PathBuf);

impl InputPath {
    pub fn resolved(&self) -> PathBuf {
        resolve_path(&self.0)
    }
}

impl OutputPath {
    pub fn is_standard_output(&self) -> bool {
        self.0 == Path::new("-")
    }
}

impl From<OsString> for InputPath {
    fn from(path: OsString) -> Self {
        Self(path.into())
    }
}

impl From<OsString> for OutputPath {
    fn from(path: OsString) -> Self {
        Self(path.into())
    }
}

impl From<InputPath> for FlagValue {
    fn from(path: InputPath) -> Self {
        Self::Input(path.0.into())
    }
}

impl From<OutputPath> for FlagValue {
    fn from(path: OutputPath) -> Self {
        if path.is_standard_output() { Self::Text("-".into()) } else { Self::Output(path.0.into()) }
    }
}

/// Refuses to write a file that is also read, or that is written twice. Empties the other outputs if they hold
/// an earlier run's verdicts, except for `resumed`.
pub fn prepare_outputs(flags: &[Flag], resumed: Option<&OutputPath>) -> Result<()> {
    let (mut inputs, mut outputs) = (Vec::new(), Vec::<&Path>::new());
    for flag in flags {
        match &flag.value {
            FlagValue::Text(_) => {}
            FlagValue::Input(path) => inputs.push(resolve_path(path.as_ref())),
            FlagValue::Output(path) => outputs.push(path.as_ref()),
        }
    }
    // A pipe or a terminal has nothing to lose.
    outputs.retain(|output| output.is_file() || !output.exists());
    if outputs.is_empty() {
        return Ok(());
    }
    inputs.extend([&TFLITE, &ONNX_RUNTIME].into_iter().filter_map(find_default));
    let is_read =
        |output: &Path| inputs.iter().any(|input| is_same_file(input, output) || is_found_in(input, output));
    for output in outputs.iter().filter(|output| !is_read(output)) {
        if resumed.is_none_or(|resumed| !is_same_file(&resumed.0, output)) {
            clear_old_verdicts(output);
        }
    }
    for (number, output) in outputs.iter().enumerate() {
        let shown = output.display();
        if is_read(output) {
            bail!("{shown} is named twice, and would be both read and written; write to another file");
        }
        if outputs[..number].iter().any(|earlier| is_same_file(earlier, output)) {
            bail!("{shown} is named twice as an output; give each output a file of its own");
        }
    }
    Ok(())
}

/// Empties a results file or a JUnit file. If the command then cannot start, the old file cannot pass for its
/// result. Any other file is left alone, since it may have been named by mistake.
pub fn clear_old_verdicts(path: &Path) {
    let mut start = Vec::new();
    if path.is_file() && File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).is_ok() {
        let start = crate::util::text::decode(&start);
        if start.contains("\"run_start\"") || start.contains("<testsuites") {
            // If it cannot be written, the writer will say so.
            let _ = File::create(path);
        }
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    if one.is_file() && other.is_file() {
        return same_file::is_same_file(one, other).unwrap_or(false);
    }
    let real = |path: &Path| Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    one == other || real(one).is_some_and(|one| Some(one) == real(other))
}

/// Whether `folder` holds `file`, as a suite, a part of one, a model or a library.
fn is_found_in(folder: &Path, file: &Path) -> bool {
    const READ_FROM_FOLDERS: [&str; 9] =
        ["manifest.txt", "_tests.txt", ".bin", ".tflite", ".onnx", ".pb", ".npz", "data.json", ".so"];
    let is_read = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        crate::cases::archive::stem(&name).is_some()
            || READ_FROM_FOLDERS.iter().any(|end| name.ends_with(end))
    };
    // Another name may lead to the same file, so the folder is searched. The size rules most files out.
    let Ok(size) = file.metadata().map(|file| file.len()) else { return false };
    let entries = walkdir::WalkDir::new(folder).follow_links(true).into_iter().flatten();
    entries
        .filter(|entry| is_read(entry) && entry.metadata().is_ok_and(|entry| entry.len() == size))
        .any(|entry| is_same_file(entry.path(), file))
}
