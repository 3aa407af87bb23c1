//! Ops that pick elements by their indices.

use super::prelude::*;

pub fn gather(d: &mut Draw) {
    // The indices take the place of some axes of the result.
    let is_string = d.form.main == String && !d.is_beyond(Beyond::Axes);
    let result = d.shape(1..=if is_string { 1 } else { 4 });
    let axis = d.pick("axis", &[0, 0, 1, 2, 3]) % result.len();
    let index_axes = if is_string { 1 } else { d.pick("index axes", &[1, 1, 2, 0]).min(result.len() - axis) };
    let batch_dims = d.pick("batch axes", &[0, 1, 2]).min(axis);
    d.class("batch_dims", batch_dims);
    let choices = if d.scenario.size == Size::Small {
        d.random.between(1, 7)
    } else if count(&result) > 1000 && index_axes == 0 {
        2
    } else {
        5
    };
    // Packed slices are made of whole bytes.
    let pairs: &[usize] = match is_packed(d.form.main) {
        true if d.is_beyond(Beyond::PackedRow) => &[3],
        true => &[2],
        false => &[],
    };
    let shape = [&result[..axis], &[choices], &result[axis + index_axes..], pairs].concat();
    let (x, written) = (d.input(&shape, ANY), d.written_axis(axis, shape.len()));
    d.resizable(x, axis);
    let index_type = d.option("indices", &[Int32, Int32, Int64, Int16]);
    let indices = d.integers(
        "indices",
        index_type,
        &[&result[..batch_dims], &result[axis..][..index_axes]].concat(),
        0,
        choices as i64 - 1,
    );
    if !is_packed(d.form.main) {
        match d.option("operands", &["inputs", "constant_indices", "constant_table"]) {
            "constant_indices" => _ = d.constant(indices),
            "constant_table" => _ = d.constant(x),
            _ => {}
        }
    }
    let y = d.output_like(x);
    // It may count from the end of the indices' axes.
    let from_end = if index_axes > 0 && d.pick("negative batch axes", &[false, false, true]) {
        batch_dims + index_axes
    } else {
        0
    };
    d.apply_with(
        GatherOptions { axis: written, batch_dims: batch_dims as i32 - from_end as i32 },
        &[x, indices],
        &[y],
    );
}

pub fn gather_nd(d: &mut Draw) {
    let result = d.shape(0..=4);
    let (leading, slice) = result.split_at(d.random.between(0, result.len()));
    let indexed = d.option("coordinates", &[1, 2, 3][..]);
    let indexed = d.short_axes(indexed, if count(slice) > 1000 { 2 } else { 24 });
    let x = d.input(&[&indexed, slice].concat(), ANY);
    d.resizable(x, 0);
    let index_type = d.option("indices", &[Int32, Int32, Int64, Int16]);
    let (indices, y) = (coordinates(d, index_type, leading, indexed), d.output_like(x));
    d.apply(&[x, indices], &[y]);
}

/// A tensor of shape `leading` whose elements are positions in `shape`. Its last axis holds their coordinates.
pub fn coordinates(d: &mut Draw, index_type: TensorType, leading: &[usize], shape: Vec<usize>) -> Id {
    let (indices_shape, count) = ([leading, &[shape.len()]].concat(), count(leading) * shape.len());
    d.varying_parameter("indices", index_type, &indices_shape, move |random| {
        shape.iter().cycle().take(count).map(|length| random.below(*length) as i64).collect()
    })
}

pub fn one_hot(d: &mut Draw) {
    let mut shape = d.shape(1..=4);
    let axis = d.pick("axis", &[0, 1, 2, 3, 3]).min(shape.len() - 1);
    let written = if axis + 1 == shape.len() && d.random.chance(0.5) { -1 } else { axis as i32 };
    d.class("axis", written);
    d.list_class("shape", &shape);
    let (depth, index_type) = (shape.remove(axis) as i64, d.index_type());
    // An index outside the depth gives a row that is all off.
    let indices = d.integers("indices", index_type, &shape, -1, depth);
    let depth = d.parameter("depth", Int32, &[], vec![depth]);
    let [on, off] = match d.form.main {
        Bool => [1, 0].map(|value| d.integers("x", Bool, &[], value, value)),
        _ => [(); 2].map(|()| d.input(&[], ANY)),
    };
    let y = d.output();
    d.apply_with(OneHotOptions { axis: written }, &[indices, depth, on, off], &[y]);
}
