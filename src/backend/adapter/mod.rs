//! Anything that reads a `.tflite` file from Python, through a small file that is called an adapter.
//!
//! Each worker starts a Python `process`, in which `host.py` runs the adapter. They exchange `message`s, with which
//! the `interpreter` runs a case. `litert.py` is the adapter that is built in.

mod interpreter;
mod message;
mod model;
mod partitions;
mod process;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tflite_model::ModelFile;

#[cfg(fuzzing)]
pub use self::message::read_replies;
use self::model::AdapterModel;
use self::process::Python;
use super::tflite::{DelegateChoice, Kernels};
use super::{
    Aftermath, Backend, BackendSettings, Capabilities, Machine, Model, Precision, Runtime, RuntimeApi,
    RuntimeInfo, StockBackend,
};
use crate::outcome::{Fault, ProblemKind};

/// What results call the kernels and the delegate of a user's adapter.
pub const ADAPTER: &str = "adapter";

#[derive(Clone, Serialize, Deserialize)]
pub enum AdapterBackend {
    /// A user's adapter. It counts as a delegate, which takes or declines each model whole.
    File {
        path: PathBuf,
        precision: Precision,
    },
    Litert(LitertSettings),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LitertSettings {
    pub kernels: Kernels,
    /// An external delegate's library, and its options.
    pub delegate: Option<(PathBuf, Vec<(String, String)>)>,
    pub precision: Precision,
    pub num_threads: usize,
}

impl LitertSettings {
    fn delegate_name(&self) -> Option<String> {
        let external =
            self.delegate.clone().map(|(library, options)| DelegateChoice::External { library, options });
        DelegateChoice::or_xnnpack(external, self.kernels).map(|choice| choice.name())
    }
}

impl Backend for AdapterBackend {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        let (info, python) = (RuntimeInfo::default(), Mutex::default());
        Ok(Box::new(AdapterRuntime { settings: self.clone(), info, timeout: Duration::MAX, python }))
    }

    fn capabilities(&self) -> Capabilities {
        let is_on_cpu = matches!(self, Self::Litert(LitertSettings { delegate: None, .. }));
        Capabilities {
            threads: false,
            signatures: false,
            is_remote: true,
            poisons_outputs: false,
            machine: if is_on_cpu { Machine::Cpu } else { Machine::Accelerator },
            ..Capabilities::default()
        }
    }

    fn without_delegate(&self) -> Option<Arc<dyn Backend>> {
        let Self::Litert(settings) = self else { return None };
        let kernels = settings.kernels.without_delegate();
        Some(Arc::new(Self::Litert(LitertSettings { kernels, delegate: None, ..settings.clone() })))
    }

    fn settings(&self) -> Option<BackendSettings> {
        Some(BackendSettings(StockBackend::Adapter(self.clone())))
    }
}

struct AdapterRuntime {
    settings: AdapterBackend,
    info: RuntimeInfo,
    timeout: Duration,
    /// `None` once the last one has ended or may be spoilt. The next case starts another.
    python: Mutex<Option<Python>>,
}

impl AdapterRuntime {
    fn python(&self) -> MutexGuard<'_, Option<Python>> {
        self.python.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn model(&self, file: Bytes) -> Result<Box<dyn Model + '_>, Fault> {
        let mut python = self.python();
        if python.is_none() {
            let lost = |why| Fault {
                kind: Some(ProblemKind::NoDelegate),
                ..Fault::error(format!("the adapter has worked, but now {why:#}"))
            };
            *python = Some(Python::start(&self.settings).map_err(lost)?.0);
        }
        Ok(Box::new(AdapterModel::new(self, file)?))
    }
}

impl Runtime for AdapterRuntime {
    fn info(&self) -> RuntimeInfo {
        self.info.clone()
    }

    fn start(&mut self) -> Result<()> {
        let (python, started) = Python::start(&self.settings)?;
        let (path, kernels, delegate, precision) = match &self.settings {
            AdapterBackend::File { path, precision } => {
                super::loaded::note_opened(path);
                (path.display().to_string(), ADAPTER.into(), Some(ADAPTER.into()), precision)
            }
            AdapterBackend::Litert(litert) => {
                let delegate = litert.delegate.iter().map(|(library, _)| library);
                started.libraries.iter().chain(delegate).for_each(|file| super::loaded::note_opened(file));
                (started.name, litert.kernels.to_string(), litert.delegate_name(), &litert.precision)
            }
        };
        self.info = RuntimeInfo {
            path,
            version: started.version,
            kernels,
            delegate,
            precision: precision.to_string(),
            api: Some(RuntimeApi::Python),
            ..RuntimeInfo::default()
        };
        *self.python() = Some(python);
        Ok(())
    }

    fn load<'a>(&'a self, model: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        self.model(Bytes::copy_from_slice(model))
    }

    fn load_file<'a>(&'a self, model: &'a ModelFile) -> Result<Box<dyn Model + 'a>, Fault> {
        self.model(Bytes::clone(model))
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    /// An engine that has raised an exception may be left in a bad state. After an error, the next case therefore gets
    /// a new process. Models are declined too often for that, so a failure after one of those is tried again instead.
    fn recover(&self, case: Aftermath) -> Result<bool> {
        let mut python = self.python();
        let Some(process) = python.as_mut() else { return Ok(false) };
        let is_in_doubt = case.outcome.may_be_flaky() && process.declined_earlier_case;
        process.declined_earlier_case |= process.declined;
        if is_in_doubt || case.may_have_strayed {
            process.spoil();
        }
        if !process.renew() {
            *python = None;
        }
        Ok(is_in_doubt)
    }
}
