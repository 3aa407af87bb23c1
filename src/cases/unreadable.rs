//! A path that cannot be read, as a suite of one invalid case.

use std::path::{Path, PathBuf};

use super::{Case, ModelKind, Suite};
use crate::outcome::Fault;

/// Stands in for a suite that cannot be read, so that it fails the run without stopping it.
pub(super) struct UnreadableSuite {
    pub name: String,
    pub path: PathBuf,
    pub why: String,
}

impl Suite for UnreadableSuite {
    fn name(&self) -> &str {
        &self.name
    }

    fn case_count(&self) -> usize {
        1
    }

    fn case_name(&self, _: usize) -> &str {
        &self.name
    }

    fn load(&self, _: usize) -> Result<Case, Fault> {
        Err(Fault::invalid(&self.why))
    }

    fn model_kind(&self) -> Option<ModelKind> {
        None
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }
}
