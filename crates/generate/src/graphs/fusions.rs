//! The runs of ops that delegates turn into one kernel.

use BuiltinOp::*;

use super::net::{MODEST, Net};
use crate::ops::Window;
use crate::ops::prelude::*;

fn image(net: &mut Net) -> Id {
    let (batches, height, width) = (net.few().min(2), net.few() + 1, net.few() + 1);
    let channels = net.width().min(65);
    net.batch(&[batches, height, width, channels])
}

/// One op with weights, and no activation.
fn layer(net: &mut Net, x: Id) -> Id {
    let (window, channels) = (net.window_on(x), net.few() + 1);
    match net.pick("layer", &[Conv2d, DepthwiseConv2d, FullyConnected]) {
        Conv2d => net.conv(x, &window, channels, Activation::None),
        DepthwiseConv2d => net.depthwise(x, &window, Activation::None),
        _ => net.dense(x, channels, Activation::None),
    }
}

fn activation(net: &mut Net, x: Id) -> Id {
    // The others have no int16 kernel.
    let all = [Relu, Relu6, LeakyRelu, Logistic, Tanh, HardSwish, ReluN1To1];
    let code = net.pick("function", if net.form.main == Int16 { &all[..5] } else { &all });
    net.unary(code, x)
}

/// A pool does not count its own padding, and does count that of a PAD. So these two cannot simply be merged.
pub fn pad_then_window(net: &mut Net) {
    let x = image(net);
    let mut amounts = [[0; 2]; 4];
    let axes: &[usize] = if net.option("pads", &["image", "image", "image", "channels"]) == "image" {
        &[1, 2]
    } else {
        &[1, 2, 3]
    };
    axes.iter().for_each(|axis| amounts[*axis] = net.random.one_of(&[[1, 1], [0, 1], [2, 0], [1, 2]]));
    let padded = net.pad(Op::new(Pad), x, &amounts);
    let (window, channels, fused) = (net.window_on(padded), net.few(), net.activation());
    net.class("padding", window.padding);
    match net.pick("window op", &[Conv2d, DepthwiseConv2d, Conv2d, MaxPool2d, AveragePool2d]) {
        Conv2d => net.conv(padded, &window, channels, fused),
        DepthwiseConv2d => net.depthwise(padded, &window, fused),
        pool => net.pool(pool, padded, &window),
    };
}

pub fn layer_add_activation(net: &mut Net) {
    let x = image(net);
    let y = layer(net, x);
    let addend = match net.option("addend", &["channels", "input", "scalar", "channels"]) {
        "channels" => net.learned(&[net.channels(y)]),
        "scalar" => net.learned(&[]),
        _ => net.batch(&net.shape_of(y)),
    };
    let (code, [a, b]) = (net.pick("sum", &[Add, Add, Sub]), net.pick("order", &[[y, addend], [addend, y]]));
    let fused = net.activation();
    let sum = net.activated(code, a, b, fused);
    activation(net, sum);
}

/// The scale and the offset are folded into the weights, unless an activation or a border is in the way.
pub fn batch_norm(net: &mut Net) {
    let mut x = image(net);
    let place = net.option("place", &["after", "after", "after_activation", "before"]);
    if place == "after" {
        x = layer(net, x);
    } else if place == "after_activation" {
        x = net.pointwise(x, net.channels(x), Activation::Relu6);
    }
    let scaled = net.with_channels(Mul, x);
    let shifted = net.with_channels(Add, scaled);
    if place == "before" {
        layer(net, shifted);
    }
}

/// The block of MobileNetV2.
pub fn bottleneck(net: &mut Net) {
    let x = image(net);
    let channels = net.channels(x);
    let wide = net.pointwise(x, (2 * channels).min(24), Activation::Relu6);
    let filtered = net.depthwise(wide, &Window::square(3, Padding::Same), Activation::Relu6);
    let narrow = net.pointwise(filtered, channels, Activation::None);
    net.binary(Add, x, narrow);
}

/// TensorFlow writes a dilated convolution as these three ops.
pub fn dilated(net: &mut Net) {
    let [height, width, depth] = [net.few(), net.few(), net.width().min(33)];
    let x = net.feed(&[1, 2 * height, 2 * width, depth]);
    let (block, borders) = (net.list("block", &[2, 2]), net.fixed("paddings", &[2, 2], &[2; 4]));
    let batches =
        net.moving(Op::new(SpaceToBatchNd), &[x, block, borders], &[4, height + 2, width + 2, depth]);
    let channels = net.few();
    let filtered = net.conv(batches, &Window::square(3, Padding::Valid), channels, Activation::None);
    let crops = net.fixed("crops", &[2, 2], &[0; 4]);
    net.moving(Op::new(BatchToSpaceNd), &[filtered, block, crops], &[1, 2 * height, 2 * width, channels]);
}

/// Each branch may write straight into its part of the joined result.
pub fn branches(net: &mut Net) {
    let (x, window) = (image(net), Window::square(3, Padding::Same));
    let channels = [net.few(), net.few()];
    let parts = [
        net.pointwise(x, channels[0], Activation::Relu),
        net.conv(x, &window, channels[1], Activation::None),
        net.pool(MaxPool2d, x, &window),
    ];
    let joined = net.concatenate(&parts, 3);
    activation(net, joined);
}

