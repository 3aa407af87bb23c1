//! Simple recurrent layers. Their state lasts from one invoke to the next.

use super::matmul::is_asymmetric;
use super::prelude::*;

/// The inputs of a layer that squashes its sums.
pub const SIGNAL: Domain = ANY.within(2.0).leeway(2.0).tame();

/// The sizes of a recurrent layer.
#[derive(Clone, Copy)]
pub struct Layer {
    pub batches: usize,
    pub times: usize,
    pub depth: usize,
    pub units: usize,
}

impl Layer {
    /// Sequences are short, since a bound grows with each step.
    pub fn draw(d: &mut Draw) -> Self {
        d.never_long();
        d.never(Size::Empty);
        let (batches, times) = (d.few().min(3), d.few().clamp(2, 3));
        match d.scenario.size {
            // The result stays large when a projection halves it.
            Size::Large => Self { batches: 256, times: 1, depth: 3, units: 33 },
            Size::Huge => Self { batches: 520, times: 1, depth: 3, units: 33 },
            Size::Model => Self { batches: 1, times, depth: 40, units: 32 },
            size if size.is_about_vectors() && d.pick("deep", &[false, true]) => {
                Self { batches, times, depth: d.width().min(65), units: d.width().min(33) }
            }
            _ => Self { batches, times, depth: d.few(), units: d.width().min(33) },
        }
    }

    /// The shape of a sequence with `depth` values in each step.
    pub fn sequence(self, is_time_major: bool, depth: usize) -> [usize; 3] {
        if is_time_major { [self.times, self.batches, depth] } else { [self.batches, self.times, depth] }
    }
}

/// Weights for the values that are fed back. They are small, or errors would grow from step to step.
pub fn feedback_weights(d: &mut Draw, shape: &[usize]) -> Id {
    let terms = shape[shape.len() - 1];
    d.weights(shape, terms * terms.max(4), Groups::Whole)
}

/// RNN, and both kinds of sequence RNN.
pub fn rnn(d: &mut Draw) {
    use Activation::*;
    let layer = Layer::draw(d);
    let fused_activation_function = d.option("activation", &[Tanh, Relu, Relu6, ReluN1To1, None]);
    let asymmetric_quantize_inputs = is_asymmetric(d);
    let cell = |d: &mut Draw, units: usize| {
        let (weights, feedback) = (
            d.weights(&[units, layer.depth], layer.depth, Groups::Whole),
            feedback_weights(d, &[units, units]),
        );
        [
            weights,
            feedback,
            d.bias(Float32, units, ABSENT, ABSENT),
            d.state(Float32, &[layer.batches, units], Scaling::None),
        ]
    };
    let domain = ANY.within(8.0).tame();
    if d.op == BuiltinOp::Rnn {
        let x = d.input(&[layer.batches, layer.depth], domain);
        let (inputs, y) = ([&[x][..], &cell(d, layer.units)].concat(), d.output());
        return d.apply_with(
            RnnOptions { fused_activation_function, asymmetric_quantize_inputs },
            &inputs,
            &[y],
        );
    }
    let time_major = d.flag("time_major");
    let x = d.input(&layer.sequence(time_major, layer.depth), domain);
    d.resizable(x, usize::from(!time_major));
    let (mut inputs, mut outputs) = ([&[x][..], &cell(d, layer.units)].concat(), vec![d.output()]);
    if d.op == BuiltinOp::UnidirectionalSequenceRnn {
        return d.apply_with(
            SequenceRnnOptions { time_major, fused_activation_function, asymmetric_quantize_inputs },
            &inputs,
            &outputs,
        );
    }
    let backward_units = layer.units + d.random.below(2);
    inputs.extend(cell(d, backward_units));
    let kind =
        d.option("auxiliary", &["none", "none", "same_depth", "same_depth", "other_depth", "no_weights"]);
    if kind != "none" {
        let depth = layer.depth + usize::from(kind == "other_depth");
        let auxiliary = d.input(&layer.sequence(time_major, depth), domain);
        d.resizable(auxiliary, usize::from(!time_major));
        inputs.push(auxiliary);
        // Without weights of its own, it is the input of the backward pass.
        if kind != "no_weights" {
            inputs.extend(
                [layer.units, backward_units].map(|units| d.weights(&[units, depth], depth, Groups::Whole)),
            );
        }
    }
    inputs.resize(12, ABSENT);
    let merge_outputs = d.flag("merged");
    if !merge_outputs {
        outputs.push(d.output());
    }
    let options = BidirectionalSequenceRnnOptions {
        time_major,
        fused_activation_function,
        merge_outputs,
        asymmetric_quantize_inputs,
    };
    d.apply_with(options, &inputs, &outputs);
}

pub fn svdf(d: &mut Draw) {
    use Activation::*;
    let Layer { batches, depth, units, .. } = Layer::draw(d);
    let (rank, memory) = (d.option("rank", &[1, 2, 3]), d.option("memory", &[2, 3, 10, 1]));
    // The integer kernel is defined with RELU only.
    let activations: &[Activation] = if d.form.is_quantized && !d.is_beyond(Beyond::Setting) {
        &[Relu]
    } else {
        &[None, Relu, Relu6, ReluN1To1]
    };
    let options = SvdfOptions {
        rank: rank as i32,
        fused_activation_function: d.option("activation", activations),
        asymmetric_quantize_inputs: is_asymmetric(d),
    };
    let (x, filters) = (d.input(&[batches, depth], ANY.leeway(1.0).tame()), units * rank);
    let features = d.weights(&[filters, depth], depth, Groups::Whole);
    let (times, state) = if d.form.is_quantized {
        // The converter gives these weights 10 bits, so that their sums fit in 32.
        let times = d.tensor(
            "times",
            Int16,
            &[filters, memory],
            Contents::Values(ANY.within(1.0).leeway(1.0).tame()),
            Scaling::Fixed(1.0 / 512.0, 0),
        );
        (d.constant(times), d.state(Int16, &[batches, filters * memory], Scaling::Fixed(0.004, 0)))
    } else {
        (
            d.weights(&[filters, memory], rank, Groups::Whole),
            d.state(Float32, &[batches, filters * memory], Scaling::None),
        )
    };
    let bias = match d.option("bias", &["present", "present", "absent"]) {
        "present" => d.bias(if d.form.is_quantized { Int32 } else { Float32 }, units, state, times),
        _ => ABSENT,
    };
    let y = d.output();
    d.apply_with(options, &[x, features, times, bias, state], &[y]);
}
