//! Non-maximum suppression. The expected values are from `tf.raw_ops.NonMaxSuppressionV4` and `V5`, called with
//! the same inputs and `pad_to_max_output_size=True`.

use tflite_model::tensor::Tensor;
use tflite_model::*;

use crate::{constant, evaluate, float, int};

/// Box 0 overlaps box 1 by a third, and box 2 by three quarters. Box 4 scores too little.
fn inputs(most_boxes: i32) -> Vec<GraphTensor> {
    let boxes = [[0f32, 0., 2., 2.], [0., 1., 2., 3.], [2., 2., 0., 0.5], [5., 5., 6., 6.], [8., 8., 9., 9.]];
    let (most_overlap, least_score) = (constant(&[], &[0.5f32]), constant(&[], &[0.2f32]));
    let scores = constant(&[5], &[0.9f32, 0.8, 0.7, 0.6, 0.1]);
    vec![
        constant(&[5, 4], boxes.as_flattened()),
        scores,
        constant(&[], &[most_boxes]),
        most_overlap,
        least_score,
    ]
}

fn version_5(sigma: f32) -> Vec<Tensor> {
    let inputs = inputs(5).into_iter().chain([constant(&[], &[sigma])]);
    evaluate(Op::new(BuiltinOp::NonMaxSuppressionV5), inputs, [int(&[5]), float(&[5]), int(&[])]).unwrap()
}

#[test]
fn a_box_that_overlaps_a_better_one_is_dropped() {
    let kept = evaluate(Op::new(BuiltinOp::NonMaxSuppressionV4), inputs(4), [int(&[4]), int(&[])]).unwrap();
    assert_all_equal!(kept[0], [0, 1, 3, 0]);
    assert_all_equal!(kept[1], 3);

    let kept = version_5(0.0);
    assert_all_equal!(kept[0], [0, 1, 3, 0, 0]);
    assert_all_close!(kept[1], [0.9, 0.8, 0.6, 0.0, 0.0]);
    assert_all_equal!(kept[2], 3);
}

#[test]
fn soft_suppression_only_lowers_scores() {
    let kept = version_5(0.5);
    assert_all_equal!(kept[0], [0, 1, 3, 2, 0]);
    assert_all_close!(kept[1], [0.9, 0.71587145, 0.6, 0.33987585, 0.0]);
    assert_all_equal!(kept[2], 4);
}
