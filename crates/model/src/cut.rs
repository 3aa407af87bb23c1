//! Makes some ops of the main subgraph into a model of their own.

use std::collections::BTreeSet;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Graph, Op, WriteError};
use crate::tensor::ElementType;

/// Some ops that can be a model of their own. All indices are those of the model that they are cut from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The chosen ops, and those that unpack their weights or set up their resources.
    pub ops: Vec<usize>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

impl Selection {
    /// All of a model.
    pub fn whole(graph: &Graph) -> Self {
        let main = graph.main();
        Self {
            ops: Vec::from_iter(0..main.ops.len()),
            inputs: main.inputs.clone(),
            outputs: main.outputs.clone(),
        }
    }

    /// The error says what could not be carried over.
    pub fn write(&self, whole: &Graph) -> Result<Bytes, WriteError> {
        Ok(whole.extract(&self.ops, &self.inputs, &self.outputs)?.write()?.into())
    }
}

/// A selection that has been written.
#[derive(Clone)]
pub struct Cut {
    pub model: Bytes,
    selection: Selection,
}

impl std::ops::Deref for Cut {
    type Target = Selection;

    fn deref(&self) -> &Selection {
        &self.selection
    }
}

/// Which of a cut's results are its outputs.
#[derive(Clone, Copy, PartialEq)]
pub enum Expose {
    /// Those that an op outside the cut reads, that are outputs of the model, or that nothing reads.
    Ends,
    All,
}

pub struct Cutter<'a> {
    pub graph: &'a Graph,
    /// For each tensor, the op that computes it.
    producers: Vec<Option<usize>>,
    /// For each op, whether it computes from constants alone, as a DEQUANTIZE of weights does.
    is_static: Vec<bool>,
}

