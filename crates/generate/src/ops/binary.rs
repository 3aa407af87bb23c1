//! Functions of several tensors, element by element.

use super::prelude::*;

/// ADD, SUB, MUL and DIV, which have a fused activation.
pub fn arithmetic(d: &mut Draw) {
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
        BuiltinOp::Div
            if d.form.is_quantized
                && d.option("dividend", &["any", "large", "large", "large"]) == "large" =>
        {
            pair(d, 6, ANY.far_from_zero(), DIVISOR.within(2.0).far_from_zero())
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

const DIVISOR: Domain = ANY.without_zero().multiplied(2).leeway(1.0);

/// The ops of two operands that have no options.
pub fn plain(d: &mut Draw) {
    use BuiltinOp::*;
    let [a, b] = match d.op {
        // Its kernels do not broadcast.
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
    let is_whole = d.form.main == Int32 || d.flag("whole_exponent");
    let base = d.input(
        &left,
        if is_whole { ANY.without_zero() } else { POSITIVE }.within(4.0).multiplied(5).finite(),
    );
    let exponent = match d.form.main {
        Int32 => d.integers("exponent", Int32, &right, 0, 4),
        _ if is_whole => {
            let count = count(&right);
            d.custom("exponent", Float32, &right, move |random| {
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
    } else if d.option("broadcast", &["none", "some", "some"]) == "some" {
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
    let shape = d.shape(0..=most_axes);
    match d.option(
        "broadcast",
        &["none", "none", "none", "scalar", "scalar_left", "channels", "right", "left", "both"],
    ) {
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
