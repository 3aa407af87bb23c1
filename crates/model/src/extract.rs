//! Copies some ops out of a model, with only the tensors, weights and subgraphs that they use.

use super::graph::DEFAULT_SIGNATURE;
use super::numbering::Numbering;
use super::{Graph, Loss, Signature, Subgraph, WriteError};

/// The metadata that changes how a model is computed. Other entries may refer to ops that are gone.
const KEPT_METADATA: [&str; 2] = ["reduced_precision_support", super::threads::METADATA_NAME];

/// The key of a tensor in an extracted model's signature, given its index in the original model.
pub fn port_key(tensor: usize) -> String {
    format!("tensor_{tensor}")
}

impl Graph {
    /// Makes a model of some ops of the main subgraph. The subgraphs that they call keep their numbers.
    pub fn extract(&self, ops: &[usize], inputs: &[usize], outputs: &[usize]) -> Result<Self, WriteError> {
        // The new model has a root table of its own, so newer fields of the old one do not matter.
        if let Some(loss) = self.loss.filter(|loss| !matches!(loss, Loss::NewerField(_))) {
            return Err(WriteError::Model(loss));
        }
        let main = self.main().extract(ops, inputs, outputs)?;
        let keys = |old: &[usize], new: &[usize]| {
            old.iter().zip(new).map(|(old, new)| (port_key(*old), *new)).collect()
        };
        let signature = Signature {
            key: DEFAULT_SIGNATURE.into(),
            subgraph: 0,
            inputs: keys(inputs, &main.inputs),
            outputs: keys(outputs, &main.outputs),
        };
        Ok(Self {
            subgraphs: self.with_called_subgraphs(main)?,
            signatures: vec![signature],
            metadata: self
                .metadata
                .iter()
                .filter(|entry| KEPT_METADATA.contains(&&*entry.name))
                .cloned()
                .collect(),
            loss: None,
        })
    }

    /// Lists a new main subgraph and all that it calls. Empty subgraphs hold the places of the others.
    fn with_called_subgraphs(&self, main: Subgraph) -> Result<Vec<Subgraph>, WriteError> {
        let mut called = Numbering::default();
        called.index_of(0);
        let mut subgraphs = vec![main];
        let mut visited = 0;
        while let Some(&number) = called.items.get(visited) {
            visited += 1;
            if number != 0 {
                let whole = self.subgraphs.get(number).ok_or(WriteError::Model(Loss::Damaged))?;
                let ops = Vec::from_iter(0..whole.ops.len());
                subgraphs.resize_with(subgraphs.len().max(number + 1), Subgraph::default);
                subgraphs[number] =
                    Subgraph { loss: whole.loss, ..whole.extract(&ops, &whole.inputs, &whole.outputs)? };
            }
            for options in subgraphs[number].ops.iter().map(|op| &op.builtin_options) {
                let mut callees = options.called_subgraphs();
                // Options that are newer than the declaration may call any subgraph.
                if options.has_undeclared_parts() && called.items.len() < self.subgraphs.len() {
                    callees.extend(0..self.subgraphs.len());
                }
                for callee in callees {
                    called.index_of(callee);
                }
            }
        }
        Ok(subgraphs)
    }
}

impl Subgraph {
    /// Makes a subgraph of some ops. Tensors that they do not use are dropped, and the rest are renumbered.
    pub fn extract(&self, ops: &[usize], inputs: &[usize], outputs: &[usize]) -> Result<Self, WriteError> {
        let mut kept = Numbering::default();
        let [inputs, outputs] =
            [inputs, outputs].map(|old| old.iter().map(|old| kept.index_of(*old)).collect());
        let mut part = Self { name: self.name.clone(), inputs, outputs, ..Self::default() };
        for &index in ops {
            let mut op = self.ops[index].clone();
            if let Some(loss) = op.loss {
                return Err(WriteError::Op { index, loss });
            }
            for tensor in op.inputs.iter_mut().flatten().chain(&mut op.outputs).chain(&mut op.intermediates) {
                *tensor = kept.index_of(*tensor);
            }
            part.ops.push(op);
        }
        // The list can grow on the way, because a tensor's quantization may name more tensors.
        while let Some(&index) = kept.items.get(part.tensors.len()) {
            let mut tensor = self.tensors[index].clone();
            if let Some(loss) = tensor.loss {
                return Err(WriteError::Tensor { index, loss });
            }
            for other in tensor.referenced_tensors_mut() {
                *other = kept.index_of(*other);
            }
            part.tensors.push(tensor);
        }
        Ok(part)
    }
}
