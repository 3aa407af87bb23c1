//! LSTMs, against the equations of Sak and others, "Long short-term memory recurrent neural network
//! architectures for large scale acoustic modeling".

use tflite_model::TensorType::{Int8, Int16, Int32, Uint8};
use tflite_model::*;

use crate::exact::layer::Layout::{BatchMajor, OneTime, TimeMajor};
use crate::exact::layer::Precision::{Hybrid, Integer};
use crate::exact::layer::*;
use crate::exact::shorthand::float;

const UNITS: usize = 4;
const CELL_SCALE: f32 = 1.0 / 2048.0;
const SUM_SCALE: f32 = 1.0 / 4096.0;
const GATES: [usize; 4] = [0, 1, 2, 3];
const INPUT: usize = 0;
const FORGET: usize = 1;
const CELL: usize = 2;
const OUTPUT: usize = 3;

#[derive(Clone, Copy, Default)]
struct Lstm {
    precision: Precision,
    /// The input gate is one minus the forget gate, which is known as CIFG.
    coupled: bool,
    peephole: bool,
    projection: bool,
    layer_norm: bool,
    diagonal: bool,
    auxiliary: bool,
    /// The limit of the cell state. That of the projection is half of it.
    clip: f32,
    seed: usize,
}

struct Gate {
    weights: Numbers,
    recurrent: Numbers,
    auxiliary: Numbers,
    peephole: Numbers,
    norm: Numbers,
    bias: Numbers,
}

impl Lstm {
    fn outputs(self) -> usize {
        if self.projection { 2 } else { UNITS }
    }

    fn gate(self, gate: usize) -> Gate {
        let seeded = |part: usize, shape: &[usize]| Numbers::seeded(self.seed + 10 * gate + part, shape);
        Gate {
            weights: seeded(0, &[UNITS, DEPTH]),
            recurrent: seeded(1, &[UNITS, self.outputs()][..if self.diagonal { 1 } else { 2 }]),
            auxiliary: seeded(2, &[UNITS, DEPTH]),
            peephole: seeded(3, &[UNITS]),
            norm: seeded(4, &[UNITS]),
            bias: seeded(5, &[UNITS]),
        }
    }

    /// The weights and the bias.
    fn projection(self) -> [Numbers; 2] {
        [Numbers::seeded(self.seed + 40, &[self.outputs(), UNITS]), Numbers::seeded(41, &[self.outputs()])]
    }

    /// What a gate's sigmoid or tanh is applied to.
    fn gate_sums(self, number: usize, [x, auxiliary, hidden, cell]: [&[f32]; 4]) -> [f32; UNITS] {
        let gate = self.gate(number);
        let mut sums: [f32; UNITS] = std::array::from_fn(|i| {
            gate.weights.dot(i, x)
                + if self.diagonal {
                    gate.recurrent.values[i] * hidden[i]
                } else {
                    gate.recurrent.dot(i, hidden)
                }
                + if self.auxiliary { gate.auxiliary.dot(i, auxiliary) } else { 0.0 }
                + if self.peephole && number != CELL { gate.peephole.values[i] * cell[i] } else { 0.0 }
        });
        if self.layer_norm {
            let mean = sums.iter().sum::<f32>() / UNITS as f32;
            let deviation = (sums.iter().map(|sum| (sum - mean).powi(2)).sum::<f32>() / UNITS as f32).sqrt();
            sums = std::array::from_fn(|i| (sums[i] - mean) / deviation * gate.norm.values[i]);
        }
        std::array::from_fn(|i| sums[i] + gate.bias.values[i])
    }

    /// The outputs for the model's input with the number `input`.
    fn expected(self, layout: Layout, backwards: bool, input: usize) -> Rows {
        let limit = if self.clip > 0.0 { self.clip } else { f32::INFINITY };
        layout.unroll(backwards, (vec![0.0; self.outputs()], [0.0; UNITS]), |(hidden, cell), row| {
            let (x, auxiliary) = (input_row(input, row), input_row(1, row));
            let sums = |gate, cell: &[f32]| self.gate_sums(gate, [&x, &auxiliary, hidden, cell]);
            let (forget, candidate) = (sums(FORGET, cell).map(sigmoid), sums(CELL, cell).map(f32::tanh));
            let admit = if self.coupled { forget.map(|f| 1.0 - f) } else { sums(INPUT, cell).map(sigmoid) };
            *cell =
                std::array::from_fn(|i| (forget[i] * cell[i] + admit[i] * candidate[i]).clamp(-limit, limit));
            let output = sums(OUTPUT, cell).map(sigmoid);
            *hidden = (0..UNITS).map(|i| output[i] * cell[i].tanh()).collect();
            if self.projection {
                let [weights, bias] = self.projection();
                let project = |i| (weights.dot(i, hidden) + bias.values[i]).clamp(-limit / 2.0, limit / 2.0);
                *hidden = (0..self.outputs()).map(project).collect();
            }
            hidden.clone()
        })
    }

