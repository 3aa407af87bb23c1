//! What computes on a side. Each variant holds only the settings that it can use.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::InputPath;
use super::values::KeyValues;
use crate::backend::adapter::AdapterBackend;
use crate::backend::compiled::{Accelerator, AcceleratorOption, CompiledBackend};
use crate::backend::exact::ExactBackend;
use crate::backend::library::{Product, library_in, locate};
use crate::backend::tflite::{DelegateChoice, GPU_LIBRARIES, Kernels, TfliteBackend};
use crate::backend::{Backend, MicroBackend, Precision, Provider, linked};
use crate::cases::ModelKind;

pub enum Engine {
    /// A TFLite library's CPU kernels.
    Cpu { library: Library, kernels: Kernels },
    /// A delegate, and the `kernels` that get the ops which it leaves.
    Delegate { library: Library, delegate: Delegate, kernels: Kernels, precision: Precision },
    /// LiteRT's CompiledModel API.
    Accelerator {
        library: Library,
        accelerator: Accelerator,
        precision: Precision,
        plugin_dir: Option<PathBuf>,
        options: Vec<AcceleratorOption>,
    },
    /// The runtime that was linked into the binary.
    Linked { kernels: Kernels, num_threads: usize },
    /// This program's own evaluator.
    Exact,
    /// TFLite Micro.
    Board(MicroBackend),
    /// Whatever an adapter calls, in a Python process.
    Adapter(AdapterBackend),
    /// ONNX Runtime. With no provider, its CPU kernels compute.
    Onnx { library: Library, provider: Option<Provider> },
}

/// A runtime that is loaded from a file.
pub struct Library {
    /// `None` for the default library.
    pub path: Option<InputPath>,
    pub num_threads: usize,
}

pub enum Delegate {
    External {
        path: InputPath,
        options: KeyValues,
    },
    /// `path` is where the delegate is, if neither in the runtime nor beside it.
    Gpu {
        path: Option<InputPath>,
    },
    Nnapi,
}

impl Engine {
    /// The one place where a backend is chosen. It fetches the default library or greets the board, and loads nothing.
    pub fn backend(self, offline: bool) -> Result<Arc<dyn Backend>> {
        Ok(match self {
            Self::Cpu { library, kernels } => Arc::new(TfliteBackend {
                delegate: None,
                library: library.locate(ModelKind::Tflite, offline)?,
                kernels,
                precision: Precision::Fp32,
                num_threads: library.num_threads,
            }),
            Self::Delegate { library, delegate, kernels, precision } => Arc::new(TfliteBackend {
                delegate: Some(delegate.locate()?),
                library: library.locate(ModelKind::Tflite, offline)?,
                kernels,
                precision,
                num_threads: library.num_threads,
            }),
            Self::Accelerator { library, accelerator, precision, plugin_dir, options } => {
                Arc::new(CompiledBackend {
                    library: library.locate(ModelKind::Tflite, offline)?,
                    accelerator: Some(accelerator),
                    precision,
                    plugin_dir,
                    options,
                    num_threads: library.num_threads,
                })
            }
            Self::Linked { kernels, num_threads } => linked::backend(kernels, num_threads)?,
            Self::Exact => Arc::new(ExactBackend { precision: Precision::Fp32 }),
            Self::Board(board) => {
                board.greet()?;
                Arc::new(board)
            }
            Self::Adapter(adapter) => Arc::new(adapter),
            Self::Onnx { library, provider } => onnx_backend(library, provider, offline)?,
        })
    }

    pub(super) fn may_compute_in_fp16(&self) -> bool {
        match self {
            Self::Delegate { .. } => true,
            Self::Accelerator { accelerator, .. } => *accelerator != Accelerator::Cpu,
            _ => false,
        }
    }
}

impl Library {
    fn locate(&self, kind: ModelKind, offline: bool) -> Result<PathBuf> {
        locate(Product::of(kind), self.path.as_ref().map(InputPath::resolved).as_deref(), offline)
    }
}

impl Delegate {
    fn locate(self) -> Result<DelegateChoice> {
        Ok(match self {
            Self::External { path, options } => {
                DelegateChoice::External { library: path.resolved(), options: options.0 }
            }
            Self::Gpu { path } => {
                let library = path.map(|path| library_in(&path.resolved(), GPU_LIBRARIES));
                DelegateChoice::Gpu { library: library.transpose()? }
            }
            Self::Nnapi => DelegateChoice::Nnapi,
        })
    }
}

#[cfg(feature = "onnx")]
fn onnx_backend(library: Library, provider: Option<Provider>, offline: bool) -> Result<Arc<dyn Backend>> {
    let (library, num_threads) = (library.locate(ModelKind::Onnx, offline)?, library.num_threads);
    Ok(Arc::new(crate::backend::onnx::OnnxBackend { library, provider, num_threads }))
}

#[cfg(not(feature = "onnx"))]
fn onnx_backend(_library: Library, _provider: Option<Provider>, _offline: bool) -> Result<Arc<dyn Backend>> {
    anyhow::bail!(crate::cases::onnx::LEFT_OUT)
}
