//! Files that a device writes in the host's stead.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::link::Link;
use crate::util::text::shell_word;

/// What one run of an job does with the files that it writes.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Saving {
    #[default]
    Discard,
    Replace,
    /// The runner gets the host's file, and adds to it.
    Extend,
}

pub struct Output {
    /// The path on the device, in a folder of its own.
    pub there: String,
    pub here: PathBuf,
    folder: String,
    saving: Saving,
}

impl Output {
    /// `suffix` goes before the extension of the host's file.
    pub fn new(link: &Link, path: &str, suffix: &str, saving: Saving) -> Self {
        let extension = Path::new(path).extension().map(|extension| format!(".{}", extension.display()));
        let extension = extension.unwrap_or_default();
        let suffix = suffix.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        let here =
            PathBuf::from(format!("{}{suffix}{extension}", path.strip_suffix(&extension).unwrap_or(path)));
        let folder = link.fresh_path();
        let there = format!("{folder}/{}", here.file_name().unwrap_or("output".as_ref()).display());
        Self { there, here, folder, saving }
    }

    /// Returns a shell command to run first. An empty file stands for the host's, to see what becomes of it.
    pub fn prepare(&self, link: &Link) -> Result<String> {
        let make_folder = format!("mkdir -p {}", shell_word(&self.folder));
        if self.saving != Saving::Extend {
            return Ok(format!("{make_folder} && : >{}", shell_word(&self.there)));
        }
        if let Some(name) = self.here.file_name().filter(|_| self.here.is_file()) {
            let staging = tempfile::tempdir()?;
            let size = std::fs::copy(&self.here, staging.path().join(name))?;
            link.upload(staging.path(), &self.folder, size)?;
        }
        Ok(make_folder)
    }

    /// Does to the host's file what a runner that ended with `status` did to the device's. Returns whether
    /// one was brought back.
    pub fn collect(&self, link: &Link, status: i32) -> Result<bool> {
        let collect = || match link.size_of(&self.there)? {
            // `diff` removes an older run's failures when it has none.
            None if self.saving == Saving::Replace && status <= 1 && self.here.is_file() => {
                Ok(std::fs::remove_file(&self.here).map(|()| false)?)
            }
            None | Some(0) => Ok(false),
            Some(size) => link.download(&self.there, size, &self.here).map(|()| true),
        };
        if self.saving == Saving::Discard {
            return Ok(false);
        }
        collect().with_context(|| format!("cannot bring {} back", self.here.display()))
    }
}
