//! Ops that put the elements of a tensor in another order.

use super::padding::{padded, pairs};
use super::prelude::*;
use crate::shape::PADDING;

pub const TRANSPOSE: Definition = Definition::one(transpose, Steps::NONE);

fn transpose(node: &Node) -> Result<Array> {
    let x = node.input(0)?;
    let order = node.indices(1)?.into_iter().map(|axis| shape::axis(axis, x.rank()));
    node.transpose(x, &order.collect::<Result<Vec<_>>>()?)
}

pub const REVERSE: Definition = Definition::one(reverse, Steps::NONE);

fn reverse(node: &Node) -> Result<Array> {
    let x = node.input(0)?;
    let mut is_reversed = vec![false; x.rank()];
    for axis in node.indices(1)? {
        is_reversed[shape::axis(axis, x.rank())?] = true;
    }
    node.pick(x, &x.shape, None, &|axis, at| {
        if is_reversed[axis] { x.shape[axis] as i64 - 1 - at } else { at }
    })
}

pub const REVERSE_SEQUENCE: Definition = Definition::one(reverse_sequence, Steps::NONE);

/// Reverses the start of each sequence. Input 1 says how much of it, for each batch.
fn reverse_sequence(node: &Node) -> Result<Array> {
    let (x, lengths, options) = (node.input(0)?, node.sizes(1)?, node.options::<ReverseSequenceOptions>());
    let (time, batch) = (shape::axis(options.seq_dim, x.rank())?, shape::axis(options.batch_dim, x.rank())?);
    require!(
        time != batch
            && lengths.len() == x.shape[batch]
            && lengths.iter().all(|length| *length <= x.shape[time]),
        "its lengths do not fit its input"
    );
    let strides = shape::strides(&x.shape);
    let source = |position: usize| {
        let [at, length] =
            [position / strides[time] % x.shape[time], lengths[position / strides[batch] % x.shape[batch]]];
        if at < length { position - at * strides[time] + (length - 1 - at) * strides[time] } else { position }
    };
    x.take(&x.shape, &Vec::from_iter((0..x.len()).map(source)), None)
}

pub const SPACE_TO_DEPTH: Definition = Definition::one(space_to_depth, Steps::NONE);

fn space_to_depth(node: &Node) -> Result<Array> {
    let (x, block) = (node.input(0)?, shape::positive(node.options::<SpaceToDepthOptions>().block_size)?);
    let [batches, height, width, depth] = x.dims()?;
    let (rows, columns) = (height / block, width / block);
    let blocks = regroup(node, x, &[batches, rows, block, columns, block, depth], &[0, 1, 3, 2, 4, 5])?;
    blocks.reshaped(&[batches, rows, columns, block * block * depth])
}

pub const DEPTH_TO_SPACE: Definition = Definition::one(depth_to_space, Steps::NONE);

fn depth_to_space(node: &Node) -> Result<Array> {
    let (x, block) = (node.input(0)?, shape::positive(node.options::<DepthToSpaceOptions>().block_size)?);
    let [batches, height, width, depth] = x.dims()?;
    let depth = depth / block / block;
    let blocks = regroup(node, x, &[batches, height, width, block, block, depth], &[0, 1, 3, 2, 4, 5])?;
    blocks.reshaped(&[batches, height * block, width * block, depth])
}

pub const SPACE_TO_BATCH: Definition = Definition::one(space_to_batch, Steps::NONE);

/// Pads the axes of space, splits each into blocks, and makes each place in a block a batch of its own.
fn space_to_batch(node: &Node) -> Result<Array> {
    let (x, blocks) = (node.input(0)?, block_shape(node)?);
    let x = padded(node, x, &around_space(x, pairs(node, 2)?), None)?;
    let (batches, axes, rest) = (x.shape[0], blocks.len(), &x.shape[blocks.len() + 1..]);
    let space = Vec::from_iter(x.shape[1..].iter().zip(&blocks).map(|(length, block)| length / block));
    let split = space.iter().zip(&blocks).flat_map(|(length, block)| [*length, *block]);
    let split = Vec::from_iter([batches].into_iter().chain(split).chain([shape::count(rest)]));
    let order = (1..=axes).map(|axis| 2 * axis).chain([0]).chain((0..=axes).map(|axis| 2 * axis + 1));
    let regrouped = regroup(node, &x, &split, &Vec::from_iter(order))?;
    regrouped.reshaped(&[&[batches * shape::count(&blocks)], &space[..], rest].concat())
}

