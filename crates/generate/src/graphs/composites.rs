//! The `odml.*` composites. A delegate that knows one by its name runs a kernel of its own, which reads the
//! attributes. Any other runtime runs the decomposition. The two must agree.

use BuiltinOp::*;

use super::blocks::{EPSILON, Heads, attend, by_root_mean_square, standardized, tokens};
use super::net::Net;
use crate::class::ClassValue;
use crate::ops::attributes;
use crate::ops::prelude::*;

pub fn rms_norm(net: &mut Net) {
    let x = tokens(net);
    let scale = net.learned(&[net.channels(x)]);
    let attributes = attributes(|map| map.push("epsilon", EPSILON));
    composite(net, "odml.rms_norm", attributes, &[x, scale], |net| {
        let normalized = by_root_mean_square(net, x, &[2]);
        vec![net.binary(Mul, normalized, scale)]
    });
}

/// With a `sub_type` of 1, this composite is a layer normalization.
pub fn group_norm(net: &mut Net) {
    let (is_layer, groups) = net.pick("groups", &[(false, 2), (true, 1), (false, 1), (false, 4)]);
    net.class("groups", if is_layer { ClassValue::from("layer") } else { groups.into() });
    let shape = [net.few().min(2), net.few() + 1, net.few(), net.width().min(65).next_multiple_of(4)];
    let x = net.feed(&shape);
    let [scale, offset] = [(); 2].map(|()| net.learned(&shape[3..]));
    let attributes = attributes(|map| {
        map.push("epsilon", EPSILON);
        map.push("num_groups", groups as i32);
        map.push("channel_axis", 3);
        map.push("sub_type", i32::from(is_layer));
    });
    composite(net, "odml.group_norm", attributes, &[x, scale, offset], |net| {
        let normalized = if is_layer {
            standardized(net, x, &[3])
        } else {
            let grouped = net.reshape(x, &[shape[0], shape[1] * shape[2], groups, shape[3] / groups]);
            let normalized = standardized(net, grouped, &[1, 3]);
            net.reshape(normalized, &shape)
        };
        let scaled = net.binary(Mul, normalized, scale);
        vec![net.binary(Add, scaled, offset)]
    });
}

pub fn l2_norm(net: &mut Net) {
    let x = tokens(net);
    let attributes = attributes(|map| {
        map.push("epsilon", EPSILON);
        map.push("axis", -1);
    });
    composite(net, "odml.l2_norm", attributes, &[x], |net| {
        let squares = net.binary(Mul, x, x);
        let sum = net.reduce(Sum, squares, &[2], true);
        let norm = net.unary(Sqrt, sum);
        let positive = net.with_scalar(Maximum, norm, EPSILON);
        vec![net.binary(Div, x, positive)]
    });
}

pub fn attention(net: &mut Net) {
    let heads = Heads::draw(net);
    let keys = heads.of_keys(heads.cached_tokens);
    let operands = [heads.of_queries(), keys, keys].map(|shape| net.feed(&shape));
    let mask = net.flag("mask").then(|| heads.mask(net));
    let (scale, cap) = (net.flag("scale").then_some(0.25f32), net.flag("cap").then_some(3.0f32));
    let attributes = attributes(|map| {
        scale.into_iter().for_each(|scale| map.push("scale", scale));
        cap.into_iter().for_each(|cap| map.push("logit_cap", cap));
    });
    let inputs = Vec::from_iter(operands.into_iter().chain(mask));
    let scale = scale.unwrap_or(1.0 / libm::sqrtf(heads.depth as f32));
    composite(net, "odml.scaled_dot_product_attention", attributes, &inputs, |net| {
        vec![attend(net, operands, mask, scale, cap)]
    });
}

pub fn update_kv_cache(net: &mut Net) {
    let heads = Heads::draw(net);
    let (shape, length) = (heads.of_keys(heads.cached_tokens), heads.new_tokens);
    let caches = [(); 2].map(|()| net.feed(&shape));
    let positions = net.custom("positions", Int32, &[length], move |random| {
        Elements::integers((random.between(0, shape[1] - length) as i64..).take(length))
    });
    let new = [(); 2].map(|()| net.feed(&heads.of_keys(length)));
    let attributes = attributes(|map| map.push("kv_cache_max", shape[1] as i32));
    composite(
        net,
        "odml.update_kv_cache",
        attributes,
        &[caches[0], caches[1], positions, new[0], new[1]],
        |net| {
            let [zero, one] = [0, 1].map(|number| net.list("number", &[number]));
            let first = net.op_as(Op::new(Slice), &[positions, zero, one], &[1], Int32, Scaling::None);
            let join = Op::new(Concatenation).with_options(ConcatenationOptions::default());
            let start = net.op_as(join, &[zero, first, zero, zero], &[4], Int32, Scaling::None);
            let update = |which: usize| {
                net.moving(Op::new(DynamicUpdateSlice), &[caches[which], new[which], start], &shape)
            };
            [0, 1].map(update).into()
        },
    );
}

/// Moves the ops that `body` adds into a subgraph, and adds a composite that calls it. Some cases have an op on
/// each side of it, so that it lies inside a delegate's partition.
fn composite(
    net: &mut Net,
    name: &str,
    attributes: Vec<u8>,
    inputs: &[Id],
    body: impl FnOnce(&mut Net) -> Vec<Id>,
) {
    let (ops_before, tensors_before) = (net.op_count(), net.subgraphs[0].tensors.len());
    let results = body(net);
    let shapes = Vec::from_iter(results.iter().map(|result| net.shape_of(*result)));
    let ops = Vec::from_iter(ops_before..net.op_count());
    let decomposition =
        net.subgraphs[0].extract(&ops, inputs, &results).expect("a drawn graph has lost nothing");
    net.subgraphs[0].ops.truncate(ops_before);
    (tensors_before..net.subgraphs[0].tensors.len()).for_each(|_| net.remove_last_tensor());

    let options = StablehloCompositeOptions {
        name: name.into(),
        decomposition_subgraph_index: net.add_subgraph(decomposition),
        composite_attributes: attributes,
        ..Default::default()
    };
    let (mut inputs, has_neighbours) = (inputs.to_vec(), net.flag("neighbours"));
    if has_neighbours {
        inputs[0] = net.with_channels(Add, inputs[0]);
    }
    let result =
        |shape: &Vec<usize>| net.tensor("composite", Float32, shape, Contents::Computed, Scaling::None);
    let results = Vec::from_iter(shapes.iter().map(result));
    net.add_op(Op::new(StablehloComposite).with_options(options), &inputs, &results);
    if has_neighbours {
        net.with_channels(Mul, results[0]);
    }
}
