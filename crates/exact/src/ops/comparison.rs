//! Comparisons, and choices that depend on them.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use bytes::Bytes;

use super::prelude::*;
use crate::storage::Storage;

pub const EQUAL: Definition = Definition::one(equal, Steps::NONE);

fn equal(node: &Node) -> Result<Array> {
    compare(node, |order| order == Some(Equal))
}

pub const NOT_EQUAL: Definition = Definition::one(not_equal, Steps::NONE);

fn not_equal(node: &Node) -> Result<Array> {
    compare(node, |order| order != Some(Equal))
}

pub const LESS: Definition = Definition::one(less, Steps::NONE);

fn less(node: &Node) -> Result<Array> {
    compare(node, |order| order == Some(Less))
}

pub const LESS_EQUAL: Definition = Definition::one(less_equal, Steps::NONE);

fn less_equal(node: &Node) -> Result<Array> {
    compare(node, |order| matches!(order, Some(Less | Equal)))
}

pub const GREATER: Definition = Definition::one(greater, Steps::NONE);

fn greater(node: &Node) -> Result<Array> {
    compare(node, |order| order == Some(Greater))
}

pub const GREATER_EQUAL: Definition = Definition::one(greater_equal, Steps::NONE);

fn greater_equal(node: &Node) -> Result<Array> {
    compare(node, |order| matches!(order, Some(Greater | Equal)))
}

/// NaN has no order, so `holds` gets `None` for it.
fn compare(node: &Node, holds: fn(Option<Ordering>) -> bool) -> Result<Array> {
    let [x, y] = node.inputs()?;
    if x.holds::<Bytes>() {
        return node.zip(x, y, |x: Bytes, y| Int::exact(holds(x.partial_cmp(&y))));
    } else if x.holds::<Int>() {
        return node.zip(x, y, |x: Int, y| {
            Int::boolean(holds(x.value.partial_cmp(&y.value)), x.to_real().is_near(y.to_real()))
        });
    }
    // An integer kernel first brings two scales to a common one, which may move a value by a step.
    let scale = |input: Storage| {
        input.tensor.per_tensor_quantization().map_or(0.0, |quantization| quantization.scale)
    };
    let (x_scale, y_scale) = (scale(node.input_storage(0)?), scale(node.input_storage(1)?));
    let error = if x_scale == y_scale { 0.0 } else { x_scale.max(y_scale).into() };
    node.zip(x, y, |x: Real, y| {
        Int::boolean(holds(x.value.partial_cmp(&y.value)), x.widened(error).is_near(y))
    })
}

pub const SELECT: Definition = Definition::one(select, Steps::NONE);

/// A condition with one axis chooses whole rows.
fn select(node: &Node) -> Result<Array> {
    let [condition, x, _] = node.inputs()?;
    match condition.shape[..] {
        [rows] if x.rank() > 1 => {
            choose(node, &condition.reshaped(&shape::with_axis(&vec![1; x.rank()], 0, rows))?)
        }
        _ => choose(node, condition),
    }
}

pub const SELECT_V2: Definition = Definition::one(select_v2, Steps::NONE);

fn select_v2(node: &Node) -> Result<Array> {
    choose(node, node.input(0)?)
}

fn choose(node: &Node, condition: &Array) -> Result<Array> {
    let [_, x, y] = node.inputs()?;
    let shape = shape::broadcast(&condition.shape, &shape::broadcast(&x.shape, &y.shape)?)?;
    let condition = node.broadcast(condition, &shape)?;
    let both = node.broadcast(x, &shape)?.followed_by(&[&node.broadcast(y, &shape)?])?;
    let chosen_by = |is_x: fn(&Int) -> bool| {
        let position = |(at, flag): (usize, &Int)| if is_x(flag) { at } else { condition.len() + at };
        both.take(&shape, &Vec::from_iter(condition.ints()?.iter().enumerate().map(position)), None)
    };
    let chosen = chosen_by(|flag| flag.value != 0)?;
    if condition.is_certain() {
        return Ok(chosen);
    }
    // Where the condition is in doubt, the other choice is right too.
    chosen.or(&chosen_by(|flag| (flag.value != 0) != (flag.bound != 0.0))?)
}

pub const BUCKETIZE: Definition = Definition::one(bucketize, Steps::NONE);

/// The number of boundaries that are at or below each element.
fn bucketize(node: &Node) -> Result<Array> {
    let boundaries = node.options::<BucketizeOptions>().boundaries;
    require!(boundaries.is_sorted(), "its boundaries are not sorted");
    let bucket =
        |x: f64| boundaries.partition_point(|boundary| f64::from(*boundary) <= x || x.is_nan()) as f64;
    node.input(0)?.to_reals()?.map(|x: Real| x.monotone(bucket).to_int())
}
