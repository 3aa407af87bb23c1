//! LSTMs. The four gates are always in this order: input, forget, cell, output.

use super::activation::{fused, hyperbolic_tangent, sigmoid};
use super::fold::{Combiner, total};
use super::joining::join;
use super::matmul::times_weights;
use super::prelude::*;
use super::products::finish;
use super::sequence::{Walk, add, merged, single_step, state};
use super::slicing::cut;
use crate::storage::is_quantized;

const INPUT_GATE: usize = 0;
const FORGET_GATE: usize = 1;
const CELL_GATE: usize = 2;
const OUTPUT_GATE: usize = 3;

// Where each group of a cell's inputs starts, counted from `Cell::first`. The cell gate has no peephole.
const RECURRENT_WEIGHTS: usize = 4;
const PEEPHOLES: usize = 8;
const BIASES: usize = 11;
const PROJECTION_WEIGHTS: usize = 15;
const PROJECTION_BIAS: usize = 16;

/// An integer kernel holds a gate's sum in 16 bits, so the sum saturates here.
const FIXED_POINT_SUM_LIMIT: f64 = 8.0;
/// That leaves 12 bits after the point, and each of up to four terms is rounded to them.
const FIXED_POINT_SUM_ERROR: f64 = 4.0 / 4096.0;
/// It then takes a sigmoid or a tanh with 15 bits after the point, as the int16 ops do.
const FIXED_POINT_GATE_ERROR: f64 = 16.0 / 32768.0;

/// Which inputs of the op one cell uses, and its options.
#[derive(Clone, Copy, Default)]
struct Cell {
    /// The first of 17 inputs: the weights, the recurrent weights, three peephole weights, the biases, and the
    /// weights and bias of the projection.
    first: usize,
    /// The output state. The cell state follows it.
    state: usize,
    /// The first of four inputs, if the op can have them.
    layer_norm: Option<usize>,
    auxiliary_weights: usize,
    activation: Activation,
    cell_clip: f32,
    projection_clip: f32,
}

/// The inputs of LSTM and UNIDIRECTIONAL_SEQUENCE_LSTM.
const ONE_WAY: Cell = Cell {
    first: 1,
    state: 18,
    layer_norm: Some(20),
    auxiliary_weights: 0,
    activation: Activation::None,
    cell_clip: 0.0,
    projection_clip: 0.0,
};

pub const LSTM: Definition = Definition::many(lstm, Steps::ONE);

fn lstm(node: &Node) -> Result<Vec<Array>> {
    let LstmOptions { fused_activation_function: activation, cell_clip, proj_clip, kernel_type, .. } =
        node.options();
    if kernel_type == LstmKernelType::Basic {
        return basic_lstm(node);
    }
    let cell = Cell { activation, cell_clip, projection_clip: proj_clip, ..ONE_WAY };
    Ok(vec![single_step(node, &|walk| cell.run(node, walk))?])
}

pub const SEQUENCE_LSTM: Definition = Definition::one(sequence_lstm, Steps::ONE);

fn sequence_lstm(node: &Node) -> Result<Array> {
    let options = node.options::<UnidirectionalSequenceLstmOptions>();
    let cell = Cell {
        activation: options.fused_activation_function,
        cell_clip: options.cell_clip,
        projection_clip: options.proj_clip,
        ..ONE_WAY
    };
    cell.run(node, Walk::forwards(node.input(0)?, options.time_major))
}

pub const BIDIRECTIONAL_LSTM: Definition = Definition::many(bidirectional_lstm, Steps::NONE);

fn bidirectional_lstm(node: &Node) -> Result<Vec<Array>> {
    let options = node.options::<BidirectionalSequenceLstmOptions>();
    let [forwards, backwards] = Walk::both_ways(node, 39, 40 + FORGET_GATE, options.time_major)?;
    let cell = |first, state, auxiliary_weights| Cell {
        first,
        state,
        auxiliary_weights,
        activation: options.fused_activation_function,
        cell_clip: options.cell_clip,
        projection_clip: options.proj_clip,
        ..Cell::default()
    };
    merged(
        node,
        [cell(1, 35, 40).run(node, forwards)?, cell(18, 37, 44).run(node, backwards)?],
        options.merge_outputs,
    )
}

