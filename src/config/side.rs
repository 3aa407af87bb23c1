//! A side is whatever computes: a library, its kernels and perhaps a delegate.
//!
//! A flag that is added here gets its `--baseline_` twin, reaches devices, appears in rerun lines and is
//! checked by `--resume`, with no other edit.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Serialize;

use super::micro::MicroSide;
use super::values::{KeyValues, Switch, count_up_to, heading, one_of};
use super::{InputPath, defaults, flags_of};
use crate::backend::compiled::{Accelerator, CompiledBackend};
use crate::backend::exact::ExactBackend;
use crate::backend::tflite::{DelegateChoice, GPU_LIBRARIES, Kernels, TfliteBackend};
use crate::backend::{Backend, Precision};
use crate::runtime::{Product, library_in, locate};
use crate::suite::ModelKind;

#[derive(Args, Clone, Debug, PartialEq, Serialize)]
#[command(next_help_heading = heading::SIDE)]
pub struct Side {
    /// The library under test, or an .aar or .apk that holds it [default: $TFLITE_RUNTIME, one beside the binary, or the cached default]
    #[arg(long, value_name = "LIB")]
    pub runtime: Option<InputPath>,
    /// Threads for each interpreter
    #[arg(long = "num_threads", value_name = "N", default_value = "1", value_parser = count_up_to(1024))]
    pub num_threads: usize,
    #[command(flatten)]
    #[serde(flatten)]
    pub tflite: TfliteSide,
    #[command(flatten)]
    #[serde(flatten)]
    pub onnx: OnnxSide,
    #[command(flatten)]
    #[serde(flatten)]
    pub micro: MicroSide,
}

#[derive(Args, Clone, Debug, PartialEq, Serialize)]
pub struct TfliteSide {
    /// `tflitec` uses the runtime that was linked in, in builds with that feature
    #[arg(long, default_value = "dynamic", value_parser = ["dynamic", "tflitec"], hide_short_help = true)]
    backend: String,
    /// The CPU kernels; `exact` is this program's own evaluator, and needs no library [default: builtin]
    #[arg(long, value_parser = one_of(Kernels::ALL))]
    pub kernels: Option<Kernels>,
    /// Run through LiteRT's CompiledModel API, on this hardware
    #[arg(long, value_parser = one_of(Accelerator::ALL))]
    pub accelerator: Option<Accelerator>,
    /// The floats that the GPU, NPU or delegate computes in; fp16 loosens float tolerances
    #[arg(long, default_value = "fp32", value_parser = one_of(Precision::ALL))]
    precision: Precision,
    /// The folder with the accelerator's or its vendor's libraries [default: the runtime's]
    #[arg(long = "plugin_dir", value_name = "DIR", hide_short_help = true)]
    plugin_dir: Option<InputPath>,
    /// A delegate plug-in to test
    #[arg(long = "external_delegate_path", value_name = "LIB")]
    pub external_delegate_path: Option<InputPath>,
    /// Its options
    #[arg(long = "external_delegate_options", value_name = "K:V;K:V")]
    pub external_delegate_options: Option<KeyValues>,
    /// The same as --kernels=xnnpack
    #[arg(long = "use_xnnpack", switch = false, hide_short_help = true)]
    use_xnnpack: bool,
    /// Apply the NNAPI delegate
    #[arg(long = "use_nnapi", switch = false, hide_short_help = true)]
    pub use_nnapi: bool,
    /// Apply the classic GPU delegate
    #[arg(long = "use_gpu", switch = false, hide_short_help = true)]
    use_gpu: bool,
    /// Its library or .aar, where that is neither the runtime nor beside it
    #[arg(long = "gpu_delegate_path", value_name = "LIB", hide_short_help = true)]
    gpu_delegate_path: Option<InputPath>,
}

