//! Ops that describe, change or fill a shape.

use super::prelude::*;
use super::unary::operand;

pub fn reshape(d: &mut Draw) {
    let target = d.shape(0..=6);
    // The input has the same lengths in another order, with some of them merged.
    let mut shape = Vec::from_iter(d.random.permutation(target.len()).into_iter().map(|axis| target[axis]));
    while shape.len() > 1 && d.random.chance(0.5) {
        let last = shape.pop().unwrap_or(1);
        shape[0] *= last;
    }
    let (x, mut written) = (d.input(&shape, ANY), signed::<i32>(&target));
    if count(&target) > 0 && !target.is_empty() && d.flag("inferred") {
        let axis = d.random.below(target.len());
        written[axis] = -1;
    }
    d.list_class("to", &written);
    let y = d.output_like(x);
    // In the options, a shape of [0] stands for a scalar.
    if !target.is_empty() && target != [0] && d.option("given", &["tensor", "tensor", "options"]) == "options"
    {
        return d.apply_with(ReshapeOptions { new_shape: written }, &[x], &[y]);
    }
    let target = d.parameter("shape", Int32, &[target.len()], written.into_iter().map(i64::from).collect());
    d.apply(&[x, target], &[y]);
}

pub fn expand_dims(d: &mut Draw) {
    let x = operand(d, ANY);
    let (written, axis_type) = (d.axis(d.shape_of(x).len() + 1).1, d.index_type());
    let (axis, y) = (d.parameter("axis", axis_type, &[], vec![written.into()]), d.output_like(x));
    d.apply(&[x, axis], &[y]);
}

pub fn squeeze(d: &mut Draw) {
    let mut shape = d.shape(0..=4);
    let axes = d.random.subset(2, shape.len() + 2);
    axes.iter().for_each(|axis| shape.insert(*axis, 1));
    let squeeze_dims = match d.option("axes", &["all", "one", "both", "negative"]) {
        "all" => Vec::new(),
        "one" => signed(&axes[1..]),
        "both" => signed(&axes),
        _ => vec![axes[0] as i32 - shape.len() as i32],
    };
    let x = d.input(&shape, ANY);
    if let Some(axis) = shape.iter().position(|length| *length > 1) {
        d.resizable(x, axis);
    }
    let y = d.output_like(x);
    d.apply_with(SqueezeOptions { squeeze_dims }, &[x], &[y]);
}

/// SHAPE and RANK.
pub fn describe(d: &mut Draw) {
    let x = operand(d, ANY);
    if d.op == BuiltinOp::Rank {
        let y = d.output_of(Int32);
        return d.apply(&[x], &[y]);
    }
    let out_type = d.option("to", &[Int32, Int64]);
    let y = d.output_of(out_type);
    d.apply_with(ShapeOptions { out_type }, &[x], &[y]);
}

pub fn fill(d: &mut Draw) {
    let (shape, index_type) = (d.shape(0..=5), d.index_type());
    d.list_class("shape", &shape);
    let (shape, value) = (d.sizes("shape", index_type, &shape), d.input(&[], ANY));
    let y = d.output_like(value);
    d.apply(&[shape, value], &[y]);
}

pub fn range(d: &mut Draw) {
    let (length, main) = (count(&d.shape(1..=1)) as f64, d.form.main);
    let steps: &[f64] = match main {
        Float32 => &[1.0, 0.25, -1.5, 0.1, -0.3],
        Int32 | Int64 => &[1.0, 3.0, -1.0, -7.0],
        // Any type can hold this range.
        _ => &[1.0],
    };
    let step = d.option("step", steps);
    let reach = match d.scenario.values {
        Values::Large | Values::Extremes if main == Int64 => 1 << 50,
        Values::Large | Values::Extremes if main == Int32 => 1 << 30,
        _ => 20,
    };
    let start = d.random.whole(if steps.len() > 1 { -reach } else { 0 }, reach) as f64;
    // A float limit lies between two steps, so that rounding cannot change the length.
    let short = if length == 0.0 {
        0.0
    } else if main == Float32 {
        0.5
    } else {
        d.random.one_of(&[0.0, 0.9])
    };
    let limit = start
        + if main == Float32 { (length - short) * step } else { length * step - libm::trunc(short * step) };
    d.class("length", length);
    let inputs = [start, limit, step].map(|value| {
        let elements =
            if is_float(main) { Elements::Reals(vec![value]) } else { Elements::integers([value as i64]) };
        let tensor = d.custom("x", main, &[], move |_| elements.clone());
        d.mostly_constant("parameters", tensor)
    });
    let y = d.output();
    d.apply(&inputs, &[y]);
}

pub fn broadcast_args(d: &mut Draw) {
    let shape = d.shape(0..=5);
    d.list_class("shape", &shape);
    let shapes = [d.broadcast_from(&shape), d.broadcast_from(&shape)];
    let (inputs, y) = (shapes.map(|shape| d.sizes("shape", d.form.main, &shape)), d.output());
    d.apply(&inputs, &[y]);
}
