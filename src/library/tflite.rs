//! The default backend's settings, for other crates.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::backend::compiled::{self, CompiledBackend};
use crate::backend::tflite::{DelegateChoice, Kernels, TfliteBackend};
use crate::backend::{Backend, Precision, Runtime};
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
        ensure!(
            !matches!(self.accelerator, Some(Accelerator::Gpu | Accelerator::Npu))
                || self.kernels == Kernels::Builtin,
            "the GPU and NPU leave ops only to the builtin kernels"
        );
        Ok(())
    }
}

impl Backend for Tflite {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        self.validate()?;
        let (library, num_threads) = (locate(&TFLITE, self.library.as_deref(), false)?, self.threads);
        let classic = |delegate| {
            TfliteBackend { library: library.clone(), kernels: self.kernels, delegate, num_threads }.open()
        };
        let compiled = |accelerator| {
            let (library, precision) = (library.clone(), Precision::Fp32);
            CompiledBackend { library, accelerator, precision, plugin_dir: None, num_threads }.open()
        };
        match self.accelerator.clone() {
            None => classic(None),
            Some(Accelerator::Gpu) => compiled(compiled::Accelerator::Gpu),
            Some(Accelerator::Npu) => compiled(compiled::Accelerator::Npu),
            Some(Accelerator::Nnapi) => classic(Some(DelegateChoice::Nnapi)),
            Some(Accelerator::External(library, options)) => {
                classic(Some(DelegateChoice::External { library, options }))
            }
        }
    }
}
