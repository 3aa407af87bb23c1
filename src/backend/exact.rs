//! The exact evaluator as a side. It needs no library.

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tflite_exact::{Evaluator, Limits};
use tflite_model::{Graph, ModelFile};

use super::checked::Checked;
use super::held_inputs::HeldInputs;
use super::tflite::Kernels;
use super::{
    Backend, BackendSettings, Capabilities, Interpreter, Model, Outline, PortInfo, Precision, Runtime,
    RuntimeInfo, StockBackend,
};
use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, Value, unwrapped, wrapped};

impl From<tflite_exact::Error> for Fault {
    fn from(error: tflite_exact::Error) -> Self {
        match error {
            tflite_exact::Error::Invalid(message) => Self::error(message),
            tflite_exact::Error::Unsupported(message) => Self::unsupported(message),
        }
    }
}

/// There is nothing to open, so these settings are also the runtime.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ExactBackend {
    /// The precision of the kernels under test, which decides how wide the bounds are.
    pub precision: Precision,
}

impl Backend for ExactBackend {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        Ok(Box::new(*self))
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { signatures: false, ..Capabilities::default() }
    }

    fn settings(&self) -> Option<BackendSettings> {
        Some(BackendSettings(StockBackend::Exact(*self)))
    }
}

impl Runtime for ExactBackend {
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo {
            path: env!("CARGO_PKG_NAME").into(),
            version: env!("CARGO_PKG_VERSION").into(),
            kernels: Kernels::Exact.to_string(),
            precision: self.precision.to_string(),
            ..RuntimeInfo::default()
        }
    }

    fn load<'a>(&'a self, bytes: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        self.model(&Bytes::copy_from_slice(bytes))
    }

    fn load_file<'a>(&'a self, model: &'a ModelFile) -> Result<Box<dyn Model + 'a>, Fault> {
        self.model(model)
    }
}

impl ExactBackend {
    fn model(&self, bytes: &Bytes) -> Result<Box<dyn Model>, Fault> {
        let outline = Outline::drivable(Arc::new(Graph::read(bytes)?))?;
        Evaluator::check(&outline.graph)?;
        let limits = Limits::default().for_data_of(bytes.len());
        Ok(Box::new(ExactModel { outline, limits, precision: self.precision }))
    }
}

struct ExactModel {
    outline: Outline,
    limits: Limits,
    precision: Precision,
}

impl Model for ExactModel {
    fn inputs(&self) -> &[PortInfo] {
        &self.outline.inputs
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outline.outputs
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        let interpreter = ExactInterpreter {
            model: self,
            evaluator: Evaluator::new(&self.outline.graph, self.limits, self.precision == Precision::Fp16),
            inputs: HeldInputs::new(&self.outline),
            outputs: Vec::new(),
        };
        Ok(Box::new(Checked::new(interpreter, self)))
    }
}

struct ExactInterpreter<'a> {
    model: &'a ExactModel,
    evaluator: Evaluator<'a>,
    inputs: HeldInputs<'a>,
    outputs: Vec<Tensor>,
}

impl Interpreter for ExactInterpreter<'_> {
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        self.inputs.layout(input)
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        self.inputs.shapes[input] = shape.into();
        Ok(())
    }

    fn allocate(&mut self) -> Result<(), Fault> {
        self.evaluator.reset();
        Ok(())
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        self.inputs.set(input, value)
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        self.outputs = wrapped(self.evaluator.invoke(&unwrapped(&self.inputs.all()?))?);
        Ok(())
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        Ok(self.outputs[output].clone().into())
    }

    fn zero_tensor(&mut self, index: usize) -> Result<(), Fault> {
        if self.model.outline.graph.main().tensors.get(index).is_none_or(|tensor| tensor.is_constant()) {
            return Err(Fault::invalid(format!(
                "init_state names tensor {index}, which is missing or constant"
            )));
        }
        self.evaluator.reset_variable(index);
        Ok(())
    }
}
