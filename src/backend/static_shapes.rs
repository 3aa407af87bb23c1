//! For a runtime that takes every tensor's shape from the model file, and cannot resize. The exact evaluator works
//! out the shapes of each invoke, and they are written into the model.

use std::borrow::Cow;

use tflite_exact::{Evaluator, Limits, Shapes};
use tflite_model::{BuiltinOp, Graph, TensorType};

use crate::outcome::Fault;
use crate::tensor::{Tensor, unwrapped};

/// It holds the offsets of the tensors at their old sizes.
const MEMORY_PLAN: &str = "OfflineMemoryAllocation";

/// Follows one interpreter, and says when it needs the model again with other shapes.
pub struct StaticShapes<'a> {
    /// What messages call the runtime.
    runtime: &'static str,
    file: &'a [u8],
    graph: &'a Graph,
    evaluator: Evaluator<'a>,
    /// The changed shapes of the model that the runtime holds, unless it must be loaded anew.
    loaded: Option<Shapes>,
    has_loaded_before: bool,
}

pub struct ShapedModel<'a> {
    pub file: Cow<'a, [u8]>,
    pub graph: Cow<'a, Graph>,
}

impl<'a> StaticShapes<'a> {
    pub fn new(runtime: &'static str, file: &'a [u8], graph: &'a Graph) -> Self {
        let evaluator = Evaluator::new(graph, Limits::default().for_data_of(file.len()), false);
        Self { runtime, file, graph, evaluator, loaded: None, has_loaded_before: false }
    }

    /// An input has a new shape, which also clears variable tensors.
    pub fn resized(&mut self) {
        self.loaded = None;
        self.evaluator.reset();
    }

    pub fn is_loaded(&self) -> bool {
        self.loaded.is_some()
    }

    /// Calls `load`, unless the model that the runtime holds has the shapes for these inputs.
    pub fn load_for(
        &mut self,
        inputs: &[Tensor],
        load: impl FnOnce(ShapedModel) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let changes = self.changes(inputs)?;
        if self.loaded.as_ref() == Some(&changes) {
            return Ok(());
        }
        // Allocating clears variable tensors on every runtime, but resources keep their values.
        let keeps_resources =
            self.has_loaded_before && self.graph.ops().any(|op| op.code == BuiltinOp::AssignVariable);
        if keeps_resources || (self.is_loaded() && self.graph.has_state()) {
            return Err(self.cannot("loading the model again would lose its state"));
        }
        load(self.with(&changes)?)?;
        (self.loaded, self.has_loaded_before) = (Some(changes), true);
        Ok(())
    }

    /// The shapes of this invoke that the file does not declare.
    fn changes(&mut self, inputs: &[Tensor]) -> Result<Shapes, Fault> {
        let main = self.graph.main();
        let is_resized =
            main.inputs.iter().zip(inputs).any(|(port, input)| main.tensors[*port].shape != input.shape());
        if !is_resized && declares_every_shape(self.graph) {
            return Ok(Shapes::new());
        }
        let evaluated = Evaluator::check(self.graph).and_then(|()| self.evaluator.invoke(&unwrapped(inputs)));
        let (varies, mut shapes) = (self.evaluator.a_shape_has_varied(), self.evaluator.take_shapes());
        match evaluated {
            Err(fault) if is_resized => {
                return Err(self.cannot(&format!("the new shapes are not known, since {fault}")));
            }
            Err(_) => return Ok(Shapes::new()),
            Ok(_) if varies => return Err(self.cannot("one changes its shape during the invoke")),
            Ok(_) => {}
        }
        let has_run = |index: usize| shapes.keys().any(|(subgraph, _)| *subgraph == index);
        let skips_branch = (0..self.graph.subgraphs.len())
            .any(|index| !has_run(index) && !self.graph.subgraphs[index].inputs.is_empty());
        shapes.retain(|(subgraph, tensor), shape| {
            let declared = &self.graph.subgraphs[*subgraph].tensors[*tensor];
            // A compiler takes an axis that is marked as dynamic for one of length 1.
            (declared.shape != *shape || declared.shape_signature.contains(&-1))
                && declared.tensor_type != TensorType::Resource
        });
        // TFLM prepares every branch, so the one that is not taken must have fitting shapes too.
        if skips_branch && shapes.keys().any(|(subgraph, _)| *subgraph > 0) {
            return Err(self.cannot("the shapes in a branch that is not taken are not known"));
        }
        Ok(shapes)
    }

    fn with(&self, changes: &Shapes) -> Result<ShapedModel<'a>, Fault> {
        if changes.is_empty() {
            return Ok(ShapedModel { file: self.file.into(), graph: Cow::Borrowed(self.graph) });
        }
        let mut graph = self.graph.clone();
        for ((subgraph, tensor), shape) in changes {
            graph.subgraphs[*subgraph].tensors[*tensor].declare_shape(shape, &[]);
        }
        graph.metadata.retain(|entry| entry.name != MEMORY_PLAN);
        let differs = |((subgraph, tensor), shape): (&(usize, usize), &Vec<usize>)| {
            self.graph.subgraphs[*subgraph].tensors[*tensor].shape != *shape
        };
        match graph.write() {
            Ok(file) => Ok(ShapedModel { file: file.into(), graph: Cow::Owned(graph) }),
            Err(why) if changes.iter().any(differs) => {
                Err(self.cannot(&format!("the model cannot be rewritten: {why}")))
            }
            Err(_) => self.with(&Shapes::new()),
        }
    }

    fn cannot(&self, why: &str) -> Fault {
        Fault::api_limit(format!("{} cannot resize a tensor, and {why}", self.runtime))
    }
}

/// Most real models do, which spares them the evaluator. A result with no axes may be one whose rank is unknown.
fn declares_every_shape(graph: &Graph) -> bool {
    let [main] = &graph.subgraphs[..] else { return false };
    let mut results = main.ops.iter().flat_map(|op| &op.outputs).map(|result| &main.tensors[*result]);
    results.all(|result| !result.shape.is_empty() && !result.shape_signature.contains(&-1))
}