pub const BATCH_TO_SPACE: Definition = Definition::one(batch_to_space, Steps::NONE);

/// The reverse of `space_to_batch`. It crops instead of padding.
fn batch_to_space(node: &Node) -> Result<Array> {
    let (x, blocks) = (node.input(0)?, block_shape(node)?);
    let (axes, (space, rest)) = (blocks.len(), x.shape[1..].split_at(blocks.len()));
    let batches = x.shape[0] / shape::count(&blocks);
    let split = [&blocks[..], &[batches], space, &[shape::count(rest)]].concat();
    let order =
        [axes].into_iter().chain((0..axes).flat_map(|axis| [axes + 1 + axis, axis])).chain([2 * axes + 1]);
    let regrouped = regroup(node, x, &split, &Vec::from_iter(order))?;
    let space = Vec::from_iter(space.iter().zip(&blocks).map(|(length, block)| length * block));
    let crops = Vec::from_iter(around_space(x, pairs(node, 2)?).iter().map(|crops| crops.map(|crop| -crop)));
    padded(node, &regrouped.reshaped(&[&[batches], &space[..], rest].concat())?, &crops, None)
}

fn block_shape(node: &Node) -> Result<Vec<usize>> {
    let blocks = node.indices(1)?.into_iter().map(shape::positive).collect::<Result<Vec<_>>>()?;
    require!(blocks.len() < node.input(0)?.rank(), "its block has too many axes");
    node.budget.admit(&blocks).map(|()| blocks)
}

/// `amounts` covers only the axes of space. This adds zeros for the batch axis and for the axes after them.
fn around_space(x: &Array, mut amounts: Vec<[i64; 2]>) -> Vec<[i64; 2]> {
    amounts.insert(0, [0, 0]);
    amounts.resize(x.rank(), [0, 0]);
    amounts
}

/// Splits the axes of `x` into those of `split`, and puts these in a new order.
fn regroup(node: &Node, x: &Array, split: &[usize], order: &[usize]) -> Result<Array> {
    node.budget.admit(split)?;
    node.transpose(&x.reshaped(split)?, order)
}

pub const MATRIX_DIAG: Definition = Definition::one(matrix_diag, Steps::NONE);

/// Makes each row into the diagonal of a matrix of zeros.
fn matrix_diag(node: &Node) -> Result<Array> {
    let x = node.input(0)?;
    let size = x.split_last()?.0;
    let shape = [&x.shape[..], &[size]].concat();
    node.budget.admit(&shape)?;
    let source = |at: usize| if at / size % size == at % size { at / size } else { PADDING };
    x.take(&shape, &Vec::from_iter((0..shape::count(&shape)).map(source)), None)
}

pub const MATRIX_SET_DIAG: Definition = Definition::one(matrix_set_diag, Steps::NONE);

fn matrix_set_diag(node: &Node) -> Result<Array> {
    let [x, diagonals] = node.inputs()?;
    let (batches, &[rows, columns]) =
        x.shape.split_last_chunk().ok_or_else(|| Error::invalid("its input is not a matrix"))?;
    let length = rows.min(columns);
    require!(diagonals.shape == [batches, &[length]].concat(), "its diagonals do not fit its input");
    let source = |at: usize| {
        let (matrix, row, column) = (at / columns / rows, at / columns % rows, at % columns);
        if row == column { x.len() + matrix * length + row } else { at }
    };
    x.followed_by(&[diagonals])?.take(&x.shape, &Vec::from_iter((0..x.len()).map(source)), None)
}
