//! Functions of several tensors, element by element.

use super::prelude::*;

/// ADD, SUB, MUL and DIV, which have a fused activation.
pub fn arithmetic(d: &mut Draw) {
    if d.form.is_quantized && d.form.main == Int16 && d.op != BuiltinOp::Div && d.is_beyond(Beyond::Setting) {
        return fixed_point(d);
    }
    let has_activation = !matches!(d.form.main, Complex64 | Uint32);
    let fused_activation_function = if has_activation { d.activation() } else { Activation::None };
    let is_int16 = d.form.is_quantized && d.form.main == Int16;
    let pot_scale_int16 = is_int16
        && d.scenario.scales == Scales::PowerOfTwo
        && matches!(d.op, BuiltinOp::Add | BuiltinOp::Sub);
    if pot_scale_int16 {
        d.class("pot_scale", true);
    }
    let op = d.op;
    let [a, b] = match op {
        // Languages disagree on the product of complex infinities.
        BuiltinOp::Mul if d.form.main == Complex64 => {
            pair(d, 6, ANY.multiplied(2).summed(2).finite(), ANY.multiplied(2).summed(2).finite())
        }
        BuiltinOp::Mul => {
            pair(d, 6, ANY.multiplied(2).summed(2), ANY.within(2.0).multiplied(2).summed(2).leeway(1.0))
        }
        // A divisor near zero would stretch the output's range, until most quotients were less than a step.
        BuiltinOp::Div if d.form.is_quantized && d.option("divisor", &["any", "large"]) == "large" => {
            pair(d, 6, ANY, DIVISOR.within(2.0).far_from_zero())
        }
        BuiltinOp::Div => pair(d, 6, ANY.multiplied(2), DIVISOR),
        _ => pair(d, 6, ANY.summed(2), ANY.summed(2)),
    };
    // The path for powers of two shifts one operand at most, and only to the right.
    let y = if pot_scale_int16 { d.output_like(a) } else { d.output() };
    if pot_scale_int16 && a != b {
        d.rescale(b, Scaling::SameAs(a));
    }
    d.add_op(arithmetic_op(op, fused_activation_function, pot_scale_int16), &[a, b], &[y]);
}

/// The forms that the first quantized LSTMs were built from. A product is narrowed to 8 bits, and one term of a sum is shifted.
fn fixed_point(d: &mut Draw) {
    let (shape, is_product) = (d.shape_within(1..=4), d.op == BuiltinOp::Mul);
    let fraction = |bits: i32| Scaling::Fixed(1.0 / (1 << bits) as f32, 0);
    let coarse = if is_product { 15 } else { 13 };
    let [left, right] = d.pick("shifted", &[[15, coarse], [coarse, 15]]);
    let other = if !is_product && d.scenario.size == Size::Small { &[][..] } else { &shape };
    let inputs = [(left, &shape[..]), (right, other)].map(|(bits, shape)| {
        d.tensor("x", Int16, shape, Contents::Values(ANY.within(1.0).leeway(1.0)), fraction(bits))
    });
    let y = match if is_product { d.option("to", &[Int8, Uint8]) } else { Int16 } {
        Uint8 => d.output_as(Uint8, Scaling::Fixed(1.0 / 128.0, 128)),
        Int8 => d.output_as(Int8, fraction(7)),
        _ => d.output_as(Int16, fraction(coarse)),
    };
    d.add_op(arithmetic_op(d.op, Activation::None, true), &inputs, &[y]);
}

const DIVISOR: Domain = ANY.without_zero().multiplied(2).leeway(1.0);

