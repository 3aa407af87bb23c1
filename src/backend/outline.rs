//! What the TFLite backends need to know of a model, which they all drive by tensor index.

use std::sync::Arc;

use tflite_model::{Graph, GraphPort, ReadError};

use super::PortInfo;
use crate::outcome::Fault;

pub struct Outline {
    pub graph: Arc<Graph>,
    pub inputs: Vec<PortInfo>,
    pub outputs: Vec<PortInfo>,
}

impl Outline {
    pub fn new(graph: Arc<Graph>) -> Self {
        let info = |port: GraphPort| PortInfo { names: port.names, quantization: port.quantization };
        let [inputs, outputs] =
            [graph.inputs(), graph.outputs()].map(|ports| ports.into_iter().map(info).collect());
        Self { graph, inputs, outputs }
    }

    /// As `new`, but refuses a model whose signature is not its first subgraph. The check is made here too, because
    /// a library user can load a model without asking for the backend's capabilities.
    pub fn drivable(graph: Arc<Graph>) -> Result<Self, Fault> {
        check_signature_is_main(&graph).map(|()| Self::new(graph))
    }
}

pub fn check_signature_is_main(graph: &Graph) -> Result<(), Fault> {
    if graph.signature_is_main() {
        return Ok(());
    }
    Err(Fault::unsupported("serving_default is not the model's first subgraph, the only one that is driven"))
}

impl From<ReadError> for Fault {
    fn from(why: ReadError) -> Self {
        Self::invalid(format!("the model {why}"))
    }
}
