//! Embeddings, and the ops that turn text into features.

use tflite_exact::Error;
use tflite_model::tensor::Tensor;
use tflite_model::*;

use crate::{constant, declared, evaluate, float, int, strings};

fn table() -> GraphTensor {
    constant(&[3, 2], &[1f32, 2., 10., 20., 100., 200.])
}

fn embed(rows: &[i32], table: GraphTensor) -> Result<Tensor, Error> {
    let output = float(&[rows.len(), table.shape[1]]);
    Ok(evaluate(Op::new(BuiltinOp::EmbeddingLookup), [constant(&[rows.len()], rows), table], [output])?
        .remove(0))
}

#[test]
fn an_embedding_is_a_row_of_its_table() {
    assert_all_equal!(embed(&[2, 0, 2], table()).unwrap(), [[100, 200], [1, 2], [100, 200]]);
    assert_error_matches!(embed(&[3], table()), "index 3 is out of range");
}

#[test]
fn an_integer_table_is_scaled() {
    let bytes = constant(&[2, 2], &[1i8, -2, 3, -4]).quantized_per_channel(0, &[0.5, 10.0]);
    assert_all_equal!(embed(&[1, 0], bytes).unwrap(), [[30.0, -40.0], [0.5, -1.0]]);

    // The rows are 1, 2, 3 and -1, -8, 7. The second starts in the middle of a byte.
    let nibbles = declared(TensorType::Int4, &[2, 3]).with_data(vec![0x21, 0xf3, 0x78]).quantized(2.0, 0);
    assert_all_equal!(embed(&[1, 0], nibbles).unwrap(), [[-2, -16, 14], [2, 4, 6]]);
}

#[test]
fn a_uint8_table_is_not_guessed_at() {
    assert_error_matches!(embed(&[0], constant(&[1, 1], &[200u8]).quantized(1.0, 0)), "not covered");
}

#[test]
fn sparse_embeddings_are_combined() {
    // Result 0 has three times row 0 and four times row 1. Result 1 has nothing, and result 2 has twice row 2.
    let combined = |combiner| {
        let op =
            Op::new(BuiltinOp::EmbeddingLookupSparse).with_options(EmbeddingLookupSparseOptions { combiner });
        let (rows, weights) = (constant(&[3], &[0, 1, 2]), constant(&[3], &[3f32, 4., 2.]));
        let (coordinates, shape) = (constant(&[3, 2], &[0, 0, 0, 1, 2, 0]), constant(&[2], &[3, 2]));
        evaluate(op, [rows, coordinates, shape, weights, table()], [float(&[3, 2])]).unwrap().remove(0)
    };
    assert_all_close!(combined(CombinerType::Sum), [[43, 86], [0, 0], [200, 400]]);
    assert_all_close!(combined(CombinerType::Mean), [[43. / 7., 86. / 7.], [0., 0.], [100., 200.]]);
    assert_all_close!(combined(CombinerType::Sqrtn), [[43. / 5., 86. / 5.], [0., 0.], [100., 200.]]);
}

#[test]
fn a_missing_key_gives_zeros() {
    let inputs = [constant(&[3], &[9, 4, -5]), constant(&[3], &[-5, 0, 9]), table()];
    let outputs = [float(&[3, 2]), declared(TensorType::Uint8, &[3])];
    let found = evaluate(Op::new(BuiltinOp::HashtableLookup), inputs, outputs).unwrap();
    assert_all_equal!(found[0], [[100, 200], [0, 0], [1, 2]]);
    assert_all_equal!(found[1], [1, 0, 1]);
}

/// `tf.fingerprint([struct.pack("<fi", seed, item)])`, read as an int64, in units of 10¹⁸:
///
/// | seed | item 10 | item 20 | their sum | 3 × the first + the second |
/// | --- | --- | --- | --- | --- |
/// | 1 | 8.9 | 3.0 | positive | positive |
/// | 2 | -4.6 | 6.7 | positive | negative |
/// | 3 | -3.6 | 4.6 | positive | negative |
/// | 4 | 4.1 | -8.0 | negative | positive |
#[test]
fn a_projection_has_the_signs_of_sums_of_fingerprints() {
    let project = |r#type, weights: Option<GraphTensor>| {
        let op = Op::new(BuiltinOp::LshProjection).with_options(LshProjectionOptions { r#type });
        let inputs = [constant(&[2, 2], &[1f32, 2., 3., 4.]), constant(&[2], &[10, 20])];
        evaluate(op, inputs.into_iter().chain(weights), [int(&[])]).unwrap().remove(0)
    };
    assert_all_equal!(project(LshProjectionType::Dense, None), [1, 1, 1, 0]);
    assert_all_equal!(project(LshProjectionType::Dense, Some(constant(&[2], &[3f32, 1.]))), [1, 0, 0, 1]);
    assert_all_equal!(project(LshProjectionType::Sparse, None), [0b11, 4 + 0b10]);
}

fn skip_grams(sentence: &str, options: SkipGramOptions) -> Result<Tensor, Error> {
    let op = Op::new(BuiltinOp::SkipGram).with_options(options);
    Ok(evaluate(op, [strings(&[sentence])], [declared(TensorType::String, &[1])])?.remove(0))
}

#[test]
fn skip_grams_may_leave_words_out() {
    let pairs = SkipGramOptions { ngram_size: 2, max_skip_size: 1, include_all_ngrams: false };
    assert_all_equal!(skip_grams(" a b\tc  d", pairs).unwrap(), ["a b", "a c", "b c", "b d", "c d"]);
    let up_to_pairs = SkipGramOptions { ngram_size: 2, max_skip_size: 0, include_all_ngrams: true };
    assert_all_equal!(skip_grams("a b c", up_to_pairs).unwrap(), ["a b", "a", "b c", "b", "c"]);
}

#[test]
fn too_many_skip_grams_are_refused() {
    let every_subset = SkipGramOptions { ngram_size: 64, max_skip_size: 64, include_all_ngrams: true };
    assert_error_matches!(
        skip_grams(&format!("{} ", "a".repeat(1000)).repeat(64), every_subset),
        "too much memory"
    );
}
