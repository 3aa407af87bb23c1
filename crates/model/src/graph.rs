//! A model, its subgraphs and its signatures.

use anyhow::{Result, bail};
use bytes::Bytes;

use super::{BuiltinOp, GraphTensor, Loss, Op, SubgraphIndex};
use crate::tensor::{Quantization, element_count, shape_text};

pub(super) const DEFAULT_SIGNATURE: &str = "serving_default";

/// A whole model. It has at least one subgraph.
///
/// In a model that was read, every `usize` index is in range. Code that edits a model must keep it so.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub subgraphs: Vec<Subgraph>,
    pub signatures: Vec<Signature>,
    pub metadata: Vec<Metadata>,
    pub loss: Option<Loss>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subgraph {
    pub name: String,
    pub tensors: Vec<GraphTensor>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    /// In the order in which they run.
    pub ops: Vec<Op>,
    pub loss: Option<Loss>,
}

/// A named way to call one subgraph.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub key: String,
    pub subgraph: usize,
    /// Each input's key, and its tensor in that subgraph.
    pub inputs: Vec<(String, usize)>,
    pub outputs: Vec<(String, usize)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Metadata {
    pub name: String,
    pub data: Bytes,
}

impl Subgraph {
    /// The op that has this tensor as a result.
    pub fn maker(&self, tensor: usize) -> Option<&Op> {
        self.ops.iter().find(|op| op.outputs.contains(&tensor))
    }

    /// The ops that have this tensor as an operand.
    pub fn readers(&self, tensor: usize) -> impl Iterator<Item = &Op> {
        self.ops.iter().filter(move |op| op.inputs.contains(&Some(tensor)))
    }
}

impl Graph {
    pub fn main(&self) -> &Subgraph {
        &self.subgraphs[0]
    }

    pub fn main_mut(&mut self) -> &mut Subgraph {
        &mut self.subgraphs[0]
    }

    /// The subgraph that an op's options name, if the model has it.
    pub fn subgraph(&self, index: SubgraphIndex<impl TryInto<usize>>) -> Option<&Subgraph> {
        self.subgraphs.get(index.0.try_into().ok()?)
    }

    /// The ops of every subgraph.
    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.subgraphs.iter().flat_map(|subgraph| &subgraph.ops)
    }

    /// Whether an invoke can depend on those before it.
    pub fn has_state(&self) -> bool {
        self.ops().any(|op| op.code == BuiltinOp::AssignVariable)
            || self.subgraphs.iter().flat_map(|subgraph| &subgraph.tensors).any(|tensor| tensor.is_variable)
    }

    /// Whether a vendor's compiler has turned some of its ops into code for an NPU.
    pub fn is_precompiled(&self) -> bool {
        self.ops().any(|op| op.custom_name.as_deref() == Some("DISPATCH_OP"))
    }

    /// The maker and the name of the chip that it was compiled for. An outline does not have them.
    pub fn precompiled_for(&self) -> Option<String> {
        // They are two fields of text, padded with zeros.
        let stamp = &self.metadata.iter().find(|entry| entry.name == "LiteRtStamp")?.data;
        let words =
            stamp.split(|byte| *byte == 0).filter(|word| !word.is_empty()).map(String::from_utf8_lossy);
        Some(Vec::from_iter(words).join(" ")).filter(|name| !name.is_empty())
    }

    /// The tensor of the main subgraph that a DEQUANTIZE turns into `tensor`.
    pub fn dequantized_from(&self, tensor: usize) -> Option<usize> {
        let producer = self.main().maker(tensor)?;
        producer.present_inputs().next().filter(|_| producer.code == BuiltinOp::Dequantize)
    }

    /// That of a tensor of the main subgraph or, for a float, that of the tensor which it is dequantized from.
    pub fn quantization_behind(&self, tensor: usize) -> Option<Quantization> {
        self.main().tensors[self.dequantized_from(tensor).unwrap_or(tensor)].per_tensor_quantization()
    }

    /// Refuses a shape that would make the runtime allocate more than `limit` bytes for one tensor.
    pub fn check_sizes<'a>(
        &'a self,
        input_shapes: impl Iterator<Item = &'a Vec<usize>>,
        limit: u64,
    ) -> Result<()> {
        let main = self.main();
        let width = |tensor: &GraphTensor| tensor.element_bits().unwrap_or(32);
        let tensors = self.subgraphs.iter().flat_map(|subgraph| &subgraph.tensors);
        let declared = tensors.map(|tensor| (&tensor.shape, width(tensor)));
        let widest_input = main.inputs.iter().map(|input| width(&main.tensors[*input])).max().unwrap_or(8);
        for (shape, width) in declared.chain(input_shapes.map(|shape| (shape, widest_input))) {
            if element_count(shape)
                .and_then(|count| (count as u64).checked_mul(width as u64))
                .is_none_or(|bits| bits.div_ceil(8) > limit)
            {
                let shape = shape_text(shape);
                bail!("a tensor of {shape} is over the limit of {limit} bytes; --max_tensor_size raises it");
            }
        }
        Ok(())
    }
}