/// The ops of two operands that have no options.
pub fn plain(d: &mut Draw) {
    use BuiltinOp::*;
    let op = d.op;
    let [a, b] = match op {
        Atan2 if d.is_beyond(Beyond::Broadcast) => {
            let shape = d.shape(1..=4);
            let narrower = if d.pick("same rank", &[true, false]) {
                with_axis(&shape, shape.len() - 1, 1)
            } else {
                shape[1..].into()
            };
            [d.input(&shape, ANY), d.input(&narrower, ANY)]
        }
        Atan2 => {
            let shape = d.shape(0..=5);
            [d.input(&shape, ANY), d.input(&shape, ANY)]
        }
        FloorDiv | FloorMod => {
            pair(d, 4, ANY.summed(2).up_to(1e6).finite(), DIVISOR.within(4.0).up_to(1e6).finite())
        }
        Maximum | Minimum => pair(d, 5, ANY, ANY),
        SquaredDifference => {
            let domain = ANY.multiplied(2).summed(4).leeway(30.0);
            pair(d, 4, domain, domain)
        }
        RightShift => {
            let [left, right] = shapes(d, 4);
            [d.input(&left, ANY), d.integers("shift", d.form.main, &right, 0, bits(d.form.main) as i64 - 1)]
        }
        _ => pair(d, 4, ANY, ANY),
    };
    let y = if matches!(d.op, Maximum | Minimum) { shared_scale(d, [a, b]) } else { d.output() };
    d.apply(&[a, b], &[y]);
}

pub fn pow(d: &mut Draw) {
    let [left, right] = shapes(d, 4);
    let is_whole = !is_float(d.form.main) || d.flag("whole_exponent");
    let base = d.input(
        &left,
        if is_whole { ANY.without_zero() } else { POSITIVE }.within(4.0).multiplied(5).finite(),
    );
    let exponent = match d.form.main {
        integer if !is_float(integer) => d.integers("exponent", integer, &right, 0, 4),
        _ if is_whole => {
            let count = count(&right);
            d.custom("exponent", d.form.main, &right, move |random| {
                Elements::Reals((0..count).map(|_| random.whole(-2, 4) as f64).collect())
            })
        }
        _ => d.input(&right, ANY.within(3.0).tame()),
    };
    let (exponent, y) = (d.mostly_constant("exponent", exponent), d.output());
    d.apply(&[base, exponent], &[y]);
}

pub fn prelu(d: &mut Draw) {
    let shape = d.shape(1..=4);
    let slopes = match d.option("alpha", &["channels", "channels", "full", "broadcast"]) {
        "channels" => shape[shape.len() - 1..].into(),
        "full" => shape.clone(),
        _ => d.broadcast_from(&shape),
    };
    let (x, alpha) = (d.input(&shape, ANY.summed(2)), d.input(&slopes, ANY.within(1.5).leeway(1.0).tame()));
    if slopes.len() < shape.len() {
        d.resizable(x, 0);
    }
    let (alpha, y) = (d.mostly_constant("slopes", alpha), d.output());
    d.apply(&[x, alpha], &[y]);
}

pub fn comparison(d: &mut Draw) {
    let domain = if d.pick("coarse", &[true, true, false]) { ANY.coarse() } else { ANY };
    let [a, b] = pair(d, 4, domain, domain);
    if d.form.is_quantized && d.flag("one_scale") && a != b {
        d.rescale(b, Scaling::SameAs(a));
    }
    let y = d.output_of(Bool);
    d.apply(&[a, b], &[y]);
}

pub fn select(d: &mut Draw) {
    let shape = d.shape(0..=5);
    let mut shapes = [shape.clone(), shape.clone(), shape.clone()];
    if d.op == BuiltinOp::Select {
        match d.option("condition", &["full", "full", "rows", "scalar"]) {
            "rows" => shapes[0].truncate(1),
            "scalar" => shapes[0].clear(),
            _ => {}
        }
    } else if d.is_beyond(Beyond::Axes) || d.option("broadcast", &["none", "some", "some"]) == "some" {
        shapes = shapes.map(|shape| d.broadcast_from(&shape));
        shapes[d.random.below(3)] = shape.clone();
    }
    let (a, condition) = (d.input(&shapes[1], ANY), d.input_of("condition", Bool, &shapes[0], ANY));
    let (b, y) = (d.input_like(a, &shapes[2], ANY), d.output_like(a));
    if d.op != BuiltinOp::Select || shapes[0] == shape {
        resize_together(d, &[condition, a, b]);
    }
    d.apply(&[condition, a, b], &[y]);
}

