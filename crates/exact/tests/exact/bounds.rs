//! Ways of computing an op that its bounds must allow.

use tflite_model::tensor::Tensor;
use tflite_model::*;

use crate::{declared, exact, float};

/// The exact value and the bound of each result.
fn bounds(op: BuiltinOp, input: GraphTensor, output: GraphTensor, values: Tensor) -> Vec<(f64, f64)> {
    let results = exact(&Graph::single_op(Op::new(op), [input], [output])).run(&[values]).unwrap();
    results[0].bounds().unwrap().numbers().collect()
}

#[test]
fn dequantize_may_count_up_from_the_bottom_of_its_range() {
    let (scale, raw) = (0.052588146f32, Vec::from_iter(i8::MIN..=i8::MAX));
    for zero_point in [0, 62, 127] {
        let input = declared(TensorType::Int8, &[256]).quantized(scale, zero_point);
        let allowed =
            bounds(BuiltinOp::Dequantize, input, float(&[256]), Tensor::from_values([256], &raw).unwrap());
        let [least, greatest] = [-128, 127].map(|end| (end - zero_point) as f32 * scale);
        for (steps, (right, bound)) in allowed.into_iter().enumerate() {
            let got = least + steps as f32 * ((greatest - least) / 255.0);
            assert!(
                (f64::from(got) - right).abs() <= bound && bound < 1e-3 * f64::from(scale),
                "{steps}, {zero_point}"
            );
        }
    }
}

#[test]
fn the_segments_of_an_int16_table_follow_the_zero_point() {
    // A table has an entry for every 128th stored integer, whatever that stands for.
    let (scale, step, zero_point) = (1e-3, 1e-3, -20_037);
    let raw = Vec::from_iter(-19_900..-19_000i16);
    let input = declared(TensorType::Int16, &[900]).quantized(scale as f32, zero_point);
    let output = declared(TensorType::Int16, &[900]).quantized(step as f32, 0);
    let allowed = bounds(BuiltinOp::Log, input, output, Tensor::from_values([900], &raw).unwrap());
    let entry = |raw: i64| ((raw - zero_point) as f64 * scale).ln() / step;
    for (raw, (right, bound)) in raw.into_iter().map(i64::from).zip(allowed) {
        let start = raw - raw.rem_euclid(128);
        let got = entry(start) + (entry(start + 128) - entry(start)) * (raw - start) as f64 / 128.0;
        assert!((got - right).abs() <= bound, "{raw}: {got} for {right}, within {bound}");
    }
}

#[test]
fn in_half_precision_a_product_may_overflow_though_its_sum_does_not() {
    let weights = crate::constant(&[2, 2], &[300f32, -100.0, 100.0, -50.0]);
    let graph =
        Graph::single_op(Op::new(BuiltinOp::FullyConnected), [float(&[1, 2]), weights], [float(&[1, 2])]);
    let x = Tensor::from_values([1, 2], &[300f32, 400.0]).unwrap();
    let results = tflite_exact::Evaluator::new(&graph, Default::default(), true).invoke(&[x]).unwrap();
    let is_free = results[0].bounds().unwrap().numbers().map(|(_, bound)| bound.is_infinite());
    assert_eq!(Vec::from_iter(is_free), [true, false]);
}
