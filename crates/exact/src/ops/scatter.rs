//! Ops that write into a tensor at indices.

use super::fold::{Combiner, Fold};
use super::gather::addressed;
use super::prelude::*;
use crate::shape::PADDING;

pub const SCATTER_ND: Definition = Definition::one(scatter_nd, Steps::NONE);

/// The inputs are the indices, the updates and the shape. Updates to one element add up.
fn scatter_nd(node: &Node) -> Result<Array> {
    let ([indices, updates], shape) = (node.inputs()?, node.sizes(2)?);
    let combiner = if node.output_storage()?.tensor.tensor_type == TensorType::Bool {
        Combiner::Max
    } else {
        Combiner::Sum
    };
    let mut fold = Fold::new(node, combiner, &shape)?;
    let (depth, leading) = indices.split_last()?;
    require!(
        depth <= shape.len() && updates.shape == [leading, &shape[depth..]].concat(),
        "its updates do not fit its indices"
    );
    fold.include(
        updates,
        addressed(&node.indices(0)?, depth, shape::count(leading), &shape)?.into_iter().enumerate(),
    )?;
    fold.finish()
}

pub const SPARSE_TO_DENSE: Definition = Definition::one(sparse_to_dense, Steps::NONE);

/// The inputs are the indices, the shape, the values or one value for all, and the default.
fn sparse_to_dense(node: &Node) -> Result<Array> {
    let ([indices, _, values, default], shape) = (node.inputs()?, node.sizes(1)?);
    node.budget.admit(&shape)?;
    let count = if indices.rank() == 2 { indices.shape[0] } else { indices.len() };
    require!(count * shape.len() == indices.len(), "its indices do not fit its shape");
    let mut sources = vec![PADDING; shape::count(&shape)];
    for (number, target) in addressed(&node.indices(0)?, shape.len(), count, &shape)?.into_iter().enumerate()
    {
        sources[target] = if values.rank() == 0 { 0 } else { number };
    }
    values.take(&shape, &sources, Some(default))
}

pub const DYNAMIC_UPDATE_SLICE: Definition = Definition::one(dynamic_update_slice, Steps::NONE);

/// The inputs are the tensor, the update and its start. The start is moved so that the update fits.
fn dynamic_update_slice(node: &Node) -> Result<Array> {
    let ([x, update], start) = (node.inputs()?, node.indices(2)?);
    let fits = update.rank() == x.rank()
        && start.len() == x.rank()
        && update.shape.iter().zip(&x.shape).all(|(part, whole)| part <= whole);
    require!(fits, "its update does not fit its input");
    let strides = shape::strides(&x.shape);
    let start = |axis: usize| start[axis].clamp(0, (x.shape[axis] - update.shape[axis]) as i64) as usize;
    let mut sources = Vec::from_iter(0..x.len());
    for (number, target) in
        shape::positions(&update.shape, &|axis, at| Some((start(axis) + at) * strides[axis]))
            .into_iter()
            .enumerate()
    {
        sources[target] = x.len() + number;
    }
    x.followed_by(&[update])?.take(&x.shape, &sources, None)
}

pub const SEGMENT_SUM: Definition = Definition::one(segment_sum, Steps::NONE);

/// The segment numbers are sorted, and the last of them says how many segments there are.
fn segment_sum(node: &Node) -> Result<Array> {
    let segments = node.sizes(1)?;
    require!(segments.is_sorted(), "its segment numbers are not sorted");
    by_segment(node, Combiner::Sum, segments.last().map_or(0, |last| last + 1))
}

pub const UNSORTED_SEGMENT_SUM: Definition = Definition::one(unsorted_segment_sum, Steps::NONE);

fn unsorted_segment_sum(node: &Node) -> Result<Array> {
    by_segment(node, Combiner::Sum, shape::size(node.index(2)?)?)
}

pub const UNSORTED_SEGMENT_PROD: Definition = Definition::one(unsorted_segment_prod, Steps::NONE);

fn unsorted_segment_prod(node: &Node) -> Result<Array> {
    by_segment(node, Combiner::Product, shape::size(node.index(2)?)?)
}

pub const UNSORTED_SEGMENT_MAX: Definition = Definition::one(unsorted_segment_max, Steps::NONE);

fn unsorted_segment_max(node: &Node) -> Result<Array> {
    by_segment(node, Combiner::Max, shape::size(node.index(2)?)?)
}

pub const UNSORTED_SEGMENT_MIN: Definition = Definition::one(unsorted_segment_min, Steps::NONE);

fn unsorted_segment_min(node: &Node) -> Result<Array> {
    by_segment(node, Combiner::Min, shape::size(node.index(2)?)?)
}

/// Input 1 gives each slice of input 0 a segment. A slice with a negative number is dropped.
fn by_segment(node: &Node, combiner: Combiner, segments: usize) -> Result<Array> {
    let [x, numbers] = node.inputs()?;
    let slice = x
        .shape
        .strip_prefix(&numbers.shape[..])
        .ok_or_else(|| Error::invalid("its segment numbers do not fit its input"))?;
    let mut fold = Fold::new(node, combiner, &[&[segments], slice].concat())?;
    // An empty segment has the most extreme finite float, not an infinity.
    if x.holds::<Real>() && matches!(combiner, Combiner::Max | Combiner::Min) {
        let extreme =
            FloatFormat::of(node.output_storage()?.tensor.tensor_type).map_or(f64::MAX, |format| format.max);
        fold = fold.starting_at(&Array::scalar(Real::exact(if combiner == Combiner::Max {
            -extreme
        } else {
            extreme
        })))?;
    }
    let run = shape::count(slice);
    for (number, segment) in node.indices(1)?.into_iter().enumerate().filter(|(_, segment)| *segment >= 0) {
        fold.include(x, (number * run..).zip(shape::index(segment, segments)? * run..).take(run))?;
    }
    fold.finish()
}
