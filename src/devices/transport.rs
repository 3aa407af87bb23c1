//! What adb and ssh have in common.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

/// Makes the client's command lines for one device. It runs nothing.
pub trait Transport: Send + Sync {
    /// The serial or the host name.
    fn address(&self) -> &str;

    /// The flag that picks this device alone.
    fn selector(&self) -> String;

    /// A folder where programs may run, as a word for the device's shell.
    fn default_folder(&self) -> &'static str;

    /// What to do when the device does not answer.
    fn advice(&self) -> String;

    fn shell(&self, script: &str) -> Command;

    /// Copies a folder of plain files to `to`, which does not exist yet.
    fn upload(&self, folder: &Path, to: &str) -> Result<Command>;

    fn download(&self, file: &str, to: &Path) -> Result<Command>;
}

pub fn client(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}
