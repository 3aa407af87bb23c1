//! A model and its inputs, with the edits that keep the two in step.

use std::collections::BTreeSet;

use anyhow::Result;
use tflite_exact::Shapes;
use tflite_generate::Specimen;
use tflite_model::{BuiltinOp, DepthwiseConv2dOptions, Graph, GraphTensor, Op, OperandRole, Subgraph};

use crate::cases::Case;
use crate::cases::generated::{case_of, evaluate_each};
use crate::tensor::{Tensor, unwrapped, wrapped};

/// Tensors that fall out of use stay in the graph, so that an index means the same from start to end.
#[derive(Clone, PartialEq)]
pub struct Subject {
    pub graph: Graph,
    /// One list for each invoke.
    pub inputs: Vec<Vec<Tensor>>,
}

impl Subject {
    pub fn ops(&self) -> &[Op] {
        &self.graph.main().ops
    }

    pub fn tensor(&self, tensor: usize) -> &GraphTensor {
        &self.graph.main().tensors[tensor]
    }

    pub fn maker(&self, tensor: usize) -> Option<&Op> {
        self.graph.main().maker(tensor)
    }

    pub fn reader(&self, tensor: usize) -> Option<&Op> {
        self.graph.main().readers(tensor).next()
    }

    /// What the tensor is to the first op that reads it.
    pub fn role(&self, tensor: usize) -> Option<OperandRole> {
        let op = self.reader(tensor)?;
        Some(op.role(op.inputs.iter().position(|input| *input == Some(tensor))?))
    }

    /// The tensors that ops read and no op makes: inputs, constants and states.
    pub fn sources(&self) -> Vec<usize> {
        let mut seen = BTreeSet::new();
        let read =
            self.ops().iter().flat_map(Op::present_inputs).filter(|tensor| self.maker(*tensor).is_none());
        let with_scales =
            |tensor: usize| [tensor].into_iter().chain(self.tensor(tensor).referenced_tensors());
        read.flat_map(with_scales).filter(|tensor| seen.insert(*tensor)).collect()
    }

    /// The values of a constant, or those of an input in each invoke. A packed or sparse constant gives none.
    pub fn values(&self, source: usize) -> Vec<Tensor> {
        if let Some(position) = self.position(source) {
            return self.inputs.iter().map(|invoke| invoke[position].clone()).collect();
        }
        Vec::from_iter(Tensor::of_constant(self.tensor(source)))
    }

    /// The opposite of [`values`](Self::values).
    pub fn set_values(&mut self, source: usize, values: Vec<Tensor>) {
        self.graph.main_mut().tensors[source].shape = values[0].shape().into();
        match self.position(source) {
            Some(position) => {
                self.inputs.iter_mut().zip(values).for_each(|(invoke, value)| invoke[position] = value)
            }
            None => self.graph.main_mut().tensors[source].data = Some(values[0].bytes().to_vec().into()),
        }
    }

    /// Gives a source's values another shape. `None` if it has no values, or if they do not fill that shape.
    pub fn reshape(
        &mut self,
        source: usize,
        new_shape: impl Fn(&[usize]) -> Option<Vec<usize>>,
    ) -> Option<()> {
        let reshaped = |value: Tensor| {
            let shape = new_shape(value.shape())?;
            value.reshaped(shape).ok()
        };
        let values: Vec<_> = self.values(source).into_iter().map(reshaped).collect::<Option<_>>()?;
        (!values.is_empty()).then(|| self.set_values(source, values))
    }

    /// Where a tensor stands among the model's inputs, if it is one.
    pub fn position(&self, input: usize) -> Option<usize> {
        self.graph.main().inputs.iter().position(|other| *other == input)
    }

    /// Makes a tensor an input, with a value for each invoke.
    pub fn feed(&mut self, tensor: usize, values: Vec<Tensor>) {
        self.graph.main_mut().inputs.push(tensor);
        self.inputs.iter_mut().zip(values).for_each(|(invoke, value)| invoke.push(value.with_bounds(None)));
    }

    /// Removes the model's input at `position`, and its value in each invoke.
    pub fn remove_input(&mut self, position: usize) {
        self.graph.main_mut().inputs.remove(position);
        self.inputs.iter_mut().for_each(|invoke| _ = invoke.remove(position));
    }

