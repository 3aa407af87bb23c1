//! What a caller may put in place of the parts that flags choose.

use std::sync::Arc;

use crate::backend::Backend;
use crate::cases::onnx::Download;
use crate::compare::Comparator;

/// The parts of a run that are code, so that no flag can describe them.
#[derive(Default)]
pub struct Overrides {
    /// Computes in place of the configuration's side under test.
    pub backend: Option<Arc<dyn Backend>>,
    /// The same for the reference side of `diff`.
    pub baseline_backend: Option<Arc<dyn Backend>>,
    pub comparator: Option<Arc<dyn Comparator>>,
    pub download: Option<Box<dyn Download>>,
    /// The run is the whole program, so it may take over signals and run exit handlers.
    pub owns_process: bool,
}
