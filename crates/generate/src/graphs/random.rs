//! Random graphs of 2 to 12 ops.
//!
//! Each graph draws its ops from a few kinds only. A fault that needs several ops of one kind is then far
//! likelier to show than if every graph drew from all of them.

use BuiltinOp::*;

use super::layers::broadcast;
use super::net::{MODEST, Net};
use crate::ops::prelude::*;

const MOST_OPS: usize = 12;
/// Each quantized op adds a step to the bounds, so in a longer graph they would allow too much.
const MOST_QUANTIZED_OPS: usize = 6;
const MOST_ELEMENTS: usize = 1500;
/// Values stay about this small, so that products do not overflow and curves do not saturate.
const LARGEST: f64 = 12.0;

/// A tensor that later ops may read, with a guess at how large its values are.
#[derive(Clone, Copy)]
pub struct Value {
    pub id: Id,
    pub size: f64,
}

/// A graph that grows step by step, with the values that the next step may read.
pub struct Growth<'n, 'd> {
    pub net: &'n mut Net<'d>,
    values: Vec<Value>,
    most_elements: usize,
}

/// Adds an op or two that read a value, and gives the result. If none suits the value, it adds nothing.
pub type Step = fn(&mut Growth, Value) -> Option<Value>;

/// The commonest kinds are listed more than once.
const STEPS: [Step; 17] = [
    arithmetic, arithmetic, arithmetic, function, function, view, view, transpose, window, window, dense,
    matmul, reduce, pad, cut, join, rare,
];

pub fn graph(net: &mut Net) {
    grow(net, &[]);
}

/// Takes one of `lures` in about half of the steps, if there are any.
pub fn grow(net: &mut Net, lures: &[Step]) {
    let most = if net.form.is_quantized { MOST_QUANTIZED_OPS } else { MOST_OPS };
    let (ops, kinds) =
        (net.pick("ops", &Vec::from_iter(2..=most)), net.random.one_of(&[2, 2, 3, 3, 4, 6, 12]));
    let mut favourites =
        Vec::from_iter(net.random.subset(kinds, STEPS.len()).into_iter().map(|kind| STEPS[kind]));
    favourites.extend(lures.iter().cycle().take(kinds));
    // Axes often have one length, so that tensors fit together in many ways.
    let (side, rank) = (net.random.between(2, 4), net.random.one_of(&[4, 4, 4, 3, 2]));
    let mut shape = Vec::from_iter((0..rank).map(|_| net.random.one_of(&[side, side, side, 1, 2, 3])));
    shape[rank - 1] = if net.scenario.size.is_about_vectors() { net.width().min(35) } else { side };
    shape[0] = if rank == 4 { net.random.one_of(&[1, 1, 2]) } else { shape[0] };
    if net.scenario.size == Size::Huge {
        shape = vec![1, 28, 27, net.random.between(23, 33)];
    }
    let most_elements = MOST_ELEMENTS.max(2 * net.least_count());
    let values = vec![Value { id: net.feed(&shape), size: MODEST.high }];

    let (mut growth, mut misses) = (Growth { net, values, most_elements }, 0);
    while growth.net.op_count() < ops {
        let random = &mut growth.net.random;
        let step = random.one_of(if misses < 6 { &favourites } else { &STEPS });
        let place =
            if random.chance(0.65) { growth.values.len() - 1 } else { random.below(growth.values.len()) };
        let x = growth.values[place];
        let result = step(&mut growth, x);
        misses = if result.is_some() { 0 } else { misses + 1 };
        growth.values.extend(result);
    }
}

impl Growth<'_, '_> {
    /// One of `codes` that has a kernel for the graph's type. An int16 graph chooses among the first `for_int16`
    /// of them, an 8-bit graph among the first `for_bytes`, and a float graph among all.
    pub fn code(&mut self, codes: &[BuiltinOp], for_int16: usize, for_bytes: usize) -> BuiltinOp {
        let count = match self.net.form.main {
            Int16 => for_int16,
            Int8 | Uint8 => for_bytes,
            _ => codes.len(),
        };
        self.net.random.one_of(&codes[..count])
    }

    fn activation(&mut self) -> Activation {
        use Activation::*;
        self.net.random.one_of(&[None, None, None, None, None, None, None, Relu, Relu6, ReluN1To1])
    }

    /// Usually an earlier value that `fits`, if there is one. It may be the very value that it is paired with.
    fn earlier(&mut self, fits: impl Fn(&Net, Value) -> bool) -> Option<Value> {
        let fitting = Vec::from_iter(self.values.iter().copied().filter(|value| fits(self.net, *value)));
        (!fitting.is_empty() && self.net.random.chance(0.7)).then(|| self.net.random.one_of(&fitting))
    }

