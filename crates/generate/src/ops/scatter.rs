//! Ops that put elements where their indices say.

use super::gather::coordinates;
use super::prelude::*;

pub fn scatter_nd(d: &mut Draw) {
    d.never(Size::Empty);
    let shape = d.shape(1..=4);
    let (indexed, slice) = shape.split_at(d.random.between(1, shape.len()));
    // Several updates of one place are added up.
    let updates = match count(slice) {
        _ if d.is_beyond(Beyond::Empty) => 0,
        1001.. => 2,
        _ => count(indexed).min(12) + 1,
    };
    let leading = if d.flag("nested") && updates % 2 == 0 { vec![2, updates / 2] } else { vec![updates] };
    d.list_class("to", &shape);
    let updates = d.input(&[&leading, slice].concat(), ANY.summed(updates));
    let inputs = [coordinates(d, Int32, &leading, indexed.into()), updates, d.sizes("shape", Int32, &shape)];
    let y = d.output();
    d.apply(&inputs, &[y]);
}

pub fn sparse_to_dense(d: &mut Draw) {
    d.never(Size::Empty);
    let (shape, index_type) = (d.shape(1..=4), d.index_type());
    let entries = if d.is_beyond(Beyond::Empty) { 0 } else { count(&shape).div_ceil(2).min(40) };
    d.list_class("to", &shape);
    let is_one_value = d.flag("one_value");
    let (values, default) = (d.input(&[entries][..usize::from(!is_one_value)], ANY), d.input(&[], ANY));
    let indices_shape =
        if shape.len() == 1 && d.random.chance(0.5) { vec![entries] } else { vec![entries, shape.len()] };
    let size = d.sizes("shape", index_type, &shape);
    let indices = d.varying_parameter("indices", index_type, &indices_shape, move |random| {
        let coordinate = |at: usize, axis: usize| (at / count(&shape[axis + 1..]) % shape[axis]) as i64;
        let places = random.subset(entries, count(&shape));
        places.into_iter().flat_map(|at| (0..shape.len()).map(move |axis| coordinate(at, axis))).collect()
    });
    let (options, y) = (SparseToDenseOptions { validate_indices: d.flag("validate") }, d.output());
    d.apply_with(options, &[indices, size, values, default], &[y]);
}

pub fn dynamic_update_slice(d: &mut Draw) {
    let shape = d.shape(1..=5);
    let mut part = Vec::from_iter(shape.iter().map(|length| {
        if d.random.chance(0.4) { *length } else { d.random.between(1, *length).min(*length) }
    }));
    if !is_packed(d.form.main) && d.is_beyond(Beyond::Empty) {
        part[d.random.below(shape.len())] = 0;
    }
    let x = d.input(&shape, ANY);
    d.resizable(x, 0);
    let (update, index_type) = (d.input_like(x, &part, ANY), d.index_type());
    // A start that would put the update outside is moved in.
    let margin = i128::from(d.flag("clamped")) * 3;
    let start = d.varying_parameter("start", index_type, &[shape.len()], move |random| {
        shape
            .iter()
            .zip(&part)
            .map(|(whole, part)| random.whole(-margin, (whole - part) as i128 + margin) as i64)
            .collect()
    });
    let y = d.output_like(x);
    d.apply(&[x, update, start], &[y]);
}

/// SEGMENT_SUM and the unsorted segment ops.
pub fn segments(d: &mut Draw) {
    use BuiltinOp::*;
    d.never(Size::Empty);
    let result = d.shape(1..=4);
    let segments = result[0];
    let rows = if d.is_beyond(Beyond::Empty) { 0 } else { segments + d.random.between(1, 4) };
    let domain = match d.op {
        UnsortedSegmentProd => ANY.within(2.0).multiplied(rows.min(12)),
        UnsortedSegmentMax | UnsortedSegmentMin => ANY,
        _ => ANY.summed(rows),
    };
    let (x, y) = (d.input(&with_axis(&result, 0, rows), domain), d.output());
    if result.len() > 1 {
        d.resizable(x, 1);
    }
    if d.op == SegmentSum {
        // The ids start at 0 and rise by one at most.
        let gapless = if d.is_beyond(Beyond::Indices) { 0 } else { segments };
        let ids = d.varying_parameter("ids", Int32, &[rows], move |random| {
            let mut ids = Vec::from_iter(
                (0..rows).map(|row| if row < gapless { row } else { random.below(segments) } as i64),
            );
            ids.sort_unstable();
            ids
        });
        return d.apply(&[x, ids], &[y]);
    }
    // Rows with a negative id are left out.
    let least = -i64::from(d.flag("dropped_rows"));
    let ids = d.integers("ids", Int32, &[rows], least, segments as i64 - 1);
    let inputs =
        [x, d.mostly_constant("parameters", ids), d.parameter("segments", Int32, &[], vec![segments as i64])];
    d.apply(&inputs, &[y]);
}
