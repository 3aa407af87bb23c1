//! The StableHLO ops that have no counterpart among the others, as the StableHLO specification defines them.

use super::fold::{Combiner, Fold};
use super::padding::spread_out;
use super::pooling::over_every_axis;
use super::prelude::*;

pub const PAD: Definition = Definition::one(pad, Steps::NONE);

fn pad(node: &Node) -> Result<Array> {
    let ([x, padding], options) = (node.inputs()?, node.options::<StablehloPadOptions>());
    let dilations = Vec::from_iter(options.interior_padding.iter().map(|between| between.saturating_add(1)));
    require!(
        options.edge_padding_low.len() == options.edge_padding_high.len(),
        "its paddings differ in length"
    );
    let amounts =
        options.edge_padding_low.iter().zip(&options.edge_padding_high).map(|(low, high)| [*low, *high]);
    spread_out(node, x, &dilations, &Vec::from_iter(amounts), padding)
}

pub const REDUCE_WINDOW: Definition = Definition::one(reduce_window, Steps::NONE);

/// It dilates and pads its operand with the initial value, and then slides a window over it.
fn reduce_window(node: &Node) -> Result<Array> {
    let ([x, initial], options) = (node.inputs()?, node.options::<StablehloReduceWindowOptions>());
    let or_ones = |list: Vec<i64>| if list.is_empty() { vec![1; x.rank()] } else { list };
    let amounts = if options.padding.is_empty() {
        vec![[0, 0]; x.rank()]
    } else {
        require!(options.padding.len() == 2 * x.rank(), "its padding must have {} axes", x.rank());
        options.padding.as_chunks().0.into()
    };
    let padded = spread_out(node, x, &or_ones(options.base_dilations), &amounts, initial)?;
    let window = [
        &options.window_dimensions[..],
        &or_ones(options.window_strides),
        &or_ones(options.window_dilations),
    ];
    match combiner(node, options.body_subgraph_index)? {
        Combiner::Replace => Err(Error::unsupported("its body depends on the order of the elements")),
        combiner => over_every_axis(node, &padded, combiner, window),
    }
}

pub const GATHER: Definition = Definition::one(gather, Steps::NONE);

/// Each start index picks one slice of the operand. It is moved so that the slice fits.
fn gather(node: &Node) -> Result<Array> {
    let (x, options) = (node.input(0)?, node.options::<StablehloGatherOptions>());
    let sizes = options.slice_sizes.iter().map(|size| shape::size(*size)).collect::<Result<Vec<_>>>()?;
    require!(
        sizes.len() == x.rank() && sizes.iter().zip(&x.shape).all(|(size, length)| size <= length),
        "its slice does not fit its operand"
    );
    let slices = Slices::new(
        node,
        options.index_vector_dim,
        [&options.offset_dims, &options.collapsed_slice_dims, &options.start_index_map],
    )?;
    let shape = slices.shape(&sizes);
    node.budget.admit(&shape)?;
    let clamp = |axis: usize, start: i64| start.clamp(0, (x.shape[axis] - sizes[axis]) as i64);
    let positions = slices.positions(node, &shape, &clamp)?.into_iter().collect::<Option<Vec<_>>>();
    x.take(&shape, &positions.ok_or_else(|| Error::invalid("its slice is outside its operand"))?, None)
}

pub const SCATTER: Definition = Definition::one(scatter, Steps::NONE);

/// The inputs are the operand, the start indices and the updates. An update outside the operand is dropped.
fn scatter(node: &Node) -> Result<Array> {
    let ([x, _, updates], options) = (node.inputs()?, node.options::<StablehloScatterOptions>());
    let slices = Slices::new(
        node,
        options.index_vector_dim,
        [&options.update_window_dims, &options.inserted_window_dims, &options.scatter_dims_to_operand_dims],
    )?;
    let combiner = combiner(node, options.update_computation_subgraph_index)?;
    let targets = slices.positions(node, &updates.shape, &|_, start| start)?;
    if combiner == Combiner::Replace {
        // The order of updates is open, so two for one element have no single result.
        let mut sorted = Vec::from_iter(targets.iter().flatten());
        sorted.sort_unstable();
        node.doubt_if(sorted.windows(2).any(|pair| pair[0] == pair[1]));
    }
    let mut fold = Fold::new(node, combiner, &x.shape)?.starting_at(x)?;
    fold.include(updates, targets.into_iter().enumerate().filter_map(|(from, to)| Some((from, to?))))?;
    fold.finish()
}

/// How the axes of a tensor of slices, which is a gather's result or a scatter's updates, lie in the operand.
struct Slices {
    /// The start indices, with each index along the last axis.
    starts: Vec<i64>,
    batch_shape: Vec<usize>,
    /// For each coordinate of a start index, its axis in the operand.
    start_axes: Vec<usize>,
    /// For each axis of the slices, its axis in the operand. `None` if it goes with an axis of the indices.
    operand_axes: Vec<Option<usize>>,
}