    /// A new input or constant.
    pub fn fresh(&mut self, shape: &[usize]) -> Value {
        if self.net.random.chance(0.6) {
            return Value { id: self.net.learned(shape), size: 1.2 };
        }
        Value { id: self.net.feed(shape), size: MODEST.high }
    }

    pub fn has_room_for(&self, ops: usize) -> bool {
        self.net.op_count() + ops <= MOST_OPS
    }

    /// An axis of `x`, if it has any, and if `x` may still grow by `factor`.
    fn axis(&mut self, x: Value, factor: usize) -> Option<usize> {
        let shape = self.net.shape_of(x.id);
        (!shape.is_empty() && factor * count(&shape) <= self.most_elements)
            .then(|| self.net.random.below(shape.len()))
    }
}

fn arithmetic(g: &mut Growth, x: Value) -> Option<Value> {
    let mut code = g.code(&[Add, Add, Mul, Mul, Sub, Maximum, Minimum, SquaredDifference, Div], 5, 5);
    if x.size > LARGEST || code == Div {
        // A constant stays away from zero.
        let (constant, code) = match code {
            Div if x.size < LARGEST / 4.0 => (g.net.learned(&[g.net.channels(x.id)]), Div),
            _ => (g.net.input(&[], MODEST.within(0.3).far_from_zero()), Mul),
        };
        g.net.constant(constant);
        return Some(Value {
            id: g.net.binary(code, x.id, constant),
            size: x.size * if code == Div { 3.0 } else { 0.25 },
        });
    }
    let (shape, most_elements) = (g.net.shape_of(x.id), g.most_elements);
    let fits = |net: &Net, other: Value| {
        // The difference of a value and itself would hide any error before it.
        let is_blind = other.id == x.id && !matches!(code, Add | Mul);
        !is_blind
            && broadcast(&shape, &net.shape_of(other.id)).is_some_and(|shape| count(&shape) <= most_elements)
    };
    let other = g.earlier(fits).unwrap_or_else(|| {
        let axes = g.net.random.one_of(&[0, 1, 1, shape.len(), shape.len()]).min(shape.len());
        g.fresh(&shape[shape.len() - axes..])
    });
    if x.size * other.size > 4.0 * LARGEST {
        code = Add;
    }
    let size = match code {
        Mul => x.size * other.size,
        SquaredDifference => x.size * x.size + other.size * other.size,
        Maximum | Minimum => x.size.max(other.size),
        _ => libm::hypot(x.size, other.size),
    };
    let ([a, b], activation) = (g.net.random.one_of(&[[x, other], [x, other], [other, x]]), g.activation());
    Some(Value { id: g.net.activated(code, a.id, b.id, activation), size })
}

fn function(g: &mut Growth, x: Value) -> Option<Value> {
    let codes = [
        Relu, Relu6, LeakyRelu, Logistic, Tanh, Softmax, HardSwish, ReluN1To1, Gelu, Abs, Neg, Square, Exp,
        Sin, Elu, Rsqrt,
    ];
    let code = g.code(&codes, 6, 8);
    let size = match code {
        Logistic | Tanh | Softmax | ReluN1To1 | Square | Sin if x.size > LARGEST / 2.0 => return None,
        Softmax if g.net.channels(x.id) == 1 => return None,
        Exp if x.size > MODEST.high => return None,
        Rsqrt => return g.has_room_for(3).then(|| of_positive(g, x)),
        Logistic | Tanh | Softmax | ReluN1To1 | Sin => 1.0,
        Square => x.size * x.size,
        Exp => libm::exp(x.size),
        _ => x.size,
    };
    Some(Value { id: g.net.unary(code, x.id), size })
}

/// A function that is defined only for positive numbers.
fn of_positive(g: &mut Growth, x: Value) -> Value {
    let sizes = g.net.unary(Abs, x.id);
    let (positive, code) = (g.net.with_scalar(Add, sizes, 0.5), g.net.random.one_of(&[Rsqrt, Sqrt, Log]));
    Value { id: g.net.unary(code, positive), size: libm::sqrt(x.size + 2.0) }
}

/// The same elements in another shape. A runtime need not copy them.
fn view(g: &mut Growth, x: Value) -> Option<Value> {
    let shape = g.net.shape_of(x.id);
    let axis = g.net.random.below(shape.len());
    let id = match g.net.random.one_of(&[Reshape, Reshape, Reshape, Reshape, ExpandDims, Squeeze]) {
        ExpandDims if shape.len() < 4 => {
            let written = g.net.fixed("axis", &[], &[axis as i32]);
            g.net.moving(Op::new(ExpandDims), &[x.id, written], &with_new_axis(&shape, axis, 1))
        }
        Squeeze if shape.len() > 1 && shape[axis] == 1 => {
            let op = Op::new(Squeeze).with_options(SqueezeOptions { squeeze_dims: vec![axis as i32] });
            g.net.moving(op, &[x.id], &[&shape[..axis], &shape[axis + 1..]].concat())
        }
        _ => {
            let same_count = g.earlier(|net, other| {
                net.shape_of(other.id) != shape && count(&net.shape_of(other.id)) == count(&shape)
            });
            let shape = match same_count {
                Some(other) => g.net.shape_of(other.id),
                None => factored(count(&shape), &mut g.net.random),
            };
            g.net.reshape(x.id, &shape)
        }
    };
    Some(Value { id, ..x })
}

