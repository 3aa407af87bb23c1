//! Ops that reduce what a window covers.

use super::prelude::*;
use super::window::Window;

pub fn pool_2d(d: &mut Draw) {
    let is_global = d.scenario.size == Size::VeryLong
        || d.scenario.size == Size::Long && d.scenario.values == Values::OneSign;
    let (window, shape) = if is_global {
        let side = d.width().isqrt() + 1;
        let size = d.list_option("filter", &[[side, side + 1]]);
        (
            Window { size, stride: [1, 1], dilation: [1, 1], padding: Padding::Valid },
            [1, size[0], size[1], d.few()],
        )
    } else {
        let (window, [batches, rows, columns, channels]) = (Window::<2>::draw(d, false), d.images());
        let [height, width] = window.image(d, [rows, columns]);
        (window, [batches, height, width, channels])
    };
    let terms = count(&window.size);
    let domain = match d.op {
        BuiltinOp::MaxPool2d => ANY,
        BuiltinOp::L2Pool2d => ANY.summed(terms).multiplied(2),
        _ => ANY.within(16.0).summed(terms),
    };
    let (x, axis) = (d.input(&shape, domain), d.random.below(4));
    d.resizable(x, axis);
    let options = window.pool_options(if is_global { Activation::None } else { d.activation() });
    let y = d.output_like(x);
    d.apply_with(options, &[x], &[y]);
}

pub fn reduce_window(d: &mut Draw) {
    use ReduceWindowFunction::*;
    let reduce_function = d.option("function", &[Add, Mul, Minimum, Maximum]);
    let (shape, window) = over_every_axis(d);
    let terms = count(&window[0]) + 1;
    let domain = match reduce_function {
        Add => ANY.summed(terms),
        Mul => ANY.within(2.0).multiplied(terms),
        _ => ANY,
    };
    let (x, initial) = (d.input(&shape, domain.finite()), d.input(&[], domain.tame()));
    // The op is defined with a constant window.
    let [size, strides, dilations] = window.map(|list| {
        let tensor = d.custom("window", Int64, &[list.len()], move |_| Elements::integers(signed(&list)));
        d.constant(tensor)
    });
    let y = d.output();
    d.apply_with(ReduceWindowOptions { reduce_function }, &[x, initial, size, strides, dilations], &[y]);
}

/// A shape, and the size, the strides and the dilations of a window that moves along all its axes.
pub fn over_every_axis(d: &mut Draw) -> (Vec<usize>, [Vec<usize>; 3]) {
    d.never(Size::Empty);
    let mut shape = d.shape(1..=4);
    let mut window = [(); 3].map(|()| vec![1; shape.len()]);
    for axis in d.random.subset(2, shape.len()) {
        let [size, stride, dilation] = [3, 2, 2].map(|most| d.random.between(1, most));
        (window[0][axis], window[1][axis], window[2][axis]) = (size, stride, dilation);
        shape[axis] = (shape[axis] - 1) * stride + (size - 1) * dilation + 1 + d.random.below(stride);
    }
    (shape, window)
}
