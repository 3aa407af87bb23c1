//! The StableHLO ops that move and combine elements.

use tflite_model::tensor::Tensor;
use tflite_model::*;

use crate::{binary, calling, constant, evaluate, exact, float};

/// The element in row `r` and column `c`, counting from 1, is `10 × r + c`.
fn grid() -> GraphTensor {
    constant(&[3, 3], &[11f32, 12., 13., 21., 22., 23., 31., 32., 33.])
}

fn gather(options: StablehloGatherOptions, starts: GraphTensor) -> Tensor {
    evaluate(Op::new(BuiltinOp::StablehloGather).with_options(options), [grid(), starts], [float(&[])])
        .unwrap()
        .remove(0)
}

#[test]
fn a_gathered_slice_is_moved_until_it_fits() {
    // A start is a column and then a row, and each slice is two elements of one row.
    let options = StablehloGatherOptions {
        offset_dims: vec![1],
        collapsed_slice_dims: vec![0],
        start_index_map: vec![1, 0],
        index_vector_dim: 1,
        slice_sizes: vec![1, 2],
        ..Default::default()
    };
    assert_all_equal!(
        gather(options, constant(&[3, 2], &[0, 2, 2, 0, -1, 1])),
        [[31, 32], [12, 13], [21, 22]]
    );
}

#[test]
fn a_start_of_one_number_needs_no_axis() {
    let columns = StablehloGatherOptions {
        offset_dims: vec![0],
        collapsed_slice_dims: vec![1],
        start_index_map: vec![1],
        index_vector_dim: 1,
        slice_sizes: vec![3, 1],
        ..Default::default()
    };
    assert_all_equal!(gather(columns, constant(&[2], &[2, 0])), [[13, 11], [23, 21], [33, 31]]);
}

/// Combines the rows (1, 2), (3, 4) and (5, 6) into the start of these rows of the grid.
fn scatter(rows: [i32; 3], body: Subgraph) -> Graph {
    let op = Op::new(BuiltinOp::StablehloScatter).with_options(StablehloScatterOptions {
        update_window_dims: vec![1],
        inserted_window_dims: vec![0],
        scatter_dims_to_operand_dims: vec![0],
        index_vector_dim: 1,
        update_computation_subgraph_index: SubgraphIndex(1),
        ..Default::default()
    });
    let inputs = [grid(), constant(&[3, 1], &rows), constant(&[3, 2], &[1f32, 2., 3., 4., 5., 6.])];
    calling(Graph::single_op(op, inputs, [float(&[3, 3])]), [body])
}

#[test]
fn scattered_updates_are_combined_by_the_body() {
    let added = exact(&scatter([2, 0, 2], binary(BuiltinOp::StablehloAdd))).run(&[]).unwrap();
    assert_all_equal!(added[0], [[14, 16, 13], [21, 22, 23], [37, 40, 33]]);

    // This body gives its second argument. The update for row 7 is dropped.
    let second = Subgraph { ops: Vec::new(), outputs: vec![1], ..binary(BuiltinOp::StablehloAdd) };
    let replaced = exact(&scatter([1, 7, 0], second)).run(&[]).unwrap();
    assert_all_equal!(replaced[0], [[5, 6, 13], [1, 2, 23], [31, 32, 33]]);
}

#[test]
fn a_body_that_depends_on_the_order_is_not_guessed_at() {
    assert_error_matches!(exact(&scatter([0, 0, 0], binary(BuiltinOp::Sub))).run(&[]), "its body is not");
}

#[test]
fn padding_goes_between_elements_and_may_be_negative() {
    let op = Op::new(BuiltinOp::StablehloPad).with_options(StablehloPadOptions {
        edge_padding_low: vec![-2, -1],
        edge_padding_high: vec![1, 0],
        interior_padding: vec![0, 1],
    });
    let padded = evaluate(op, [grid(), constant(&[], &[9f32])], [float(&[2, 4])]).unwrap();
    assert_all_equal!(padded[0], [[9, 32, 9, 33], [9, 9, 9, 9]]);
}

#[test]
fn a_window_slides_over_the_dilated_and_padded_operand() {
    let op = Op::new(BuiltinOp::StablehloReduceWindow).with_options(StablehloReduceWindowOptions {
        window_dimensions: vec![2, 3],
        window_strides: vec![1, 3],
        base_dilations: vec![1, 2],
        window_dilations: vec![2, 1],
        padding: vec![0, 0, 1, 0],
        body_subgraph_index: SubgraphIndex(1),
    });
    let graph = Graph::single_op(op, [grid(), constant(&[], &[0f32])], [float(&[1, 2])]);
    // The first row becomes 0, 11, 0, 12, 0, 13. Each window has half of that row, and half of the last.
    let sums = exact(&calling(graph, [binary(BuiltinOp::StablehloAdd)])).run(&[]).unwrap();
    assert_all_equal!(sums[0], [[11 + 31, 12 + 13 + 32 + 33]]);
}

#[test]
fn each_window_starts_at_the_initial_value() {
    let reduce = |reduce_function, initial: f32| {
        let op = Op::new(BuiltinOp::ReduceWindow).with_options(ReduceWindowOptions { reduce_function });
        let [size, strides, dilations] = [[1i64, 2], [2, 1], [1, 2]].map(|pair| constant(&[2], &pair));
        evaluate(op, [grid(), constant(&[], &[initial]), size, strides, dilations], [float(&[2, 1])])
            .unwrap()
            .remove(0)
    };
    assert_all_equal!(reduce(ReduceWindowFunction::Add, 100.0), [[100 + 11 + 13], [100 + 31 + 33]]);
    assert_all_equal!(reduce(ReduceWindowFunction::Mul, 1.0), [[11 * 13], [31 * 33]]);
    assert_all_equal!(reduce(ReduceWindowFunction::Maximum, 20.0), [[20], [33]]);
    assert_all_equal!(reduce(ReduceWindowFunction::Minimum, 20.0), [[11], [20]]);
}