/// A shape with so many elements.
fn factored(mut elements: usize, random: &mut Random) -> Vec<usize> {
    let mut shape = Vec::from_iter((1..random.between(1, 4)).map(|_| {
        let length =
            random.one_of(&Vec::from_iter((1..=6).filter(|length| elements.is_multiple_of(*length))));
        elements /= length;
        length
    }));
    shape.push(elements);
    shape
}

fn transpose(g: &mut Growth, x: Value) -> Option<Value> {
    let rank = Some(g.net.rank(x.id)).filter(|rank| *rank >= 2)?;
    let order = g.net.random.permutation(rank);
    Some(Value { id: g.net.transpose(x.id, &order), ..x })
}

fn window(g: &mut Growth, x: Value) -> Option<Value> {
    let shape = Some(g.net.shape_of(x.id)).filter(|shape| shape.len() == 4 && shape[3] <= 70)?;
    let (window, activation) = (g.net.window_on(x.id), g.activation());
    let id = match g.net.random.one_of(&[
        Conv2d,
        Conv2d,
        Conv2d,
        DepthwiseConv2d,
        DepthwiseConv2d,
        MaxPool2d,
        AveragePool2d,
    ]) {
        Conv2d => {
            let channels = units(g, &shape);
            g.net.conv(x.id, &window, channels, activation)
        }
        DepthwiseConv2d => g.net.depthwise(x.id, &window, activation),
        pool => g.net.pool(pool, x.id, &window),
    };
    Some(Value { id, size: x.size.max(1.0) })
}

fn dense(g: &mut Growth, x: Value) -> Option<Value> {
    let shape = Some(g.net.shape_of(x.id)).filter(|shape| shape.len() >= 2)?;
    let (units, activation) = (units(g, &shape), g.activation());
    Some(Value { id: g.net.dense(x.id, units, activation), size: x.size.max(1.0) })
}

/// A new length for the last axis. Often it stays, so that the result can be added to its input.
fn units(g: &mut Growth, shape: &[usize]) -> usize {
    let (channels, rows) = shape.split_last().unwrap_or((&1, &[]));
    let same = (*channels).min(35);
    g.net.random.one_of(&[same, same, same, 2, 3, 4, 9, 17]).min(g.most_elements / count(rows)).max(1)
}

fn matmul(g: &mut Growth, x: Value) -> Option<Value> {
    // The op has no kernel for uint8.
    let shape = Some(g.net.shape_of(x.id))
        .filter(|shape| shape.len() >= 2 && g.net.form.main != Uint8 && x.size <= LARGEST)?;
    let (depth, adj_y, most_elements) = (g.net.channels(x.id), g.net.random.chance(0.4), g.most_elements);
    let fits = |net: &Net, other: Value| {
        other.size <= LARGEST
            && net.product_shape(x.id, other.id, adj_y).is_some_and(|shape| count(&shape) <= most_elements)
    };
    let other = g.earlier(fits).unwrap_or_else(|| {
        let columns = units(g, &shape).min(most_elements / depth).max(1);
        g.fresh(&if adj_y { [columns, depth] } else { [depth, columns] })
    });
    Some(Value {
        id: g.net.matmul(x.id, other.id, adj_y),
        size: x.size * other.size * libm::sqrt(depth as f64) / 2.0,
    })
}

fn reduce(g: &mut Growth, x: Value) -> Option<Value> {
    let (axis, shape) = (g.axis(x, 1)?, g.net.shape_of(x.id));
    let axes = if shape.len() == 4 && g.net.random.chance(0.3) { vec![1, 2] } else { vec![axis] };
    let terms = axes.iter().map(|axis| shape[*axis]).product::<usize>();
    let (code, keep_dims) =
        (g.code(&[Mean, ReduceMax, Sum], 2, 2), shape.len() == 1 || g.net.random.chance(0.7));
    let size = x.size * if code == Sum { terms as f64 / 2.0 } else { 1.0 };
    (terms < count(&shape)).then(|| Value { id: g.net.reduce(code, x.id, &axes, keep_dims), size })
}