    /// One input of the op for each gate. It is left out if the LSTM does not have this part.
    fn per_gate(self, is_used: bool, tensor: impl Fn(Gate) -> GraphTensor) -> Vec<Option<GraphTensor>> {
        let has = |gate| is_used && !(self.coupled && gate == INPUT);
        GATES.map(|gate| has(gate).then(|| tensor(self.gate(gate)))).into()
    }

    /// The 17 constant inputs that every full LSTM has.
    fn constants(self) -> Vec<Option<GraphTensor>> {
        let (precision, [projection, projection_bias]) = (self.precision, self.projection());
        let mut peepholes = self.per_gate(self.peephole, |gate| match precision {
            Integer => precision.constant(Int16, STEP, &gate.peephole),
            _ => precision.weights(&gate.peephole),
        });
        peepholes.remove(CELL);
        let bias_scale = if self.layer_norm { STEP / 1024.0 } else { STEP * STEP };
        [
            self.per_gate(true, |gate| precision.weights(&gate.weights)),
            self.per_gate(true, |gate| precision.weights(&gate.recurrent)),
            peepholes,
            self.per_gate(true, |gate| precision.constant(Int32, bias_scale, &gate.bias)),
            vec![self.projection.then(|| precision.weights(&projection))],
            vec![self.projection.then(|| precision.constant(Int32, STEP * STEP, &projection_bias))],
        ]
        .concat()
    }

    fn states(self) -> Vec<Option<GraphTensor>> {
        let hidden = self.precision.values(Int8, STEP, &[BATCHES, self.outputs()]);
        let cell = self.precision.values(Int16, CELL_SCALE, &[BATCHES, UNITS]);
        vec![Some(hidden.variable()), Some(cell.variable())]
    }

    fn one_way(self, layout: Layout) -> Layer {
        let (fused_activation_function, cell_clip, proj_clip) =
            (Activation::Tanh, self.clip, self.clip / 2.0);
        let op = match layout {
            OneTime => Op::new(BuiltinOp::Lstm).with_options(LstmOptions {
                fused_activation_function,
                cell_clip,
                proj_clip,
                ..Default::default()
            }),
            _ => Op::new(BuiltinOp::UnidirectionalSequenceLstm).with_options(
                UnidirectionalSequenceLstmOptions {
                    fused_activation_function,
                    cell_clip,
                    proj_clip,
                    time_major: layout == TimeMajor,
                    ..Default::default()
                },
            ),
        };
        let values = |depth| self.precision.values(Int8, STEP, &layout.shape(depth));
        let norms = self.per_gate(self.layer_norm, |gate| self.precision.constant(Int16, STEP, &gate.norm));
        let inputs = [vec![Some(values(DEPTH))], self.constants(), self.states(), norms].concat();
        let mut graph = Graph::single_op(op, inputs, [values(self.outputs())]);
        if self.precision == Integer {
            let main = graph.main_mut();
            let inner = [[(Int16, SUM_SCALE); 4].as_slice(), &[(Int8, STEP)]].concat();
            let inner = inner
                .iter()
                .map(|(tensor_type, scale)| main.add_tensor(Integer.values(*tensor_type, *scale, &[0])));
            main.ops[0].intermediates = inner.collect();
        }
        Layer { graph, expected: vec![self.expected(layout, false, 0)] }
    }

    /// With no weights for the second input, that is what the backward cell reads.
    fn both_ways(self, layout: Layout, merge_outputs: bool, has_second_input: bool) -> Layer {
        let backward = Self { seed: 100, ..self };
        let op =
            Op::new(BuiltinOp::BidirectionalSequenceLstm).with_options(BidirectionalSequenceLstmOptions {
                fused_activation_function: Activation::Tanh,
                time_major: layout == TimeMajor,
                merge_outputs,
                ..Default::default()
            });
        let x = float(&layout.shape(DEPTH));
        let auxiliary =
            |cell: Self| cell.per_gate(self.auxiliary, |gate| self.precision.weights(&gate.auxiliary));
        let inputs = [
            vec![Some(x.clone())],
            self.constants(),
            backward.constants(),
            self.states(),
            backward.states(),
            vec![has_second_input.then_some(x)],
            auxiliary(self),
            auxiliary(backward),
        ];
        let backward_input = usize::from(has_second_input && !self.auxiliary);
        let mut expected =
            vec![self.expected(layout, false, 0), backward.expected(layout, true, backward_input)];
        if merge_outputs {
            expected = vec![side_by_side(&expected[0], &expected[1])];
        }
        let outputs = expected.iter().map(|rows| float(&layout.shape(rows[0].len())));
        Layer { graph: Graph::single_op(op, inputs.concat(), outputs), expected }
    }
}

