//! Each method adds one op to a graph, and returns its result.

use BuiltinOp::*;

use super::net::{MODEST, Net};
use crate::ops::prelude::*;
use crate::ops::{Bias, Window, fixed_scaling, op_with_activation};

/// The shape that two shapes broadcast to, if they do.
pub fn broadcast(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let rank = a.len().max(b.len());
    let [a, b] = [a, b].map(|shape| [&vec![1; rank - shape.len()], shape].concat());
    a.into_iter().zip(b).map(|(a, b)| (a == b || a == 1 || b == 1).then_some(a.max(b))).collect()
}

/// An input, its weights and a bias.
type Operands = [Id; 3];

impl Net<'_> {
    /// A function of each element, or of each row.
    pub fn unary(&mut self, code: BuiltinOp, x: Id) -> Id {
        let op = match code {
            Softmax => Op::new(code).with_options(SoftmaxOptions { beta: 1.0 }),
            LeakyRelu => Op::new(code).with_options(LeakyReluOptions { alpha: 0.2 }),
            Gelu => Op::new(code).with_options(GeluOptions { approximate: self.random.chance(0.5) }),
            L2Normalization => Op::new(code).with_options(L2NormOptions::default()),
            _ => Op::new(code),
        };
        let (shape, main) = (self.shape_of(x), self.form.main);
        let scaling = self.if_quantized(fixed_scaling(code, main).unwrap_or(Scaling::Calibrated));
        self.op_as(op, &[x], &shape, main, scaling)
    }

    pub fn binary(&mut self, code: BuiltinOp, a: Id, b: Id) -> Id {
        self.activated(code, a, b, Activation::None)
    }

    pub fn activated(&mut self, code: BuiltinOp, a: Id, b: Id, activation: Activation) -> Id {
        let shape = broadcast(&self.shape_of(a), &self.shape_of(b)).expect("the operands broadcast");
        self.computing(op_with_activation(code, activation), &[a, b], &shape)
    }

    pub fn with_scalar(&mut self, code: BuiltinOp, x: Id, number: f32) -> Id {
        let number = self.scalar(number);
        self.binary(code, x, number)
    }

    /// The other operand is a constant with one value for each channel.
    pub fn with_channels(&mut self, code: BuiltinOp, x: Id) -> Id {
        let constant = self.learned(&[self.channels(x)]);
        self.binary(code, x, constant)
    }

    /// A window that fits the image `x`.
    pub fn window_on(&mut self, x: Id) -> Window<2> {
        let (image, random) = (self.shape_of(x), &mut self.random);
        let size = random.one_of(&[[3, 3], [3, 3], [1, 1], [2, 2], [2, 3], [3, 1]]);
        let stride = random.one_of(&[[1, 1], [1, 1], [1, 1], [2, 2], [1, 2]]);
        let fits = size[0] <= image[1] && size[1] <= image[2];
        let padding = if fits && random.chance(0.4) { Padding::Valid } else { Padding::Same };
        Window { size, stride, dilation: [1, 1], padding }
    }

    /// The weights have this shape, with the channels of the result along `axis`.
    fn with_weights(&mut self, x: Id, shape: &[usize], axis: usize) -> Operands {
        let is_per_channel = self.form.weights == Some(Int8);
        let groups = if is_per_channel { Groups::Channels { axis } } else { Groups::Whole };
        let weights = self.weights(shape, count(shape) / shape[axis], groups);
        let (bias_type, scaling) = (Bias::usual_type(self), self.if_quantized(Scaling::Product(x, weights)));
        let values = Contents::Values(MODEST.within(0.5).tame());
        let bias = self.tensor("bias", bias_type, &[shape[axis]], values, scaling);
        [x, weights, self.constant(bias)]
    }

    fn image_after(&self, x: Id, window: &Window<2>, channels: usize) -> [usize; 4] {
        let image = self.shape_of(x);
        let [height, width] = window.positions_on([image[1], image[2]]);
        [image[0], height, width, channels]
    }

    pub fn conv(&mut self, x: Id, window: &Window<2>, channels: usize, activation: Activation) -> Id {
        let operands = self.with_weights(x, &[channels, window.size[0], window.size[1], self.channels(x)], 0);
        self.conv_with(operands, window, activation)
    }

    pub fn conv_with(&mut self, operands: Operands, window: &Window<2>, activation: Activation) -> Id {
        let shape = self.image_after(operands[0], window, self.channels(operands[2]));
        self.computing(Op::new(Conv2d).with_options(window.conv_options(activation)), &operands, &shape)
    }

    pub fn pointwise(&mut self, x: Id, channels: usize, activation: Activation) -> Id {
        self.conv(x, &Window::square(1, Padding::Same), channels, activation)
    }

    pub fn depthwise(&mut self, x: Id, window: &Window<2>, activation: Activation) -> Id {
        let operands = self.with_weights(x, &[1, window.size[0], window.size[1], self.channels(x)], 3);
        self.depthwise_with(operands, window, activation)
    }

    pub fn depthwise_with(&mut self, operands: Operands, window: &Window<2>, activation: Activation) -> Id {
        let shape = self.image_after(operands[0], window, self.channels(operands[0]));
        self.computing(
            Op::new(DepthwiseConv2d).with_options(window.depthwise_options(1, activation)),
            &operands,
            &shape,
        )
    }

    pub fn pool(&mut self, code: BuiltinOp, x: Id, window: &Window<2>) -> Id {
        let op = Op::new(code).with_options(window.pool_options(Activation::None));
        self.moving(op, &[x], &self.image_after(x, window, self.channels(x)))
    }

    /// FULLY_CONNECTED along the last axis.
    pub fn dense(&mut self, x: Id, units: usize, activation: Activation) -> Id {
        let operands = self.with_weights(x, &[units, self.channels(x)], 0);
        self.dense_with(operands, activation)
    }

    pub fn dense_with(&mut self, [x, weights, bias]: Operands, activation: Activation) -> Id {
        let options = FullyConnectedOptions {
            fused_activation_function: activation,
            keep_num_dims: self.rank(x) != 2,
            ..Default::default()
        };
        let shape = with_axis(&self.shape_of(x), self.rank(x) - 1, self.channels(bias));
        self.computing(Op::new(FullyConnected).with_options(options), &[x, weights, bias], &shape)
    }

    /// The shape of BATCH_MATMUL's result, if these operands fit.
    pub fn product_shape(&self, a: Id, b: Id, adj_y: bool) -> Option<Vec<usize>> {
        let (a, b) = (self.shape_of(a), self.shape_of(b));
        let ((left, &[rows, depth]), (right, &matrix)) = (a.split_last_chunk()?, b.split_last_chunk::<2>()?);
        let batches = broadcast(left, right).filter(|_| matrix[usize::from(adj_y)] == depth)?;
        Some([&batches[..], &[rows, matrix[usize::from(!adj_y)]]].concat())
    }

    pub fn matmul(&mut self, a: Id, b: Id, adj_y: bool) -> Id {
        let shape = self.product_shape(a, b, adj_y).expect("the matrices fit");
        let op = Op::new(BatchMatMul).with_options(BatchMatMulOptions { adj_y, ..Default::default() });
        self.computing(op, &[a, b], &shape)
    }

    pub fn reduce(&mut self, code: BuiltinOp, x: Id, axes: &[usize], keep_dims: bool) -> Id {
        let kept = |(axis, length)| if axes.contains(&axis) { keep_dims.then_some(1) } else { Some(length) };
        let shape = Vec::from_iter(self.shape_of(x).into_iter().enumerate().filter_map(kept));
        let (op, inputs) =
            (Op::new(code).with_options(ReducerOptions { keep_dims }), [x, self.list("axes", axes)]);
        if code == ReduceMax { self.moving(op, &inputs, &shape) } else { self.computing(op, &inputs, &shape) }
    }

    pub fn reshape(&mut self, x: Id, shape: &[usize]) -> Id {
        let sizes = self.list("shape", shape);
        self.moving(Op::new(Reshape), &[x, sizes], shape)
    }

    pub fn transpose(&mut self, x: Id, order: &[usize]) -> Id {
        let shape = Vec::from_iter(order.iter().map(|axis| self.shape_of(x)[*axis]));
        let order = self.list("order", order);
        self.moving(Op::new(Transpose), &[x, order], &shape)
    }

    /// PAD or MIRROR_PAD, with the amounts before and after each axis.
    pub fn pad(&mut self, op: Op, x: Id, amounts: &[[usize; 2]]) -> Id {
        let padded = |(length, [before, after]): (usize, &[usize; 2])| before + length + after;
        let shape = Vec::from_iter(self.shape_of(x).into_iter().zip(amounts).map(padded));
        let amounts = self.fixed("paddings", &[amounts.len(), 2], &signed::<i32>(amounts.as_flattened()));
        self.moving(op, &[x, amounts], &shape)
    }

    /// SLICE or STRIDED_SLICE, for a run along one axis.
    pub fn slice(&mut self, code: BuiltinOp, x: Id, axis: usize, run: std::ops::Range<usize>) -> Id {
        let (whole, rank) = (self.shape_of(x), self.rank(x));
        let shape = with_axis(&whole, axis, run.len());
        let begin = self.list("begin", &with_axis(&vec![0; rank], axis, run.start));
        if code == Slice {
            let size = self.list("size", &shape);
            return self.moving(Op::new(Slice), &[x, begin, size], &shape);
        }
        let (end, strides) =
            (self.list("end", &with_axis(&whole, axis, run.end)), self.list("strides", &vec![1; rank]));
        self.moving(
            Op::new(code).with_options(StridedSliceOptions::default()),
            &[x, begin, end, strides],
            &shape,
        )
    }

    pub fn halves(&mut self, x: Id, axis: usize) -> [Id; 2] {
        let shape = with_axis(&self.shape_of(x), axis, self.shape_of(x)[axis] / 2);
        let (axis, main, scaling) =
            (self.fixed("axis", &[], &[axis as i32]), self.form.main, self.if_quantized(Scaling::SameAs(x)));
        let halves = [(); 2].map(|()| self.tensor("split", main, &shape, Contents::Computed, scaling));
        self.add_op(Op::new(Split).with_options(SplitOptions { num_splits: 2 }), &[axis, x], &halves);
        halves
    }

    /// Quantized parts must have one scale.
    pub fn concatenate(&mut self, parts: &[Id], axis: usize) -> Id {
        let length = parts.iter().map(|part| self.shape_of(*part)[axis]).sum();
        let options = ConcatenationOptions { axis: axis as i32, ..Default::default() };
        let shape = with_axis(&self.shape_of(parts[0]), axis, length);
        self.moving(Op::new(Concatenation).with_options(options), parts, &shape)
    }
}
