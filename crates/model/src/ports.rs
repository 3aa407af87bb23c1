//! The inputs and outputs of the main subgraph, under the names that cases use for them.

use super::graph::{DEFAULT_SIGNATURE, Graph, Signature};
use crate::tensor::Quantization;

/// An input or output of the main subgraph.
pub struct GraphPort {
    /// Its keys in the signature or, where there is none, its tensor's name.
    pub names: Vec<String>,
    pub tensor: usize,
    /// The tensor's own, or that of the tensor which a DEQUANTIZE made it from.
    pub quantization: Option<Quantization>,
}

impl Graph {
    /// The signature that specs refer to: `serving_default`, or else the main subgraph's.
    pub fn signature(&self) -> Option<&Signature> {
        let default = self.signatures.iter().find(|signature| signature.key == DEFAULT_SIGNATURE);
        default.or_else(|| self.signatures.iter().find(|signature| signature.subgraph == 0))
    }

    pub fn has_signature(&self) -> bool {
        self.signature().is_some()
    }

    /// Driving a model by tensor index reaches only its main subgraph.
    pub fn signature_is_main(&self) -> bool {
        self.signature().is_none_or(|signature| signature.subgraph == 0)
    }

    pub fn inputs(&self) -> Vec<GraphPort> {
        self.ports(&self.main().inputs, self.signature().map(|signature| signature.inputs.as_slice()))
    }

    pub fn outputs(&self) -> Vec<GraphPort> {
        self.ports(&self.main().outputs, self.signature().map(|signature| signature.outputs.as_slice()))
    }

    fn ports(&self, tensors: &[usize], keys: Option<&[(String, usize)]>) -> Vec<GraphPort> {
        let port = |&tensor: &usize| {
            let names = match keys {
                Some(keys) => keys.iter().filter(|key| key.1 == tensor).map(|key| key.0.clone()).collect(),
                None => vec![self.main().tensors[tensor].name.clone()],
            };
            GraphPort { names, tensor, quantization: self.quantization_behind(tensor) }
        };
        tensors.iter().map(port).collect()
    }
}
