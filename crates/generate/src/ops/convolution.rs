//! Convolutions.

use super::matmul::{BIASES, Bias, factor, optional_bias};
use super::prelude::*;
use super::window::Window;

pub fn conv_2d(d: &mut Draw) {
    let window = Window::<2>::draw(d, true);
    let ([batches, rows, columns, channels], depth) = image_and_depth(d, count(&window.size));
    let groups = d.option("groups", &[1, 1, 1, 1, 2, 3]);
    let channels = channels.next_multiple_of(groups);
    let [height, width] = window.image(d, [rows, columns]);
    let terms = count(&window.size) * depth;
    let x = d.input(&[batches, height, width, depth * groups], factor(d, terms));
    resizable(d, x);
    let filter = filter(d, &[channels, window.size[0], window.size[1], depth], terms, 0);
    let bias = Bias::draw(d);
    let options = Conv2dOptions { quantized_bias_type: bias.option, ..window.conv_options(d.activation()) };
    let (inputs, y) = (with_bias(d, [x, filter], bias.tensor_type, channels), d.output());
    d.apply_with(options, &inputs, &[y]);
}

pub fn depthwise_conv_2d(d: &mut Draw) {
    d.never(Size::VeryLong);
    let window = match d.scenario.size {
        Size::Special => Window::plain(d, [3, 3], [thin_layer(d).1; 2]),
        _ => Window::<2>::draw(d, true),
    };
    let [batches, rows, mut columns, channels] = d.images();
    let [depth, multiplier] = match d.scenario.size {
        Size::Model | Size::Huge => [channels, 1],
        Size::Special => {
            // Such a kernel takes up to eight pixels of a row at a time, and has a loop for each smaller count.
            columns = 17;
            thin_layer(d).0
        }
        _ => {
            let multiplier = d.pick("multiplier", &[1, 1, 1, 1, 2, 2, 3, 4, 8, 16, 20, 32]);
            [channels.div_ceil(multiplier), multiplier]
        }
    };
    d.class("multiplier", multiplier);
    let [height, width] = window.image_for([rows, columns], &mut d.random);
    let terms = count(&window.size);
    let x = d.input(&[batches, height, width, depth], factor(d, terms));
    resizable(d, x);
    let filter = filter(d, &[1, window.size[0], window.size[1], depth * multiplier], terms, 3);
    let options = window.depthwise_options(multiplier, d.activation());
    let (inputs, y) = (with_bias(d, [x, filter], Bias::usual_type(d), depth * multiplier), d.output());
    d.apply_with(options, &inputs, &[y]);
}

/// Kernels are specialized for these pairs of an input's depth and a multiplier.
#[rustfmt::skip]
const THIN_PAIRS: [[usize; 2]; 23] = [
    [1, 1], [1, 2], [1, 4], [1, 8], [1, 16], [1, 20], [1, 32], [2, 1], [2, 2], [2, 4], [2, 8], [3, 1], [3, 2], [3, 4],
    [3, 8], [4, 1], [4, 2], [4, 4], [4, 8], [8, 1], [8, 2], [12, 1], [16, 1],
];

/// Each pair comes with two strides.
pub const THIN_LAYERS: usize = 2 * THIN_PAIRS.len();

/// A pair and a stride.
fn thin_layer(d: &Draw) -> ([usize; 2], usize) {
    let layer = d.pick("thin layer", &Vec::from_iter(0..THIN_LAYERS));
    (THIN_PAIRS[layer / 2], 1 + layer % 2)
}