fn check_each_feature(plain: Lstm, layout: Layout) {
    plain.one_way(layout).check();
    Lstm { coupled: true, peephole: true, ..plain }.one_way(layout).check();
    Lstm { peephole: true, clip: 0.25, ..plain }.one_way(layout).check();
    Lstm { projection: true, clip: 0.75, ..plain }.one_way(layout).check();
    Lstm { layer_norm: true, ..plain }.one_way(layout).check();
}

#[test]
fn float_lstms() {
    for layout in [OneTime, TimeMajor, BatchMajor] {
        check_each_feature(Lstm::default(), layout);
    }
}

#[test]
fn hybrid_lstms() {
    for layout in [OneTime, BatchMajor] {
        check_each_feature(Lstm { precision: Hybrid, ..Lstm::default() }, layout);
    }
}

#[test]
fn integer_lstms() {
    for layout in [OneTime, BatchMajor] {
        check_each_feature(Lstm { precision: Integer, ..Lstm::default() }, layout);
    }
}

#[test]
fn a_vector_of_recurrent_weights_is_a_diagonal() {
    Lstm { diagonal: true, ..Lstm::default() }.one_way(TimeMajor).check();
}

#[test]
fn bidirectional_lstms() {
    for plain in [Lstm::default(), Lstm { precision: Hybrid, ..Lstm::default() }] {
        Lstm { projection: true, peephole: true, ..plain }.both_ways(BatchMajor, false, false).check();
        Lstm { auxiliary: true, coupled: true, ..plain }.both_ways(TimeMajor, true, true).check();
        plain.both_ways(TimeMajor, false, true).check();
        // The builtin kernels look for the second batch's state in the wrong place.
        plain.both_ways(BatchMajor, true, false).check_definition();
    }
}

/// All its weights are in one matrix, whose rows are for the input, cell, forget and output gates.
fn basic_lstm(precision: Precision) -> Layer {
    let (weights, bias) = (Numbers::seeded(0, &[4 * UNITS, DEPTH + UNITS]), Numbers::seeded(1, &[4 * UNITS]));
    // The runtime starts a uint8 variable at a raw 0, and not at its zero point.
    let first = if matches!(precision, Integer) { -128.0 * STEP } else { 0.0 };
    let expected = OneTime.unroll(false, ([first; UNITS], [0.0; UNITS]), |(hidden, cell), row| {
        let joined = [&input_row(0, row)[..], hidden].concat();
        for i in 0..UNITS {
            let sum = |gate: usize| weights.dot(gate * UNITS + i, &joined) + bias.values[gate * UNITS + i];
            cell[i] = sigmoid(sum(0)) * sum(1).tanh() + sigmoid(sum(2)) * cell[i];
            hidden[i] = sigmoid(sum(3)) * cell[i].tanh();
        }
        hidden.to_vec()
    });
    let op = Op::new(BuiltinOp::Lstm).with_options(LstmOptions {
        kernel_type: LstmKernelType::Basic,
        fused_activation_function: Activation::Tanh,
        ..Default::default()
    });
    let values = |depth| precision.values(Uint8, STEP, &[BATCHES, depth]);
    let (cell, sums) = (
        precision.values(Int16, CELL_SCALE, &[BATCHES, UNITS]),
        precision.values(Int16, SUM_SCALE, &[BATCHES, 4 * UNITS]),
    );
    let (weights, bias) =
        (precision.constant(Uint8, STEP, &weights), precision.constant(Int32, STEP * STEP, &bias));
    let inputs = [values(DEPTH), values(UNITS).variable(), weights, bias, cell.clone().variable()];
    let graph = Graph::single_op(op, inputs, [values(UNITS), cell, values(DEPTH + UNITS), sums]);
    Layer { graph, expected: vec![expected] }
}

#[test]
fn basic_lstms() {
    basic_lstm(Precision::Float).check();
    basic_lstm(Integer).check();
}