#[derive(Args, Clone, Debug, PartialEq, Serialize)]
pub struct OnnxSide {
    /// For ONNX cases: cpu, xnnpack, cuda, or any other that the library has
    #[arg(long = "execution_provider", value_name = "NAME", default_value = "cpu")]
    execution_provider: String,
    /// Its options
    #[arg(long = "execution_provider_options", value_name = "K:V;K:V", hide_short_help = true)]
    execution_provider_options: Option<KeyValues>,
    /// Run on the CPU the nodes that the provider does not take, instead of calling the case unsupported
    #[arg(long = "cpu_fallback", switch = false, hide_short_help = true)]
    cpu_fallback: bool,
}

impl Side {
    /// The one place where a backend is chosen. It fetches the default library or greets the board, and loads nothing.
    pub fn backend(&self, kind: ModelKind, offline: bool) -> Result<Arc<dyn Backend>> {
        self.validate(kind)?;
        let Self { runtime, tflite, num_threads, .. } = self;
        let (num_threads, precision, kernels) = (*num_threads, tflite.precision, tflite.kernels());
        if let Some(board) = self.micro.backend()? {
            board.greet()?;
            return Ok(Arc::new(board));
        } else if self.is_exact() {
            return Ok(Arc::new(ExactBackend { precision }));
        } else if self.is_linked() {
            return crate::backend::linked::backend(kernels, num_threads);
        }
        let library =
            || locate(Product::of(kind), runtime.as_ref().map(InputPath::resolved).as_deref(), offline);
        if kind == ModelKind::Onnx {
            return self.onnx.backend(library, num_threads);
        }
        Ok(match tflite.accelerator {
            Some(accelerator) => {
                let plugin_dir = tflite.plugin_dir.as_ref().map(InputPath::resolved);
                Arc::new(CompiledBackend {
                    library: library()?,
                    accelerator: Some(accelerator),
                    precision,
                    plugin_dir,
                    num_threads,
                })
            }
            None => Arc::new(TfliteBackend {
                delegate: tflite.delegate()?,
                library: library()?,
                kernels,
                precision,
                num_threads,
            }),
        })
    }

    pub fn uses_default_runtime(&self) -> bool {
        self.runtime.is_none() && !self.is_linked() && !self.is_exact() && !self.micro.is_chosen()
    }

    pub fn is_exact(&self) -> bool {
        self.tflite.kernels() == Kernels::Exact
    }

    /// Whether the runtime is the one that was linked into the binary.
    fn is_linked(&self) -> bool {
        self.tflite.backend == "tflitec"
    }

    /// The same library's reference kernels, if no flag has chosen what computes.
    pub fn reference_unless_chosen(&self) -> Option<Self> {
        let mut plain = Self { runtime: self.runtime.clone(), ..defaults() };
        (*self == plain).then(|| {
            plain.tflite.kernels = Some(Kernels::Reference);
            plain
        })
    }

    /// Refuses flags that contradict each other, or that would be ignored.
    pub fn validate(&self, kind: ModelKind) -> Result<()> {
        let (ignored, models) = match kind {
            ModelKind::Tflite => (flags_of(&self.onnx), "TFLite"),
            ModelKind::Onnx => ([flags_of(&self.tflite), flags_of(&self.micro)].concat(), "ONNX"),
        };
        if let Some(name) = ignored.into_iter().find_map(|flag| flag.name) {
            bail!("--{name} has no effect on {models} models; leave it out");
        }
        if self.micro.backend()?.is_some() {
            let mut given = flags_of(self).into_iter().filter_map(|flag| flag.name);
            if let Some(name) = given.find(|name| !name.starts_with("micro_")) {
                bail!(
                    "--{name} has no effect on a microcontroller, whose firmware has its own kernels; leave it out"
                );
            }
        }
        ensure!(
            self.onnx.uses_provider() || self.onnx.execution_provider_options.is_none(),
            "the cpu provider takes no options; name another with --execution_provider"
        );
        ensure!(
            !self.is_linked() || self.runtime.is_none(),
            "--backend=tflitec uses the runtime that was linked in; leave --runtime out"
        );
        self.tflite.validate()
    }
}

