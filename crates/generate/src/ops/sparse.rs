//! Constants that store only some of their elements.

use super::prelude::*;

pub fn densify(d: &mut Draw) {
    d.never(Size::Empty);
    d.never(Size::VeryLong);
    let (block, mut shape) = (d.option("block", &[1, 1, 2, 4]), d.shape(2..=4));
    let last = shape.len() - 1;
    shape[last] = shape[last].next_multiple_of(block);
    let (x, y) = (d.input(&shape, ANY), d.output());
    make_sparse(d, x, block);
    d.apply(&[x], &[y]);
}

/// Keeps about half of the blocks in each row of a tensor, and makes it a constant.
pub fn make_sparse(d: &mut Draw, tensor: Id, block: usize) {
    let shape = d.shape_of(tensor);
    let (last, leading) = (shape.len() - 1, &shape[..shape.len() - 1]);
    let (mut segments, mut indices) = (vec![0], Vec::new());
    for row in 0..count(leading) {
        // The very first block is always kept, since a constant needs some data.
        indices.extend(
            (0..(shape[last] / block) as i32).filter(|at| d.random.chance(0.5) || (row, *at) == (0, 0)),
        );
        segments.push(indices.len() as i32);
    }
    let dense = |length: usize| DimensionMetadata { dense_size: length as i32, ..Default::default() };
    let mut levels = Vec::from_iter(leading.iter().copied().map(dense));
    levels.push(DimensionMetadata {
        format: DimensionType::SparseCsr,
        dense_size: 0,
        array_segments: Int32Vector { values: segments }.into(),
        array_indices: Int32Vector { values: indices }.into(),
    });
    let block_map = if block > 1 { vec![last as i32] } else { Vec::new() };
    levels.extend(block_map.iter().map(|_| dense(block)));
    let sparsity = SparsityParameters {
        traversal_order: (0..levels.len() as i32).collect(),
        block_map,
        dim_metadata: levels,
    };
    d.declared(tensor).sparsity = Some(Box::new(sparsity));
    d.constant(tensor);
}
