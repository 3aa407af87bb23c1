//! A session, which threads share, and the values of one thread's run.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use ort::AsPointer;
use ort::session::Session;
use ort::value::{Outlet, ValueType};

use super::value::{OrtValue, element_type_of};
use super::{call, plain_options, wire};
use crate::backend::checked::Checked;
use crate::backend::{Delegation, Interpreter, Model, PortInfo};
use crate::outcome::Fault;
use crate::tensor::{ElementType, Value};

pub struct OnnxModel {
    session: Session,
    inputs: Ports,
    outputs: Ports,
    delegation: Option<Delegation>,
}

struct Ports {
    info: Vec<PortInfo>,
    names: Vec<CString>,
}

impl Ports {
    fn new(outlets: &[Outlet]) -> ort::Result<Self> {
        let info = |outlet: &Outlet| PortInfo { names: vec![outlet.name().into()], ..PortInfo::default() };
        let names = outlets.iter().map(|outlet| CString::new(outlet.name())).collect::<Result<_, _>>()?;
        Ok(Self { info: outlets.iter().map(info).collect(), names })
    }
}

impl OnnxModel {
    pub fn new(session: Session, delegation: Option<Delegation>) -> ort::Result<Self> {
        let (inputs, outputs) = (Ports::new(session.inputs())?, Ports::new(session.outputs())?);
        Ok(Self { session, inputs, outputs, delegation })
    }

    /// An input with no value is left out, which is how an empty optional is given.
    pub fn run(&self, inputs: &[Option<OrtValue>]) -> ort::Result<Vec<OrtValue>> {
        let given = self.inputs.names.iter().zip(inputs);
        let (names, values): (Vec<_>, Vec<_>) =
            given.filter_map(|(name, value)| Some((name.as_ptr(), value.as_ref()?.pointer()))).unzip();
        let wanted: Vec<_> = self.outputs.names.iter().map(|name| name.as_ptr()).collect();
        let mut outputs = vec![null_mut(); wanted.len()];
        // SAFETY: each array has the length given, threads may run one session at once, and the outputs are ours.
        unsafe {
            let session = self.session.ptr().cast_mut();
            call!(Run(
                session,
                null(),
                names.as_ptr(),
                values.as_ptr(),
                values.len(),
                wanted.as_ptr(),
                wanted.len(),
                outputs.as_mut_ptr()
            ))?;
            outputs.into_iter().map(|output| OrtValue::adopt(output)).collect()
        }
    }
}

impl Model for OnnxModel {
    fn inputs(&self) -> &[PortInfo] {
        &self.inputs.info
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outputs.info
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        let inputs = self.inputs.info.iter().map(|_| None).collect();
        Ok(Box::new(Checked::new(Run { model: self, inputs, outputs: Vec::new() }, self)))
    }
}

struct Run<'a> {
    model: &'a OnnxModel,
    inputs: Vec<Option<OrtValue>>,
    outputs: Vec<OrtValue>,
}

impl Interpreter for Run<'_> {
    fn input_layout(&self, _: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        Ok(None)
    }

    /// Every value brings its own shape.
    fn resize(&mut self, _: usize, _: &[usize]) -> Result<(), Fault> {
        Ok(())
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        self.inputs[input] = input_value(value, self.model.session.inputs()[input].dtype())?;
        Ok(())
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        self.outputs.clear();
        self.outputs = self.model.run(&self.inputs)?;
        Ok(())
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        self.outputs.get(output).ok_or_else(|| Fault::error("the model has not run"))?.read()
    }

    fn delegation(&self) -> Option<Delegation> {
        self.model.delegation.clone()
    }
}

/// A copy for an input of the `declared` type. `None` for an empty optional.
fn input_value(value: &Value, declared: &ValueType) -> Result<Option<OrtValue>, Fault> {
    match value {
        Value::Tensor(tensor) => OrtValue::from_tensor(tensor).map(Some),
        Value::Optional(None) => Ok(None),
        Value::Optional(Some(content)) => input_value(content, declared),
        Value::Sequence(items) if items.is_empty() => empty_sequence(declared).map(Some),
        Value::Sequence(items) => OrtValue::from_items(items).map(Some),
    }
}

/// The C API cannot make an empty sequence, so a model of one op does.
fn empty_sequence(declared: &ValueType) -> Result<OrtValue, Fault> {
    match declared {
        ValueType::Optional(inner) | ValueType::Sequence(inner) => empty_sequence(inner),
        ValueType::Tensor { ty, .. } => {
            let element_type = element_type_of(ort::sys::ONNXTensorElementDataType::from(*ty) as i32)?;
            let session = plain_options(1)?.commit_from_memory(&wire::empty_sequence_model(element_type))?;
            let outputs = OnnxModel::new(session, None)?.run(&[])?;
            outputs.into_iter().next().ok_or_else(|| Fault::error("no empty sequence could be made"))
        }
        _ => Err(Fault::unsupported(format!("an empty sequence of {declared} cannot be made"))),
    }
}
