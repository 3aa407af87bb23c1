//! As much of a `.tflite` file as a backend needs to answer the runner's questions.

use tflite_model::{Graph, GraphPort};

use crate::backend::{Outline, PortInfo};
use crate::outcome::Fault;
use crate::tensor::ElementType;

/// The ports and ops of a TFLite model's main subgraph, for a [`Model`](crate::Model) to hand on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelOutline {
    /// Its inputs, under the names that op zips use.
    pub inputs: Vec<PortInfo>,
    /// Its outputs, likewise.
    pub outputs: Vec<PortInfo>,
    /// Each input's type and declared shape; `None` for a type that cases cannot hold.
    pub input_layouts: Vec<Option<(ElementType, Vec<usize>)>>,
    /// Its ops in order, as the schema spells them: `NEG`, `CONV_2D`, or a custom op's name.
    pub ops: Vec<String>,
}

impl ModelOutline {
    /// Reads a model file's bytes. A damaged one is an `invalid` case.
    pub fn read(model: &[u8]) -> Result<Self, Fault> {
        let Outline { graph, inputs, outputs } = Outline::new(Graph::read_outline(model)?.into());
        let layout = |port: &GraphPort| {
            let tensor = &graph.main().tensors[port.tensor];
            Some((tensor.element_type()?, tensor.shape.clone()))
        };
        Ok(Self {
            inputs,
            outputs,
            input_layouts: graph.inputs().iter().map(layout).collect(),
            ops: graph.main().ops.iter().map(|op| op.name().into()).collect(),
        })
    }
}
