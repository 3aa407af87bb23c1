//! Ops that put tensors, or copies of one, side by side.

use super::activation::fused;
use super::prelude::*;
use super::shapes::with_new_axis;

pub const CONCATENATION: Definition = Definition::one(concatenation, Steps::NONE);

fn concatenation(node: &Node) -> Result<Array> {
    let (parts, options) = (node.inputs_from(0)?, node.options::<ConcatenationOptions>());
    let joined = match node.input(0)?.rank() {
        // Scalars join into a vector.
        0 => stack(node, &parts, 0)?,
        rank => join(node, &parts, shape::axis(options.axis, rank)?)?,
    };
    fused(node, options.fused_activation_function, joined)
}

pub const PACK: Definition = Definition::one(pack, Steps::NONE);

fn pack(node: &Node) -> Result<Array> {
    stack(node, &node.inputs_from(0)?, node.options::<PackOptions>().axis.into())
}

/// Joins tensors of one shape along a new axis.
pub fn stack(node: &Node, parts: &[&Array], axis: i64) -> Result<Array> {
    let parts = parts.iter().map(|part| with_new_axis(part, axis)).collect::<Result<Vec<_>>>()?;
    let rank = parts.first().map_or(0, Array::rank);
    join(node, &Vec::from_iter(&parts), shape::axis(axis, rank)?)
}

/// `axis` is one that the first part has.
pub fn join(node: &Node, parts: &[&Array], axis: usize) -> Result<Array> {
    let (first, others) = parts.split_first().ok_or_else(|| Error::invalid("it has no input"))?;
    let fits = |part: &&Array| {
        part.rank() == first.rank()
            && shape::without_axis(&part.shape, axis) == shape::without_axis(&first.shape, axis)
    };
    require!(others.iter().all(fits), "its inputs differ in an axis other than {axis}");
    let length = parts.iter().fold(0usize, |length, part| length.saturating_add(part.shape[axis]));
    let shape = shape::with_axis(&first.shape, axis, length);
    node.budget.admit(&shape)?;
    node.budget.spend(&[shape::count(&shape[..axis]), parts.len()])?;
    // For each index of the axes before `axis`, every part gives one run of elements.
    let mut positions = Vec::with_capacity(shape::count(&shape));
    for outer in 0..shape::count(&shape[..axis]) {
        let mut start = 0;
        for part in parts {
            let run = shape::count(&part.shape[axis..]);
            positions.extend(start + outer * run..start + (outer + 1) * run);
            start += part.len();
        }
    }
    first.followed_by(others)?.take(&shape, &positions, None)
}

pub const TILE: Definition = Definition::one(tile, Steps::NONE);

fn tile(node: &Node) -> Result<Array> {
    let (x, copies) = (node.input(0)?, node.sizes(1)?);
    require!(copies.len() == x.rank(), "it must have {} multiples", x.rank());
    let shape =
        Vec::from_iter(x.shape.iter().zip(copies).map(|(length, copies)| length.saturating_mul(copies)));
    node.pick(x, &shape, None, &|axis, at| at % x.shape[axis] as i64)
}

pub const BROADCAST_TO: Definition = Definition::one(broadcast_to, Steps::NONE);

fn broadcast_to(node: &Node) -> Result<Array> {
    node.broadcast(node.input(0)?, &node.sizes(1)?)
}
