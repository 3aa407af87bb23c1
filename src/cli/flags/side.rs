use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Args;

use super::{Switch, count_up_to, heading, one_of};
use crate::backend::compiled::{Accelerator, CompiledBackend};
use crate::backend::tflite::{DelegateChoice, GPU_LIBRARIES, Kernels, TfliteBackend};
use crate::backend::{Backend, InHalfPrecision, Precision};
use crate::device::resolve_path;
use crate::runtime::{TFLITE, library_in, locate};

#[derive(Args, Clone)]
#[command(next_help_heading = heading::SIDE)]
pub struct SideFlags {
    /// The library under test, or an .aar or .apk that holds it [default: $TFLITE_RUNTIME, one beside the binary, or the cached default]
    #[arg(long, value_name = "LIB")]
    pub runtime: Option<PathBuf>,
    /// Never download anything
    #[arg(long, switch = false)]
    pub offline: bool,
    /// `tflitec` uses the runtime that was linked in, in builds with that feature
    #[arg(long, default_value = "dynamic", value_parser = ["dynamic", "tflitec"], hide_short_help = true)]
    backend: String,
    /// The CPU kernels [default: builtin]
    #[arg(long, value_parser = one_of(Kernels::ALL))]
    kernels: Option<Kernels>,
    /// Threads for each interpreter
    #[arg(long = "num_threads", value_name = "N", default_value = "1", value_parser = count_up_to(1024))]
    pub num_threads: usize,
    /// Run through LiteRT's CompiledModel API, on this hardware
    #[arg(long, value_parser = one_of(Accelerator::ALL), conflicts_with = "kernels")]
    accelerator: Option<Accelerator>,
    /// The floats that the GPU, NPU or delegate computes in; fp16 loosens float tolerances
    #[arg(long, default_value = "fp32", value_parser = one_of(Precision::ALL))]
    precision: Precision,
    /// The folder with the accelerator's or its vendor's libraries [default: the runtime's]
    #[arg(long = "plugin_dir", value_name = "DIR", requires = "accelerator", hide_short_help = true)]
    plugin_dir: Option<PathBuf>,
    /// A delegate plug-in to test
    #[arg(long = "external_delegate_path", value_name = "LIB")]
    external_delegate_path: Option<PathBuf>,
    /// Its options
    #[arg(long = "external_delegate_options", value_name = "K:V;K:V", requires = "external_delegate_path")]
    external_delegate_options: Option<String>,
    /// The same as --kernels=xnnpack
    #[arg(long = "use_xnnpack", switch = false, hide_short_help = true)]
    use_xnnpack: bool,
    /// Apply the NNAPI delegate
    #[arg(long = "use_nnapi", switch = false, hide_short_help = true)]
    use_nnapi: bool,
    /// Apply the classic GPU delegate
    #[arg(long = "use_gpu", switch = false, hide_short_help = true)]
    use_gpu: bool,
    /// Its library or .aar, where that is neither the runtime nor beside it
    #[arg(long = "gpu_delegate_path", value_name = "LIB", hide_short_help = true)]
    gpu_delegate_path: Option<PathBuf>,
}

impl SideFlags {
    /// The backend for TFLite models.
    pub fn backend(&self) -> Result<Arc<dyn Backend>> {
        let kernels =
            self.kernels.unwrap_or(if self.use_xnnpack { Kernels::Xnnpack } else { Kernels::Builtin });
        ensure!(
            kernels == Kernels::Xnnpack || !self.use_xnnpack,
            "--use_xnnpack contradicts --kernels={kernels}; give one"
        );
        let mut delegates = Vec::from_iter(self.external_delegate()?);
        delegates.extend(self.use_nnapi.then_some(DelegateChoice::Nnapi));
        delegates.extend(self.gpu_delegate()?);
        ensure!(
            delegates.len()
                + usize::from(kernels == Kernels::Xnnpack)
                + usize::from(self.accelerator.is_some())
                <= 1,
            "two delegates were chosen, and results could not tell which one computed; test one at a time"
        );
        ensure!(
            self.precision == Precision::Fp32 || self.shares_hardware(),
            "--precision=fp16 would only loosen tolerances, since the CPU kernels compute in fp32; choose a GPU, NPU or delegate too"
        );
        if self.backend == "tflitec" {
            ensure!(
                self.runtime.is_none(),
                "--backend=tflitec uses the runtime that was linked in; leave --runtime out"
            );
            ensure!(
                delegates.is_empty() && self.accelerator.is_none(),
                "--backend=tflitec cannot apply that delegate; use the default backend"
            );
            return crate::backend::linked::backend(kernels, self.num_threads);
        }
        if let Some(accelerator) = self.accelerator {
            return self.compiled_backend(accelerator);
        }
        let backend = TfliteBackend {
            library: self.library()?,
            kernels,
            delegate: delegates.pop(),
            num_threads: self.num_threads,
        };
        Ok(if self.precision == Precision::Fp16 {
            Arc::new(InHalfPrecision(backend))
        } else {
            Arc::new(backend)
        })
    }

    /// The TFLite library's file, fetched if need be.
    pub fn library(&self) -> Result<PathBuf> {
        locate(&TFLITE, self.runtime.as_deref().map(resolve_path).as_deref(), self.offline)
    }

    /// Whether workers would compete for one device.
    pub fn shares_hardware(&self) -> bool {
        self.external_delegate_path.is_some()
            || self.use_nnapi
            || self.use_gpu
            || self.accelerator.is_some_and(|accelerator| accelerator != Accelerator::Cpu)
    }

    fn compiled_backend(&self, accelerator: Accelerator) -> Result<Arc<dyn Backend>> {
        let plugin_dir = self.plugin_dir.as_deref().map(resolve_path);
        if let Some(folder) = &plugin_dir {
            ensure!(folder.is_dir(), "--plugin_dir={} is not a folder", folder.display());
        }
        let (precision, num_threads) = (self.precision, self.num_threads);
        Ok(Arc::new(CompiledBackend {
            library: self.library()?,
            accelerator,
            precision,
            plugin_dir,
            num_threads,
        }))
    }

    fn gpu_delegate(&self) -> Result<Option<DelegateChoice>> {
        ensure!(self.use_gpu || self.gpu_delegate_path.is_none(), "--gpu_delegate_path needs --use_gpu");
        let library = self
            .gpu_delegate_path
            .as_ref()
            .map(|path| library_in(&resolve_path(path), GPU_LIBRARIES))
            .transpose()?;
        Ok(self.use_gpu.then_some(DelegateChoice::Gpu { library, precision: self.precision }))
    }

    fn external_delegate(&self) -> Result<Option<DelegateChoice>> {
        let Some(path) = &self.external_delegate_path else { return Ok(None) };
        let options = super::key_values(self.external_delegate_options.as_deref())?;
        Ok(Some(DelegateChoice::External { library: resolve_path(path), options }))
    }
}
