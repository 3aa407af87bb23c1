//! The exact evaluator as a side. It needs no library.

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::checked::Checked;
use super::tflite::{Kernels, check_writable};
use super::{
    Backend, BackendSettings, Capabilities, Interpreter, Model, Outline, OwnBackend, PortInfo, Precision,
    Runtime, RuntimeInfo,
};
use crate::exact::{Evaluator, Limits};
use crate::model::{Graph, ModelFile};
use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, Value};

/// There is nothing to open, so these settings are also the runtime.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ExactBackend {
    /// That of the kernels which are judged by its bounds.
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
        Some(BackendSettings(OwnBackend::Exact(*self)))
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
        let Outline { graph, inputs, outputs } = Outline::drivable(Arc::new(Graph::read(bytes)?))?;
        Evaluator::check(&graph)?;
        let limits = Limits::default().for_data_of(bytes.len());
        Ok(Box::new(ExactModel { graph, inputs, outputs, limits, precision: self.precision }))
    }
}

struct ExactModel {
    graph: Arc<Graph>,
    inputs: Vec<PortInfo>,
    outputs: Vec<PortInfo>,
    limits: Limits,
    precision: Precision,
}

impl Model for ExactModel {
    fn inputs(&self) -> &[PortInfo] {
        &self.inputs
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outputs
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        let main = self.graph.main();
        let interpreter = ExactInterpreter {
            model: self,
            evaluator: Evaluator::new(&self.graph, self.limits, self.precision == Precision::Fp16),
            shapes: main.inputs.iter().map(|input| main.tensors[*input].shape.clone()).collect(),
            inputs: vec![None; main.inputs.len()],
            outputs: Vec::new(),
        };
        Ok(Box::new(Checked::new(interpreter, self)))
    }
}

struct ExactInterpreter<'a> {
    model: &'a ExactModel,
    evaluator: Evaluator<'a>,
    shapes: Vec<Vec<usize>>,
    inputs: Vec<Option<Tensor>>,
    outputs: Vec<Tensor>,
}

impl Interpreter for ExactInterpreter<'_> {
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        let main = self.model.graph.main();
        let tensor = &main.tensors[main.inputs[input]];
        let unfed = || Fault::unsupported(format!("a case cannot feed an input of {}", tensor.tensor_type));
        Ok(Some((tensor.element_type().ok_or_else(unfed)?, self.shapes[input].clone())))
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        self.shapes[input] = shape.into();
        Ok(())
    }

    fn allocate(&mut self) -> Result<(), Fault> {
        self.evaluator.reset();
        Ok(())
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        check_writable(&self.model.graph, input)?;
        self.inputs[input] = value.as_tensor().cloned();
        Ok(())
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        let shaped = |(number, input): (usize, &Option<Tensor>)| {
            let input = input.clone().and_then(|input| input.reshaped(self.shapes[number].clone()).ok());
            input.ok_or_else(|| {
                Fault::unsupported(format!("input {number} has no value that a case can give"))
            })
        };
        let inputs = self.inputs.iter().enumerate().map(shaped).collect::<Result<Vec<_>, _>>()?;
        self.outputs = self.evaluator.invoke(&inputs)?;
        Ok(())
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        Ok(self.outputs[output].clone().into())
    }

    fn zero_tensor(&mut self, index: usize) -> Result<(), Fault> {
        if self.model.graph.main().tensors.get(index).is_none_or(|tensor| tensor.is_constant()) {
            return Err(Fault::invalid(format!(
                "init_state names tensor {index}, which is missing or constant"
            )));
        }
        self.evaluator.reset_variable(index);
        Ok(())
    }
}
