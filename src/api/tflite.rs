//! The default backend's settings, for other crates.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::backend::tflite::Kernels;
use crate::backend::{Backend, Capabilities, Runtime, compiled};
use crate::cases::ModelKind;
use crate::config::values::KeyValues;
use crate::config::{InputPath, Side, defaults};

/// A TFLite library, loaded at run time: the binary's own backend.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tflite {
    /// Everything but the accelerator, which a test may leave out.
    cpu: Side,
    pub(super) accelerator: Option<Accelerator>,
}

/// What takes a graph, or parts of it, from the CPU kernels.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Accelerator {
    /// LiteRT's GPU accelerator, in fp32.
    Gpu,
    /// LiteRT's NPU accelerator, whose vendor's libraries are beside the runtime.
    Npu,
    /// The NNAPI delegate, on Android.
    Nnapi,
    /// A delegate plug-in: its library, and its options as keys and values.
    External(PathBuf, Vec<(String, String)>),
}

impl Default for Tflite {
    fn default() -> Self {
        Self { cpu: defaults(), accelerator: None }
    }
}

impl Tflite {
    /// The builtin kernels on one thread, from `$TFLITE_RUNTIME` or else the default library, which is
    /// fetched on first use.
    pub fn new() -> Self {
        Self::default()
    }

    /// The library under test.
    pub fn library(mut self, path: impl Into<PathBuf>) -> Self {
        self.cpu.runtime = Some(InputPath(path.into()));
        self
    }

    /// The CPU kernels.
    pub fn kernels(mut self, kernels: Kernels) -> Self {
        self.cpu.tflite.kernels = Some(kernels).filter(|kernels| *kernels != Kernels::Builtin);
        self
    }

    /// The threads of each interpreter.
    pub fn threads(mut self, threads: usize) -> Self {
        self.cpu.num_threads = threads;
        self
    }

    /// What is offered the graph before the CPU kernels.
    pub fn accelerator(self, accelerator: Accelerator) -> Self {
        Self { accelerator: Some(accelerator), ..self }
    }

    /// Refuses settings that no machine could run.
    pub(super) fn side(&self) -> Result<Side> {
        let mut side = self.cpu.clone();
        ensure!((1..=1024).contains(&side.num_threads), "the threads must number from 1 to 1024");
        match self.accelerator.clone() {
            None => {}
            Some(Accelerator::Gpu) => side.tflite.accelerator = Some(compiled::Accelerator::Gpu),
            Some(Accelerator::Npu) => side.tflite.accelerator = Some(compiled::Accelerator::Npu),
            Some(Accelerator::Nnapi) => side.tflite.use_nnapi = true,
            Some(Accelerator::External(library, options)) => {
                side.tflite.external_delegate_path = Some(InputPath(library));
                side.tflite.external_delegate_options = Some(KeyValues(options));
            }
        }
        side.engine(ModelKind::Tflite).map(|_| side)
    }
}

impl Backend for Tflite {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        self.side()?.backend(ModelKind::Tflite, false)?.open()
    }

    fn capabilities(&self) -> Capabilities {
        let backend = self.side().and_then(|side| side.backend(ModelKind::Tflite, false));
        // If there is no backend, opening it will say why.
        backend.map(|backend| backend.capabilities()).unwrap_or_default()
    }

    fn without_delegate(&self) -> Option<Arc<dyn Backend>> {
        self.side().and_then(|side| side.backend(ModelKind::Tflite, false)).ok()?.without_delegate()
    }
}
