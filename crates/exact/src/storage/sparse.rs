//! Finds where the stored elements of a sparse constant belong.
//!
//! Some axes are split into blocks. The axes and the block axes then form a tree, with one level for each. A
//! dense level has every coordinate, and a compressed level lists the ones that it has.

use tflite_model::{DimensionType, SparseIndexVector, SparsityParameters};

use crate::shape::PADDING;
use crate::{Error, Result, require, shape};

/// For each element of `shape`, its position among the stored ones, or [`PADDING`]. Also, how many are stored.
pub fn positions(sparsity: &SparsityParameters, shape: &[usize]) -> Result<(Vec<usize>, usize)> {
    let damaged = || Error::invalid("a sparse constant is damaged");
    let axes = level_axes(sparsity, shape).ok_or_else(damaged)?;
    // The dense position of each node of the level at hand.
    let mut nodes = vec![0];
    for (level, (length, stride)) in sparsity.dim_metadata.iter().zip(axes) {
        let mut children = Vec::new();
        for (number, node) in nodes.into_iter().enumerate() {
            if level.format == DimensionType::Dense {
                children.extend((0..length).map(|at| node + at * stride));
                continue;
            }
            let segment = |number| number_at(&level.array_segments, number).ok_or_else(damaged);
            let entries = segment(number)?..segment(number + 1)?;
            // So a level cannot have more nodes than the tensor has elements.
            require!(entries.start <= entries.end && entries.len() <= length, "{}", damaged());
            for entry in entries {
                let at = number_at(&level.array_indices, entry).filter(|at| *at < length);
                children.push(node + at.ok_or_else(damaged)? * stride);
            }
        }
        nodes = children;
    }
    let mut positions = vec![PADDING; shape::count(shape)];
    for (stored, node) in nodes.iter().enumerate() {
        *positions.get_mut(*node).filter(|position| **position == PADDING).ok_or_else(damaged)? = stored;
    }
    Ok((positions, nodes.len()))
}

/// For each level, its number of coordinates and how far apart they are in the dense tensor.
fn level_axes(sparsity: &SparsityParameters, shape: &[usize]) -> Option<Vec<(usize, usize)>> {
    let order = &sparsity.traversal_order;
    let levels = shape.len() + sparsity.block_map.len();
    if order.len() != levels
        || sparsity.dim_metadata.len() != levels
        || sparsity.block_map.len() > shape.len()
    {
        return None;
    }
    let level_of = |axis: usize| order.iter().position(|listed| usize::try_from(*listed) == Ok(axis));
    let mut axes = Vec::from_iter(shape.iter().copied().zip(shape::strides(shape)));
    for (block, axis) in sparsity.block_map.iter().enumerate() {
        let size = shape::positive(sparsity.dim_metadata[level_of(shape.len() + block)?].dense_size).ok()?;
        let axis = axes
            .get_mut(usize::try_from(*axis).ok()?)
            .filter(|(length, _)| *length > 0 && length % size == 0)?;
        let stride = axis.1;
        *axis = (axis.0 / size, stride * size);
        axes.push((size, stride));
    }
    let is_permutation = (0..levels).all(|axis| level_of(axis).is_some());
    is_permutation.then(|| order.iter().map(|axis| axes[*axis as usize]).collect())
}

/// `None` if the vector is too short, or the number is negative.
fn number_at(vector: &SparseIndexVector, position: usize) -> Option<usize> {
    match vector {
        SparseIndexVector::Int32Vector(vector) => usize::try_from(*vector.values.get(position)?).ok(),
        SparseIndexVector::Uint16Vector(vector) => vector.values.get(position).copied().map(usize::from),
        SparseIndexVector::Uint8Vector(vector) => vector.values.get(position).copied().map(usize::from),
        SparseIndexVector::None => None,
    }
}
