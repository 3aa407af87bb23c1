//! The default backend's settings, for other crates.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::backend::tflite::{DelegateChoice, Kernels, TfliteBackend};
use crate::backend::{Backend, Runtime};
use crate::runtime::{TFLITE, locate};

/// A TFLite library, loaded at run time: the binary's own backend.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tflite {
    library: Option<PathBuf>,
    kernels: Kernels,
    threads: usize,
    pub(super) accelerator: Option<Accelerator>,
}

/// What takes a graph, or parts of it, from the CPU kernels.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Accelerator {
    /// The NNAPI delegate, on Android.
    Nnapi,
    /// A delegate plug-in: its library, and its options as keys and values.
    External(PathBuf, Vec<(String, String)>),
}

impl Default for Tflite {
    fn default() -> Self {
        Self { library: None, kernels: Kernels::Builtin, threads: 1, accelerator: None }
    }
}

impl Tflite {
    /// The builtin kernels on one thread, from `$TFLITE_RUNTIME` or else the default library, which is
    /// fetched on first use.
    pub fn new() -> Self {
        Self::default()
    }

    /// The library under test.
    pub fn library(self, path: impl Into<PathBuf>) -> Self {
        Self { library: Some(path.into()), ..self }
    }

    /// The CPU kernels.
    pub fn kernels(self, kernels: Kernels) -> Self {
        Self { kernels, ..self }
    }

    /// The threads of each interpreter.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// What is offered the graph before the CPU kernels.
    pub fn accelerator(self, accelerator: Accelerator) -> Self {
        Self { accelerator: Some(accelerator), ..self }
    }

    /// Refuses settings that no machine could run.
    pub(super) fn validate(&self) -> Result<()> {
        ensure!((1..=1024).contains(&self.threads), "the threads must number from 1 to 1024");
        ensure!(
            self.accelerator.is_none() || self.kernels != Kernels::Xnnpack,
            "XNNPACK is a delegate too, and results could not tell which one computed; test one at a time"
        );
        Ok(())
    }
}

impl Backend for Tflite {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        self.validate()?;
        let delegate = self.accelerator.clone().map(|accelerator| match accelerator {
            Accelerator::Nnapi => DelegateChoice::Nnapi,
            Accelerator::External(library, options) => DelegateChoice::External { library, options },
        });
        let library = locate(&TFLITE, self.library.as_deref(), false)?;
        TfliteBackend { library, kernels: self.kernels, delegate, num_threads: self.threads }.open()
    }
}
