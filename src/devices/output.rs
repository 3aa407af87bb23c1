//! Output files that a device writes, and that are then copied to the host.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::link::Link;
use crate::util::text::shell_word;

/// What one run of a job does with the files that it writes.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OutputMode {
    #[default]
    Discard,
    Replace,
    /// The runner gets the host's file, and adds to it.
    Extend,
}

pub struct Output {
    /// The path on the device, in a folder of its own.
    pub device_path: String,
    pub host_path: PathBuf,
    folder: String,
    output_mode: OutputMode,
}

impl Output {
    /// `suffix` goes before the extension of the host's file.
    pub fn new(link: &Link, path: &str, suffix: &str, output_mode: OutputMode) -> Self {
        let extension = Path::new(path).extension().map(|extension| format!(".{}", extension.display()));
        let extension = extension.unwrap_or_default();
        let suffix = suffix.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        let host_path =
            PathBuf::from(format!("{}{suffix}{extension}", path.strip_suffix(&extension).unwrap_or(path)));
        let folder = link.fresh_path();
        let device_path =
            format!("{folder}/{}", host_path.file_name().unwrap_or("output".as_ref()).display());
        Self { device_path, host_path, folder, output_mode }
    }

    /// Returns a shell command to run before the job. It creates an empty file in place of the host's, so
    /// that `collect` can tell whether the runner removed it.
    pub fn prepare(&self, link: &Link) -> Result<String> {
        let make_folder = format!("mkdir -p {}", shell_word(&self.folder));
        if self.output_mode != OutputMode::Extend {
            return Ok(format!("{make_folder} && : >{}", shell_word(&self.device_path)));
        }
        if let Some(name) = self.host_path.file_name().filter(|_| self.host_path.is_file()) {
            let staging = tempfile::tempdir()?;
            let size = std::fs::copy(&self.host_path, staging.path().join(name))?;
            link.upload(staging.path(), &self.folder, size)?;
        }
        Ok(make_folder)
    }

    /// Does to the host's file what a runner that ended with `status` did to the device's. Returns whether
    /// one was brought back.
    pub fn collect(&self, link: &Link, status: i32) -> Result<bool> {
        if self.output_mode == OutputMode::Discard {
            return Ok(false);
        }
        let collect = || match link.size_of(&self.device_path)? {
            // `diff` removes an older run's failures when it has none.
            None if self.output_mode == OutputMode::Replace && status <= 1 && self.host_path.is_file() => {
                Ok(std::fs::remove_file(&self.host_path).map(|()| false)?)
            }
            None | Some(0) => Ok(false),
            Some(size) => link.download(&self.device_path, size, &self.host_path).map(|()| true),
        };
        collect().with_context(|| format!("cannot bring {} back", self.host_path.display()))
    }
}
