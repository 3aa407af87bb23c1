//! The arithmetic of shapes, axes and indices.
//!
//! Every shape here has passed `Budget::admit`, so no product of its axes overflows.

use std::iter::StepBy;
use std::ops::Range;

use tflite_model::tensor::shape_text;

use super::{Result, require};

/// A position that stands for the padding value, in `Array::take`.
pub const PADDING: usize = usize::MAX;

pub fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// How many elements one step along each axis skips.
pub fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| count(&shape[axis + 1..])).collect()
}

/// A number from the model that must not be negative. It fits in 31 bits, so that two can be multiplied in `i64`.
pub fn size(number: impl Into<i64>) -> Result<usize> {
    let number = number.into();
    require!((0..=i32::MAX.into()).contains(&number), "{number} is out of range for a size");
    Ok(number as usize)
}

pub fn positive(number: impl Into<i64>) -> Result<usize> {
    let size = size(number)?;
    require!(size > 0, "a stride, a window or a count is 0");
    Ok(size)
}

/// A negative axis counts from the end.
pub fn axis(number: impl Into<i64>, rank: usize) -> Result<usize> {
    let (number, rank) = (number.into(), rank as i64);
    require!((-rank..rank).contains(&number), "axis {number} is out of range for {rank} axes");
    Ok(number.rem_euclid(rank) as usize)
}

pub fn index(number: i64, length: usize) -> Result<usize> {
    require!((0..length as i64).contains(&number), "index {number} is out of range for an axis of {length}");
    Ok(number as usize)
}

/// The row-major position of an index. `None` if it is outside the shape.
pub fn position(index: &[i64], shape: &[usize]) -> Option<usize> {
    index.iter().zip(shape).try_fold(0, |position, (at, length)| {
        Some(position * length + usize::try_from(*at).ok().filter(|at| at < length)?)
    })
}

/// The index of a row-major position.
pub fn index_of(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (at, length) in index.iter_mut().zip(shape).rev() {
        (*at, position) = (position % length, position / length);
    }
    index
}

pub fn with_axis(shape: &[usize], axis: usize, length: usize) -> Vec<usize> {
    [&shape[..axis], &[length], &shape[axis + 1..]].concat()
}

pub fn without_axis(shape: &[usize], axis: usize) -> Vec<usize> {
    [&shape[..axis], &shape[axis + 1..]].concat()
}

/// The shape that two operands are stretched to, by NumPy's rule.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let rank = a.len().max(b.len());
    let lengths = with_rank(a, rank).into_iter().zip(with_rank(b, rank)).map(|(one, other)| {
        require!(
            one == other || one == 1 || other == 1,
            "{} and {} cannot be broadcast",
            shape_text(a),
            shape_text(b)
        );
        Ok(if one == 1 { other } else { one })
    });
    lengths.collect()
}

/// Puts axes of 1 in front.
pub fn with_rank(shape: &[usize], rank: usize) -> Vec<usize> {
    [&vec![1; rank.saturating_sub(shape.len())], shape].concat()
}

/// For each index of `shape` in order, the sum of `offset(axis, coordinate)` over its axes.
/// Where an offset is `None`, the sum is [`PADDING`].
pub fn positions(shape: &[usize], offset: &dyn Fn(usize, usize) -> Option<usize>) -> Vec<usize> {
    let mut positions = vec![0usize];
    for (axis, length) in shape.iter().enumerate() {
        let offsets = Vec::from_iter((0..*length).map(|at| offset(axis, at).unwrap_or(PADDING)));
        let mut longer = Vec::with_capacity(positions.len() * length);
        for start in positions {
            longer.extend(offsets.iter().map(|offset| start.saturating_add(*offset)));
        }
        positions = longer;
    }
    positions
}

/// For each element of `shape`, the position that it has in an operand that is stretched from `from`.
pub fn broadcast_positions(from: &[usize], shape: &[usize]) -> Vec<usize> {
    let from = with_rank(from, shape.len());
    let strides = strides(&from);
    positions(shape, &|axis, at| Some(if from[axis] == 1 { 0 } else { at * strides[axis] }))
}

/// The positions of each line of elements that runs along `axis`.
pub fn lanes(shape: &[usize], axis: usize) -> impl Iterator<Item = StepBy<Range<usize>>> {
    let (outer, length, inner) = (count(&shape[..axis]), shape[axis], count(&shape[axis + 1..]));
    (0..outer * inner).map(move |lane| {
        let start = lane / inner * length * inner + lane % inner;
        (start..start + length * inner).step_by(inner)
    })
}
