//! Reductions along axes, and running sums.

use super::fold::{Combiner, Fold, RealTotal};
use super::prelude::*;

pub const SUM: Definition = Definition::one(sum, Steps::ONE);

fn sum(node: &Node) -> Result<Array> {
    reduce(node, Combiner::Sum)
}

pub const MEAN: Definition = Definition::one(mean, Steps { usual: 1.25, int16: 1.0 });

fn mean(node: &Node) -> Result<Array> {
    reduce(node, Combiner::Mean)
}

pub const PRODUCT: Definition = Definition::one(product, Steps { usual: 8.0, int16: 24.0 });

fn product(node: &Node) -> Result<Array> {
    reduce(node, Combiner::Product)
}

pub const MAX: Definition = Definition::one(max, Steps::NONE);

fn max(node: &Node) -> Result<Array> {
    reduce(node, Combiner::Max)
}

pub const MIN: Definition = Definition::one(min, Steps::NONE);

fn min(node: &Node) -> Result<Array> {
    reduce(node, Combiner::Min)
}

/// Input 1 lists the axes. One may be listed twice, and a scalar ignores them.
fn reduce(node: &Node, combiner: Combiner) -> Result<Array> {
    let x = node.input(0)?;
    let mut is_reduced = vec![false; x.rank()];
    for axis in node.indices(1)?.into_iter().filter(|_| x.rank() > 0) {
        is_reduced[shape::axis(axis, x.rank())?] = true;
    }
    let lengths = || x.shape.iter().copied().zip(&is_reduced);
    let kept = Vec::from_iter(lengths().map(|(length, is_reduced)| if *is_reduced { 1 } else { length }));
    let mut fold = Fold::new(node, combiner, &kept)?;
    fold.include(x, shape::broadcast_positions(&kept, &x.shape).into_iter().enumerate())?;
    match node.options::<ReducerOptions>().keep_dims {
        true => fold.finish(),
        false => fold.finish()?.reshaped(&Vec::from_iter(
            lengths().filter(|(_, is_reduced)| !**is_reduced).map(|(length, _)| length),
        )),
    }
}

pub const CUMSUM: Definition = Definition::one(cumsum, Steps::ONE);

fn cumsum(node: &Node) -> Result<Array> {
    let x = node.input(0)?;
    if x.holds::<Int>() {
        let add = |sum: &mut Int, x: Int| *sum = Int::from_operands(sum.value + x.value, &[*sum, x]);
        return scan(node, x.ints()?, Int::default(), add, |sum| sum);
    }
    let add = |sum: &mut RealTotal, x| sum.include(Combiner::Sum, x);
    scan(node, x.reals()?, RealTotal::new(Combiner::Sum), add, |sum| sum.finish(node, Combiner::Sum))
}

fn scan<T: Element + Copy, Sum: Copy>(
    node: &Node,
    x: &[T],
    zero: Sum,
    add: impl Fn(&mut Sum, T),
    finish: impl Fn(Sum) -> T,
) -> Result<Array> {
    let (shape, CumsumOptions { exclusive, reverse }) = (&node.input(0)?.shape, node.options());
    let mut sums = x.to_vec();
    for lane in shape::lanes(shape, shape::axis(node.index(1)?, shape.len())?) {
        let mut sum = zero;
        for at in if reverse { Vec::from_iter(lane.rev()) } else { lane.collect() } {
            let before = sum;
            add(&mut sum, x[at]);
            sums[at] = finish(if exclusive { before } else { sum });
        }
    }
    Ok(Array::new(shape, sums))
}
