//! Convolutions. Images are batch, then space, then channels.

use super::prelude::*;
use super::products::{Products, Term, add_dot_products, add_products, finish};
use super::window::{Slide, Window};

pub const CONV_2D: Definition = Definition::one(conv_2d, Steps { usual: 1.0, int16: 1.5 });

/// The filter is output channels, height, width, input channels.
fn conv_2d(node: &Node) -> Result<Array> {
    let ([x, filter], options) = (node.inputs()?, node.options::<Conv2dOptions>());
    let steps =
        [(options.stride_h, options.dilation_h_factor), (options.stride_w, options.dilation_w_factor)];
    let window = window(&x.shape, &filter.shape, &steps, options.padding)?;
    finish(node, convolve(node, x, filter, &window)?, 2, options.fused_activation_function)
}

pub const CONV_3D: Definition = Definition::one(conv_3d, Steps::ONE);

/// The filter is depth, height, width, input channels, output channels.
fn conv_3d(node: &Node) -> Result<Array> {
    let ([x, filter], options) = (node.inputs()?, node.options::<Conv3dOptions>());
    let filter = node.transpose(filter, &[4, 0, 1, 2, 3])?;
    let window = window(&x.shape, &filter.shape, &steps_3d(&options), options.padding)?;
    finish(node, convolve(node, x, &filter, &window)?, 2, options.fused_activation_function)
}

pub const DEPTHWISE_CONV_2D: Definition =
    Definition::one(depthwise_conv_2d, Steps { usual: 1.0, int16: 1.5 });

/// The filter is 1, height, width, output channels. Each input channel feeds a run of output channels.
fn depthwise_conv_2d(node: &Node) -> Result<Array> {
    let ([x, filter], options) = (node.inputs()?, node.options::<DepthwiseConv2dOptions>());
    let steps =
        [(options.stride_h, options.dilation_h_factor), (options.stride_w, options.dilation_w_factor)];
    let window = window(&x.shape, &filter.shape, &steps, options.padding)?;
    let ([.., depth], [one, height, width, channels]) = (x.dims::<4>()?, filter.dims()?);
    require!(one == 1 && depth > 0 && channels % depth == 0, "its filter does not fit its input");
    let source = |axis, at| if axis == 3 { at / (channels / depth) as i64 } else { at };
    let x = if channels == depth {
        x.clone()
    } else {
        node.pick(x, &shape::with_axis(&x.shape, 3, channels), None, &source)?
    };
    let products = Products {
        x: &x,
        weights: filter,
        weights_input: 1,
        shape: &window.output_shape(channels),
        terms: height * width,
    };
    let sums = products.sum(node, &|x, filter, y| {
        window.for_each(&mut |pixel, taps| {
            for (tap, source) in taps {
                add_products(
                    &mut y[pixel * channels..],
                    row(x, *source, channels),
                    row(filter, *tap, channels),
                );
            }
        });
    })?;
    finish(node, sums, 2, options.fused_activation_function)
}

pub const TRANSPOSE_CONV: Definition = Definition::one(transpose_conv, Steps { usual: 1.0, int16: 1.5 });

/// The inputs are the output's shape, a filter like that of CONV_2D, the image and a bias.
fn transpose_conv(node: &Node) -> Result<Array> {
    let ([_, filter, x], options) = (node.inputs()?, node.options::<TransposeConvOptions>());
    let sums = spread(node, x, filter, &[(options.stride_h, 1), (options.stride_w, 1)], options.padding)?;
    finish(node, sums, 3, options.fused_activation_function)
}

pub const CONV_3D_TRANSPOSE: Definition = Definition::one(conv_3d_transpose, Steps::ONE);

/// The filter is depth, height, width, output channels, input channels.
fn conv_3d_transpose(node: &Node) -> Result<Array> {
    let ([_, filter, x], options) = (node.inputs()?, node.options::<Conv3dOptions>());
    let filter = node.transpose(filter, &[3, 0, 1, 2, 4])?;
    let sums = spread(node, x, &filter, &steps_3d(&options), options.padding)?;
    finish(node, sums, 3, options.fused_activation_function)
}

/// With fewer channels in the filter than in the input, the channels are convolved in groups.
fn convolve(node: &Node, x: &Array, filter: &Array, window: &Window) -> Result<Array> {
    let (depth, group_depth, channels) = (x.split_last()?.0, filter.split_last()?.0, filter.shape[0]);
    let groups = depth.checked_div(group_depth).unwrap_or(1);
    require!(
        groups > 0 && groups * group_depth == depth && channels % groups == 0,
        "its filter does not fit its input"
    );
    let (terms, group_channels) = (shape::count(&filter.shape[1..]), channels / groups);
    let products =
        Products { x, weights: filter, weights_input: 1, shape: &window.output_shape(channels), terms };
    products.sum(node, &|x, filter, y| {
        let mut patch = vec![Term::default(); terms];
        window.for_each(&mut |pixel, taps| {
            for group in 0..groups {
                if taps.len() * group_depth < terms {
                    patch.fill(Term::default());
                }
                for (tap, source) in taps {
                    patch[tap * group_depth..][..group_depth].copy_from_slice(row(
                        x,
                        source * groups + group,
                        group_depth,
                    ));
                }
                let sums = &mut y[(pixel * groups + group) * group_channels..][..group_channels];
                add_dot_products(sums, &patch, row(filter, group, group_channels * terms));
            }
        });
    })
}

/// A convolution run backwards: each pixel of `x` adds to the pixels that it would have been computed from.
fn spread(node: &Node, x: &Array, filter: &Array, steps: &[(i32, i32)], padding: Padding) -> Result<Array> {
    let shape = node.sizes(0)?;
    node.budget.admit(&shape)?;
    let window = window(&shape, &filter.shape, steps, padding)?;
    let (channels, depth) = (filter.shape[0], filter.split_last()?.0);
    require!(
        x.shape == window.output_shape(depth) && shape.last() == Some(&channels),
        "its input, its filter and its output shape do not fit together"
    );
    let filter_taps = shape::count(&filter.shape[1..filter.rank() - 1]);
    let filter = &node.transpose(&filter.reshaped(&[channels, filter_taps, depth])?, &[1, 0, 2])?;
    Products { x, weights: filter, weights_input: 1, shape: &shape, terms: filter_taps * depth }.sum(
        node,
        &|x, filter, y| {
            window.for_each(&mut |pixel, taps| {
                for (tap, target) in taps {
                    add_dot_products(
                        &mut y[target * channels..][..channels],
                        row(x, pixel, depth),
                        row(filter, *tap, channels * depth),
                    );
                }
            });
        },
    )
}

/// `steps` has a stride and a dilation for each axis of space.
fn window(image: &[usize], filter: &[usize], steps: &[(i32, i32)], padding: Padding) -> Result<Window> {
    let rank = steps.len() + 2;
    require!(image.len() == rank && filter.len() == rank, "its image and its filter must have {rank} axes");
    let slide = |(axis, (stride, dilation)): (usize, &(i32, i32))| {
        Slide::new(image[axis], filter[axis], *stride, *dilation, padding)
    };
    Ok(Window { batches: image[0], axes: (1..).zip(steps).map(slide).collect::<Result<_>>()? })
}

fn steps_3d(options: &Conv3dOptions) -> [(i32, i32); 3] {
    [
        (options.stride_d, options.dilation_d_factor),
        (options.stride_h, options.dilation_h_factor),
        (options.stride_w, options.dilation_w_factor),
    ]
}

fn row(terms: &[Term], number: usize, length: usize) -> &[Term] {
    &terms[number * length..][..length]
}
