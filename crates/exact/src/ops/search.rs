//! Ops whose results say where certain values are.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tflite_model::tensor::Freedom;

use super::prelude::*;

pub const ARG_MAX: Definition = Definition::one(arg_max, Steps::NONE);

fn arg_max(node: &Node) -> Result<Array> {
    extreme_index(node, 1)
}

pub const ARG_MIN: Definition = Definition::one(arg_min, Steps::NONE);

fn arg_min(node: &Node) -> Result<Array> {
    extreme_index(node, -1)
}

/// It gives the first of equal values, and accepts any of them. NaN has no order, so it allows any index.
fn extreme_index(node: &Node, sign: i128) -> Result<Array> {
    let x = node.input(0)?;
    let axis = shape::axis(node.index(1)?, x.rank())?;
    require!(x.shape[axis] > 0, "its axis is empty");
    let (keys, reals) = (sort_keys(x)?, x.to_reals()?);
    let reals = reals.reals()?;
    let best = shape::lanes(&x.shape, axis).map(|lane| {
        let (index, best) = lane
            .clone()
            .enumerate()
            .min_by_key(|(_, at)| (reals[*at].value.is_nan(), -sign * keys[*at]))
            .unwrap_or_default();
        let has_nan = lane.clone().any(|at| reals[at].value.is_nan());
        let ties = lane
            .enumerate()
            .filter(|(_, at)| has_nan || keys[*at] == keys[best] || reals[*at].is_near(reals[best]));
        (index, ties.map(|(index, _)| index).collect())
    });
    Ok(indices_with_ties(&shape::without_axis(&x.shape, axis), best.collect()))
}

pub const TOP_K: Definition = Definition::many(top_k, Steps::NONE);

/// The `k` largest values of each row and their indices. Of equal values, the earlier comes first.
fn top_k(node: &Node) -> Result<Vec<Array>> {
    let (x, k) = (node.input(0)?, shape::size(node.index(1)?)?);
    let (length, leading) = x.split_last()?;
    require!(k <= length, "it cannot take {k} of {length} values");
    let (keys, reals) = (sort_keys(x)?, x.to_reals()?);
    let (reals, shape) = (reals.reals()?, [leading, &[k]].concat());
    node.doubt_if(reals.iter().any(|x| x.value.is_nan()));
    let (mut positions, mut indices, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for start in (0..x.len()).step_by(length.max(1)) {
        let mut order = Vec::from_iter(start..start + length);
        order.sort_by_key(|at| Reverse(keys[*at]));
        // If no value moves by more than this, then neither does the value of any rank.
        let error = order.iter().map(|at| reals[*at].bound).fold(0.0, f64::max);
        for rank in 0..k {
            let ranked = Real { bound: error, ..reals[order[rank]] };
            let is_near = |at: &&usize| reals[**at].widened(error).is_near(ranked);
            let rivals = order[..rank]
                .iter()
                .rev()
                .take_while(is_near)
                .chain(order[rank + 1..].iter().take_while(is_near));
            let ties = Vec::from_iter(rivals.chain([&order[rank]]).map(|at| at - start));
            node.budget.spend(&[ties.len(), 1024])?;
            positions.push(order[rank]);
            indices.push((order[rank] - start, ties));
            // A kernel may rank by the moved values and give the unmoved ones, as it does with denormals.
            errors.push(2.0 * error);
        }
    }
    let mut errors = errors.into_iter();
    let values = match x.take(&shape, &positions, None)? {
        values if values.holds::<Int>() => {
            values.map(|x: Int| Int { bound: errors.next().unwrap_or_default(), ..x })?
        }
        values => values.map_in_place(|x| Real { bound: errors.next().unwrap_or_default(), ..x })?,
    };
    Ok(vec![values, indices_with_ties(&shape, indices)])
}

/// Each element is an index, and all the indices that would be right in its place.
fn indices_with_ties(shape: &[usize], indices: Vec<(usize, Vec<usize>)>) -> Array {
    let bounded = |(index, ties): &(usize, Vec<usize>)| {
        Real::exact(*index as f64).covering(ties.iter().map(|tie| *tie as f64)).to_int()
    };
    let array = Array::new(shape, indices.iter().map(bounded));
    if array.is_certain() {
        return array;
    }
    Array { freedom: Freedom::Ties(indices.into_iter().map(|(_, ties)| ties).collect()), ..array }
}

pub const UNIQUE: Definition = Definition::many(unique, Steps::NONE);

/// The distinct values in the order of their first appearance, and for each element its place among them.
fn unique(node: &Node) -> Result<Vec<Array>> {
    let x = node.input(0)?;
    x.dims::<1>()?;
    node.doubt_if(!x.is_certain() || x.reals().is_ok_and(|reals| reals.iter().any(|x| x.value.is_nan())));
    let (mut firsts, mut places) = (Vec::new(), BTreeMap::new());
    let place = |(at, key)| {
        Int::exact(*places.entry(key).or_insert_with(|| {
            firsts.push(at);
            firsts.len() - 1
        }))
    };
    let places = Array::vector(sort_keys(x)?.into_iter().enumerate().map(place));
    Ok(vec![x.take(&[firsts.len()], &firsts, None)?, places])
}

pub const WHERE_TRUE: Definition = Definition::one(where_true, Steps::NONE);

/// The coordinates of each element that is not zero.
fn where_true(node: &Node) -> Result<Array> {
    let x = node.input(0)?.to_reals()?;
    node.doubt_if(x.reals()?.iter().any(|x| x.is_near(Real::ZERO)));
    let found =
        Vec::from_iter(x.reals()?.iter().enumerate().filter(|(_, x)| x.value != 0.0).map(|(at, _)| at));
    let shape = [found.len(), x.rank()];
    node.budget.admit(&shape)?;
    Ok(Array::new(&shape, found.into_iter().flat_map(|at| shape::index_of(at, &x.shape)).map(Int::exact)))
}

/// Integers in the same order as the elements. Both zeros have the same key.
fn sort_keys(x: &Array) -> Result<Vec<i128>> {
    if x.holds::<Int>() {
        return Ok(x.ints()?.iter().map(|x| x.value).collect());
    }
    let key = |x: &Real| i128::from(x.value.abs().to_bits()) * if x.value < 0.0 { -1 } else { 1 };
    Ok(x.reals()?.iter().map(key).collect())
}