impl TfliteSide {
    fn kernels(&self) -> Kernels {
        self.kernels.unwrap_or(if self.use_xnnpack { Kernels::Xnnpack } else { Kernels::Builtin })
    }

    fn validate(&self) -> Result<()> {
        let (kernels, has_accelerator) = (self.kernels(), self.accelerator.is_some());
        let has_plugin = self.external_delegate_path.is_some();
        let delegates = usize::from(has_plugin) + usize::from(self.use_nnapi) + usize::from(self.use_gpu);
        ensure!(
            kernels == Kernels::Xnnpack || !self.use_xnnpack,
            "--use_xnnpack contradicts --kernels={kernels}; give one"
        );
        ensure!(
            delegates + usize::from(kernels == Kernels::Xnnpack) + usize::from(has_accelerator) <= 1,
            "two delegates were chosen, and results could not tell which one computed; test one at a time"
        );
        ensure!(
            kernels != Kernels::Exact || delegates == 0,
            "the exact evaluator takes no delegate; to judge one by it, use `diff --baseline_kernels=exact`"
        );
        ensure!(
            !has_accelerator || self.kernels.is_none(),
            "--accelerator cannot be used with --kernels, since it leaves ops only to the builtin kernels"
        );
        ensure!(
            self.precision == Precision::Fp32
                || delegates > 0
                || self.accelerator.is_some_and(|own| own != Accelerator::Cpu),
            "--precision=fp16 would only loosen tolerances, since the CPU kernels compute in fp32; choose a GPU, NPU or delegate too"
        );
        ensure!(
            self.backend != "tflitec" || (delegates == 0 && !has_accelerator),
            "--backend=tflitec cannot apply that delegate; use the default backend"
        );
        ensure!(
            has_plugin || self.external_delegate_options.is_none(),
            "--external_delegate_options needs --external_delegate_path"
        );
        ensure!(self.use_gpu || self.gpu_delegate_path.is_none(), "--gpu_delegate_path needs --use_gpu");
        if let Some(folder) = self.plugin_dir.as_ref().map(InputPath::resolved) {
            ensure!(has_accelerator, "--plugin_dir needs --accelerator");
            ensure!(folder.is_dir(), "--plugin_dir={} is not a folder", folder.display());
        }
        Ok(())
    }

    fn delegate(&self) -> Result<Option<DelegateChoice>> {
        if let Some(path) = &self.external_delegate_path {
            let options = self.external_delegate_options.clone().unwrap_or_default().0;
            return Ok(Some(DelegateChoice::External { library: path.resolved(), options }));
        }
        if self.use_gpu {
            let library =
                self.gpu_delegate_path.as_ref().map(|path| library_in(&path.resolved(), GPU_LIBRARIES));
            return Ok(Some(DelegateChoice::Gpu { library: library.transpose()? }));
        }
        Ok(self.use_nnapi.then_some(DelegateChoice::Nnapi))
    }
}

impl OnnxSide {
    fn uses_provider(&self) -> bool {
        !["cpu", "cpuexecutionprovider"].contains(&self.execution_provider.to_lowercase().as_str())
    }

    #[cfg(feature = "onnx")]
    fn backend(
        &self,
        library: impl FnOnce() -> Result<std::path::PathBuf>,
        num_threads: usize,
    ) -> Result<Arc<dyn Backend>> {
        use crate::backend::onnx::{OnnxBackend, Provider};

        let provider = self.uses_provider().then(|| Provider {
            name: self.execution_provider.clone(),
            options: self.execution_provider_options.clone().unwrap_or_default().0,
            cpu_fallback: self.cpu_fallback,
        });
        Ok(Arc::new(OnnxBackend { library: library()?, provider, num_threads }))
    }

    #[cfg(not(feature = "onnx"))]
    fn backend(&self, _library: impl Sized, _num_threads: usize) -> Result<Arc<dyn Backend>> {
        bail!(crate::suite::onnx::LEFT_OUT)
    }
}