pub fn transpose_conv(d: &mut Draw) {
    let window = Window::<2>::draw(d, false);
    let ([batches, rows, columns, channels], depth) = image_and_depth(d, count(&window.size));
    // It is a convolution run backwards: the window slides over the result.
    let [rows, columns] = [rows.div_ceil(window.stride[0]) + 1, columns.div_ceil(window.stride[1]) + 1];
    let [height, width] = window.image_for([rows, columns], &mut d.random);
    let terms = count(&window.size) * depth;
    let x = d.input(&[batches, rows, columns, depth], factor(d, terms));
    let shape = d.sizes("shape", Int32, &[batches, height, width, channels]);
    let filter = filter(
        d,
        &[channels, window.size[0], window.size[1], depth],
        terms.div_ceil(count(&window.stride)),
        0,
    );
    let (bias, [stride_h, stride_w]) = (Bias::draw(d), window.strides());
    let options = TransposeConvOptions {
        padding: window.padding,
        stride_w,
        stride_h,
        fused_activation_function: d.activation(),
        quantized_bias_type: bias.option,
    };
    let mut inputs = vec![shape, filter, x];
    inputs.extend(optional_bias(d, &BIASES, [x, filter], bias.tensor_type, channels));
    let y = d.output();
    d.apply_with(options, &inputs, &[y]);
}

/// CONV_3D and CONV_3D_TRANSPOSE.
pub fn conv_3d(d: &mut Draw) {
    let window = Window::<3>::draw(d);
    let ([batches, rows, columns, channels], depth) = image_and_depth(d, count(&window.size));
    let positions = [d.few().min(2), rows, columns];
    let (volume, terms) = (window.image_for(positions, &mut d.random), count(&window.size) * depth);
    let tensor = |space: [usize; 3], last| [&[batches], &space[..], &[last]].concat();
    let mut inputs = if d.op == BuiltinOp::Conv3d {
        let x = d.input(&tensor(volume, depth), factor(d, terms));
        d.resizable(x, 0);
        vec![x, filter(d, &[&window.size[..], &[depth, channels]].concat(), terms, 4)]
    } else {
        let x = d.input(&tensor(positions, depth), factor(d, terms));
        let filter = filter(d, &[&window.size[..], &[channels, depth]].concat(), terms, 3);
        vec![d.sizes("shape", Int32, &tensor(volume, channels)), filter, x]
    };
    inputs.extend(optional_bias(d, &BIASES, [ABSENT; 2], Float32, channels));
    let ([stride_d, stride_h, stride_w], [dilation_d_factor, dilation_h_factor, dilation_w_factor]) =
        (window.strides(), window.dilations());
    let options = Conv3dOptions {
        padding: window.padding,
        stride_d,
        stride_w,
        stride_h,
        fused_activation_function: d.activation(),
        dilation_d_factor,
        dilation_w_factor,
        dilation_h_factor,
    };
    let y = d.output();
    d.apply_with(options, &inputs, &[y]);
}

/// The shape of the result, and the depth that is summed over.
fn image_and_depth(d: &mut Draw, taps: usize) -> ([usize; 4], usize) {
    d.never(Size::VeryLong);
    match d.scenario.size {
        // Sums of 8-bit products are defined in 32 bits, which the whole window must not overflow.
        Size::Long if d.scenario.values == Values::OneSign => {
            ([1, 1, 2, d.few()], d.width() / taps.div_ceil(4))
        }
        Size::Huge => (d.images(), d.random.one_of(&[3, 4])),
        Size::Model => (d.images(), d.random.one_of(&[3, 8, 16])),
        size if size.is_about_vectors() && d.pick("deep", &[false, false, true]) => {
            (d.images(), d.width().min(65))
        }
        _ => (d.images(), d.few()),
    }
}

/// Some kernels of CONV_2D and DEPTHWISE_CONV_2D insist on a bias.
fn with_bias(d: &mut Draw, factors: [Id; 2], tensor_type: TensorType, channels: usize) -> Vec<Id> {
    let kinds = if d.is_beyond(Beyond::NoBias) { &BIASES[4..] } else { &BIASES[..4] };
    factors.into_iter().chain(optional_bias(d, kinds, factors, tensor_type, channels)).collect()
}

fn filter(d: &mut Draw, shape: &[usize], terms: usize, channel_axis: usize) -> Id {
    let groups = d.weight_groups(channel_axis);
    d.second_operand(shape, terms, groups)
}

fn resizable(d: &mut Draw, image: Id) {
    let axis = d.random.below(3);
    d.resizable(image, axis);
}
