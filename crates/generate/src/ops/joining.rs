//! Ops that join or repeat tensors.

use super::prelude::*;

pub fn concatenation(d: &mut Draw) {
    let shape = d.shape(1..=5);
    let ((axis, written), parts) = (d.axis(shape.len()), d.option("parts", &[2, 2, 3, 5, 1]));
    // Only the uint8 kernels bring their operands to one scale.
    let has_own_scales = d.form.main == Uint8 && d.flag("own_scales");
    let mut inputs = vec![d.input(&shape, ANY)];
    for _ in 1..parts {
        let part_shape =
            with_axis(&shape, axis, if count(&shape) / shape[axis].max(1) > 1000 { 1 } else { d.few() });
        inputs.push(if has_own_scales {
            d.input(&part_shape, ANY)
        } else {
            d.input_like(inputs[0], &part_shape, ANY)
        });
    }
    d.resizable(inputs[0], axis);
    vary(d, &mut inputs);
    let y = if has_own_scales { d.output() } else { d.output_like(inputs[0]) };
    inputs.rotate_left(d.random.below(parts));
    d.apply_with(ConcatenationOptions { axis: written, ..Default::default() }, &inputs, &[y]);
}

pub fn pack(d: &mut Draw) {
    let shape = d.shape(0..=4);
    let (axis, parts) = (d.axis(shape.len() + 1).1, d.option("parts", &[2, 2, 3, 5, 1]));
    let mut inputs = vec![d.input(&shape, ANY)];
    for _ in 1..parts {
        inputs.push(d.input_like(inputs[0], &shape, ANY));
    }
    inputs.iter().for_each(|input| d.resizable(*input, 0));
    vary(d, &mut inputs);
    let y = d.output_like(inputs[0]);
    d.apply_with(PackOptions { values_count: parts, axis }, &inputs, &[y]);
}

/// In some cases the last operand is a constant, or the first one again.
fn vary(d: &mut Draw, inputs: &mut [Id]) {
    let [first, .., last] = inputs else { return };
    match d.option("operands", &["inputs", "inputs", "constant", "same"]) {
        "constant" => _ = d.constant(*last),
        "same" => {
            d.remove_last_tensor();
            *last = *first;
        }
        _ => {}
    }
}

pub fn tile(d: &mut Draw) {
    let shape = d.shape(1..=5);
    let multiples = d.stretch_factors(&shape);
    d.list_class("multiples", &multiples);
    let (x, index_type) = (d.input(&shape, ANY), d.index_type());
    d.resizable(x, 0);
    let (multiples, y) = (d.sizes("multiples", index_type, &multiples), d.output_like(x));
    d.apply(&[x, multiples], &[y]);
}

pub fn broadcast_to(d: &mut Draw) {
    let target = d.shape(1..=8);
    d.list_class("to", &target);
    let (shape, index_type) = (d.broadcast_from(&target), d.index_type());
    let x = d.input(&shape, ANY);
    let (target, y) = (d.sizes("shape", index_type, &target), d.output_like(x));
    d.apply(&[x, target], &[y]);
}
