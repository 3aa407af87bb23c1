//! Works out which ops a delegate took, from the nodes that it has put in their place.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use tflite_model::Graph;

use crate::backend::{Delegation, Extent};

/// The tensors that one of a delegate's nodes reads and writes. An absent one is negative.
#[derive(Deserialize)]
pub struct Partition {
    inputs: Vec<i64>,
    outputs: Vec<i64>,
}

/// Python shows only the nodes of the main subgraph, so only its ops are counted.
pub fn delegation_of(graph: &Graph, partitions: &[Partition]) -> Delegation {
    let ops = &graph.main().ops;
    let results = ops
        .iter()
        .enumerate()
        .flat_map(|(number, op)| op.outputs.iter().map(move |tensor| (*tensor as i64, number)));
    let makers = HashMap::<_, _>::from_iter(results);
    let mut taken = BTreeSet::new();
    for Partition { inputs, outputs } in partitions {
        let mut waiting = outputs.clone();
        while let Some(tensor) = waiting.pop() {
            if let Some(&maker) = makers.get(&tensor).filter(|_| !inputs.contains(&tensor))
                && taken.insert(maker)
            {
                waiting.extend(ops[maker].present_inputs().map(|input| input as i64));
            }
        }
    }
    let left = (0..ops.len()).filter(|number| !taken.contains(number));
    let cpu_ops = Vec::from_iter(BTreeSet::from_iter(left.map(|number| ops[number].name().into_owned())));
    let extent = Extent::of(!partitions.is_empty(), &cpu_ops);
    Delegation { extent, ops: ops.len(), delegated_ops: Some(taken.len()), cpu_ops, notes: String::new() }
}
