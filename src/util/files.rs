//! Files that are either whole or absent, and where to cache them.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes beside `path` and renames, so that a reader, a rival or a full disk never meets half a file.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let attempt = || -> Result<()> {
        // A rename would replace the link or the device, where the user means what it leads to.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if path.exists() && !target.is_file() {
            let device = File::create(path)?;
            let mut writer = BufWriter::new(&device);
            write(&mut writer)?;
            return Ok(writer.flush()?);
        }
        std::fs::create_dir_all(folder_of(&target))?;
        let draft = tempfile::Builder::new()
            .prefix(".draft-")
            .make_in(folder_of(&target), |draft| File::create_new(draft))?;
        let mut writer = BufWriter::new(draft.as_file());
        write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        draft.as_file().sync_all()?;
        draft.persist(&target).map_err(|refused| refused.error)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// This program's folder in the user's cache, where the user has one.
pub fn cache_folder() -> Option<PathBuf> {
    let named_by = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = named_by("XDG_CACHE_HOME")
        .or_else(|| named_by("LOCALAPPDATA"))
        .or_else(|| Some(named_by("HOME")?.join(".cache")))?;
    Some(base.join("tflite-op-runner"))
}

/// `adb shell` starts in `/`, so a relative path that is not here is also looked for beside the binary.
pub fn resolve_path(path: &Path) -> PathBuf {
    let beside = || Some(binary_folder()?.join(path)).filter(|beside| beside.exists());
    if path.exists() { path.into() } else { beside().unwrap_or_else(|| path.into()) }
}

/// The folder that holds the running binary.
pub fn binary_folder() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.parent()?.to_owned())
}