fn pad(g: &mut Growth, x: Value) -> Option<Value> {
    let (axis, shape) = (g.axis(x, 5)?, g.net.shape_of(x.id));
    let axes = if shape.len() == 4 && g.net.random.chance(0.6) { vec![1, 2] } else { vec![axis] };
    let mut amounts = vec![[0; 2]; shape.len()];
    axes.iter().for_each(|axis| amounts[*axis] = g.net.random.one_of(&[[1, 1], [0, 1], [1, 0]]));
    let op = match g.net.random.chance(0.25) {
        true => Op::new(MirrorPad).with_options(MirrorPadOptions { mode: MirrorPadMode::Symmetric }),
        false => Op::new(Pad),
    };
    Some(Value { id: g.net.pad(op, x.id, &amounts), ..x })
}

fn cut(g: &mut Growth, x: Value) -> Option<Value> {
    let axis = g.axis(x, 1)?;
    let length = Some(g.net.shape_of(x.id)[axis]).filter(|length| *length > 1)?;
    let id = match g.net.random.one_of(&[Split, Slice, StridedSlice]) {
        Split if length.is_multiple_of(2) => {
            let [first, second] = g.net.halves(x.id, axis);
            g.values.push(Value { id: first, ..x });
            second
        }
        Split => return None,
        code => {
            let start = g.net.random.below(length / 2 + 1);
            let end = g.net.random.between((start + 1).max(length / 2), length);
            g.net.slice(code, x.id, axis, start..end)
        }
    };
    Some(Value { id, ..x })
}

fn join(g: &mut Growth, x: Value) -> Option<Value> {
    let (axis, shape) = (g.axis(x, 3)?, g.net.shape_of(x.id));
    let fits = |net: &Net, other: Value| {
        let other_shape = net.shape_of(other.id);
        let has_same_scale = !net.form.is_quantized || other.id == x.id;
        has_same_scale
            && other_shape.len() == shape.len()
            && other_shape[axis] <= 2 * shape[axis]
            && with_axis(&other_shape, axis, shape[axis]) == shape
    };
    let other = g.earlier(fits).unwrap_or_else(|| {
        let other = g.fresh(&shape);
        let scaling = g.net.if_quantized(Scaling::SameAs(x.id));
        g.net.rescale(other.id, scaling);
        other
    });
    Some(Value { id: g.net.concatenate(&[x.id, other.id], axis), size: x.size.max(other.size) })
}

/// Ops that many delegates decline, so that the graph falls into several partitions.
fn rare(g: &mut Growth, x: Value) -> Option<Value> {
    let (axis, shape) = (g.axis(x, 2)?, g.net.shape_of(x.id));
    let code =
        g.code(&[ReverseV2, Gather, Tile, Cumsum, AddN, SelectV2, LogSoftmax, DynamicUpdateSlice], 3, 3);
    let (op, mut size) = (Op::new(code), x.size);
    let id = match code {
        ReverseV2 => {
            let axis = g.net.list("axis", &[axis]);
            g.net.moving(op, &[x.id, axis], &shape)
        }
        Gather => {
            let order = g.net.random.permutation(shape[axis]);
            let (order, options) =
                (g.net.list("indices", &order), GatherOptions { axis: axis as i32, batch_dims: 0 });
            g.net.moving(op.with_options(options), &[x.id, order], &shape)
        }
        Tile => {
            let copies = g.net.list("copies", &with_axis(&vec![1; shape.len()], axis, 2));
            g.net.moving(op, &[x.id, copies], &with_axis(&shape, axis, 2 * shape[axis]))
        }
        Cumsum => {
            size *= shape[axis].div_ceil(2) as f64;
            let axis = g.net.fixed("axis", &[], &[axis as i32]);
            g.net.computing(op.with_options(CumsumOptions::default()), &[x.id, axis], &shape)
        }
        LogSoftmax if g.net.channels(x.id) > 1 => {
            size = 2.0 * size + 3.0;
            g.net.unary(code, x.id)
        }
        AddN | SelectV2 => {
            let other =
                g.earlier(|net, other| net.shape_of(other.id) == shape).unwrap_or_else(|| g.fresh(&shape));
            size += other.size;
            let choice = (code == SelectV2).then(|| g.net.integers("choice", Bool, &shape, 0, 1));
            g.net.computing(op, &Vec::from_iter(choice.into_iter().chain([x.id, other.id])), &shape)
        }
        DynamicUpdateSlice if shape[axis] > 1 => {
            let start = with_axis(&vec![0; shape.len()], axis, g.net.random.below(shape[axis]));
            let (update, start) = (g.fresh(&with_axis(&shape, axis, 1)), g.net.list("start", &start));
            size = size.max(update.size);
            g.net.moving(op, &[x.id, update.id, start], &shape)
        }
        _ => return None,
    };
    Some(Value { id, size })
}
