//! A graph while it is being drawn: its inputs, constants, inner tensors and outputs.

use std::ops::{Deref, DerefMut};

use crate::ops::prelude::*;

/// Small enough that curves do not saturate, which would hide an error before them.
pub const MODEST: Domain = ANY.within(2.5).leeway(1.0);

/// `layers.rs` adds a method for each op. Every tensor has its true shape, since the next op is drawn to fit it.
pub struct Net<'a>(pub &'a mut Draw);

impl Deref for Net<'_> {
    type Target = Draw;

    fn deref(&self) -> &Draw {
        self.0
    }
}

impl DerefMut for Net<'_> {
    fn deref_mut(&mut self) -> &mut Draw {
        self.0
    }
}

impl Net<'_> {
    pub fn op_count(&self) -> usize {
        self.subgraphs[0].ops.len()
    }

    pub fn rank(&self, x: Id) -> usize {
        self.shape_of(x).len()
    }

    pub fn channels(&self, x: Id) -> usize {
        self.shape_of(x).last().copied().unwrap_or(1)
    }

    /// An input of the model.
    pub fn feed(&mut self, shape: &[usize]) -> Id {
        self.input(shape, MODEST)
    }

    /// An input whose first axis grows in a case that is resized.
    pub fn batch(&mut self, shape: &[usize]) -> Id {
        let x = self.feed(shape);
        self.resizable(x, 0);
        x
    }

    /// A constant of the main type, such as a scale or an offset.
    pub fn learned(&mut self, shape: &[usize]) -> Id {
        let constant = self.input(shape, MODEST.within(1.5).far_from_zero());
        self.constant(constant)
    }

    /// A constant whose value is part of the pattern.
    pub fn fixed<T: Constant>(&mut self, name: &str, shape: &[usize], values: &[T]) -> Id {
        let tensor = self.tensor(name, T::TYPE, shape, Contents::Computed, Scaling::None);
        self.declared(tensor).data = GraphTensor::constant(name, shape, values).data;
        tensor
    }

    pub fn scalar(&mut self, value: f32) -> Id {
        self.fixed("number", &[], &[value])
    }

    /// Axes or sizes.
    pub fn list(&mut self, name: &str, numbers: &[usize]) -> Id {
        self.fixed(name, &[numbers.len()], &signed::<i32>(numbers))
    }

    /// Adds an op whose result has this type and scaling.
    pub fn op_as(&mut self, op: Op, inputs: &[Id], shape: &[usize], of: TensorType, scaling: Scaling) -> Id {
        let result = self.tensor(&op.name().to_lowercase(), of, shape, Contents::Computed, scaling);
        self.add_op(op, inputs, &[result]);
        result
    }

    /// Adds an op that computes new values.
    pub fn computing(&mut self, op: Op, inputs: &[Id], shape: &[usize]) -> Id {
        let (main, scaling) = (self.form.main, self.if_quantized(Scaling::Calibrated));
        self.op_as(op, inputs, shape, main, scaling)
    }

    /// Adds an op that only moves or picks the values of its first input, and so keeps its scale.
    pub fn moving(&mut self, op: Op, inputs: &[Id], shape: &[usize]) -> Id {
        let (main, scaling) = (self.form.main, self.if_quantized(Scaling::SameAs(inputs[0])));
        self.op_as(op, inputs, shape, main, scaling)
    }

    pub fn expose(&mut self, tensor: Id) {
        let outputs = &mut self.subgraphs[0].outputs;
        if !outputs.contains(&tensor) {
            outputs.push(tensor);
        }
    }

    /// Every result that nothing reads is an output. In some cases inner tensors are too, which forbids a fusion.
    pub fn choose_outputs(&mut self) {
        let main = &self.subgraphs[0];
        let is_read = |tensor: &Id| main.ops.iter().any(|op| op.inputs.contains(&Some(*tensor)));
        let results = main.ops.iter().flat_map(|op| op.outputs.iter().copied());
        let results = results.filter(|result| main.tensors[*result].tensor_type != Resource);
        let (inner, ends): (Vec<Id>, Vec<Id>) = results.partition(is_read);
        let count = self.pick("inner outputs", &[0, 0, 0, 1, 1, 2]);
        let exposed = self.random.subset(count, inner.len()).into_iter().map(|position| inner[position]);
        let outputs = Vec::from_iter(exposed.chain(ends));
        self.random
            .permutation(outputs.len())
            .into_iter()
            .for_each(|position| self.expose(outputs[position]));
    }
}
