//! TFLM takes every tensor's shape from the model file, and cannot resize. So the host works out the shapes
//! of each invoke with the exact evaluator, and writes them into the model.

use std::collections::BTreeSet;

use tflite_exact::{Evaluator, Limits, Shapes};
use tflite_model::{Graph, Op, TensorType};

use crate::outcome::Fault;
use crate::tensor::{Tensor, element_count, unwrapped};

/// It holds the offsets of the tensors at their old sizes.
const MEMORY_PLAN: &str = "OfflineMemoryAllocation";

pub struct ShapeFinder<'a> {
    graph: &'a Graph,
    pub evaluator: Evaluator<'a>,
}

impl<'a> ShapeFinder<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, evaluator: Evaluator::new(graph, Limits::default(), false) }
    }

    /// The shapes of this invoke that differ from those in the file.
    pub fn changes(&mut self, inputs: &[Tensor]) -> Result<Shapes, Fault> {
        let main = self.graph.main();
        let is_resized =
            main.inputs.iter().zip(inputs).any(|(port, input)| main.tensors[*port].shape != input.shape());
        let evaluated = Evaluator::check(self.graph).and_then(|()| self.evaluator.invoke(&unwrapped(inputs)));
        let cannot =
            |why: &str| Fault::unsupported(format!("TFLite Micro cannot resize a tensor, and {why}"));
        let (varies, mut shapes) = (self.evaluator.a_shape_has_varied(), self.evaluator.take_shapes());
        match evaluated {
            Err(fault) if is_resized => {
                return Err(cannot(&format!("the new shapes are not known, since {fault}")));
            }
            Err(_) => return Ok(Shapes::new()),
            Ok(_) if varies => return Err(cannot("one changes its shape during the invoke")),
            Ok(_) => {}
        }
        let has_run = |index: usize| shapes.keys().any(|(subgraph, _)| *subgraph == index);
        let skips_branch = (0..self.graph.subgraphs.len())
            .any(|index| !has_run(index) && !self.graph.subgraphs[index].inputs.is_empty());
        shapes.retain(|(subgraph, tensor), shape| {
            let declared = &self.graph.subgraphs[*subgraph].tensors[*tensor];
            declared.shape != *shape && declared.tensor_type != TensorType::Resource
        });
        // TFLM prepares every branch, so the one that is not taken must have fitting shapes too.
        if skips_branch && shapes.keys().any(|(subgraph, _)| *subgraph > 0) {
            return Err(cannot("the shapes in a branch that is not taken are not known"));
        }
        Ok(shapes)
    }
}

/// The model with these shapes written in.
pub fn reshaped(graph: &Graph, changes: &Shapes) -> Graph {
    let mut graph = graph.clone();
    for ((subgraph, tensor), shape) in changes {
        graph.subgraphs[*subgraph].tensors[*tensor].declare_shape(shape, &[]);
    }
    graph.metadata.retain(|entry| entry.name != MEMORY_PLAN);
    graph
}

/// The arena must at least hold all the tensors of any one op.
pub fn least_arena(graph: &Graph) -> usize {
    let main = graph.main();
    let size = |index: usize| {
        let tensor = Some(&main.tensors[index]).filter(|tensor| !tensor.is_constant())?;
        tensor.element_type()?.byte_size(element_count(&tensor.shape)?)
    };
    let of_op = |op: &Op| {
        let tensors = BTreeSet::from_iter(op.present_inputs().chain(op.outputs.iter().copied()));
        tensors.into_iter().filter_map(size).fold(0, usize::saturating_add)
    };
    main.ops.iter().map(of_op).max().unwrap_or(0)
}