impl Slices {
    fn new(
        node: &Node,
        index_axis: i64,
        [window_axes, dropped_axes, start_axes]: [&[i64]; 3],
    ) -> Result<Self> {
        let ([x, indices], index_axis) = (node.inputs()?, shape::size(index_axis)?);
        require!(
            index_axis <= indices.rank() && window_axes.len() + dropped_axes.len() == x.rank(),
            "its axes do not add up"
        );
        let shape = if index_axis == indices.rank() {
            [&indices.shape[..], &[1]].concat()
        } else {
            indices.shape.clone()
        };
        require!(start_axes.len() <= x.rank(), "its indices have more coordinates than its operand has axes");
        require!(shape[index_axis] == start_axes.len(), "its indices have the wrong number of coordinates");
        let all = node.indices(1)?;
        let starts = shape::lanes(&shape, index_axis).flatten().map(|at| all[at]).collect();
        let batch_shape = shape::without_axis(&shape, index_axis);
        let mut kept = (0..x.rank()).filter(|axis| !dropped_axes.contains(&(*axis as i64)));
        let operand_axis =
            |axis: usize| if window_axes.contains(&(axis as i64)) { kept.next() } else { None };
        let operand_axes = Vec::from_iter((0..batch_shape.len() + window_axes.len()).map(operand_axis));
        require!(operand_axes.iter().flatten().count() == window_axes.len(), "its axes do not add up");
        let start_axes =
            start_axes.iter().map(|axis| shape::index(*axis, x.rank())).collect::<Result<_>>()?;
        Ok(Self { starts, batch_shape, start_axes, operand_axes })
    }

    /// The shape of all slices, if each has these sizes in the operand.
    fn shape(&self, sizes: &[usize]) -> Vec<usize> {
        let mut batches = self.batch_shape.iter();
        self.operand_axes
            .iter()
            .filter_map(|axis| axis.map(|axis| sizes[axis]).or_else(|| batches.next().copied()))
            .collect()
    }

    /// For each element of the slices, its position in the operand if it is inside.
    fn positions(
        &self,
        node: &Node,
        shape: &[usize],
        adjust_start: &dyn Fn(usize, i64) -> i64,
    ) -> Result<Vec<Option<usize>>> {
        let operand = &node.input(0)?.shape;
        let batch_lengths =
            shape.iter().zip(&self.operand_axes).filter(|(_, axis)| axis.is_none()).map(|(length, _)| length);
        require!(
            shape.len() == self.operand_axes.len() && batch_lengths.eq(&self.batch_shape),
            "its updates do not fit its indices"
        );
        node.budget.spend(&[shape::count(shape), 64 + 8 * (shape.len() + operand.len())])?;
        let position = |at: usize| {
            let (mut index, mut batch) = (vec![0; operand.len()], 0);
            for ((coordinate, length), axis) in
                shape::index_of(at, shape).into_iter().zip(shape).zip(&self.operand_axes)
            {
                match axis {
                    Some(axis) => index[*axis] = coordinate as i64,
                    None => batch = batch * length + coordinate,
                }
            }
            for (axis, start) in self.start_axes.iter().zip(&self.starts[batch * self.start_axes.len()..]) {
                index[*axis] += adjust_start(*axis, *start);
            }
            shape::position(&index, operand)
        };
        Ok((0..shape::count(shape)).map(position).collect())
    }
}

/// What a subgraph of two scalars does to them.
fn combiner(node: &Node, body: SubgraphIndex) -> Result<Combiner> {
    use BuiltinOp::*;
    let body = node.context.graph.subgraph(body).ok_or_else(|| Error::invalid("its body is missing"))?;
    let unknown = || Error::unsupported("its body is not one sum, product, maximum or minimum");
    let op = match &body.ops[..] {
        [] if body.inputs.len() == 2 && body.inputs[1..] == body.outputs => return Ok(Combiner::Replace),
        [op] if op.outputs.len() == 1
            && op.outputs == body.outputs
            && (op.inputs.len(), body.inputs.len()) == (2, 2)
            && body.inputs.iter().all(|input| op.inputs.contains(&Some(*input))) =>
        {
            op
        }
        _ => return Err(unknown()),
    };
    let activations = [
        op.options::<AddOptions>().fused_activation_function,
        op.options::<MulOptions>().fused_activation_function,
    ];
    match op.code {
        _ if activations != [Activation::None; 2] => Err(unknown()),
        Add | StablehloAdd => Ok(Combiner::Sum),
        Mul | StablehloMultiply => Ok(Combiner::Product),
        Maximum | StablehloMaximum | LogicalOr => Ok(Combiner::Max),
        Minimum | StablehloMinimum | LogicalAnd => Ok(Combiner::Min),
        _ => Err(unknown()),
    }
}
