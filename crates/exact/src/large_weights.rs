//! Takes an op with very large weights apart, since a decoded weight needs up to 64 bytes.
//!
//! A product is computed for a few output channels at a time. A lookup decodes only the rows that it reads.

use tflite_model::*;

use crate::array::Array;
use crate::number::Int;
use crate::{Error, Result, shape};

/// Weights with more elements than this are taken apart.
const MOST_WEIGHTS: usize = 1 << 18;
/// A block has a multiple of this many channels, so that packed weights fill whole bytes.
const FEWEST_CHANNELS: usize = 8;

pub struct LargeWeights<'a> {
    subgraph: &'a Subgraph,
    number: usize,
    /// Which input of the op they are.
    position: usize,
    /// Their axis of output channels, or of rows.
    axis: usize,
    /// For a lookup, the input that holds its indices.
    pub indices: Option<usize>,
}

impl<'a> LargeWeights<'a> {
    /// `None` if op `number` has no large weights, or if they cannot be taken apart.
    pub fn of(subgraph: &'a Subgraph, number: usize) -> Option<Self> {
        let op = &subgraph.ops[number];
        let input = |position: usize| Some(&subgraph.tensors[(*op.inputs.get(position)?)?]);
        let (position, axis, indices) = match op.code {
            BuiltinOp::FullyConnected => (1, 0, None),
            BuiltinOp::Conv2d if input(0)?.shape.last() == input(1)?.shape.last() => (1, 0, None),
            BuiltinOp::BatchMatMul => {
                let from_end = if op.options::<BatchMatMulOptions>().adj_y { 2 } else { 1 };
                (1, input(1)?.shape.len().checked_sub(from_end)?, None)
            }
            BuiltinOp::EmbeddingLookup => (1, 0, Some(0)),
            BuiltinOp::Gather if op.options::<GatherOptions>() == GatherOptions::default() => (0, 0, Some(1)),
            _ => return None,
        };
        let weights =
            input(position).filter(|weights| tensor::element_count(&weights.shape) > Some(MOST_WEIGHTS))?;
        let is_plain =
            weights.is_constant() && weights.sparsity.is_none() && weights.tensor_type != TensorType::String;
        let has_whole_bytes = || {
            let is_blockwise = !weights.referenced_tensors().is_empty();
            (shape::count(&weights.shape[axis + 1..]) * bits(weights)).is_multiple_of(8)
                && (axis == 0 || !is_blockwise)
        };
        let has_plain_bias =
            input(2).is_none_or(|bias| bias.is_constant() && bias.shape == [weights.shape[axis]]);
        (is_plain && has_whole_bytes() && has_plain_bias).then_some(Self {
            subgraph,
            number,
            position,
            axis,
            indices,
        })
    }

    /// Whether the op's input at `position` is taken apart too, so that a piece has its own.
    pub fn divides(&self, position: usize) -> bool {
        position == self.position || position == 2
    }

    fn shape(&self) -> &[usize] {
        let weights = self.subgraph.ops[self.number].inputs[self.position].unwrap_or_default();
        &self.subgraph.tensors[weights].shape
    }

    /// The output channels of a product, a few at a time.
    pub fn blocks(&self) -> impl Iterator<Item = Vec<usize>> {
        let channels = self.shape()[self.axis];
        let each =
            (MOST_WEIGHTS / (shape::count(self.shape()) / channels)).max(1).next_multiple_of(FEWEST_CHANNELS);
        (0..channels).step_by(each).map(move |first| (first..channels.min(first + each)).collect())
    }

    /// The rows that a lookup reads, and its indices into a table of only those.
    pub fn rows(&self, indices: &Array) -> Result<(Vec<usize>, Array)> {
        let row = |index: &Int| shape::index(index.value.try_into().unwrap_or(-1), self.shape()[0]);
        let wanted = indices.ints()?.iter().map(row).collect::<Result<Vec<_>>>()?;
        let mut rows = if wanted.is_empty() { vec![0] } else { wanted };
        rows.sort();
        rows.dedup();
        let renumbered = indices.map(|index: Int| Int {
            value: rows.partition_point(|row| (*row as i128) < index.value) as i128,
            ..index
        })?;
        Ok((rows, Array { freedom: indices.freedom.clone(), ..renumbered }))
    }

    /// A model of just the op, whose weights have only these channels or rows.
    pub fn piece(&self, kept: &[usize]) -> Result<Graph> {
        let mut piece = self.subgraph.extract(&[self.number], &[], &[]).map_err(Error::unsupported)?;
        let (op, length) = (piece.ops[0].clone(), self.shape()[self.axis]);
        let weights = op.inputs[self.position].unwrap_or_default();
        let bias = op.inputs.get(2).copied().flatten();
        for follower in piece.tensors[weights].referenced_tensors().into_iter().chain(bias) {
            let tensor = &mut piece.tensors[follower];
            // A writer that leaves out the zero points of blocks names tensor 0 by accident.
            let count = tensor::element_count(&tensor.shape).filter(|count| count % length == 0);
            if let Some(count) = count.filter(|_| tensor.is_constant() && follower != weights) {
                tensor.shape = if count == length { vec![length] } else { vec![length, count / length] };
                keep(tensor, 0, kept)?;
            }
        }
        keep(&mut piece.tensors[weights], self.axis, kept)?;
        Ok(Graph::new(piece))
    }
}

/// Joins the results of a product's blocks along the last axis.
pub fn joined(blocks: &[Array]) -> Result<Array> {
    let (_, leading) = blocks[0].split_last()?;
    let (rows, mut all) = (shape::count(leading), Vec::new());
    for row in 0..rows {
        for block in blocks {
            let width = block.len() / rows;
            all.extend_from_slice(&block.reals()?[row * width..][..width]);
        }
    }
    let channels = blocks.iter().filter_map(|block| block.shape.last()).sum();
    Ok(Array::new(&[leading, &[channels]].concat(), all))
}

fn bits(tensor: &GraphTensor) -> usize {
    tensor.element_bits().unwrap_or(8)
}

/// Keeps only some coordinates along one axis of a constant, with their scales.
fn keep(tensor: &mut GraphTensor, axis: usize, kept: &[usize]) -> Result<()> {
    let (length, run) = (tensor.shape[axis], shape::count(&tensor.shape[axis + 1..]) * bits(tensor) / 8);
    let (data, mut bytes) = (tensor.data.take().unwrap_or_default(), Vec::new());
    for outer in 0..shape::count(&tensor.shape[..axis]) {
        for at in kept {
            let stored = data.get((outer * length + at) * run..).and_then(|rest| rest.get(..run));
            bytes.extend_from_slice(stored.ok_or_else(|| Error::invalid("a constant has too few bytes"))?);
        }
    }
    (tensor.data, tensor.shape[axis]) = (Some(bytes.into()), kept.len());
    let is_vector = tensor.shape.len() == 1;
    if let Some(parameters) = &mut tensor.quantization
        && parameters.scale.len() == length
        && (is_vector || shape::axis(parameters.quantized_dimension, tensor.shape.len())? == axis)
    {
        parameters.scale = kept.iter().map(|at| parameters.scale[*at]).collect();
        if parameters.zero_point.len() == length {
            parameters.zero_point = kept.iter().map(|at| parameters.zero_point[*at]).collect();
        }
    }
    Ok(())
}
