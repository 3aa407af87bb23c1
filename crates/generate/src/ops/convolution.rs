//! Convolutions.

use super::matmul::{Bias, factor};
use super::prelude::*;
use super::window::Window;

pub fn conv_2d(d: &mut Draw) {
    let window = Window::<2>::draw(d, true);
    let ([batches, rows, columns, channels], depth) = image_and_depth(d, count(&window.size));
    let groups = d.option("groups", &[1, 1, 1, 1, 2, 3]);
    let channels = channels.next_multiple_of(groups);
    let [height, width] = window.image_for([rows, columns], &mut d.random);
    let terms = count(&window.size) * depth;
    let x = d.input(&[batches, height, width, depth * groups], factor(d, terms));
    resizable(d, x);
    let filter = filter(d, &[channels, window.size[0], window.size[1], depth], terms, 0);
    let bias = Bias::draw(d);
    let options = Conv2dOptions { quantized_bias_type: bias.option, ..window.conv_options(d.activation()) };
    let (bias, y) = (d.bias(bias.tensor_type, channels, x, filter), d.output());
    d.apply_with(options, &[x, filter, bias], &[y]);
}

pub fn depthwise_conv_2d(d: &mut Draw) {
    d.never(Size::VeryLong);
    let window = Window::<2>::draw(d, true);
    let [batches, rows, columns, channels] = d.images();
    let multiplier =
        d.option("multiplier", if d.scenario.size == Size::Model { &[1] } else { &[1, 1, 1, 2, 3, 8] });
    let depth = channels.div_ceil(multiplier);
    let [height, width] = window.image_for([rows, columns], &mut d.random);
    let terms = count(&window.size);
    let x = d.input(&[batches, height, width, depth], factor(d, terms));
    resizable(d, x);
    let filter = filter(d, &[1, window.size[0], window.size[1], depth * multiplier], terms, 3);
    let options = window.depthwise_options(multiplier, d.activation());
    let (bias, y) = (d.bias(Bias::usual_type(d), depth * multiplier, x, filter), d.output());
    d.apply_with(options, &[x, filter, bias], &[y]);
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
    if d.option("bias", &["present", "present", "none"]) == "present" {
        inputs.push(d.bias(bias.tensor_type, channels, x, filter));
    }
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
    if d.option("bias", &["present", "present", "none"]) == "present" {
        inputs.push(d.bias(Float32, channels, ABSENT, ABSENT));
    }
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
        Size::Model => (d.images(), d.random.one_of(&[3, 8, 16])),
        size if size.is_about_vectors() && d.pick("deep", &[false, false, true]) => {
            (d.images(), d.width().min(65))
        }
        _ => (d.images(), d.few()),
    }
}

fn filter(d: &mut Draw, shape: &[usize], terms: usize, channel_axis: usize) -> Id {
    let groups = d.weight_groups(channel_axis);
    d.second_operand(shape, terms, groups)
}

fn resizable(d: &mut Draw, image: Id) {
    let axis = d.random.below(3);
    d.resizable(image, axis);
}