impl Cell {
    fn run(&self, node: &Node, walk: Walk) -> Result<Array> {
        if is_fixed_point(node)
            && (!(node.op.intermediates.len() == 5 || is_narrow(node)) || self.activation != Activation::Tanh)
        {
            return Err(Error::unsupported(
                "only the integer forms with tanh and five or twelve intermediate tensors are covered",
            ));
        }
        let batches = walk.batches()?;
        let (mut hidden, mut cell) =
            (state(node, self.state, batches)?, state(node, self.state + 1, batches)?);
        let outputs = walk.run(node, &mut |x, auxiliary| {
            let gate = |gate: usize, cell: &Array| self.gate(node, gate, x, auxiliary, &hidden, cell);
            let forget = gate(FORGET_GATE, &cell)?;
            // With no weights of its own, the input gate lets in as much as the forget gate lets go.
            let input = match node.optional(self.first + INPUT_GATE) {
                Some(_) => gate(INPUT_GATE, &cell)?,
                None => forget.map(|forget: Real| node.float.round(1.0, Real::ONE - forget))?,
            };
            let updated = add(
                node,
                &multiply(node, &forget, &cell)?,
                &multiply(node, &input, &gate(CELL_GATE, &cell)?)?,
            )?;
            cell = node.input_storage(self.state + 1)?.round(clip(updated, self.cell_clip)?, 2.0)?;
            let squashed =
                fused(node, self.activation, cell.clone())?.map_in_place(|x| with_gate_error(node, x))?;
            let output = self.project(node, multiply(node, &gate(OUTPUT_GATE, &cell)?, &squashed)?)?;
            hidden = node.input_storage(self.state)?.round(output.clone(), 1.0)?;
            Ok(output)
        })?;
        node.set_variable(self.state, &hidden)?;
        node.set_variable(self.state + 1, &cell).map(|()| outputs)
    }

    /// activation(normalize(x × weights + hidden × recurrent weights + cell × peephole) + bias)
    fn gate(
        &self,
        node: &Node,
        gate: usize,
        x: &Array,
        auxiliary: Option<&Array>,
        hidden: &Array,
        cell: &Array,
    ) -> Result<Array> {
        let recurrent_weights = self.first + RECURRENT_WEIGHTS + gate;
        // A vector of recurrent weights stands for a diagonal matrix.
        let recurrent = match node.input(recurrent_weights)?.rank() {
            1 => multiply(node, hidden, node.input(recurrent_weights)?)?,
            _ => times_weights(node, hidden, recurrent_weights)?,
        };
        let mut terms = vec![times_weights(node, x, self.first + gate)?, recurrent];
        if is_narrow(node) {
            let stored = |(term, place)| intermediate(node, 3 * gate + place, term, 1.0);
            terms = terms.into_iter().zip(1..).map(stored).collect::<Result<_>>()?;
        }
        if let Some(auxiliary) = auxiliary {
            terms.push(times_weights(node, auxiliary, self.auxiliary_weights + gate)?);
        }
        let peephole = node.optional(self.first + PEEPHOLES + gate.min(2));
        if let Some(peephole) = peephole.filter(|_| gate != CELL_GATE) {
            terms.push(multiply(node, cell, peephole)?);
        }
        let norm_weights = self.layer_norm.map(|first| first + gate);
        if let Some(weights) = norm_weights.filter(|input| node.optional(*input).is_some()) {
            terms = vec![layer_norm(node, if is_narrow(node) { 3 * gate } else { gate }, &terms, weights)?];
        }
        terms[0] = finish(node, terms[0].clone(), self.first + BIASES + gate, Activation::None)?;
        let sum =
            sum_terms(node, &terms, FIXED_POINT_SUM_LIMIT)?.map_in_place(|x| with_sum_error(node, x))?;
        let gate = if gate == CELL_GATE {
            fused(node, self.activation, sum)?
        } else {
            sum.map_in_place(|x| sigmoid(node, x))?
        };
        gate.map_in_place(|x| with_gate_error(node, x))
    }