    /// The exact value of any tensor, in each invoke.
    pub fn exact_values(&self, tensor: usize) -> Option<Vec<Tensor>> {
        let mut graph = self.graph.clone();
        graph.main_mut().outputs = vec![tensor];
        Some(
            evaluate_each(&graph, &self.invokes())
                .ok()?
                .into_iter()
                .flat_map(|(outputs, _)| wrapped(outputs))
                .collect(),
        )
    }

    /// Drops the inputs that nothing reads, and makes an output of each result that nothing reads.
    pub fn tidy(mut self) -> Self {
        let unread = Vec::from_iter(
            (0..self.graph.main().inputs.len())
                .rev()
                .filter(|at| self.reader(self.graph.main().inputs[*at]).is_none()),
        );
        for position in unread {
            self.remove_input(position);
        }
        let mut outputs = self.graph.main().outputs.clone();
        outputs.retain(|output| self.maker(*output).is_some());
        for result in self.ops().iter().flat_map(|op| &op.outputs) {
            let can_be_held = self.tensor(*result).element_type().is_some();
            if can_be_held && self.reader(*result).is_none() && !outputs.contains(result) {
                outputs.push(*result);
            }
        }
        self.graph.main_mut().outputs = outputs;
        self
    }

    /// Evaluates the model, and declares the shape that each tensor then has. An error means that it is not valid.
    pub fn evaluate(&mut self) -> Result<Vec<Vec<Tensor>>> {
        let (outputs, shapes): (Vec<_>, Vec<Shapes>) =
            evaluate_each(&self.graph, &self.invokes())?.into_iter().unzip();
        for (&(subgraph, tensor), shape) in shapes.iter().rev().flatten() {
            let all = Vec::from_iter(
                shapes.iter().filter_map(|invoke| invoke.get(&(subgraph, tensor)).map(Vec::as_slice)),
            );
            self.graph.subgraphs[subgraph].tensors[tensor].declare_shape(shape, &all);
        }
        self.restate_depth_multipliers();
        Ok(outputs.into_iter().map(wrapped).collect())
    }

    /// The inputs of each invoke, as the evaluator takes them.
    fn invokes(&self) -> Vec<Vec<tflite_model::tensor::Tensor>> {
        self.inputs.iter().map(|inputs| unwrapped(inputs)).collect()
    }

    /// The builtin kernels and the evaluator go by the shapes, but a delegate may go by this option.
    fn restate_depth_multipliers(&mut self) {
        let Subgraph { ops, tensors, .. } = self.graph.main_mut();
        for op in ops.iter_mut().filter(|op| op.code == BuiltinOp::DepthwiseConv2d) {
            let channels =
                Vec::from_iter(op.present_inputs().filter_map(|input| tensors[input].shape.last()));
            if let [image @ (1..), filter, ..] = channels[..] {
                let depth_multiplier = (filter / image) as i32;
                *op = op.clone().with_options(DepthwiseConv2dOptions { depth_multiplier, ..op.options() });
            }
        }
    }

    /// A case that expects `outputs`. Its model has only what is in use.
    pub fn case(&self, outputs: Vec<Vec<Tensor>>, shows_rounding: bool) -> Result<Case> {
        let main = self.graph.main();
        let graph = self.graph.extract(&Vec::from_iter(0..main.ops.len()), &main.inputs, &main.outputs)?;
        let outputs = outputs.iter().map(|outputs| unwrapped(outputs)).collect();
        case_of(Specimen { graph, inputs: self.invokes(), outputs, shows_rounding })
    }

    /// Whether an input changes its shape between invokes.
    pub fn is_resized(&self) -> bool {
        self.inputs.windows(2).any(|pair| pair[0].iter().zip(&pair[1]).any(|(a, b)| a.shape() != b.shape()))
    }

    /// The shapes of the tensors that ops read or make.
    pub fn shapes(&self) -> impl Iterator<Item = &[usize]> {
        let tensors = self.ops().iter().flat_map(|op| op.present_inputs().chain(op.outputs.iter().copied()));
        tensors.map(|tensor| &self.tensor(tensor).shape[..])
    }
}
