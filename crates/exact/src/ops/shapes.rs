//! Ops that read a shape, change one, or make a tensor from one.

use super::prelude::*;

pub const SHAPE: Definition = Definition::one(shape, Steps::NONE);

fn shape(node: &Node) -> Result<Array> {
    Ok(Array::vector(node.input(0)?.shape.iter().copied().map(Int::exact)))
}

pub const RANK: Definition = Definition::one(rank, Steps::NONE);

fn rank(node: &Node) -> Result<Array> {
    Ok(Array::scalar(Int::exact(node.input(0)?.rank())))
}

pub const BROADCAST_ARGS: Definition = Definition::one(broadcast_args, Steps::NONE);

fn broadcast_args(node: &Node) -> Result<Array> {
    Ok(Array::vector(shape::broadcast(&node.sizes(0)?, &node.sizes(1)?)?.into_iter().map(Int::exact)))
}

pub const RESHAPE: Definition = Definition::one(reshape, Steps::NONE);

/// The shape is input 1 if that is a vector, and else an option. An axis of -1 takes what is left.
fn reshape(node: &Node) -> Result<Array> {
    let x = node.input(0)?;
    let wanted = match node.options::<ReshapeOptions>().new_shape {
        _ if node.input(1).is_ok_and(|shape| shape.rank() == 1) => node.indices(1)?,
        // Old converters wrote this for a scalar.
        lengths if lengths == [0] && x.len() == 1 => Vec::new(),
        lengths => lengths.into_iter().map(i64::from).collect(),
    };
    let known = |length: &i64| if *length == -1 { Ok(1) } else { shape::size(*length) };
    let mut shape = wanted.iter().map(known).collect::<Result<Vec<_>>>()?;
    node.budget.admit(&shape)?;
    if let Some(open) = wanted.iter().position(|length| *length == -1) {
        // If both shapes have an empty axis, the other axes settle it.
        let others = |shape: &[usize]| shape.iter().filter(|length| **length > 0).product::<usize>();
        shape[open] = if shape.contains(&0) { others(&x.shape) } else { x.len() } / others(&shape);
    }
    x.reshaped(&shape)
}

pub const SQUEEZE: Definition = Definition::one(squeeze, Steps::NONE);

/// With no axes listed, it drops every axis of 1.
fn squeeze(node: &Node) -> Result<Array> {
    let x = node.input(0)?;
    let listed = node.options::<SqueezeOptions>().squeeze_dims;
    let listed = listed.into_iter().map(|axis| shape::axis(axis, x.rank())).collect::<Result<Vec<_>>>()?;
    require!(listed.iter().all(|axis| x.shape[*axis] == 1), "it can only drop an axis of 1");
    let is_kept = |axis: &usize| x.shape[*axis] != 1 || !(listed.is_empty() || listed.contains(axis));
    x.reshaped(&Vec::from_iter((0..x.rank()).filter(is_kept).map(|axis| x.shape[axis])))
}

pub const EXPAND_DIMS: Definition = Definition::one(expand_dims, Steps::NONE);

fn expand_dims(node: &Node) -> Result<Array> {
    with_new_axis(node.input(0)?, node.index(1)?)
}

pub fn with_new_axis(x: &Array, axis: i64) -> Result<Array> {
    let mut shape = x.shape.clone();
    shape.insert(shape::axis(axis, x.rank() + 1)?, 1);
    x.reshaped(&shape)
}

pub const FILL: Definition = Definition::one(fill, Steps::NONE);

fn fill(node: &Node) -> Result<Array> {
    node.broadcast(&node.input(1)?.reshaped(&[])?, &node.sizes(0)?)
}

pub const ZEROS_LIKE: Definition = Definition::one(zeros_like, Steps::NONE);

fn zeros_like(node: &Node) -> Result<Array> {
    let x = node.input(0)?;
    node.pick(&x.reshaped(&[x.len()])?, &[x.len()], None, &|_, _| -1)?.reshaped(&x.shape)
}

pub const RANGE: Definition = Definition::one(range, Steps::NONE);

/// The inputs are the start, the limit and the step.
fn range(node: &Node) -> Result<Array> {
    let inputs: [&Array; 3] = node.inputs()?;
    node.doubt_if(!inputs.iter().all(|input| input.is_certain()));
    if inputs[0].holds::<Int>() {
        let [start, limit, step] = inputs.map(|input| input.single().map(|int: Int| int.value));
        let (start, limit, step) = (start?, limit?, step?);
        require!(
            step != 0 && (limit - start).signum() != -step.signum(),
            "its step leads away from its limit"
        );
        let length = (limit - start).unsigned_abs().div_ceil(step.unsigned_abs());
        return node.build(&[length.try_into().unwrap_or(usize::MAX)], |at| {
            Ok(Int::exact(start + at as i128 * step))
        });
    }
    let [start, limit, step] = inputs.map(|input| input.single().map(|real: Real| real.value));
    let (start, limit, step) = (start?, limit?, step?);
    // TensorFlow defines the length in the type of the operands. Half precision does not change a shape.
    let float = FloatFormat::of(node.output_storage()?.tensor.tensor_type).unwrap_or(node.float);
    let length = libm::ceil(float.nearest(float.nearest(limit - start) / step));
    require!(length >= 0.0, "its step leads away from its limit");
    // A kernel may add the step again and again.
    let units = (length / 2.0).max(4.0);
    node.build(&[length as usize], |at| {
        let y = Real::exact(start + at as f64 * step);
        Ok(y.widened(node.float.error(units, y.size() + start.abs())))
    })
}
