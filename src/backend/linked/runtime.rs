//! The linked runtime and its models.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tflite_model::{Graph, ModelFile};

use super::interpreter::TflitecInterpreter;
use crate::backend::aligned::Aligned;
use crate::backend::checked::Checked;
use crate::backend::tflite::{Kernels, REFUSED_BY_VERIFIER};
use crate::backend::{
    Backend, BackendSettings, Capabilities, Interpreter, Model, Outline, PortInfo, Runtime, RuntimeApi,
    RuntimeInfo, StockBackend,
};
use crate::outcome::Fault;

/// The system has loaded the library already, so these settings are also the opened runtime.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tflitec {
    pub num_threads: usize,
}

impl Backend for Tflitec {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        Ok(Box::new(*self))
    }

    /// String inputs are left for the interpreter to refuse, because its message names a backend that takes them.
    fn capabilities(&self) -> Capabilities {
        Capabilities { signatures: false, ..Capabilities::default() }
    }

    fn settings(&self) -> Option<BackendSettings> {
        Some(BackendSettings(StockBackend::Linked(*self)))
    }
}

impl Runtime for Tflitec {
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo {
            path: "tensorflowlite_c (tflitec)".into(),
            version: tflitec::tf_lite_version().into(),
            kernels: Kernels::Builtin.to_string(),
            precision: "fp32".into(),
            api: Some(RuntimeApi::Interpreter),
            ..RuntimeInfo::default()
        }
    }

    fn load<'a>(&'a self, bytes: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        self.load_with(bytes, Outline::drivable(Graph::read_outline(bytes)?.into())?)
    }

    fn load_file<'a>(&'a self, model: &'a ModelFile) -> Result<Box<dyn Model + 'a>, Fault> {
        self.load_with(model, Outline::drivable(model.outline()?)?)
    }
}

impl Tflitec {
    fn load_with<'a>(&'a self, bytes: &'a [u8], outline: Outline) -> Result<Box<dyn Model + 'a>, Fault> {
        let bytes = Aligned::new(bytes);
        // SAFETY: moving an `Aligned` does not move its bytes, and `TflitecModel` drops it after the model.
        let kept: &'a [u8] = unsafe { &*std::ptr::from_ref(bytes.get()) };
        Ok(Box::new(TflitecModel {
            model: tflitec::model::Model::from_bytes(kept)
                .map_err(|_| Fault::invalid(REFUSED_BY_VERIFIER))?,
            _bytes: bytes,
            outline,
            num_threads: self.num_threads,
        }))
    }
}

struct TflitecModel<'a> {
    // Fields are dropped in this order.
    model: tflitec::model::Model<'a>,
    _bytes: Aligned<'a>,
    outline: Outline,
    num_threads: usize,
}

impl Model for TflitecModel<'_> {
    fn inputs(&self) -> &[PortInfo] {
        &self.outline.inputs
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outline.outputs
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        let interpreter = TflitecInterpreter::new(&self.model, &self.outline.graph, self.num_threads)?;
        Ok(Box::new(Checked::new(interpreter, self)))
    }
}
