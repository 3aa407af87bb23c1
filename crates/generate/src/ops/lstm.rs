//! Long short-term memory layers.

use super::matmul::{Bias, is_asymmetric};
use super::prelude::*;
use super::recurrent::{Layer, SIGNAL, feedback_weights};
use super::sparse::make_sparse;

/// The scales that the converter gives the inner values of an integer LSTM.
const GATE_SCALE: f32 = 1.0 / 4096.0;
const CELL_SCALE: f32 = 1.0 / 2048.0;
const NORM_WEIGHT_SCALE: f32 = 1.0 / 16384.0;
const HIDDEN: Scaling = Scaling::Fixed(1.0 / 124.0, -2);

const SPARSE_BLOCK: usize = 16;

/// Which optional parts a cell has.
#[derive(Clone, Copy)]
struct Design {
    /// The input gate is one minus the forget gate, and has no weights.
    is_coupled: bool,
    has_peepholes: bool,
    /// How the projection's width compares with the number of cells.
    projection: &'static str,
    has_layer_norm: bool,
    is_diagonal: bool,
    /// Its matrices store only some blocks of each row.
    is_sparse: bool,
    /// An integer cell that holds its products in 8 bits.
    is_narrow: bool,
    activation: Activation,
    cell_clip: f32,
    projection_clip: f32,
}

/// The only design that has a kernel with 8-bit products.
const NARROW: Design = Design {
    is_coupled: true,
    has_peepholes: false,
    projection: "same",
    has_layer_norm: true,
    is_diagonal: false,
    is_sparse: false,
    is_narrow: true,
    activation: Activation::Tanh,
    cell_clip: 0.0,
    projection_clip: 0.0,
};

/// The operands of one cell.
struct Cell {
    /// Those from the weights of the input gate to the bias of the projection.
    parameters: Vec<Id>,
    states: [Id; 2],
    layer_norm: Vec<Id>,
}

/// LSTM and UNIDIRECTIONAL_SEQUENCE_LSTM.
pub fn lstm(d: &mut Draw) {
    let (mut layer, is_sequence) = (Layer::draw(d), d.op != BuiltinOp::Lstm);
    let has_basic_form = !is_sequence && d.form.weights == Some(Float32);
    if d.form.main == Uint8
        || has_basic_form && d.option("kernel", &["full", "full", "full", "basic"]) == "basic"
    {
        return basic_lstm(d, layer);
    }
    let (design, time_major) = (Design::draw(d, layer), is_sequence && d.flag("time_major"));
    if design.is_sparse {
        // A narrower projection has half as many outputs, which must still be whole blocks.
        (layer.depth, layer.units) = (layer.depth.next_multiple_of(SPARSE_BLOCK), 2 * SPARSE_BLOCK);
    } else if design.is_narrow {
        layer.units = layer.units.max(8);
    }
    let x = if is_sequence {
        d.input(&layer.sequence(time_major, layer.depth), SIGNAL)
    } else {
        d.input(&[layer.batches, layer.depth], SIGNAL)
    };
    if is_sequence {
        d.resizable(x, usize::from(!time_major));
    }
    let cell = design.cell(d, layer, x);
    let Design { activation: fused_activation_function, cell_clip, projection_clip: proj_clip, .. } = design;
    let (asymmetric_quantize_inputs, mut op) = (is_asymmetric(d), Op::new(d.op));
    if is_sequence {
        op.set_options(UnidirectionalSequenceLstmOptions {
            fused_activation_function,
            cell_clip,
            proj_clip,
            time_major,
            asymmetric_quantize_inputs,
            diagonal_recurrent_tensors: design.is_diagonal,
        });
    } else {
        op.set_options(LstmOptions {
            fused_activation_function,
            cell_clip,
            proj_clip,
            asymmetric_quantize_inputs,
            ..Default::default()
        });
    }
    if d.form.is_quantized {
        // With layer normalization a gate's sum is not yet squashed, so it needs a wider range.
        let gate =
            (Int16, Scaling::Fixed(if design.has_layer_norm { 4.0 * GATE_SCALE } else { GATE_SCALE }, 0));
        let inner = match design.is_narrow {
            true => [
                (Int16, Scaling::Fixed(d.pick("sums' range", &[4.0 * GATE_SCALE, GATE_SCALE / 16.0]), 0)),
                (Int8, Scaling::Fixed(d.pick("products' range", &[0.03, 0.005]), 2)),
                (Int8, Scaling::Fixed(0.002, -3)),
            ]
            .repeat(4),
            false => vec![gate, gate, gate, gate, (Int8, HIDDEN)],
        };
        let add = |(tensor_type, scaling)| d.tensor("inner", tensor_type, &[], Contents::Computed, scaling);
        op.intermediates = inner.into_iter().map(add).collect();
    }
    let y = d.output_like(cell.states[0]);
    // Models from before layer normalization have a shorter list of inputs.
    let is_short = !design.has_layer_norm && d.flag("short_list");
    let layer_norm = if is_short { &[][..] } else { &cell.layer_norm };
    d.add_op(op, &[&[x][..], &cell.parameters, &cell.states, layer_norm].concat(), &[y]);
}