pub fn add_n(d: &mut Draw) {
    let (terms, shape) = (d.option("terms", &[2, 3, 5, 9]), d.shape(0..=4));
    let inputs = Vec::from_iter((0..terms).map(|_| d.input(&shape, ANY.summed(terms))));
    resize_together(d, &inputs);
    let y = d.output();
    d.apply(&inputs, &[y]);
}

/// Two operands that broadcast to one shape. One may be a constant, or both may be the same tensor.
fn pair(d: &mut Draw, most_axes: usize, left: Domain, right: Domain) -> [Id; 2] {
    let operands = d.option(
        "operands",
        &["inputs", "inputs", "inputs", "right_constant", "right_constant", "left_constant", "same"],
    );
    let pair = if operands == "same" {
        let shape = d.shape(0..=most_axes);
        [d.input(&shape, right); 2]
    } else {
        let shapes = shapes(d, most_axes);
        [d.input(&shapes[0], left), d.input(&shapes[1], right)]
    };
    match operands {
        "left_constant" => _ = d.constant(pair[0]),
        "right_constant" => _ = d.constant(pair[1]),
        _ => {}
    }
    resize_together(d, &pair);
    pair
}

fn shapes(d: &mut Draw, most_axes: usize) -> [Vec<usize>; 2] {
    if d.scenario.size == Size::Special {
        // The axes take turns, so no run of them can be merged, and a kernel needs its deepest loops.
        d.class("broadcast", "both");
        let width = d.width();
        let pairs: [[&[usize]; 2]; 4] = [
            [&[2, 1, 3, 1], &[1, 3, 1, width]],
            [&[1, 3, 1, width], &[2, 1, 3, 1]],
            [&[2, 3, 2, 1, width], &[2, 1, 2, 3, width]],
            [&[2, 1, 1, width], &[2, 3, 2, 1]],
        ];
        return d.pick("turns", &pairs).map(Vec::from);
    }
    let shape = d.shape(0..=most_axes);
    let kinds = ["both", "right", "left", "none", "none", "none", "scalar", "scalar_left", "channels"];
    // It is broadcasting that limits the number of axes.
    let kinds = if d.is_beyond(Beyond::Axes) { &kinds[..4] } else { &kinds };
    match d.option("broadcast", kinds) {
        "scalar" => [shape, Vec::new()],
        "scalar_left" => [Vec::new(), shape],
        "channels" => [shape.clone(), shape[shape.len().saturating_sub(1)..].into()],
        "right" => [shape.clone(), d.broadcast_from(&shape)],
        "left" => [d.broadcast_from(&shape), shape],
        "both" => {
            let first = d.random.below(2);
            [0, 1].map(|side| {
                (first..)
                    .zip(&shape)
                    .map(|(axis, length)| if axis % 2 == side { *length } else { 1 })
                    .collect()
            })
        }
        _ => [shape.clone(), shape],
    }
}

/// Lets the last axis grow in each operand that does not broadcast along it.
fn resize_together(d: &mut Draw, operands: &[Id]) {
    for operand in operands {
        if let Some((2.., leading)) = d.shape_of(*operand).split_last() {
            d.resizable(*operand, leading.len());
        }
    }
}

/// Gives both operands one scale, and adds a result that has it too.
fn shared_scale(d: &mut Draw, [a, b]: [Id; 2]) -> Id {
    if a != b {
        d.rescale(b, d.if_quantized(Scaling::SameAs(a)));
    }
    d.output_like(a)
}

/// An op of two operands, with this activation if it can have one.
pub fn op_with_activation(code: BuiltinOp, activation: Activation) -> Op {
    arithmetic_op(code, activation, false)
}

fn arithmetic_op(code: BuiltinOp, fused_activation_function: Activation, pot_scale_int16: bool) -> Op {
    let op = Op::new(code);
    match code {
        BuiltinOp::Add => op.with_options(AddOptions { fused_activation_function, pot_scale_int16 }),
        BuiltinOp::Sub => op.with_options(SubOptions { fused_activation_function, pot_scale_int16 }),
        BuiltinOp::Mul => op.with_options(MulOptions { fused_activation_function }),
        BuiltinOp::Div => op.with_options(DivOptions { fused_activation_function }),
        _ => op,
    }
}
