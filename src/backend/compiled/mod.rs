//! LiteRT's CompiledModel API, where its GPU and NPU accelerators live.

mod api;
mod calls;
mod environment;
mod interpreter;
mod options;
mod plugins;
mod probe;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tflite_model::{Graph, ModelFile};

use self::api::Api;
use self::environment::Environment;
use self::interpreter::CompiledInterpreter;
pub use self::options::AcceleratorOption;
use super::aligned::Aligned;
use super::capture::QuietOutput;
use super::checked::Checked;
use super::tflite::Kernels;
use super::{
    Backend, BackendSettings, Capabilities, Interpreter, Machine, Model, Outline, PortInfo, Precision,
    Runtime, RuntimeApi, RuntimeInfo, StockBackend,
};
use crate::outcome::{Fault, ProblemKind, named_enum};

named_enum! {
    /// The hardware that is asked to compute. The builtin kernels get what it leaves.
    Accelerator {
        /// LiteRT's CPU accelerator, which is XNNPACK.
        Cpu = "cpu",
        /// The GPU, through whichever API the library was built for.
        Gpu = "gpu",
        /// An NPU, through its vendor's plug-ins.
        Npu = "npu",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompiledBackend {
    pub library: PathBuf,
    /// With `None`, the builtin kernels compute everything.
    pub accelerator: Option<Accelerator>,
    pub precision: Precision,
    /// Where vendors' libraries are, if not beside `library`.
    pub plugin_dir: Option<PathBuf>,
    pub options: Vec<AcceleratorOption>,
    pub num_threads: usize,
}

struct CompiledRuntime {
    settings: CompiledBackend,
    api: Api,
    environment: Option<Environment>,
}

impl CompiledBackend {
    fn plugin_folder(&self) -> &std::path::Path {
        self.plugin_dir.as_deref().unwrap_or(crate::util::files::folder_of(&self.library))
    }
}

impl Backend for CompiledBackend {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        Ok(Box::new(CompiledRuntime {
            settings: self.clone(),
            api: Api::open(&self.library)?,
            environment: None,
        }))
    }

    fn capabilities(&self) -> Capabilities {
        let is_off_cpu = matches!(self.accelerator, Some(Accelerator::Gpu | Accelerator::Npu));
        let machine = if is_off_cpu { Machine::Accelerator } else { Machine::Cpu };
        let lacks_compiler =
            self.accelerator == Some(Accelerator::Npu) && plugins::lacks_only_compiler(self.plugin_folder());
        Capabilities { lacks_compiler, strings: false, signatures: false, machine, ..Capabilities::default() }
    }

    fn without_delegate(&self) -> Option<Arc<dyn Backend>> {
        Some(Arc::new(Self { accelerator: None, ..self.clone() }))
    }

    fn settings(&self) -> Option<BackendSettings> {
        Some(BackendSettings(StockBackend::Compiled(self.clone())))
    }
}

impl Runtime for CompiledRuntime {
    fn info(&self) -> RuntimeInfo {
        let accelerator = self.settings.accelerator;
        let kernels = if accelerator == Some(Accelerator::Cpu) { Kernels::Xnnpack } else { Kernels::Builtin };
        RuntimeInfo {
            path: self.settings.library.display().to_string(),
            version: self.api.version(),
            kernels: kernels.to_string(),
            delegate: accelerator.map(|accelerator| accelerator.to_string()),
            precision: self.settings.precision.to_string(),
            api: Some(RuntimeApi::CompiledModel),
            ..RuntimeInfo::default()
        }
    }

    fn start(&mut self) -> Result<()> {
        let _quiet = QuietOutput::begin()?;
        self.environment = Some(Environment::new(&self.api, &self.settings)?);
        let first_line = |fault: Fault| fault.message.lines().next().unwrap_or_default().to_owned();
        if self.settings.accelerator == Some(Accelerator::Gpu) {
            // The accelerator registers even if there is no GPU. Every case would then fail in a way that a flag
            // can excuse, so the run is stopped here.
            probe::compile_relu(self).map_err(first_line).map_err(|reason| {
                let message = format!("the GPU accelerator cannot compile even a RELU: {reason}; check that a GPU driver is installed (Vulkan, on Linux)");
                Fault { kind: Some(ProblemKind::NoGpuDriver), ..Fault::error(message) }
            })?;
        }
        let library = &self.settings.library;
        if self.api.LiteRtGetRuntimeAbiVersion.is_none()
            && !crate::backend::library::is_default_library(library)
        {
            // Its functions may take other arguments than we pass, and that must not be blamed on its kernels.
            // A failed NPU compiler says nothing of that, and each case will report it.
            let is_abi_suspect = |fault: &Fault| fault.kind != Some(ProblemKind::NpuCompiler);
            if let Some(reason) = probe::run_relu(self).err().filter(is_abi_suspect).map(first_line) {
                bail!(
                    "{} does not tell its CompiledModel ABI, and cannot run even a RELU ({reason}), so its ABI may be one that this runner does not know; use LiteRT 2.4 or later",
                    library.display()
                );
            }
        }
        Ok(())
    }

    fn load<'a>(&'a self, bytes: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        self.load_with(bytes, Outline::drivable(Graph::read_outline(bytes)?.into())?)
    }

    fn load_file<'a>(&'a self, model: &'a ModelFile) -> Result<Box<dyn Model + 'a>, Fault> {
        self.load_with(model, Outline::drivable(model.outline()?)?)
    }
}

impl CompiledRuntime {
    fn load_with<'a>(&'a self, bytes: &'a [u8], outline: Outline) -> Result<Box<dyn Model + 'a>, Fault> {
        let environment =
            self.environment.as_ref().ok_or_else(|| Fault::error("the runtime was not started"))?;
        Ok(Box::new(CompiledModel {
            api: &self.api,
            environment,
            accelerator: self.settings.accelerator,
            outline,
            bytes: Aligned::new(bytes),
        }))
    }
}

struct CompiledModel<'a> {
    api: &'a Api,
    environment: &'a Environment,
    accelerator: Option<Accelerator>,
    outline: Outline,
    bytes: Aligned<'a>,
}

impl Model for CompiledModel<'_> {
    fn inputs(&self) -> &[PortInfo] {
        &self.outline.inputs
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outline.outputs
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        Ok(Box::new(Checked::new(CompiledInterpreter::new(self)?, self)))
    }
}
