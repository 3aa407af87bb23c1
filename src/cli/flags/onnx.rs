use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::{SideFlags, Switch, heading};
use crate::backend::Backend;
use crate::cli::Given;
use crate::suite::ModelKind;

/// The flags of "What computes" that are for ONNX alone, and those that are for either runtime.
const OWN: [&str; 3] = ["execution_provider", "execution_provider_options", "cpu_fallback"];
const COMMON: [&str; 3] = ["runtime", "offline", "num_threads"];

#[derive(Args, Clone)]
#[command(next_help_heading = heading::SIDE)]
pub struct OnnxFlags {
    /// For ONNX cases: cpu, xnnpack, cuda, or any other that the library has
    #[arg(long = "execution_provider", value_name = "NAME", default_value = "cpu")]
    execution_provider: String,
    /// Its options
    #[arg(long = "execution_provider_options", value_name = "K:V;K:V", hide_short_help = true)]
    execution_provider_options: Option<String>,
    /// Run on the CPU the nodes that the provider does not take, instead of calling the case unsupported
    #[arg(long = "cpu_fallback", switch = false, hide_short_help = true)]
    cpu_fallback: bool,
}

impl OnnxFlags {
    /// The backend for this kind of model. A flag that it would ignore is refused.
    pub fn backend_for(&self, kind: ModelKind, side: &SideFlags, given: &Given) -> Result<Arc<dyn Backend>> {
        let is_onnx = kind == ModelKind::Onnx;
        let set = given.flags.iter().filter(|flag| flag.heading == heading::SIDE && flag.value != "false");
        let mut names = set.filter_map(|flag| flag.name.as_deref());
        if let Some(name) = names.find(|name| !COMMON.contains(name) && OWN.contains(name) != is_onnx) {
            bail!(
                "--{name} has no effect on {} models; leave it out",
                if is_onnx { "ONNX" } else { "TFLite" }
            );
        }
        ensure!(
            self.uses_provider() || self.execution_provider_options.is_none(),
            "the cpu provider takes no options; name another with --execution_provider"
        );
        if is_onnx { self.backend(side) } else { side.backend() }
    }

    pub fn uses_provider(&self) -> bool {
        !["cpu", "cpuexecutionprovider"].contains(&self.execution_provider.to_lowercase().as_str())
    }

    #[cfg(feature = "onnx")]
    fn backend(&self, side: &SideFlags) -> Result<Arc<dyn Backend>> {
        use crate::backend::onnx::{OnnxBackend, Provider};
        use crate::runtime::{ONNX_RUNTIME, locate};

        let provider = Provider {
            name: self.execution_provider.clone(),
            options: super::key_values(self.execution_provider_options.as_deref())?,
            cpu_fallback: self.cpu_fallback,
        };
        let given = side.runtime.as_deref().map(crate::device::resolve_path);
        Ok(Arc::new(OnnxBackend {
            library: locate(&ONNX_RUNTIME, given.as_deref(), side.offline)?,
            provider: self.uses_provider().then_some(provider),
            num_threads: side.num_threads,
        }))
    }

    #[cfg(not(feature = "onnx"))]
    fn backend(&self, _: &SideFlags) -> Result<Arc<dyn Backend>> {
        bail!(crate::suite::onnx::LEFT_OUT)
    }
}
