//! Matrix multiplications.

use super::prelude::*;
use super::products::{Products, add_dot_products, finish};

pub const FULLY_CONNECTED: Definition = Definition::one(fully_connected, Steps::ONE);

/// The weights are output units, then depth. The input is cut into rows of that depth.
fn fully_connected(node: &Node) -> Result<Array> {
    let ([x, weights], options) = (node.inputs()?, node.options::<FullyConnectedOptions>());
    if options.weights_format != WeightsFormat::Default
        || options.quant_spec.is_some_and(|spec| !spec.is_empty())
    {
        return Err(Error::unsupported("this layout of its weights is not covered"));
    }
    let ([units, depth], (last, leading)) = (weights.dims()?, x.split_last()?);
    require!(last == depth || !options.keep_num_dims, "its input does not fit its weights");
    let rows = if last == depth { shape::count(leading) } else { x.len().checked_div(depth).unwrap_or(0) };
    let mut sums = times_weights(node, &x.reshaped(&[rows, depth])?, 1)?;
    if options.keep_num_dims {
        sums = sums.reshaped(&[leading, &[units]].concat())?;
    }
    finish(node, sums, 2, options.fused_activation_function)
}

/// `x` times the transpose of the op's input `weights_input`.
pub fn times_weights(node: &Node, x: &Array, weights_input: usize) -> Result<Array> {
    let weights = node.input(weights_input)?;
    weights.dims::<2>()?;
    times_transposed(node, x, weights, weights_input)
}

pub const BATCH_MATMUL: Definition = Definition::one(batch_matmul, Steps { usual: 1.0, int16: 1.5 });

fn batch_matmul(node: &Node) -> Result<Array> {
    let ([x, y], options) = (node.inputs()?, node.options::<BatchMatMulOptions>());
    require!(x.rank() >= 2 && y.rank() >= 2, "its operands must have at least 2 axes");
    let transposed = |matrices: &Array| {
        let mut order = Vec::from_iter(0..matrices.rank());
        order.swap(matrices.rank() - 1, matrices.rank() - 2);
        node.transpose(matrices, &order)
    };
    let x = if options.adj_x { transposed(x)? } else { x.clone() };
    let y = if options.adj_y { y.clone() } else { transposed(y)? };
    times_transposed(node, &x, &y, 1)
}

/// The dot product of each row of `x` with each row of `y`. The axes before the last two are broadcast.
fn times_transposed(node: &Node, x: &Array, y: &Array, weights_input: usize) -> Result<Array> {
    let matrices = x.shape.split_last_chunk().zip(y.shape.split_last_chunk());
    let ((x_batches, &[rows, depth]), (y_batches, &[columns, y_depth])) =
        matrices.ok_or_else(|| Error::invalid("an operand is not a matrix"))?;
    require!(depth == y_depth, "rows of {depth} cannot be multiplied with columns of {y_depth}");
    let batches = shape::broadcast(x_batches, y_batches)?;
    let shape = [&batches[..], &[rows, columns]].concat();
    Products { x, weights: y, weights_input, shape: &shape, terms: depth }.sum(node, &|x, y, result| {
        let [x_matrices, y_matrices] = [x_batches, y_batches]
            .map(|operand_batches| shape::broadcast_positions(operand_batches, &batches));
        for (at, sums) in result.chunks_mut(columns).enumerate() {
            let row = &x[(x_matrices[at / rows] * rows + at % rows) * depth..][..depth];
            add_dot_products(sums, row, &y[y_matrices[at / rows] * columns * depth..]);
        }
    })
}
