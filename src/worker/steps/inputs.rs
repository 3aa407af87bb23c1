//! Shapes and fills an interpreter's inputs.

use anyhow::anyhow;

use super::{Stepper, find};
use crate::cases::{Data, Port};
use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, Value, element_count, shape_text, text};
use crate::util::text::counted;

#[derive(Clone, Default)]
pub(super) struct InputState<'a> {
    /// Allocating moves tensors, so after it an input holds whatever was there before.
    pub(super) filled: bool,
    /// What the case last set it to, and its shape then.
    pub(super) last_set: Option<(&'a Port, &'a Data, Vec<usize>)>,
}

impl<'a> Stepper<'a> {
    pub(super) fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        let changes = |layout: Option<(_, Vec<usize>)>| layout.is_some_and(|(_, now)| now != shape);
        if !self.run.workload.capabilities.resize && changes(self.interpreter.input_layout(input)?) {
            return Err(Fault::unsupported(format!(
                "this backend cannot resize an input to {}",
                shape_text(shape)
            )));
        }
        self.allocated = false;
        self.interpreter.resize(input, shape)
    }

    pub(super) fn zero_state(&mut self, names: &[String]) -> Result<(), Fault> {
        self.allocate()?;
        for name in names {
            match (find(self.run.model.inputs(), &Port::Name(name.clone()), "input"), name.parse()) {
                (Ok(input), _) => self.zero_input(input)?,
                (Err(_), Ok(tensor)) => self.interpreter.zero_tensor(tensor)?,
                (Err(unknown), Err(_)) => return Err(unknown),
            }
        }
        Ok(())
    }

    fn zero_input(&mut self, input: usize) -> Result<(), Fault> {
        // An input that cases cannot describe, such as a resource, is left as it is.
        if let Ok(Some((element_type, shape))) = self.interpreter.input_layout(input) {
            self.interpreter.set_input(input, &Tensor::zeros(element_type, shape)?.into())?;
        }
        self.inputs[input] = InputState { filled: true, last_set: None };
        Ok(())
    }

    /// A spec may leave an input out. It keeps its last value for as long as its shape stays, and is else zeros.
    pub(super) fn refill_input(&mut self, input: usize) -> Result<(), Fault> {
        let shape = self.interpreter.input_layout(input).ok().flatten().map(|(_, shape)| shape);
        match self.inputs[input].last_set.clone().filter(|(.., then)| Some(then) == shape.as_ref()) {
            Some((port, data, _)) => {
                let value = self.input_value(input, port, data)?;
                self.inputs[input].filled = true;
                self.interpreter.set_input(input, &value)
            }
            None => self.zero_input(input),
        }
    }

    /// The value to feed. A typed one brings its own shape, to which the input is resized.
    pub(super) fn input_value(&mut self, input: usize, port: &Port, data: &Data) -> Result<Value, Fault> {
        let invalid = |why: anyhow::Error| Fault::invalid(format!("input {port}: {why:#}"));
        match (data, self.interpreter.input_layout(input)?) {
            (_, Some((ElementType::String, _))) if !self.run.workload.capabilities.strings => {
                Err(Fault::unsupported(format!("this backend cannot feed a string input ({port})")))
            }
            (Data::Text(_), None) => {
                Err(invalid(anyhow!("the backend does not tell its type, which a spec needs")))
            }
            (Data::Text(values), Some((element_type, shape))) => {
                let flat = text::decode_input(values, element_type).map_err(invalid)?;
                let (given, wanted) = (flat.element_count(), element_count(&shape));
                if wanted != Some(given) {
                    let (given, shape) = (counted(given, "value"), shape_text(&shape));
                    return Err(invalid(anyhow!("the spec gives {given} for a tensor of {shape}")));
                }
                Ok(flat.reshaped(shape).map_err(invalid)?.into())
            }
            (Data::Value(value), layout) => {
                if let (Some(tensor), Some((element_type, shape))) = (value.as_tensor(), layout) {
                    if tensor.element_type() != element_type {
                        return Err(invalid(anyhow!(
                            "it is {}, and the model takes {element_type}",
                            tensor.element_type()
                        )));
                    }
                    if tensor.shape() != shape {
                        self.resize(input, tensor.shape())?;
                    }
                }
                Ok(value.clone())
            }
        }
    }
}
