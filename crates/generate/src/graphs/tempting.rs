//! Random graphs that hold what an optimizer's rewrite rules look for.

use BuiltinOp::*;

use super::net::Net;
use super::random::{self, Growth, Step, Value};
use crate::ops::prelude::*;
use crate::ops::{call_once, initialize_variable};

const LURES: [(&str, Step); 6] = [
    ("zero_or_one", with_zero_or_one),
    ("itself", with_itself),
    ("no_ops", no_ops),
    ("constants", with_constant_subgraph),
    ("variable", through_variable),
    ("island", quantized_island),
];

pub fn graph(net: &mut Net) {
    let kinds: &[usize] = if net.form.is_quantized { &[1, 2, 3] } else { &[0, 0, 0, 1, 2, 3, 4, 5] };
    let (name, lure) = LURES[net.pick("lure", kinds)];
    net.class("lure", name);
    let other = LURES[net.random.one_of(kinds)].1;
    random::grow(net, &[lure, lure, other]);
}

/// An op that changes nothing, or whose result is known, and often one that then reads it.
fn with_zero_or_one(g: &mut Growth, x: Value) -> Option<Value> {
    let choices = [
        (Mul, 0.0),
        (Mul, 0.0),
        (Mul, 1.0),
        (Mul, -1.0),
        (Add, 0.0),
        (Sub, 0.0),
        (Div, 1.0),
        (Maximum, 0.0),
        (Minimum, 0.0),
        (Pow, 1.0),
        (Pow, 2.0),
    ];
    let (code, number) = g.net.random.one_of(&choices);
    let shape = g.net.shape_of(x.id);
    // A constant with more axes than `x` still changes the shape.
    let shape = match g.net.random.below(5) {
        0 => shape,
        1 => vec![1; (shape.len() + 1).min(4)],
        2 => vec![1],
        _ => Vec::new(),
    };
    let constant = g.net.fixed("number", &shape, &vec![number as f32; count(&shape)]);
    let is_swapped = !matches!(code, Div | Pow) && g.net.random.chance(0.3);
    let id = if is_swapped { g.net.binary(code, constant, x.id) } else { g.net.binary(code, x.id, constant) };
    Some(then_read(g, x, Value { id, size: if number == 2.0 { x.size * x.size } else { x.size } }))
}

fn with_itself(g: &mut Growth, x: Value) -> Option<Value> {
    let codes = [Sub, Sub, Add, Maximum, Minimum, SquaredDifference];
    let code = g.code(&codes, 3, 3);
    let id = g.net.binary(code, x.id, x.id);
    Some(then_read(g, x, Value { id, size: 2.0 * x.size }))
}

/// A rule that drops an op must keep the shape that the op gave, which only a reader that broadcasts can show.
/// The result may say nothing of `x`, so that is often an output too.
fn then_read(g: &mut Growth, x: Value, result: Value) -> Value {
    if g.net.subgraphs[0].maker(x.id).is_some() && g.net.random.chance(0.7) {
        g.net.expose(x.id);
    }
    if g.net.form.is_quantized || !g.has_room_for(1) || g.net.random.chance(0.4) {
        return result;
    }
    let shape = narrower_shape(g.net, result);
    let (other, code) = (g.fresh(&shape), g.net.random.one_of(&[Add, Sub, Mul, Maximum, Minimum]));
    let [a, b] = g.net.random.one_of(&[[result, other], [other, result]]);
    Value { id: g.net.binary(code, a.id, b.id), size: result.size * other.size.max(1.5) }
}

/// A shape that broadcasts to that of `x`.
fn narrower_shape(net: &mut Net, x: Value) -> Vec<usize> {
    let shape = net.shape_of(x.id);
    net.broadcast_from(&shape)
}

