use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use clap::Args;

use super::{Switch, count_up_to, heading, one_of};
use crate::backend::Backend;
use crate::backend::tflite::{DelegateChoice, Kernels, TfliteBackend};
use crate::runtime::{TFLITE, locate};

#[derive(Args, Clone)]
#[command(next_help_heading = heading::SIDE)]
pub struct SideFlags {
    /// The library under test [default: $TFLITE_RUNTIME, one beside the binary, or the cached default]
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
        delegates.extend(self.use_gpu.then_some(DelegateChoice::Gpu));
        ensure!(
            delegates.len() + usize::from(kernels == Kernels::Xnnpack) <= 1,
            "two delegates were chosen, and results could not tell which one computed; test one at a time"
        );
        if self.backend == "tflitec" {
            ensure!(
                self.runtime.is_none(),
                "--backend=tflitec uses the runtime that was linked in; leave --runtime out"
            );
            ensure!(
                delegates.is_empty(),
                "--backend=tflitec cannot apply that delegate; use the default backend"
            );
            return crate::backend::linked::backend(kernels, self.num_threads);
        }
        Ok(Arc::new(TfliteBackend {
            library: self.library()?,
            kernels,
            delegate: delegates.pop(),
            num_threads: self.num_threads,
        }))
    }

    /// The TFLite library's file, fetched if need be.
    pub fn library(&self) -> Result<PathBuf> {
        locate(&TFLITE, self.runtime.as_deref().map(crate::device::resolve_path).as_deref(), self.offline)
    }

    /// Whether workers would compete for one device.
    pub fn shares_hardware(&self) -> bool {
        self.external_delegate_path.is_some() || self.use_nnapi || self.use_gpu
    }

    fn external_delegate(&self) -> Result<Option<DelegateChoice>> {
        let Some(path) = &self.external_delegate_path else { return Ok(None) };
        let pairs = self
            .external_delegate_options
            .iter()
            .flat_map(|list| list.split(';'))
            .filter(|pair| !pair.trim().is_empty());
        let option = |pair: &str| {
            let (key, value) = pair
                .split_once(':')
                .ok_or_else(|| anyhow!("the delegate option \"{pair}\" is not KEY:VALUE"))?;
            Ok((key.trim().into(), value.trim().into()))
        };
        let options = pairs.map(option).collect::<Result<_>>()?;
        Ok(Some(DelegateChoice::External { library: crate::device::resolve_path(path), options }))
    }
}