pub fn bidirectional_lstm(d: &mut Draw) {
    let layer = Layer::draw(d);
    let (design, time_major, merge_outputs) =
        (Design::draw(d, layer), d.flag("time_major"), d.flag("merged"));
    let x = d.input(&layer.sequence(time_major, layer.depth), SIGNAL);
    d.resizable(x, usize::from(!time_major));
    let [forwards, backwards] = [(); 2].map(|()| design.cell(d, layer, x));
    let mut inputs =
        [&[x][..], &forwards.parameters, &backwards.parameters, &forwards.states, &backwards.states].concat();
    let kind = d.option("auxiliary", &["none", "none", "same_depth", "no_weights"]);
    if kind != "none" {
        let auxiliary = d.input(&layer.sequence(time_major, layer.depth), SIGNAL);
        d.resizable(auxiliary, usize::from(!time_major));
        inputs.push(auxiliary);
        // Without weights of its own, it is the input of the backward pass.
        for _ in (0..2).filter(|_| kind != "no_weights") {
            inputs.extend(
                design.for_each_gate(|_| {
                    d.weights(&[layer.units, layer.depth], 2 * layer.depth, Groups::Whole)
                }),
            );
        }
    }
    inputs.resize(48, ABSENT);
    let options = BidirectionalSequenceLstmOptions {
        fused_activation_function: design.activation,
        cell_clip: design.cell_clip,
        proj_clip: design.projection_clip,
        merge_outputs,
        time_major,
        asymmetric_quantize_inputs: is_asymmetric(d),
    };
    let outputs = Vec::from_iter((0..if merge_outputs { 1 } else { 2 }).map(|_| d.output()));
    d.apply_with(options, &inputs, &outputs);
}

/// The old form, which has all its weights in one matrix.
fn basic_lstm(d: &mut Draw, Layer { batches, depth, units, .. }: Layer) {
    // The quantized form is defined with these types and scales only.
    let [signal, memory, sums] = match d.form.is_quantized {
        true => [
            (Uint8, Scaling::Fixed(1.0 / 128.0, 128)),
            (Int16, Scaling::Fixed(CELL_SCALE, 0)),
            (Int16, Scaling::Fixed(GATE_SCALE, 0)),
        ],
        false => [(Float32, Scaling::None); 3],
    };
    let x =
        d.input(&[batches, depth], if d.form.is_quantized { SIGNAL.within(1.0).leeway(1.0) } else { SIGNAL });
    d.rescale(x, signal.1);
    let [hidden, cell] = [signal, memory].map(|(of, scaling)| d.state(of, &[batches, units], scaling));
    let weights = feedback_weights(d, &[4 * units, depth + units]);
    let inputs = [x, hidden, weights, d.bias(Bias::usual_type(d), 4 * units, x, weights), cell];
    let outputs = [signal, memory, signal, sums].map(|(of, scaling)| d.output_as(of, scaling));
    let options = LstmOptions {
        fused_activation_function: Activation::Tanh,
        kernel_type: LstmKernelType::Basic,
        ..Default::default()
    };
    d.apply_with(options, &inputs, &outputs);
}

impl Design {
    fn draw(d: &mut Draw, layer: Layer) -> Self {
        use Activation::*;
        let is_one_step = d.op == BuiltinOp::Lstm;
        if is_one_step && d.form.is_quantized && d.is_beyond(Beyond::Setting) {
            return NARROW;
        }
        let is_sparse = is_one_step
            && d.form.is_hybrid()
            && d.option("layout", &["dense", "dense", "dense", "sparse"]) == "sparse";
        let projections = [
            "none", "none", "none", "none", "none", "none", "narrower", "narrower", "narrower", "same",
            "same", "wider",
        ];
        let projection = d.option("projection", &projections[..if is_sparse { 11 } else { 12 }]);
        let has_projection = projection != "none";
        let may_be_diagonal =
            d.op == BuiltinOp::UnidirectionalSequenceLstm && !d.form.is_quantized && !has_projection;
        // A few units can be nearly equal, and then their normalization magnifies every error.
        let may_normalize = d.op != BuiltinOp::BidirectionalSequenceLstm && layer.units >= 4;
        let activations: &[Activation] = match !d.form.is_quantized && d.is_beyond(Beyond::Setting) {
            true => &[None, Relu6],
            // The integer form is defined with TANH only.
            false if d.form.is_quantized => &[Tanh],
            false => &[Tanh, Tanh, Relu, ReluN1To1],
        };
        Self {
            is_coupled: d.flag("coupled"),
            has_peepholes: d.flag("peepholes"),
            projection,
            has_layer_norm: may_normalize && d.option("layer_norm", &[false, false, true]),
            is_diagonal: may_be_diagonal && d.option("diagonal", &[false, false, true]),
            is_sparse,
            is_narrow: false,
            activation: d.option("activation", activations),
            cell_clip: d.option("cell_clip", &[0.0, 10.0, 0.3]),
            projection_clip: if has_projection { d.option("projection_clip", &[0.0, 0.0, 0.2]) } else { 0.0 },
        }
    }

