//! Which of an op's operands decide the kernel that computes it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::BuiltinOp::*;
use super::{Graph, Op, Subgraph};

/// Ops of one kind are computed by one kernel, so a case for one says something of the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OpKind {
    pub op: String,
    pub version: i32,
    /// Such as `int8`, `float32 by int8` for other weights, or `int8 to float32` for another result.
    pub types: String,
}

impl Op {
    /// The operand whose values it works on. Some ops have a shape, an axis or a condition before it.
    pub fn values(&self) -> Option<usize> {
        let position = match self.code {
            TransposeConv | Conv3dTranspose => 2,
            Split | Select | SelectV2 | ScatterNd | EmbeddingLookup | Fill | If | StablehloCase
            | AssignVariable => 1,
            RandomUniform | RandomStandardNormal | ReadVariable => return None,
            _ => 0,
        };
        *self.inputs.get(position)?
    }

    /// The filter, or the second matrix.
    pub fn weights(&self) -> Option<usize> {
        let position = match self.code {
            Conv2d | DepthwiseConv2d | TransposeConv | Conv3d | Conv3dTranspose | FullyConnected
            | BatchMatMul => 1,
            Svdf | Rnn | UnidirectionalSequenceRnn | BidirectionalSequenceRnn => 1,
            Lstm | UnidirectionalSequenceLstm | BidirectionalSequenceLstm => 2,
            _ => return None,
        };
        *self.inputs.get(position)?
    }

    fn kind(&self, subgraph: &Subgraph) -> OpKind {
        let [values, weights, result] = [self.values(), self.weights(), self.outputs.first().copied()]
            .map(|tensor| Some(subgraph.tensors[tensor?].tensor_type));
        let main = values.or(result);
        let mut types = main.map(|own| own.name().to_lowercase()).unwrap_or_default();
        for (word, other) in [("by", weights), ("to", result)] {
            types.extend(
                other.filter(|_| other != main).map(|own| format!(" {word} {}", own.name().to_lowercase())),
            );
        }
        OpKind { op: self.name().into(), version: self.version, types }
    }
}

impl Graph {
    /// How many ops there are of each kind. This works on an outline too.
    pub fn op_kinds(&self) -> BTreeMap<OpKind, usize> {
        let mut kinds = BTreeMap::new();
        for subgraph in &self.subgraphs {
            subgraph.ops.iter().for_each(|op| *kinds.entry(op.kind(subgraph)).or_default() += 1);
        }
        kinds
    }
}

impl fmt::Display for OpKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} version {} ({})", self.op, self.version, self.types)
    }
}
