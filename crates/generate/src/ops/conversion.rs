//! Ops that change a tensor's type.

use super::prelude::*;
use super::unary::operand;
use crate::form::integer_range;

pub fn cast(d: &mut Draw) {
    let targets = [
        Float32, Float16, Bfloat16, Float64, Complex64, Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32,
        Bool,
    ];
    let target = d.option("to", if is_packed(d.form.main) { &targets[..1] } else { &targets });
    let domain = match target {
        // C leaves it undefined what becomes of a float that an integer type cannot hold.
        _ if is_float(d.form.main) && !is_float(target) && target != Bool => {
            let (least, greatest) = integer_range(target);
            if least < 0 { ANY } else { NON_NEGATIVE }.within(100.0).up_to(0.99 * greatest as f64).finite()
        }
        Bool => ANY.coarse(),
        _ => ANY,
    };
    let (x, y) = (operand(d, domain), d.output_of(target));
    d.apply_with(CastOptions { in_data_type: d.form.main, out_data_type: target }, &[x], &[y]);
}

pub fn bitcast(d: &mut Draw) {
    let target = d.option("to", &[Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Float32]);
    let [width, new_width] = [d.form.main, target].map(|tensor_type| match tensor_type {
        Float16 | Bfloat16 => 16,
        Float32 => 32,
        other => bits(other),
    });
    let mut shape = d.shape(0..=4);
    if new_width > width {
        shape.push(new_width / width);
    }
    let (x, y) = (d.input(&shape, ANY.finite()), d.output_of(target));
    d.apply(&[x], &[y]);
}

pub fn quantize(d: &mut Draw) {
    let targets: &[TensorType] = match d.form.main {
        Float32 => &[Int8, Int8, Uint8, Int16, Int4, Uint4],
        Int16 => &[Int8, Int16, Int32],
        Int32 => &[Int8, Int16],
        _ => &[Int8, Uint8, Int16],
    };
    let target = d.option("to", targets);
    if is_packed(target) {
        d.never(Size::Empty);
    }
    let x = operand(d, ANY.finite());
    let shape = d.shape_of(x);
    let has_channels =
        !d.form.is_quantized && !is_packed(target) && (2..=64).contains(shape.last().unwrap_or(&0));
    let y = if has_channels
        && d.scenario.size != Size::Resized
        && d.option("per", &["tensor", "channel"]) == "channel"
    {
        let axis = if d.random.chance(0.5) && shape[0] > 1 { 0 } else { shape.len() - 1 };
        let step = if target == Int16 { 2e-4 } else { 0.05 };
        let scales = Vec::from_iter((0..shape[axis]).map(|_| (step * d.random.uniform(0.7, 3.0)) as f32));
        let y = d.output_of(target);
        *d.declared(y) = d.declared(y).clone().quantized_per_channel(axis, &scales);
        y
    } else if matches!(d.scenario.values, Values::Spread | Values::Large | Values::Extremes)
        && !d.form.is_quantized
    {
        // These values are there to saturate, so the scale must not follow them.
        d.output_as(target, Scaling::Fixed(0.07, if target == Int16 { 0 } else { 3 }))
    } else {
        d.output_as(target, Scaling::Calibrated)
    };
    d.apply(&[x], &[y]);
}

pub fn dequantize(d: &mut Draw) {
    let x = operand(d, ANY);
    let shape = d.shape_of(x);
    let has_channels =
        matches!(d.form.main, Int8 | Int4 | Int2) && count(&shape) > 1 && d.scenario.size != Size::Resized;
    if has_channels && d.option("per", &["tensor", "channel"]) == "channel" {
        let axes = Vec::from_iter((0..shape.len()).filter(|axis| shape[*axis] > 1));
        let axis = d.random.one_of(&axes);
        d.rescale(x, Scaling::FullRange(Groups::Channels { axis }));
    }
    // Weights are dequantized only once, when they are constant.
    if !is_packed(d.form.main) && d.option("operand", &["input", "input", "input", "constant"]) == "constant"
    {
        d.constant(x);
    }
    let y = d.output_of(Float32);
    d.apply(&[x], &[y]);
}

pub fn fake_quant(d: &mut Draw) {
    let (num_bits, narrow_range) = (
        d.option("bits", &[8, 8, 4, 16]),
        d.option("narrow_range", &[false, false, false, false, false, true]),
    );
    let (min, max) = (d.random.uniform(-7.0, -1.0) as f32, d.random.uniform(1.0, 7.0) as f32);
    let (x, y) = (operand(d, ANY.finite()), d.output());
    d.apply_with(FakeQuantOptions { min, max, num_bits, narrow_range }, &[x], &[y]);
}