/// A delegate that stores images in another order must reorder the weights that follow a RESHAPE.
pub fn classifier(net: &mut Net) {
    let shape = [net.few().min(2), net.few().min(3), net.few().min(3), net.width().min(33)];
    let x = net.feed(&shape);
    let features = match net.pick("features", &[Reshape, Mean]) {
        Reshape => net.reshape(x, &[shape[0], count(&shape[1..])]),
        _ => net.reduce(Mean, x, &[1, 2], false),
    };
    let classes = net.few() + 1;
    let logits = net.dense(features, classes, Activation::None);
    net.unary(Softmax, logits);
}

/// The TRANSPOSE can become a flag of the product.
pub fn transposed_matmul(net: &mut Net) {
    let [batches, rows, depth, columns] = [net.few(), net.few() + 1, net.width().min(33), net.few() + 1];
    let (side, adj_y) = (net.option("side", &["left", "right", "result"]), net.flag("adj_y"));
    let mut operand = |name: &str, [height, width]: [usize; 2]| {
        if side != name {
            return net.batch(&[batches, height, width]);
        }
        let x = net.batch(&[batches, width, height]);
        net.transpose(x, &[0, 2, 1])
    };
    let (a, b) = (
        operand("left", [rows, depth]),
        operand("right", if adj_y { [columns, depth] } else { [depth, columns] }),
    );
    let product = net.matmul(a, b, adj_y);
    if side == "result" {
        net.transpose(product, &[0, 2, 1]);
    }
}

/// Activations that a converter leaves as several ops.
pub fn spelled_activation(net: &mut Net) {
    let x = image(net);
    let x = if net.flag("after_layer") { layer(net, x) } else { x };
    match net.option("function", &["swish", "hard_swish", "gelu", "clamp", "leaky_relu", "soft_cap"]) {
        "swish" => swish(net, x),
        "hard_swish" => {
            let three = net.scalar(3.0);
            let gate = net.activated(Add, x, three, Activation::Relu6);
            let product = net.binary(Mul, x, gate);
            net.with_scalar(Mul, product, 1.0 / 6.0)
        }
        "gelu" => {
            let square = net.binary(Mul, x, x);
            let factor = net.with_scalar(Mul, square, 0.035_677_41);
            let factor = net.with_scalar(Add, factor, 0.797_884_6);
            let argument = net.binary(Mul, x, factor);
            let curve = net.unary(Tanh, argument);
            let (gate, half) = (net.with_scalar(Add, curve, 1.0), net.with_scalar(Mul, x, 0.5));
            net.binary(Mul, half, gate)
        }
        "clamp" => {
            let raised = net.with_scalar(Maximum, x, -0.75);
            net.with_scalar(Minimum, raised, 0.5)
        }
        "leaky_relu" => {
            let leak = net.with_scalar(Mul, x, 0.1);
            net.binary(Maximum, x, leak)
        }
        _ => soft_cap(net, x, 2.0),
    };
}

pub fn swish(net: &mut Net, x: Id) -> Id {
    let gate = net.unary(Logistic, x);
    net.binary(Mul, x, gate)
}

pub fn soft_cap(net: &mut Net, x: Id, cap: f32) -> Id {
    let share = net.with_scalar(Div, x, cap);
    let curve = net.unary(Tanh, share);
    net.with_scalar(Mul, curve, cap)
}

/// Narrow constants that a DEQUANTIZE widens. Delegates do that once, when they are applied.
pub fn dequantized(net: &mut Net) {
    let x = image(net);
    let (depth, channels, window) = (net.channels(x), net.few() + 1, net.window_on(x));
    let code = net.pick("reader", &[Conv2d, DepthwiseConv2d, FullyConnected, BatchMatMul, Add, Prelu]);
    let [height, width] = window.size;
    let (shape, axis) = match code {
        Conv2d => (vec![channels, height, width, depth], 0),
        DepthwiseConv2d => (vec![1, height, width, depth], 3),
        FullyConnected => (vec![channels, depth], 0),
        BatchMatMul => (vec![depth, channels], 1),
        _ => (vec![depth], 0),
    };
    let groups = net.weight_groups(axis);
    let narrow = net.weights(&shape, count(&shape) / shape[axis], groups);
    let weights = net.computing(Op::new(Dequantize), &[narrow], &shape);
    // Some cases have two readers, since a delegate may wrongly assume that a constant has only one.
    for _ in 0..net.pick("readers", &[1, 1, 2]) {
        match code {
            BatchMatMul => net.matmul(x, weights, false),
            Add | Prelu => net.binary(code, x, weights),
            _ => {
                let operands = [x, weights, net.learned(&[shape[axis]])];
                match code {
                    Conv2d => net.conv_with(operands, &window, Activation::None),
                    DepthwiseConv2d => net.depthwise_with(operands, &window, Activation::None),
                    _ => net.dense_with(operands, Activation::None),
                }
            }
        };
    }
}

/// A quantized op inside a float model.
pub fn quantized_island(net: &mut Net) {
    let shape = [1, net.few() + 1, net.few() + 1, net.width().min(65)];
    let floats = net.input_of("x", Float32, &shape, MODEST);
    let x = net.computing(Op::new(Quantize), &[floats], &shape);
    let y = if net.flag("has_weights") { layer(net, x) } else { activation(net, x) };
    let shape = net.shape_of(y);
    let floats = net.op_as(Op::new(Dequantize), &[y], &shape, Float32, Scaling::None);
    if net.flag("then_floats") {
        net.op_as(Op::new(Tanh), &[floats], &shape, Float32, Scaling::None);
    }
}
