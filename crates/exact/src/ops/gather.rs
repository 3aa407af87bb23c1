//! Ops that read a tensor at indices. An index that is out of range is an error.

use super::prelude::*;

pub const GATHER: Definition = Definition::one(gather, Steps::NONE);

/// The first `batch_dims` axes of the indices go with those of the tensor.
fn gather(node: &Node) -> Result<Array> {
    let ([x, indices], options) = (node.inputs()?, node.options::<GatherOptions>());
    let axis = shape::axis(options.axis, x.rank())?;
    let batch_axes = shape::size(
        i64::from(options.batch_dims) + if options.batch_dims < 0 { indices.rank() as i64 } else { 0 },
    )?;
    require!(
        batch_axes <= axis && indices.shape.starts_with(&x.shape[..batch_axes]),
        "the batch axes of its inputs differ"
    );
    along_axis(node, x, axis, batch_axes, &indices.shape[batch_axes..], &node.indices(1)?)
}

/// Each batch has indices of the shape `each`, which takes the place of `axis`.
pub fn along_axis(
    node: &Node,
    x: &Array,
    axis: usize,
    batch_axes: usize,
    each: &[usize],
    indices: &[i64],
) -> Result<Array> {
    let shape = [&x.shape[..axis], each, &x.shape[axis + 1..]].concat();
    node.budget.admit(&shape)?;
    let (per_batch, run) = (shape::count(&x.shape[batch_axes..axis]), shape::count(&x.shape[axis + 1..]));
    let mut positions = Vec::with_capacity(shape::count(&shape));
    for outer in 0..shape::count(&x.shape[..axis]) {
        for index in &indices[outer / per_batch * shape::count(each)..][..shape::count(each)] {
            let start = (outer * x.shape[axis] + shape::index(*index, x.shape[axis])?) * run;
            positions.extend(start..start + run);
        }
    }
    x.take(&shape, &positions, None)
}

pub const GATHER_ND: Definition = Definition::one(gather_nd, Steps::NONE);

/// The last axis of the indices holds coordinates along the first axes of the tensor.
fn gather_nd(node: &Node) -> Result<Array> {
    let [x, indices] = node.inputs()?;
    let (depth, leading) = indices.split_last()?;
    require!(depth <= x.rank(), "its indices have too many coordinates");
    let shape = [leading, &x.shape[depth..]].concat();
    node.budget.admit(&shape)?;
    x.take(&shape, &addressed(&node.indices(1)?, depth, shape::count(leading), &x.shape)?, None)
}

/// The positions of all the elements that `count` indices address, each of which has `depth` coordinates.
pub fn addressed(indices: &[i64], depth: usize, count: usize, shape: &[usize]) -> Result<Vec<usize>> {
    let run = shape::count(&shape[depth..]);
    let mut positions = Vec::new();
    for index in (0..count).map(|number| &indices[number * depth..][..depth]) {
        let start = shape::position(index, shape)
            .ok_or_else(|| Error::invalid(format!("the index {index:?} is out of range")))?;
        positions.extend(start * run..(start + 1) * run);
    }
    Ok(positions)
}

pub const ONE_HOT: Definition = Definition::one(one_hot, Steps::NONE);

/// The inputs are the indices, the depth, and the values for on and off. An index out of range sets nothing.
fn one_hot(node: &Node) -> Result<Array> {
    let ([x, _, on, off], indices, depth) = (node.inputs()?, node.indices(0)?, shape::size(node.index(1)?)?);
    let axis = shape::axis(node.options::<OneHotOptions>().axis, x.rank() + 1)?;
    let shape = [&x.shape[..axis], &[depth], &x.shape[axis..]].concat();
    node.budget.admit(&shape)?;
    let run = shape::count(&x.shape[axis..]);
    let is_off =
        |at: usize| usize::from(indices[at / run / depth * run + at % run] != (at / run % depth) as i64);
    on.reshaped(&[])?.followed_by(&[off])?.take(
        &shape,
        &Vec::from_iter((0..shape::count(&shape)).map(is_off)),
        None,
    )
}
