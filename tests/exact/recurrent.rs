//! Simple recurrent layers and SVDF.

use tflite_model::TensorType::{Int8, Int16, Int32};
use tflite_model::*;

use crate::exact::layer::Layout::{BatchMajor, OneTime, TimeMajor};
use crate::exact::layer::Precision::{Float, Hybrid, Integer};
use crate::exact::layer::*;
use crate::exact::shorthand::{constant, float};

const UNITS: usize = 4;

/// state = tanh(weights × input + auxiliary weights × second input + recurrent weights × state + bias)
struct Rnn {
    weights: Numbers,
    auxiliary: Option<Numbers>,
    recurrent: Numbers,
    bias: Numbers,
}

impl Rnn {
    fn seeded(seed: usize, has_auxiliary: bool) -> Self {
        Self {
            weights: Numbers::seeded(seed, &[UNITS, DEPTH]),
            auxiliary: has_auxiliary.then(|| Numbers::seeded(seed + 1, &[UNITS, DEPTH])),
            recurrent: Numbers::seeded(seed + 2, &[UNITS, UNITS]),
            bias: Numbers::seeded(seed + 3, &[UNITS]),
        }
    }

    fn expected(&self, layout: Layout, backwards: bool, input: usize) -> Rows {
        layout.unroll(backwards, vec![0.0; UNITS], |state, row| {
            let sum = |i| {
                self.weights.dot(i, &input_row(input, row))
                    + self.auxiliary.as_ref().map_or(0.0, |weights| weights.dot(i, &input_row(1, row)))
                    + self.recurrent.dot(i, state)
                    + self.bias.values[i]
            };
            *state = (0..UNITS).map(sum).map(f32::tanh).collect();
            state.clone()
        })
    }

    fn inputs(&self, precision: Precision) -> Vec<GraphTensor> {
        let (bias, state) = (constant(&[UNITS], &self.bias.values), float(&[BATCHES, UNITS]).variable());
        vec![precision.weights(&self.weights), precision.weights(&self.recurrent), bias, state]
    }
}

fn one_way(precision: Precision, layout: Layout) -> Layer {
    let (cell, fused_activation_function) = (Rnn::seeded(0, false), Activation::Tanh);
    let op = match layout {
        OneTime => Op::new(BuiltinOp::Rnn)
            .with_options(RnnOptions { fused_activation_function, ..Default::default() }),
        _ => Op::new(BuiltinOp::UnidirectionalSequenceRnn).with_options(SequenceRnnOptions {
            fused_activation_function,
            time_major: layout == TimeMajor,
            ..Default::default()
        }),
    };
    let inputs = [vec![float(&layout.shape(DEPTH))], cell.inputs(precision)].concat();
    let graph = Graph::single_op(op, inputs, [float(&layout.shape(UNITS))]);
    Layer { graph, expected: vec![cell.expected(layout, false, 0)] }
}

#[derive(Clone, Copy, PartialEq)]
enum SecondInput {
    Absent,
    /// Both cells read it, through weights of its own.
    Auxiliary,
    /// The backward cell reads it instead of the first.
    Backward,
}

fn both_ways(precision: Precision, layout: Layout, merge_outputs: bool, second: SecondInput) -> Layer {
    let cells = [0, 10].map(|seed| Rnn::seeded(seed, second == SecondInput::Auxiliary));
    let op = Op::new(BuiltinOp::BidirectionalSequenceRnn).with_options(BidirectionalSequenceRnnOptions {
        fused_activation_function: Activation::Tanh,
        time_major: layout == TimeMajor,
        merge_outputs,
        ..Default::default()
    });
    let x = float(&layout.shape(DEPTH));
    let inputs = [vec![x.clone()], cells[0].inputs(precision), cells[1].inputs(precision)].concat();
    let auxiliary =
        cells.iter().map(|cell| cell.auxiliary.as_ref().map(|numbers| precision.weights(numbers)));
    let inputs =
        inputs.into_iter().map(Some).chain([(second != SecondInput::Absent).then_some(x)]).chain(auxiliary);
    let backward_input = usize::from(second == SecondInput::Backward);
    let mut expected =
        vec![cells[0].expected(layout, false, 0), cells[1].expected(layout, true, backward_input)];
    if merge_outputs {
        expected = vec![side_by_side(&expected[0], &expected[1])];
    }
    let outputs = expected.iter().map(|rows| float(&layout.shape(rows[0].len())));
    Layer { graph: Graph::single_op(op, inputs, outputs), expected }
}

#[test]
fn rnns() {
    for layout in [OneTime, TimeMajor, BatchMajor] {
        one_way(Float, layout).check();
        one_way(Hybrid, layout).check();
    }
}

#[test]
fn bidirectional_rnns() {
    both_ways(Float, BatchMajor, false, SecondInput::Absent).check();
    both_ways(Float, TimeMajor, true, SecondInput::Auxiliary).check();
    both_ways(Float, TimeMajor, false, SecondInput::Backward).check();
    both_ways(Hybrid, BatchMajor, true, SecondInput::Auxiliary).check();
    // The builtin kernels give the backward cell the first input here.
    both_ways(Float, BatchMajor, false, SecondInput::Backward).check_definition();
    // Here they go through the whole sequence once for each of its times.
    both_ways(Hybrid, TimeMajor, false, SecondInput::Absent).check_definition();
}

/// Each filter turns a row into one feature, and weighs its latest features. A unit sums `RANK` filters.
fn svdf(precision: Precision) -> Layer {
    const RANK: usize = 2;
    const FILTERS: usize = UNITS * RANK;
    const MEMORY: usize = 3;
    const STATE_SCALE: f32 = 1.0 / 4096.0;
    let (features, times) = (Numbers::seeded(0, &[FILTERS, DEPTH]), Numbers::seeded(1, &[FILTERS, MEMORY]));
    let bias = Numbers::seeded(2, &[UNITS]);
    let expected = OneTime.unroll(false, [[0.0; MEMORY]; FILTERS], |memories, row| {
        for (filter, memory) in memories.iter_mut().enumerate() {
            *memory = [memory[1], memory[2], features.dot(filter, &input_row(0, row))];
        }
        let sum =
            |unit| (unit * RANK..).take(RANK).map(|filter| times.dot(filter, &memories[filter])).sum::<f32>();
        (0..UNITS).map(|unit| (sum(unit) + bias.values[unit]).max(0.0)).collect()
    });
    let options =
        SvdfOptions { rank: RANK as i32, fused_activation_function: Activation::Relu, ..Default::default() };
    let inputs = [
        precision.values(Int8, STEP, &[BATCHES, DEPTH]),
        precision.weights(&features),
        if precision == Integer {
            precision.constant(Int16, STEP, &times)
        } else {
            precision.weights(&times)
        },
        precision.constant(Int32, STEP * STATE_SCALE, &bias),
        precision.values(Int16, STATE_SCALE, &[BATCHES, FILTERS * MEMORY]).variable(),
    ];
    let output = precision.values(Int8, STEP, &[BATCHES, UNITS]);
    // A converter starts the range of a RELU's output at zero.
    let output = if precision == Integer { output.quantized(STEP, -128) } else { output };
    let graph = Graph::single_op(Op::new(BuiltinOp::Svdf).with_options(options), inputs, [output]);
    Layer { graph, expected: vec![expected] }
}

#[test]
fn svdfs() {
    for precision in [Float, Hybrid, Integer] {
        svdf(precision).check();
    }
}
