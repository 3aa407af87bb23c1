//! Inputs that a backend keeps on the host until the invoke.

use super::Outline;
use super::tensor_io::check_writable;
use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, Value};

pub struct HeldInputs<'a> {
    outline: &'a Outline,
    pub shapes: Vec<Vec<usize>>,
    values: Vec<Option<Tensor>>,
}

impl<'a> HeldInputs<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        let main = outline.graph.main();
        let shapes = main.inputs.iter().map(|input| main.tensors[*input].shape.clone()).collect();
        Self { outline, shapes, values: vec![None; main.inputs.len()] }
    }

    pub fn layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        let main = self.outline.graph.main();
        let tensor = &main.tensors[main.inputs[input]];
        let unfed = || Fault::unsupported(format!("a case cannot feed an input of {}", tensor.tensor_type));
        Ok(Some((tensor.element_type().ok_or_else(unfed)?, self.shapes[input].clone())))
    }

    pub fn set(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        check_writable(&self.outline.graph, input)?;
        self.values[input] = value.as_tensor().cloned();
        Ok(())
    }

    /// Each input, in its present shape.
    pub fn all(&self) -> Result<Vec<Tensor>, Fault> {
        let shaped = |(number, input): (usize, &Option<Tensor>)| {
            let input = input.clone().and_then(|input| input.reshaped(self.shapes[number].clone()).ok());
            input.ok_or_else(|| {
                Fault::unsupported(format!("input {number} has no value that a case can give"))
            })
        };
        self.values.iter().enumerate().map(shaped).collect()
    }
}
