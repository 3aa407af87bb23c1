//! Simple recurrent layers and SVDF.

use super::fold::{Combiner, total};
use super::joining::join;
use super::matmul::times_weights;
use super::prelude::*;
use super::products::finish;
use super::sequence::{Walk, add, merged, single_step, state};
use crate::storage::is_quantized;

/// An RNN's cell: state = activation(input × weights + state × recurrent weights + bias).
struct Cell {
    /// The first of four inputs: the weights, the recurrent weights, the bias and the state.
    first: usize,
    auxiliary_weights: usize,
    activation: Activation,
}

impl Cell {
    fn run(&self, node: &Node, walk: Walk) -> Result<Array> {
        if is_quantized(node.output_storage()?.tensor) {
            return Err(Error::unsupported("it is covered for float values only"));
        }
        let mut hidden = state(node, self.first + 3, walk.batches()?)?;
        let outputs = walk.run(node, &mut |x, auxiliary| {
            let mut sum = add(
                node,
                &times_weights(node, x, self.first)?,
                &times_weights(node, &hidden, self.first + 1)?,
            )?;
            if let Some(auxiliary) = auxiliary {
                sum = add(node, &sum, &times_weights(node, auxiliary, self.auxiliary_weights)?)?;
            }
            hidden =
                node.output_storage()?.round(finish(node, sum, self.first + 2, self.activation)?, 0.0)?;
            Ok(hidden.clone())
        })?;
        node.set_variable(self.first + 3, &hidden).map(|()| outputs)
    }
}

pub const RNN: Definition = Definition::one(rnn, Steps::NONE);

fn rnn(node: &Node) -> Result<Array> {
    let cell = Cell {
        first: 1,
        auxiliary_weights: 0,
        activation: node.options::<RnnOptions>().fused_activation_function,
    };
    single_step(node, &|walk| cell.run(node, walk))
}

pub const SEQUENCE_RNN: Definition = Definition::one(sequence_rnn, Steps::NONE);

fn sequence_rnn(node: &Node) -> Result<Array> {
    let options = node.options::<SequenceRnnOptions>();
    let cell = Cell { first: 1, auxiliary_weights: 0, activation: options.fused_activation_function };
    cell.run(node, Walk::forwards(node.input(0)?, options.time_major))
}

pub const BIDIRECTIONAL_RNN: Definition = Definition::many(bidirectional_rnn, Steps::NONE);

fn bidirectional_rnn(node: &Node) -> Result<Vec<Array>> {
    let options = node.options::<BidirectionalSequenceRnnOptions>();
    let [forwards, backwards] = Walk::both_ways(node, 9, 10, options.time_major)?;
    let cell = |first, auxiliary_weights| Cell {
        first,
        auxiliary_weights,
        activation: options.fused_activation_function,
    };
    merged(node, [cell(1, 10).run(node, forwards)?, cell(5, 11).run(node, backwards)?], options.merge_outputs)
}

pub const SVDF: Definition = Definition::one(svdf, Steps::ONE);

/// The inputs are the values, the feature weights, the time weights, the bias and the state. Each filter
/// remembers its last few features and weighs them over time. A unit is the sum of `rank` filters.
fn svdf(node: &Node) -> Result<Array> {
    let (options, [batches, _], time_weights) =
        (node.options::<SvdfOptions>(), node.input(0)?.dims()?, node.input(2)?);
    let ([filters, memory], rank) = (time_weights.dims()?, shape::positive(options.rank)?);
    require!(memory > 0 && filters > 0 && filters % rank == 0, "its time weights do not fit its rank");
    let features = node.input_storage(4)?.round(times_weights(node, node.input(0)?, 1)?, 1.0)?;
    let remembered = node.input(4)?.reshaped(&[batches, filters, memory])?;
    let kept =
        node.pick(&remembered, &[batches, filters, memory - 1], None, &|axis, at| at + i64::from(axis == 2))?;
    let remembered = join(node, &[&kept, &features.reshaped(&[batches, filters, 1])?], 2)?;
    node.set_variable(4, &remembered)?;
    let weighted = node.zip(&remembered, time_weights, |x: Real, weight| x * weight)?;
    let units = weighted
        .reals()?
        .chunks(rank * memory)
        .map(|terms| total(node, Combiner::Sum, terms.iter().copied()));
    finish(node, Array::new(&[batches, filters / rank], units), 3, options.fused_activation_function)
}