/// A chain of ops that together give their input.
fn no_ops(g: &mut Growth, x: Value) -> Option<Value> {
    let (shape, mut id) = (g.net.shape_of(x.id), x.id);
    let codes = [Reshape, Reshape, Transpose, Pad, Slice, Concatenation, Tile, Cast, Neg];
    for _ in 0..g.net.random.between(1, 3) {
        let (code, net) = (g.code(&codes, 7, 7), &mut *g.net);
        id = match code {
            Reshape if net.random.chance(0.5) => {
                let flat = net.reshape(id, &[count(&shape)]);
                net.reshape(flat, &shape)
            }
            Cast => {
                let between = net.random.one_of(&[Float32, Float32, Float64]);
                let wide = cast(net, id, between);
                if between == Float32 { wide } else { cast(net, wide, Float32) }
            }
            Neg => {
                let negated = net.unary(Neg, id);
                net.unary(Neg, negated)
            }
            _ if shape.is_empty() => net.reshape(id, &shape),
            Transpose => {
                let order = net.random.permutation(shape.len());
                let mut back = order.clone();
                order.iter().enumerate().for_each(|(position, axis)| back[*axis] = position);
                let moved = net.transpose(id, &order);
                net.transpose(moved, &back)
            }
            Pad => net.pad(Op::new(Pad), id, &vec![[0; 2]; shape.len()]),
            Slice => net.slice(Slice, id, 0, 0..shape[0]),
            Concatenation => net.concatenate(&[id], 0),
            Tile => {
                let copies = net.list("copies", &vec![1; shape.len()]);
                net.moving(Op::new(Tile), &[id, copies], &shape)
            }
            _ => net.reshape(id, &shape),
        };
    }
    Some(Value { id, ..x })
}

fn cast(net: &mut Net, x: Id, to: TensorType) -> Id {
    let options = CastOptions { in_data_type: net.declared(x).tensor_type, out_data_type: to };
    let shape = net.shape_of(x);
    net.op_as(Op::new(Cast).with_options(options), &[x], &shape, to, Scaling::None)
}

/// Ops on constants alone. Their result joins `x`, or is an output, or both.
fn with_constant_subgraph(g: &mut Growth, x: Value) -> Option<Value> {
    let shape = narrower_shape(g.net, x);
    let mut id = g.net.learned(&shape);
    for _ in 0..g.net.random.between(1, 2) {
        id = match g.net.random.one_of(&[Add, Mul, Relu, Tanh, Reshape]) {
            Reshape => g.net.reshape(id, &shape),
            code @ (Relu | Tanh) => g.net.unary(code, id),
            code => {
                let other = g.net.learned(&shape);
                g.net.binary(code, id, other)
            }
        };
    }
    if g.net.random.chance(0.4) {
        g.net.expose(id);
    }
    let code = g.net.random.one_of(&[Add, Sub, Mul]);
    Some(Value { id: g.net.binary(code, x.id, id), size: 3.0 * x.size.max(1.0) })
}

/// Gives what the invoke before stored, and stores `x`. The read and the write must keep their order.
fn through_variable(g: &mut Growth, x: Value) -> Option<Value> {
    let (shape, net) = (g.net.shape_of(x.id), &mut *g.net);
    if net.subgraphs[0].ops.iter().any(|op| op.code == CallOnce) {
        return None;
    }
    let mut start = Subgraph::default();
    let handle_op =
        initialize_variable(&mut start, GraphTensor::constant("kept", &shape, &vec![0.5f32; count(&shape)]));
    call_once(net, start);
    let handle = net.op_as(handle_op, &[], &[], Resource, Scaling::None);
    let before = net.computing(Op::new(ReadVariable), &[handle], &shape);
    net.add_op(Op::new(AssignVariable), &[handle, x.id], &[]);
    let read =
        if net.random.chance(0.7) { before } else { net.computing(Op::new(ReadVariable), &[handle], &shape) };
    Some(Value { id: net.binary(Add, read, x.id), size: 2.0 * x.size })
}

/// A QUANTIZE and a DEQUANTIZE, with up to one op between them. They round, so they cannot simply be dropped.
fn quantized_island(g: &mut Growth, x: Value) -> Option<Value> {
    let (shape, net) = (g.net.shape_of(x.id), &mut *g.net);
    let stored = net.random.one_of(&[Int8, Int8, Uint8]);
    let mut id = net.op_as(Op::new(Quantize), &[x.id], &shape, stored, Scaling::Calibrated);
    id = match net.random.one_of(&[Quantize, Relu, Add, Dequantize]) {
        Dequantize => id,
        Add => net.op_as(
            Op::new(Add).with_options(AddOptions::default()),
            &[id, id],
            &shape,
            stored,
            Scaling::Calibrated,
        ),
        code => net.op_as(Op::new(code), &[id], &shape, stored, Scaling::Calibrated),
    };
    Some(Value {
        id: net.op_as(Op::new(Dequantize), &[id], &shape, Float32, Scaling::None),
        size: 2.0 * x.size,
    })
}
