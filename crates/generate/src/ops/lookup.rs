//! Tables of embeddings, and the ops that make their keys.

use super::prelude::*;

pub fn embedding_lookup(d: &mut Draw) {
    d.never(Size::Empty);
    let weights = d.form.weights.unwrap_or_default();
    let has_ragged_rows = is_packed(weights) && d.is_beyond(Beyond::PackedRow);
    let mut shape = d.shape(2..=if is_packed(weights) { 2 } else { 3 });
    let lookups = std::mem::replace(&mut shape[0], d.random.between(2, 9));
    let lookups = if d.is_beyond(Beyond::Empty) { 0 } else { lookups };
    let is_blockwise = weights == Int4
        && !has_ragged_rows
        && d.option("layout", &["dense", "dense", "blockwise"]) == "blockwise";
    shape[1] = shape[1].next_multiple_of(if is_blockwise {
        32
    } else if is_packed(weights) {
        8 / bits(weights)
    } else {
        1
    }) + usize::from(has_ragged_rows);
    let groups = if is_blockwise {
        d.weight_blocks([shape[0], shape[1]], 32)
    } else if d.form.is_hybrid() {
        d.weight_groups(0)
    } else {
        Groups::Whole
    };
    let table = d.weights(&shape, 1, groups);
    d.mostly_constant("second", table);
    let (ids, y) = (d.integers("ids", Int32, &[lookups], 0, shape[0] as i64 - 1), d.output_like(table));
    d.apply(&[ids, table], &[y]);
}

pub fn embedding_lookup_sparse(d: &mut Draw) {
    d.never(Size::Empty);
    let combiner = d.option("combiner", &[CombinerType::Sum, CombinerType::Mean, CombinerType::Sqrtn]);
    let result = d.shape(2..=3);
    let (buckets, rows) = (result[0], d.random.between(2, 9));
    let entries = 2 * buckets.min(20) + 1;
    let table = d.weights(&with_axis(&result, 0, rows), 1, Groups::Whole);
    let ids = d.integers("ids", Int32, &[entries], 0, rows as i64 - 1);
    let positions = d.varying_parameter("positions", Int32, &[entries, 2], move |random| {
        let mut owners = Vec::from_iter((1..entries).map(|_| random.below(buckets)).chain([buckets - 1]));
        owners.sort_unstable();
        owners.into_iter().zip(0..).flat_map(|(bucket, entry)| [bucket as i64, entry]).collect()
    });
    let inputs = [
        ids,
        positions,
        d.sizes("shape", Int32, &[buckets, entries]),
        d.input(&[entries], POSITIVE.tame()),
        table,
    ];
    let y = d.output();
    d.apply_with(EmbeddingLookupSparseOptions { combiner }, &inputs, &[y]);
}

pub fn hashtable_lookup(d: &mut Draw) {
    d.never(Size::Empty);
    let (result, rows) = (d.shape(1..=if d.form.main == String { 1 } else { 3 }), d.random.between(2, 12));
    let table = d.input(&with_axis(&result, 0, rows), ANY);
    // About half of the wanted keys are in the table.
    let keys = d.varying_parameter("keys", Int32, &[rows], move |random| {
        random.subset(rows, 2 * rows).into_iter().map(|key| key as i64 - 3).collect()
    });
    let wanted = d.integers("wanted", Int32, &result[..1], -3, 2 * rows as i64 - 4);
    let outputs = [d.output(), d.output_of(Uint8)];
    d.apply(&[wanted, keys, table], &outputs);
}

pub fn lsh_projection(d: &mut Draw) {
    d.never_long();
    d.never(Size::Empty);
    let r#type = d.option("projection", &[LshProjectionType::Dense, LshProjectionType::Sparse]);
    let shape = d.short_axes(d.pick("rank", &[1, 2, 3]), 24);
    let (items, seeds) = (d.input(&shape, ANY.tame()), [d.width(), d.random.between(2, 12)]);
    let seeds = d.input_of("seeds", Float32, &seeds, ANY.tame());
    let mut inputs = vec![d.mostly_constant("seeds", seeds), items];
    if d.flag("weighted") {
        inputs.push(d.input_of("weights", Float32, &shape[..1], ANY.tame()));
    }
    let y = d.output_of(Int32);
    d.apply_with(LshProjectionOptions { r#type }, &inputs, &[y]);
}

pub fn skip_gram(d: &mut Draw) {
    d.never_long();
    let options = SkipGramOptions {
        ngram_size: d.option("words", &[1, 2, 3]),
        max_skip_size: d.option("skip", &[0, 1, 2]),
        include_all_ngrams: d.flag("all"),
    };
    let length = d.width();
    d.class("length", length);
    let word = |random: &mut Random| {
        format!("w{}{}", random.below(100), random.one_of(&[" ", " ", "  ", "\t", "\n"]))
    };
    let indent = d.option("indent", &[0, 0, 1, 2]);
    let sentence = d.custom("x", String, &[1], move |random| {
        Elements::Strings(vec![
            (" ".repeat(indent) + &std::string::String::from_iter((0..length).map(|_| word(random)))).into(),
        ])
    });
    let y = d.output();
    d.apply_with(options, &[sentence], &[y]);
}
