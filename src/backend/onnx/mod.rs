//! ONNX Runtime, loaded at run time.
//!
//! `ort` opens the library and its sessions. Values and runs go through its bindings of the C API, since
//! its own wrappers have no empty optionals or sequences, and do not let threads share a session.

mod provider;
mod session;
mod value;
mod variables;
mod wire;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, ensure};
use ort::environment::Environment;
use ort::logging::LogLevel;
use ort::session::Session;
use ort::session::builder::SessionBuilder;
use ort::sys::OrtApiBase;
use serde::{Deserialize, Serialize};

use super::library::Library;
use super::{
    Backend, BackendSettings, Capabilities, Machine, Model, Provider, Runtime, RuntimeInfo, StockBackend,
};
use crate::outcome::Fault;

/// Calls a function of the C API that returns a status. To be used in an `unsafe` block.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        ort::Error::result_from_status((ort::api().$function)($($argument),*))
    };
}
use call;

/// `ort` allows a process one library and one environment, for good.
static LIBRARY: Mutex<Option<PathBuf>> = Mutex::new(None);
static ENVIRONMENT: Mutex<Option<Environment>> = Mutex::new(None);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OnnxBackend {
    pub library: PathBuf,
    /// `None` for the CPU.
    pub provider: Option<Provider>,
    pub num_threads: usize,
}

struct OnnxRuntime {
    settings: OnnxBackend,
    library: Library,
    version: String,
}

impl Backend for OnnxBackend {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        let mut loaded = LIBRARY.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let file = self.library.canonicalize().unwrap_or_else(|_| self.library.clone());
        if let Some(earlier) = &*loaded {
            ensure!(*earlier == file, "a process can load one ONNX Runtime, and has {}", earlier.display());
        }
        variables::set_defaults();
        let library = Library::open(&self.library)?;
        let version = version(library).ok_or_else(|| {
            anyhow!(
                "{} is not ONNX Runtime, which ONNX cases need; name one with --runtime, or leave that out",
                self.library.display()
            )
        })?;
        drop(ort::init_from(&file)?);
        *loaded = Some(file);
        let provider = self.provider.as_ref().map(Provider::resolve).transpose()?;
        Ok(Box::new(OnnxRuntime { settings: Self { provider, ..self.clone() }, library, version }))
    }

    fn capabilities(&self) -> Capabilities {
        let machine = if self.provider.is_some() { Machine::Accelerator } else { Machine::Cpu };
        Capabilities { machine, ..Capabilities::default() }
    }

    fn without_delegate(&self) -> Option<Arc<dyn Backend>> {
        Some(Arc::new(Self { provider: None, ..self.clone() }))
    }

    fn settings(&self) -> Option<BackendSettings> {
        Some(BackendSettings(StockBackend::Onnx(self.clone())))
    }
}

fn version(library: Library) -> Option<String> {
    // SAFETY: this is the signature in the C header, and both results are static.
    unsafe {
        let base = library.function::<unsafe extern "C" fn() -> *const OrtApiBase>("OrtGetApiBase")?();
        Some(std::ffi::CStr::from_ptr((base.as_ref()?.GetVersionString)()).to_string_lossy().into_owned())
    }
}

/// Options for a session on the CPU.
fn plain_options(num_threads: usize) -> ort::Result<SessionBuilder> {
    let mut made = ENVIRONMENT.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let environment = match &mut *made {
        Some(environment) => environment,
        none => {
            let environment = ort::init().with_telemetry(false).build()?;
            // It would print every error that it also returns.
            environment.set_log_level(LogLevel::Fatal);
            none.insert(environment)
        }
    };
    let released_only = if variables::released_opsets_only() { "1" } else { "0" };
    let options = Session::builder(environment)?.with_intra_threads(num_threads)?;
    Ok(options.with_config_entry("session.allow_released_opsets_only", released_only)?)
}

impl OnnxRuntime {
    fn options(&self) -> ort::Result<SessionBuilder> {
        let options = plain_options(self.settings.num_threads)?;
        match &self.settings.provider {
            Some(provider) => provider.append(options, self.library),
            None => Ok(options),
        }
    }
}

impl Runtime for OnnxRuntime {
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo {
            path: self.settings.library.display().to_string(),
            version: self.version.clone(),
            kernels: "onnxruntime".into(),
            delegate: self.settings.provider.as_ref().map(Provider::short_name),
            precision: "fp32".into(),
            ..RuntimeInfo::default()
        }
    }

    fn start(&mut self) -> Result<()> {
        let what = self.settings.provider.as_ref().map_or("ONNX Runtime", |provider| &provider.name);
        self.options().map(drop).map_err(|error| anyhow!("cannot start {what}: {error}"))
    }

    fn load<'a>(&'a self, model: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        let session = self.options()?.commit_from_memory(model)?;
        let delegation = self.settings.provider.as_ref().and_then(|provider| provider.delegation(model));
        Ok(Box::new(session::OnnxModel::new(session, delegation)?))
    }
}