    fn project(&self, node: &Node, hidden: Array) -> Result<Array> {
        let (weights, bias) = (self.first + PROJECTION_WEIGHTS, self.first + PROJECTION_BIAS);
        if node.optional(weights).is_none() {
            return Ok(hidden);
        }
        let hidden = match is_narrow(node) {
            true => hidden.map_in_place(|x| with_gate_error(node, x))?,
            false => intermediate(node, 4, hidden, 1.0)?,
        };
        let projected = times_weights(node, &hidden, weights)?;
        clip(finish(node, projected, bias, Activation::None)?, self.projection_clip)
    }
}

/// An integer kernel adds the terms in any order, and saturates at `limit` after each one.
fn sum_terms(node: &Node, terms: &[Array], limit: f64) -> Result<Array> {
    let sum_of = |part: fn(Real) -> Real| {
        terms[1..].iter().try_fold(terms[0].map(part)?, |sum, term| add(node, &sum, &term.map(part)?))
    };
    let sum = sum_of(|x| x)?;
    if !is_fixed_point(node) {
        return Ok(sum);
    }
    // The most is lost when all the terms of one sign come first.
    let (gains, losses) = (sum_of(|x| x.max(Real::ZERO))?, sum_of(|x| (-x).max(Real::ZERO))?);
    let excess = |total: &Real| (total.value + total.bound - limit).max(0.0);
    let totals = gains.reals()?.iter().zip(losses.reals()?);
    let saturated = sum.reals()?.iter().zip(totals).map(|(sum, (gain, loss))| {
        let ends = [sum.value - sum.bound - excess(gain), sum.value + sum.bound + excess(loss)];
        Real::exact(sum.value.clamp(-limit, limit)).covering(ends.map(|end| end.clamp(-limit, limit)))
    });
    Ok(Array::new(&sum.shape, saturated))
}

/// The normalized sum of a gate's terms, times the op's input `weights`. The intermediate tensor `held_in` holds the sum.
fn layer_norm(node: &Node, held_in: usize, terms: &[Array], weights: usize) -> Result<Array> {
    let sum = sum_terms(node, terms, intermediate_limit(node, held_in))?;
    let normalized = normalize(node, intermediate(node, held_in, sum, 3.0)?)?;
    // An integer kernel rounds the product to the step of the weights.
    let step = step_of(node.input_storage(weights)?.tensor).unwrap_or(0.0);
    multiply(node, &normalized, node.input(weights)?)?.map_in_place(|x| x.widened(step / 2.0))
}

/// Gives each row a mean of 0 and a variance of 1.
fn normalize(node: &Node, x: Array) -> Result<Array> {
    const VARIANCE_OF_FLAT_ROW: f64 = 1e-8;
    let rows = x.reals()?.chunks(x.split_last()?.0.max(1)).flat_map(|row| {
        let mean = total(node, Combiner::Mean, row.iter().copied());
        let mean_square = |part: &dyn Fn(&Real) -> f64| {
            total(node, Combiner::Mean, row.iter().map(|x| Real::exact(part(x) * part(x))))
        };
        // A kernel may instead subtract the square of the mean from the mean square.
        let variance = mean_square(&|x| x.value - mean.value).widened(mean_square(&|x| x.value).bound);
        // The errors of a row move its deviation by no more than their own root mean square.
        let deviation = variance
            .monotone(|variance| libm::sqrt(variance.max(0.0) + VARIANCE_OF_FLAT_ROW))
            .widened(libm::sqrt(mean_square(&|x| x.bound).value));
        // An integer kernel keeps 10 bits after the point.
        let error = if is_fixed_point(node) { 2.0 / 1024.0 } else { 0.0 };
        row.iter().map(move |x| node.float.round(8.0, (*x - mean) / deviation).widened(error))
    });
    Ok(Array::new(&x.shape, rows))
}

