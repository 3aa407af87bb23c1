//! Suites whose cases are changed after they are read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::onnx::Download;
use super::{Case, Drawing, ModelKind, Suite, Suites};
use crate::outcome::Fault;

/// Changes a case, given its name and its index in its suite.
pub type Edit = Arc<dyn Fn(&str, usize, &mut Case) -> Result<(), Fault> + Send + Sync>;

/// Each of `suites`, with `edit` applied to every case that is loaded.
pub fn edited(suites: &Suites, edit: &Edit) -> Vec<Arc<dyn Suite>> {
    suites.iter().map(|inner| Arc::new(Edited { inner: inner.clone(), edit: edit.clone() }) as _).collect()
}

struct Edited {
    inner: Arc<dyn Suite>,
    edit: Edit,
}

impl Suite for Edited {
    fn load(&self, index: usize) -> Result<Case, Fault> {
        let mut case = self.inner.load(index)?;
        (self.edit)(self.case_name(index), index, &mut case)?;
        Ok(case)
    }

    fn name(&self) -> &str {
        self.inner.name()
    }

    fn case_count(&self) -> usize {
        self.inner.case_count()
    }

    fn case_name(&self, index: usize) -> &str {
        self.inner.case_name(index)
    }

    fn prepare(&self, index: usize, download: &dyn Download) {
        self.inner.prepare(index, download);
    }

    fn failed_to_prepare(&self, index: usize) -> bool {
        self.inner.failed_to_prepare(index)
    }

    fn depth(&self, index: usize) -> usize {
        self.inner.depth(index)
    }

    fn downloaded(&self, index: usize) -> Option<PathBuf> {
        self.inner.downloaded(index)
    }

    fn model_kind(&self) -> Option<ModelKind> {
        self.inner.model_kind()
    }

    fn path(&self) -> Option<&Path> {
        self.inner.path()
    }

    fn drawing(&self, index: usize) -> Option<Drawing> {
        self.inner.drawing(index)
    }

    fn generator(&self) -> Option<u32> {
        self.inner.generator()
    }

    fn fingerprint(&self) -> u32 {
        self.inner.fingerprint()
    }
}
