//! The value of `--adapter`.

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::engine::{Delegate, Engine, Library};
use super::{FlagValue, InputPath};
use crate::backend::Precision;
use crate::backend::adapter::{AdapterBackend, LitertSettings};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "FlagValue")]
pub enum Adapter {
    Litert,
    File(InputPath),
}

impl From<OsString> for Adapter {
    fn from(word: OsString) -> Self {
        if word == "litert" { Self::Litert } else { Self::File(word.into()) }
    }
}

impl From<Adapter> for FlagValue {
    fn from(adapter: Adapter) -> Self {
        match adapter {
            Adapter::Litert => Self::Text("litert".into()),
            Adapter::File(path) => path.into(),
        }
    }
}

pub(super) fn from_file(path: &InputPath, precision: Precision) -> Result<Engine> {
    let path = std::path::absolute(path.resolved())?;
    ensure!(
        path.is_file(),
        "the adapter {} is not a file; name a .py file, or `litert` for the built-in one",
        path.display()
    );
    Ok(Engine::Adapter(AdapterBackend::File { path, precision }))
}

/// The Python interpreter, set up as the other flags would set up a library.
pub(super) fn litert_like(engine: Engine) -> Result<Engine> {
    let (Library { path, num_threads }, kernels, delegate, precision) = match engine {
        Engine::Cpu { library, kernels } => (library, kernels, None, Precision::Fp32),
        Engine::Delegate { library, delegate: Delegate::External { path, options }, kernels, precision } => {
            (library, kernels, Some((path.resolved(), options.0)), precision)
        }
        _ => bail!(
            "--adapter=litert has only the builtin, reference and XNNPACK kernels, and --external_delegate_path; choose one of those"
        ),
    };
    ensure!(path.is_none(), "--adapter=litert uses the library of its Python package; leave --runtime out");
    Ok(Engine::Adapter(AdapterBackend::Litert(LitertSettings { kernels, delegate, precision, num_threads })))
}
