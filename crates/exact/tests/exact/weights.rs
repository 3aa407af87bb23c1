//! Constants that are sparse, or that have four bits and many scales.

use half::f16;
use tflite_exact::Error;
use tflite_model::tensor::Tensor;
use tflite_model::*;

use crate::{constant, declared, evaluate, exact, float};

fn dense(dense_size: i32) -> DimensionMetadata {
    DimensionMetadata { format: DimensionType::Dense, dense_size, ..Default::default() }
}

fn compressed(segments: &[i32], indices: &[u8]) -> DimensionMetadata {
    DimensionMetadata {
        format: DimensionType::SparseCsr,
        array_segments: Int32Vector { values: segments.into() }.into(),
        array_indices: Uint8Vector { values: indices.into() }.into(),
        ..Default::default()
    }
}

/// A matrix of 2 by 4 that stores the numbers 1, 2, 3 and 4.
fn sparse(order: &[i32], block_map: &[i32], levels: &[DimensionMetadata]) -> GraphTensor {
    let sparsity = SparsityParameters {
        traversal_order: order.into(),
        block_map: block_map.into(),
        dim_metadata: levels.into(),
    };
    GraphTensor { sparsity: Some(sparsity.into()), ..constant(&[2, 4], &[1f32, 2., 3., 4.]) }
}

fn by_rows() -> GraphTensor {
    sparse(&[0, 1], &[], &[dense(2), compressed(&[0, 1, 4], &[2, 0, 1, 3])])
}

fn by_pairs() -> GraphTensor {
    sparse(&[0, 1, 2], &[1], &[dense(2), compressed(&[0, 1, 2], &[1, 0]), dense(2)])
}

fn densify(matrix: GraphTensor) -> Result<Tensor, Error> {
    Ok(evaluate(Op::new(BuiltinOp::Densify), [matrix], [float(&[2, 4])])?.remove(0))
}

#[test]
fn what_a_sparse_constant_leaves_out_is_zero() {
    assert_all_equal!(densify(by_rows()).unwrap(), [[0, 0, 1, 0], [2, 3, 0, 4]]);
    assert_all_equal!(densify(by_pairs()).unwrap(), [[0, 0, 1, 2], [3, 4, 0, 0]]);
    let by_columns = sparse(&[1, 0], &[], &[compressed(&[0, 2], &[0, 3]), dense(2)]);
    assert_all_equal!(densify(by_columns).unwrap(), [[1, 0, 0, 3], [2, 0, 0, 4]]);
    let by_squares =
        sparse(&[0, 1, 2, 3], &[0, 1], &[dense(1), compressed(&[0, 1], &[1]), dense(2), dense(2)]);
    assert_all_equal!(densify(by_squares).unwrap(), [[0, 0, 1, 2], [0, 0, 3, 4]]);
}

#[test]
fn a_damaged_sparse_constant_is_refused() {
    for (order, columns) in [
        ([0, 1], compressed(&[0, 1], &[0])),
        ([0, 1], compressed(&[0, 2, 1], &[0, 1])),
        ([0, 1], compressed(&[0, 1, i32::MAX], &[0])),
        ([0, 1], compressed(&[-1, 0, 1], &[0])),
        ([0, 1], compressed(&[0, 1, 1], &[4])),
        ([0, 1], compressed(&[0, 2, 2], &[1, 1])),
        ([0, 0], compressed(&[0, 1, 1], &[0])),
    ] {
        assert_error_matches!(
            densify(sparse(&order, &[], &[dense(2), columns])),
            "sparse constant is damaged"
        );
    }
}

/// Each weight lands in a decimal digit of its own.
fn fully_connected(weights: GraphTensor) -> Graph {
    let x = constant(&[1, 4], &[1000f32, 100., 10., 1.]);
    Graph::single_op(Op::new(BuiltinOp::FullyConnected), [x, weights], [float(&[1, 2])])
}

#[test]
fn fully_connected_takes_sparse_weights() {
    assert_all_equal!(exact(&fully_connected(by_rows())).run(&[]).unwrap()[0], [[10, 2304]]);
    assert_all_equal!(exact(&fully_connected(by_pairs())).run(&[]).unwrap()[0], [[12, 3400]]);
}

/// The rows are 1, 2, 3, 4 and -1, -2, -3, -4.
fn nibbles() -> GraphTensor {
    declared(TensorType::Int4, &[2, 4]).with_data(vec![0x21, 0x43, 0xef, 0xcd])
}

/// Gives each two values of the op's second input a scale of their own.
fn with_block_scales(mut graph: Graph, scales: &[f32]) -> Result<Tensor, Error> {
    let (main, scales) = (graph.main_mut(), Vec::from_iter(scales.iter().copied().map(f16::from_f32)));
    let scales = main.add_tensor(constant(&[2, scales.len() / 2], &scales));
    main.tensors[1] = main.tensors[1].clone().quantized_blockwise(2, scales);
    Ok(exact(&graph).run(&[])?.remove(0))
}

#[test]
fn four_bit_weights_have_a_scale_for_each_channel_or_block() {
    let per_channel = fully_connected(nibbles().quantized_per_channel(0, &[1.0, 2.0]));
    assert_all_equal!(exact(&per_channel).run(&[]).unwrap()[0], [[1234, -2468]]);
    assert_all_equal!(
        with_block_scales(fully_connected(nibbles()), &[1., 2., 3., 1.]).unwrap(),
        [[1268, -3634]]
    );

    let embedding = Graph::single_op(
        Op::new(BuiltinOp::EmbeddingLookup),
        [constant(&[1], &[1]), nibbles()],
        [float(&[1, 4])],
    );
    assert_all_equal!(with_block_scales(embedding, &[1., 2., 3., 1.]).unwrap(), [[-3, -6, -3, -4]]);
}

#[test]
fn the_wrong_number_of_block_scales_is_refused() {
    assert_error_matches!(
        with_block_scales(fully_connected(nibbles()), &[1.0; 8]),
        "blocks do not each have"
    );
}

#[test]
fn a_float16_denormal_may_be_flushed_unless_it_is_first_converted() {
    let [denormal, large] = [1e-5, 100.0].map(|number| constant(&[1], &[f16::from_f32(number)]));
    let may_be_zero =
        |results: Vec<Tensor>| results[0].bounds().unwrap().numbers().all(|(exact, bound)| bound >= exact);
    let product = [declared(TensorType::Float16, &[1])];
    assert!(may_be_zero(evaluate(Op::new(BuiltinOp::Mul), [denormal.clone(), large], product).unwrap()));
    assert!(!may_be_zero(evaluate(Op::new(BuiltinOp::Dequantize), [denormal], [float(&[1])]).unwrap()));
}

#[test]
fn scalar_weights_beside_a_bias_are_refused() {
    let inputs = [constant(&[1, 1], &[1f32]), constant(&[], &[1f32]), constant(&[1], &[1f32])];
    assert_error_matches!(
        evaluate(Op::new(BuiltinOp::FullyConnected), inputs, [float(&[1])]),
        "must have 2 axes"
    );
}
