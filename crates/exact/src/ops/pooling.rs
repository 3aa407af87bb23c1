//! Pools. Padding takes no part in them: an average divides by the elements that are inside the image.

use super::activation::fused;
use super::fold::{Combiner, Fold};
use super::prelude::*;
use super::window::{Slide, Window};

pub const AVERAGE_POOL_2D: Definition = Definition::one(average_pool_2d, Steps::ONE);

fn average_pool_2d(node: &Node) -> Result<Array> {
    let x = node.input(0)?;
    x.reals()?;
    activated(node, pool(node, x, Combiner::Mean)?)
}

pub const MAX_POOL_2D: Definition = Definition::one(max_pool_2d, Steps::NONE);

fn max_pool_2d(node: &Node) -> Result<Array> {
    activated(node, pool(node, node.input(0)?, Combiner::Max)?)
}

pub const L2_POOL_2D: Definition = Definition::one(l2_pool_2d, Steps::ONE);

/// The root of the mean square.
fn l2_pool_2d(node: &Node) -> Result<Array> {
    let mean_square = pool(node, &node.input(0)?.map(|x: Real| x * x)?, Combiner::Mean)?;
    activated(
        node,
        mean_square.map_in_place(|x| {
            node.float.round(16.0, x.monotone(|x| libm::sqrt(if x < 0.0 { 0.0 } else { x })))
        })?,
    )
}

fn activated(node: &Node, pooled: Array) -> Result<Array> {
    fused(node, node.options::<Pool2dOptions>().fused_activation_function, pooled)
}

fn pool(node: &Node, x: &Array, combiner: Combiner) -> Result<Array> {
    let ([batches, height, width, channels], options) = (x.dims()?, node.options::<Pool2dOptions>());
    let axes = vec![
        Slide::new(height, shape::size(options.filter_height)?, options.stride_h, 1, options.padding)?,
        Slide::new(width, shape::size(options.filter_width)?, options.stride_w, 1, options.padding)?,
    ];
    let window = Window { batches, axes };
    let fold = Fold::new(node, combiner, &window.output_shape(channels))?;
    fold_windows(node, fold, x, &window, channels)
}

/// Combines the elements under each position of the window, for each channel apart.
pub fn fold_windows(
    node: &Node,
    mut fold: Fold,
    x: &Array,
    window: &Window,
    channels: usize,
) -> Result<Array> {
    node.budget.spend(&[&window.output_shape(channels)[..], &[window.reach(), 8]].concat())?;
    let mut included = Ok(());
    window.for_each(&mut |pixel, taps| {
        for (_, source) in taps {
            if included.is_ok() {
                included = fold.include(x, (source * channels..).zip(pixel * channels..).take(channels));
            }
        }
    });
    included.and_then(|()| fold.finish())
}

pub const REDUCE_WINDOW: Definition = Definition::one(reduce_window, Steps::NONE);

/// The inputs are the operand, an initial value, and the window's shape, strides and dilations.
fn reduce_window(node: &Node) -> Result<Array> {
    let combiner = match node.options::<ReduceWindowOptions>().reduce_function {
        ReduceWindowFunction::Add => Combiner::Sum,
        ReduceWindowFunction::Mul => Combiner::Product,
        ReduceWindowFunction::Maximum | ReduceWindowFunction::Any => Combiner::Max,
        ReduceWindowFunction::Minimum | ReduceWindowFunction::All => Combiner::Min,
        other => return Err(Error::unsupported(format!("the function {other} is not covered"))),
    };
    over_every_axis(node, node.input(0)?, combiner, [&node.indices(2)?, &node.indices(3)?, &node.indices(4)?])
}

/// A window with no padding. Each result starts at input 1.
pub fn over_every_axis(
    node: &Node,
    x: &Array,
    combiner: Combiner,
    [sizes, strides, dilations]: [&[i64]; 3],
) -> Result<Array> {
    require!(
        [sizes, strides, dilations].iter().all(|list| list.len() == x.rank()),
        "its window must have {} axes",
        x.rank()
    );
    let slide = |axis: usize| {
        Slide::new(x.shape[axis], shape::size(sizes[axis])?, strides[axis], dilations[axis], Padding::Valid)
    };
    let window = Window { batches: 1, axes: (0..x.rank()).map(slide).collect::<Result<_>>()? };
    let shape = Vec::from_iter(window.axes.iter().map(|axis| axis.output));
    fold_windows(node, Fold::new(node, combiner, &shape)?.starting_at(node.input(1)?)?, x, &window, 1)
}