/// The oldest form. The inputs are the values, the last output, all weights in one matrix, the bias and the last
/// cell state. Its gates are in the order input, cell, forget, output.
fn basic_lstm(node: &Node) -> Result<Vec<Array>> {
    let [x, hidden, _, _, cell] = node.inputs()?;
    let joined = join(node, &[x, hidden], x.split_last()?.1.len())?;
    let (depth, batches) = joined.split_last()?;
    let sums = times_weights(node, &joined.reshaped(&[shape::count(batches), depth])?, 2)?;
    let units = sums.shape[1] / 4;
    let sums = finish(node, sums, 3, Activation::None)?.reshaped(&[batches, &[4 * units]].concat())?;
    let gates = cut(node, &sums, batches.len(), &[units; 4])?;
    let squash = |x: &Array, function: fn(&Node, Real) -> Real| {
        x.map(|x: Real| with_gate_error(node, function(node, with_sum_error(node, x))))
    };
    let kept = multiply(node, &squash(&gates[2], sigmoid)?, cell)?;
    let cell = add(
        node,
        &kept,
        &multiply(node, &squash(&gates[0], sigmoid)?, &squash(&gates[1], hyperbolic_tangent)?)?,
    )?;
    let hidden = multiply(node, &squash(&gates[3], sigmoid)?, &squash(&cell, hyperbolic_tangent)?)?;
    for (input, value) in [(1, &hidden), (4, &cell)] {
        node.set_variable(input, &node.input_storage(input)?.round(value.clone(), 1.0)?)?;
    }
    Ok(vec![hidden, cell, joined, sums])
}

fn is_fixed_point(node: &Node) -> bool {
    node.input_storage(0).is_ok_and(|input| is_quantized(input.tensor))
}

/// Such an op has three intermediate tensors for each gate: the sum, and its two products in 8 bits.
fn is_narrow(node: &Node) -> bool {
    node.op.intermediates.len() == 12
}

fn with_sum_error(node: &Node, x: Real) -> Real {
    x.widened(if is_fixed_point(node) { FIXED_POINT_SUM_ERROR } else { 0.0 })
}

fn with_gate_error(node: &Node, x: Real) -> Real {
    x.widened(if is_fixed_point(node) { FIXED_POINT_GATE_ERROR } else { 0.0 })
}

/// An integer kernel stores some values on the way, at the scales of the op's intermediate tensors.
fn intermediate(node: &Node, number: usize, x: Array, steps: f64) -> Result<Array> {
    match node.op.intermediates.get(number).filter(|_| is_fixed_point(node)) {
        Some(tensor) => node.storage(*tensor).round(x, steps),
        None => Ok(x),
    }
}

/// The largest number that an intermediate tensor of 16 bits holds.
fn intermediate_limit(node: &Node, number: usize) -> f64 {
    let tensor = node.op.intermediates.get(number).map(|tensor| node.storage(*tensor).tensor);
    tensor.and_then(step_of).map_or(f64::INFINITY, |step| 32768.0 * step)
}

fn step_of(tensor: &GraphTensor) -> Option<f64> {
    tensor
        .per_tensor_quantization()
        .map(|quantization| f64::from(quantization.scale))
        .filter(|step| *step > 0.0)
}

fn multiply(node: &Node, a: &Array, b: &Array) -> Result<Array> {
    require!(a.shape.ends_with(&b.shape), "its weights and its states do not fit together");
    node.zip(a, b, |a: Real, b| node.float.round(4.0, a * b))
}

/// A limit of zero means that there is none.
fn clip(x: Array, limit: f32) -> Result<Array> {
    if limit > 0.0 { x.map_in_place(|x| x.clamp((-limit).into(), limit.into())) } else { Ok(x) }
}
