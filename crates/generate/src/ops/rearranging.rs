//! Ops that move every element to another place.

use super::prelude::*;

pub fn transpose(d: &mut Draw) {
    let result = d.shape_or_scalar(1..=8);
    let order = d.random.permutation(result.len());
    let mut shape = result.clone();
    order.iter().zip(&result).for_each(|(axis, length)| shape[*axis] = *length);
    d.list_class("order", &order);
    let x = d.input(&shape, ANY);
    d.resizable(x, 0);
    let from_end = if d.is_beyond(Beyond::Indices) { order.len() as i64 } else { 0 };
    let written = order.iter().map(|axis| *axis as i64 - from_end).collect();
    let (order, y) = (d.parameter("order", Int32, &[order.len()], written), d.output_like(x));
    d.apply(&[x, order], &[y]);
}

pub fn reverse(d: &mut Draw) {
    let shape = d.shape(1..=6);
    let (first, written) = d.axis(shape.len());
    let (has_no_axes, is_scattered) = (d.is_beyond(Beyond::NoAxes), d.is_beyond(Beyond::Indices));
    let axes: Vec<i64> = if has_no_axes {
        Vec::new()
    } else if is_scattered {
        signed(&d.random.permutation(shape.len())[..shape.len().div_ceil(2)])
    } else {
        // The converter only writes axes that are neighbours.
        (written.into()..).take(d.pick("axes", &[1, 1, 2, 3]).min(shape.len() - first)).collect()
    };
    d.class("axes", axes.len());
    let x = d.input(&shape, ANY);
    d.resizable(x, first);
    let (axes, y) = (d.parameter("axes", Int32, &[axes.len()], axes), d.output_like(x));
    d.apply(&[x, axes], &[y]);
}

pub fn reverse_sequence(d: &mut Draw) {
    d.rarely_empty();
    let shape = d.shape(2..=5);
    let axes = d.random.permutation(shape.len());
    let (sequence, batch) = (axes[0], axes[1]);
    d.list_class("axes", &[sequence, batch]);
    let (x, index_type) = (d.input(&shape, ANY), d.index_type());
    d.resizable(x, sequence);
    let (lengths, y) =
        (d.integers("lengths", index_type, &[shape[batch]], 0, shape[sequence] as i64), d.output_like(x));
    d.apply_with(
        ReverseSequenceOptions { seq_dim: sequence as i32, batch_dim: batch as i32 },
        &[x, lengths],
        &[y],
    );
}

/// MATRIX_DIAG and MATRIX_SET_DIAG.
pub fn matrix_diagonal(d: &mut Draw) {
    d.never_long();
    let batches =
        d.short_axes(d.pick("batch axes", &[0, 1, 2]), if d.scenario.size == Size::Small { 8 } else { 2 });
    let side = d.width();
    let inputs = if d.op == BuiltinOp::MatrixDiag {
        vec![d.input(&[&batches[..], &[side]].concat(), ANY)]
    } else {
        let rows = match d.option("matrix", &["square", "tall", "wide"]) {
            "square" => side,
            "tall" => side + 2,
            _ => side.saturating_sub(2).max(side.min(1)),
        };
        let x = d.input(&[&batches[..], &[rows, side]].concat(), ANY);
        vec![x, d.input_like(x, &[&batches[..], &[rows.min(side)]].concat(), ANY)]
    };
    if !batches.is_empty() {
        inputs.iter().for_each(|input| d.resizable(*input, 0));
    }
    let y = d.output_like(inputs[0]);
    d.apply(&inputs, &[y]);
}

/// SPACE_TO_DEPTH and DEPTH_TO_SPACE.
pub fn space_and_depth(d: &mut Draw) {
    d.never(Size::VeryLong);
    let (block, [batches, height, width, depth]) = (d.option("block", &[2, 2, 3, 4]), d.images());
    // Large images are kept as large as they were drawn.
    let [height, width] =
        [height, width].map(|length| if length > 6 { length.div_ceil(block) } else { length });
    let to_depth = d.op == BuiltinOp::SpaceToDepth;
    let shape = if to_depth {
        [batches, height * block, width * block, depth]
    } else {
        [batches, height, width, depth * block * block]
    };
    let x = d.input(&shape, ANY);
    d.resizable(x, 0);
    let (block_size, y) = (block as i32, d.output_like(x));
    match to_depth {
        true => d.apply_with(SpaceToDepthOptions { block_size }, &[x], &[y]),
        false => d.apply_with(DepthToSpaceOptions { block_size }, &[x], &[y]),
    }
}

/// SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND.
pub fn space_and_batch(d: &mut Draw) {
    let [batches, height, width, depth] = d.images();
    let blocks = d.pick("blocks", &[&[2, 2][..], &[2, 3], &[3, 1], &[1, 2], &[2], &[3]]);
    d.list_class("blocks", blocks);
    let lengths = if blocks.len() == 1 { vec![height * width] } else { vec![height, width] };
    let (mut inner, mut outer, mut margins) = (Vec::new(), Vec::new(), Vec::new());
    let has_margins = d.option("margins", &[true, true, false]);
    for (length, block) in lengths.into_iter().zip(blocks) {
        let ends = [(); 2].map(|()| if has_margins { d.random.between(0, 2) } else { 0 });
        let cells = (length + ends[0] + ends[1]).div_ceil(*block);
        inner.push(cells);
        outer.push(cells * block - ends[0] - ends[1]);
        margins.extend(signed::<i64>(&ends));
    }
    let shape = match d.op {
        BuiltinOp::SpaceToBatchNd => [&[batches], &outer[..], &[depth]].concat(),
        _ => [&[batches * count(blocks)], &inner[..], &[depth]].concat(),
    };
    let x = d.input(&shape, ANY);
    d.resizable(x, shape.len() - 1);
    let inputs =
        [x, d.sizes("blocks", Int32, blocks), d.parameter("margins", Int32, &[blocks.len(), 2], margins)];
    let y = d.output_like(x);
    d.apply(&inputs, &[y]);
}
