//! Ops that join or repeat tensors.

use super::prelude::*;

pub fn concatenation(d: &mut Draw) {
    let shape = d.shape(1..=5);
    let ((axis, written), parts) = (d.axis(shape.len()), d.option("parts", &[2, 2, 3, 5, 1]));
    // Only the uint8 kernels bring their operands to one scale.
    let has_own_scales = d.form.main == Uint8 && d.flag("own_scales");
    let mut inputs = vec![d.input(&shape, ANY)];
    let has_empty_part = !is_packed(d.form.main) && d.is_beyond(Beyond::Empty);
    for part in 1..parts {
        let length = match count(&shape) / shape[axis].max(1) {
            _ if has_empty_part && part == 1 => 0,
            1001.. => 1,
            _ => d.few(),
        };
        let part_shape = with_axis(&shape, axis, length);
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
    let is_activated = d.form.main == Float32 && d.is_beyond(Beyond::Setting);
    let fused_activation_function = if is_activated { Activation::Relu } else { Activation::None };
    d.apply_with(ConcatenationOptions { axis: written, fused_activation_function }, &inputs, &[y]);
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
    let shape = d.shape_or_scalar(1..=5);
    let mut multiples = d.stretch_factors(&shape);
    if d.is_beyond(Beyond::Empty) {
        multiples[d.random.below(shape.len())] = 0;
    }
    d.list_class("multiples", &multiples);
    let (x, index_type) = (d.input(&shape, ANY), d.index_type());
    d.resizable(x, 0);
    let (multiples, y) = (d.sizes("multiples", index_type, &multiples), d.output_like(x));
    d.apply(&[x, multiples], &[y]);
}

pub fn broadcast_to(d: &mut Draw) {
    let target = d.shape_or_scalar(1..=8);
    d.list_class("to", &target);
    let (shape, index_type) = (d.broadcast_from(&target), d.index_type());
    let x = d.input(&shape, ANY);
    let (target, y) = (d.sizes("shape", index_type, &target), d.output_like(x));
    d.apply(&[x, target], &[y]);
}
