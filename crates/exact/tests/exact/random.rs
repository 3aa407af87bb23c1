//! Random numbers.

use tflite_model::*;

use crate::{constant, declared, evaluate, exact, float, int};

fn seeded(op: BuiltinOp) -> Op {
    Op::new(op).with_options(RandomOptions { seed: 7, seed2: 11 })
}

/// The numbers come in blocks of four, and the second invoke starts at the next block.
#[test]
fn seeded_floats_are_tensorflows() {
    let three = |op| exact(&Graph::single_op(seeded(op), [constant(&[1], &[3])], [float(&[3])]));

    // tf.raw_ops.RandomUniform(shape=[8], dtype=tf.float32, seed=7, seed2=11)
    let stream = [0.02318633, 0.09948754, 0.5691265, 0.58422816, 0.46582305, 0.27705932, 0.92926884];
    let mut uniform = three(BuiltinOp::RandomUniform);
    assert_all_close!(uniform.run(&[]).unwrap()[0], stream[..3]);
    assert_all_close!(uniform.run(&[]).unwrap()[0], stream[4..]);

    // tf.raw_ops.RandomStandardNormal, with the same arguments.
    let stream = [1.6056037, 2.2249544, -0.53603446, -0.9164999, 1.2182597, -0.20914607, 0.27179104];
    let mut normal = three(BuiltinOp::RandomStandardNormal);
    assert_all_close!(normal.run(&[]).unwrap()[0], stream[..3]);
    assert_all_close!(normal.run(&[]).unwrap()[0], stream[4..]);
}

/// Two calls of a `tf.function` of `tf.raw_ops.Multinomial(logits=…, num_samples=5, seed=7, seed2=11)`.
#[test]
fn seeded_classes_are_tensorflows() {
    let inputs = [constant(&[2, 4], &[0., 1., 2., f32::NEG_INFINITY, 1., 0., 0., 1.]), constant(&[], &[5])];
    let mut classes = exact(&Graph::single_op(seeded(BuiltinOp::Multinomial), inputs, [int(&[2, 5])]));
    assert_all_equal!(classes.run(&[]).unwrap()[0], [[1, 2, 2, 2, 1], [3, 0, 0, 0, 1]]);
    assert_all_equal!(classes.run(&[]).unwrap()[0], [[2, 2, 1, 2, 2], [3, 0, 0, 1, 0]]);
}

#[test]
fn other_floats_are_not_guessed_at() {
    let output = declared(TensorType::Float64, &[1]);
    assert_error_matches!(
        evaluate(seeded(BuiltinOp::RandomUniform), [constant(&[1], &[1])], [output]),
        "float32 only"
    );
}

/// `tensorflow.compiler.tf2xla.python.xla.rng_bit_generator(algorithm, state, shape, dtype)`, compiled by XLA.
#[test]
fn random_bits_are_xlas() {
    let generate = |algorithm, state: &[u64], output| {
        let op = Op::new(BuiltinOp::StablehloRngBitGenerator)
            .with_options(StablehloRngBitGeneratorOptions { algorithm });
        let outputs = [declared(TensorType::Uint64, &[state.len()]), output];
        evaluate(op, [constant(&[state.len()], state)], outputs).unwrap()
    };
    let five_words = || declared(TensorType::Uint32, &[5]);
    assert_all_equal!(
        generate(RngAlgorithm::Philox, &[7, 11], five_words()),
        [vec![7u32, 13], vec![1668513021, 2636116025, 275641046, 1265400818, 2416065315]]
    );
    assert_all_equal!(
        generate(RngAlgorithm::Threefry, &[7, 11], five_words()),
        [vec![7u32, 14], vec![2218545827, 757886286, 1460919419, 1895465418, 2293606280]]
    );
    // The counter carries into its high half.
    assert_all_equal!(
        generate(RngAlgorithm::Philox, &[7, u64::MAX, 13], declared(TensorType::Uint64, &[3])),
        [[7u64, 1, 14], [4023790588352175334, 8592148984578353070, 6871094098142595000]]
    );
}