    /// One tensor for each of the input, forget, cell and output gates.
    fn for_each_gate(self, mut tensor: impl FnMut(usize) -> Id) -> [Id; 4] {
        std::array::from_fn(|gate| if gate == 0 && self.is_coupled { ABSENT } else { tensor(gate) })
    }

    fn cell(self, d: &mut Draw, Layer { batches, depth, units, .. }: Layer, x: Id) -> Cell {
        const CELL_GATE: usize = 2;
        let is_integer = d.form.is_quantized;
        let of_type = |integer| if is_integer { integer } else { Float32 };
        let constant = |d: &mut Draw, tensor_type, length, domain: Domain, scaling| {
            let tensor = d.tensor(
                "gate",
                tensor_type,
                &[length],
                Contents::Values(domain.leeway(1.0).tame()),
                d.if_quantized(scaling),
            );
            d.constant(tensor)
        };
        let outputs = match self.projection {
            "narrower" => units.div_ceil(2),
            "wider" => units + 1,
            _ => units,
        };
        let has_projection = self.projection != "none";
        let output_scaling = match has_projection {
            true if self.is_narrow => Scaling::Fixed(d.pick("outputs' range", &[0.01, 0.001]), 3),
            true => Scaling::Fixed(0.01, 3),
            false => HIDDEN,
        };
        // A narrow cell's state and its hidden values are fractions of 15 bits.
        let fraction = Scaling::Fixed(1.0 / 32768.0, 0);
        // Any other has as many bits before the point as its range needs.
        let whole_bits = d.pick("cell's range", &[4, 4, 4, 3, 2, 1, 5, 6, 0]);
        let cell_scaling =
            if self.is_narrow { fraction } else { Scaling::Fixed((1 << whole_bits) as f32 / 32768.0, 0) };
        let states = [
            d.state(of_type(Int8), &[batches, outputs], d.if_quantized(output_scaling)),
            d.state(of_type(Int16), &[batches, units], d.if_quantized(cell_scaling)),
        ];
        let weights = self.for_each_gate(|_| d.weights(&[units, depth], 2 * depth, Groups::Whole));
        let feedback = self.for_each_gate(|_| match self.is_diagonal {
            true => constant(d, Float32, units, ANY.within(0.8), Scaling::None),
            false => feedback_weights(d, &[units, outputs]),
        });
        let peepholes = self.for_each_gate(|gate| match is_integer {
            _ if !self.has_peepholes || gate == CELL_GATE => ABSENT,
            true => constant(d, Int16, units, ANY.within(0.8), Scaling::Symmetric(Groups::Whole)),
            false => d.weights(&[units], 6, Groups::Whole),
        });
        let biases = self.for_each_gate(|gate| {
            let scaling = if self.has_layer_norm {
                Scaling::Fixed(NORM_WEIGHT_SCALE / 1024.0, 0)
            } else {
                Scaling::Product(x, weights[gate])
            };
            constant(d, of_type(Int32), units, ANY.within(1.0), scaling)
        });
        let mut projection = [ABSENT; 2];
        if has_projection {
            projection[0] = d.weights(&[outputs, units], 2 * units, Groups::Whole);
            if self.is_narrow || d.flag("projection_bias") {
                let hidden = if self.is_narrow {
                    d.tensor("hidden", Int16, &[], Contents::Computed, fraction)
                } else if is_integer {
                    d.tensor("hidden", Int8, &[], Contents::Computed, HIDDEN)
                } else {
                    ABSENT
                };
                projection[1] = constant(
                    d,
                    of_type(Int32),
                    outputs,
                    ANY.within(0.3),
                    Scaling::Product(hidden, projection[0]),
                );
            }
        }
        let layer_norm = self.for_each_gate(|_| match self.has_layer_norm {
            true => {
                constant(d, of_type(Int16), units, POSITIVE.within(1.0), Scaling::Fixed(NORM_WEIGHT_SCALE, 0))
            }
            false => ABSENT,
        });
        let matrices = weights.into_iter().chain(feedback).chain([projection[0]]);
        for matrix in matrices.filter(|matrix| self.is_sparse && *matrix != ABSENT) {
            make_sparse(d, matrix, SPARSE_BLOCK);
        }
        let peepholes = [peepholes[0], peepholes[1], peepholes[3]];
        Cell {
            parameters: [&weights[..], &feedback, &peepholes, &biases, &projection].concat(),
            states,
            layer_norm: layer_norm.into(),
        }
    }
}