impl<'a> Cutter<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let main = graph.main();
        let mut cutter = Self { graph, producers: vec![None; main.tensors.len()], is_static: Vec::new() };
        for (index, op) in main.ops.iter().enumerate() {
            let reads_constants = op.present_inputs().all(|input| cutter.is_constant(input));
            cutter.is_static.push(reads_constants && op.present_inputs().next().is_some() && !is_random(op));
            op.outputs.iter().for_each(|output| cutter.producers[*output] = Some(index));
        }
        cutter
    }

    fn is_constant(&self, tensor: usize) -> bool {
        self.graph.main().tensors[tensor].is_constant()
            || self.producers[tensor].is_some_and(|op| self.is_static[op])
    }

    /// Whether a case can hold the tensor's values. It cannot hold a resource, a variant or a packed type.
    fn can_hold(&self, tensor: usize) -> bool {
        self.graph.main().tensors[tensor].element_type().is_some()
    }

    /// The ops that have a result which a case can hold, in order.
    pub fn checkable_ops(&self) -> Vec<usize> {
        let ops = &self.graph.main().ops;
        (0..ops.len()).filter(|op| ops[*op].outputs.iter().any(|output| self.can_hold(*output))).collect()
    }

    /// The op that computes a tensor.
    pub fn producer(&self, tensor: usize) -> Option<usize> {
        self.producers[tensor]
    }

    /// Whether an op computes from constants alone.
    pub fn is_static(&self, op: usize) -> bool {
        self.is_static[op]
    }

    /// The ops that depend on more than constants, or that give an output of the model, in order.
    pub fn live_ops(&self) -> Vec<usize> {
        let main = self.graph.main();
        let gives_output =
            |op: usize| main.ops[op].outputs.iter().any(|result| main.outputs.contains(result));
        (0..self.is_static.len()).filter(|op| !self.is_static[*op] || gives_output(*op)).collect()
    }

    /// Whether an op rounds to few bits, in its result or on the way there.
    pub fn rounds_coarsely(&self, op: usize) -> bool {
        let main = self.graph.main();
        self.is_hybrid(op)
            || main.ops[op].outputs.iter().any(|out| main.tensors[*out].per_tensor_quantization().is_some())
    }

    /// Whether an op has float values and integer weights, so that its kernel quantizes its input.
    pub fn is_hybrid(&self, op: usize) -> bool {
        let (tensors, op) = (&self.graph.main().tensors, &self.graph.main().ops[op]);
        let is_float = |tensor: usize| tensors[tensor].element_type() == Some(ElementType::F32);
        let is_narrow = |tensor: usize| {
            let element_type = tensors[tensor].element_type();
            tensors[tensor].is_constant()
                && matches!(element_type, None | Some(ElementType::I8 | ElementType::U8))
        };
        op.present_inputs().next().is_some_and(is_float) && op.present_inputs().any(is_narrow)
    }

    /// The op and its readers, if the whole range of its result is less than one step of each reader's result.
    /// Calibration gives such a scale to a tensor that it saw only zeros in.
    pub fn with_readers_if_negligible(&self, op: usize) -> Option<Vec<usize>> {
        let main = self.graph.main();
        let grid = |op: usize| match main.ops[op].outputs[..] {
            [result] => main.tensors[result].per_tensor_quantization(),
            _ => None,
        };
        let (quantization, result) = (grid(op)?, main.ops[op].outputs[0]);
        let (least, greatest) = quantization.storage.integer_range()?;
        let range = quantization.scale * (greatest - least) as f32;
        let readers = Vec::from_iter(
            (0..main.ops.len()).filter(|other| main.ops[*other].inputs.contains(&Some(result))),
        );
        let is_lost_in = |reader: &usize| grid(*reader).is_some_and(|theirs| range < theirs.scale);
        (!main.outputs.contains(&result) && !readers.is_empty() && readers.iter().all(is_lost_in))
            .then(|| [vec![op], readers].concat())
    }

    /// Whether an op runs subgraphs, or goes through a sequence with a state.
    pub fn has_inner_steps(&self, op: usize) -> bool {
        let (tensors, op) = (&self.graph.main().tensors, &self.graph.main().ops[op]);
        !op.builtin_options.called_subgraphs().is_empty()
            || op.present_inputs().any(|input| tensors[input].is_variable)
    }

    /// Whether the model draws random numbers that no seed fixes.
    pub fn is_unseeded(&self) -> bool {
        let has_seed = |op: &Op| op.options_json().values().any(|seed| *seed != 0);
        let mut subgraphs = self.graph.subgraphs.iter().enumerate();
        subgraphs.any(|(number, subgraph)| {
            subgraph.ops.iter().any(|op| is_random(op) && !(number == 0 && has_seed(op)))
        })
    }

    /// The last of `ops`, and those of the others that it depends on.
    pub fn ancestry(&self, ops: &[usize]) -> Vec<usize> {
        let mut kept = BTreeSet::from_iter(ops.last().copied());
        for op in ops.iter().rev() {
            if kept.contains(op) {
                kept.extend(
                    self.graph.main().ops[*op].present_inputs().filter_map(|input| self.producers[input]),
                );
            }
        }
        ops.iter().copied().filter(|op| kept.contains(op)).collect()
    }

    /// The error says what could not be carried over.
    pub fn cut(&self, chosen: &[usize], expose: Expose) -> Result<Cut, WriteError> {
        self.cut_showing(chosen, &|_| expose == Expose::All)
    }

    /// As `cut` with `Expose::Ends`, but the results that `is_shown` picks are outputs too.
    pub fn cut_showing(&self, chosen: &[usize], is_shown: &dyn Fn(usize) -> bool) -> Result<Cut, WriteError> {
        let selection = self.select_showing(chosen, is_shown);
        Ok(Cut { model: selection.write(self.graph)?, selection })
    }

    /// What `cut` would write.
    pub fn select(&self, chosen: &[usize], expose: Expose) -> Selection {
        self.select_showing(chosen, &|_| expose == Expose::All)
    }

    pub fn select_showing(&self, chosen: &[usize], is_shown: &dyn Fn(usize) -> bool) -> Selection {
        let main = self.graph.main();
        let ops = self.with_support(chosen);
        let read_by = |inside: bool| -> BTreeSet<usize> {
            let readers = main.ops.iter().enumerate().filter(|(index, _)| ops.contains(index) == inside);
            readers.flat_map(|(_, op)| op.present_inputs()).collect()
        };
        let (read_inside, read_outside) = (read_by(true), read_by(false));
        let is_fed = |tensor: &usize| {
            self.producers[*tensor].map_or(main.inputs.contains(tensor), |op| !ops.contains(&op))
        };
        let leaves = |tensor: &usize| {
            read_outside.contains(tensor) || main.outputs.contains(tensor) || !read_inside.contains(tensor)
        };
        let inputs: Vec<usize> = read_inside.iter().copied().filter(is_fed).collect();
        let results = chosen.iter().flat_map(|op| main.ops[*op].outputs.iter().copied());
        let outputs: Vec<usize> = results
            .filter(|tensor| self.can_hold(*tensor) && (is_shown(*tensor) || leaves(tensor)))
            .collect();
        Selection { ops: Vec::from_iter(ops), inputs, outputs }
    }

    /// Adds the ops that make what cannot be fed in: resources, and weights, which delegates want constant.
    fn with_support(&self, chosen: &[usize]) -> BTreeSet<usize> {
        let all = &self.graph.main().ops;
        let (mut ops, mut waiting) = (BTreeSet::new(), chosen.to_vec());
        while let Some(op) = waiting.pop() {
            if !ops.insert(op) {
                continue;
            }
            for input in all[op].present_inputs() {
                let cannot_be_fed = self.is_constant(input) || !self.can_hold(input);
                waiting.extend(self.producers[input].filter(|_| cannot_be_fed));
                if !self.can_hold(input) && !self.is_constant(input) {
                    // The ops that fill tables and variables are those with no result. A later one fills them for
                    // the next invoke.
                    let fills = |other: &usize| {
                        all[*other].outputs.is_empty()
                            && (*other < op || all[*other].inputs.contains(&Some(input)))
                    };
                    waiting.extend((0..all.len()).filter(fills));
                }
            }
        }
        ops
    }
}

fn is_random(op: &Op) -> bool {
    let name = op.name().to_uppercase();
    name.contains("RANDOM") || name.contains("MULTINOMIAL")
}
