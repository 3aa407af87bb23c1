//! Sorts ops by the kernel that computes them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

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
    fn kind(&self, subgraph: &Subgraph) -> OpKind {
        let [values, weights, result] = [self.main_input(), self.weights(), self.outputs.first().copied()]
            .map(|tensor| Some(subgraph.tensors[tensor?].tensor_type));
        let main = values.or(result);
        let mut types = main.map(|tensor_type| tensor_type.name().to_lowercase()).unwrap_or_default();
        for (word, other) in [("by", weights), ("to", result)] {
            types.extend(
                other
                    .filter(|_| other != main)
                    .map(|tensor_type| format!(" {word} {}", tensor_type.name().to_lowercase())),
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
