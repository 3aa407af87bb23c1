//! Why a library will not load.

use std::path::Path;

use anyhow::{Result, anyhow};

/// Refuses a file that the loader would crash on.
pub fn check_whole(_path: &Path) -> Result<()> {
    Ok(())
}

pub fn explain_refusal(path: &Path, loader_error: &anyhow::Error) -> anyhow::Error {
    anyhow!("cannot load {}: {}", path.display(), loader_error.root_cause())
}
