//! Embeddings, and the ops that turn text into features.

use bytes::Bytes;

use super::fold::{Combiner, total};
use super::gather::along_axis;
use super::prelude::*;
use super::resources::find_keys;
use crate::shape::PADDING;
use crate::storage::is_quantized;

pub const EMBEDDING_LOOKUP: Definition = Definition::one(embedding_lookup, Steps::NONE);

/// The inputs are the row numbers and the table.
fn embedding_lookup(node: &Node) -> Result<Array> {
    let (rows, table) =
        (rows_of(node, 1, &node.input(0)?.shape, &node.indices(0)?)?, node.input_storage(1)?.tensor);
    if !is_quantized(table) || is_quantized(node.output_storage()?.tensor) {
        return Ok(rows);
    } else if table.tensor_type == TensorType::Uint8 {
        // Old converters stored signed bytes under this type.
        return Err(Error::unsupported("a uint8 table with float values is an old form that is not covered"));
    }
    rows.map_in_place(|x| node.float.round(2.0, x))
}

fn rows_of(node: &Node, table: usize, shape: &[usize], rows: &[i64]) -> Result<Array> {
    let table = node.input(table)?;
    along_axis(node, table, shape::axis(0, table.rank())?, 0, shape, rows)
}

pub const EMBEDDING_LOOKUP_SPARSE: Definition = Definition::one(embedding_lookup_sparse, Steps::NONE);

/// The inputs are the row numbers, their coordinates in a sparse tensor, its shape, their weights, and the table.
/// The weighted rows are combined along the last axis of that sparse tensor.
fn embedding_lookup_sparse(node: &Node) -> Result<Array> {
    let (ids, coordinates, sparse_shape, weights) =
        (node.indices(0)?, node.indices(1)?, node.sizes(2)?, node.input(3)?.reals()?);
    let rows = rows_of(node, 4, &[ids.len()], &ids)?;
    let (_, buckets) =
        sparse_shape.split_last().ok_or_else(|| Error::invalid("its sparse tensor has no axis"))?;
    require!(
        weights.len() == ids.len() && node.input(1)?.shape == [ids.len(), sparse_shape.len()],
        "its inputs differ in length"
    );
    let (shape, width) = ([buckets, &rows.shape[1..]].concat(), shape::count(&rows.shape[1..]));
    node.budget.admit(&shape)?;
    let bucket =
        |index| shape::position(index, buckets).ok_or_else(|| Error::invalid("an index is out of range"));
    let mut entries = coordinates
        .chunks(sparse_shape.len())
        .map(bucket)
        .zip(0..)
        .map(|(bucket, entry)| Ok((bucket?, entry)))
        .collect::<Result<Vec<_>>>()?;
    // Kernels may rely on the convention that a sparse tensor is sorted.
    node.doubt_if(!entries.is_sorted());
    entries.sort_unstable();
    let (rows, combiner) = (rows.reals()?, node.options::<EmbeddingLookupSparseOptions>().combiner);
    node.build(&shape, |at| {
        let [first, end] =
            [at / width, at / width + 1].map(|bucket| entries.partition_point(|entry| entry.0 < bucket));
        let members = &entries[first..end];
        let sum = |term: &dyn Fn(usize) -> Real| {
            total(node, Combiner::Sum, members.iter().map(|(_, member)| weights[*member] * term(*member)))
        };
        let weighted = sum(&|member| rows[member * width + at % width]);
        Ok(match combiner {
            _ if members.is_empty() => Real::ZERO,
            CombinerType::Mean => weighted / sum(&|_| Real::ONE),
            CombinerType::Sqrtn => weighted / sum(&|member| weights[member]).monotone(libm::sqrt),
            CombinerType::Sum => weighted,
            other => return Err(Error::unsupported(format!("the combiner {other} is not covered"))),
        })
    })
}

pub const HASHTABLE_LOOKUP: Definition = Definition::many(hashtable_lookup, Steps::NONE);

/// The inputs are the wanted keys, all keys and their rows. It gives the rows, and 1 for each key that it found.
fn hashtable_lookup(node: &Node) -> Result<Vec<Array>> {
    let [wanted, keys, table] = node.inputs()?;
    require!(table.shape.first() == Some(&keys.len()), "its keys and its rows differ in number");
    // The op requires keys in rising order, and a kernel may miss others.
    node.doubt_if(!keys.ints()?.is_sorted_by(|a, b| a.value < b.value));
    let found = find_keys(node, keys, wanted)?;
    let row =
        |axis: usize, at: i64| if axis > 0 { at } else { i64::try_from(found[at as usize]).unwrap_or(-1) };
    let rows = node.pick(table, &shape::with_axis(&table.shape, 0, found.len()), None, &row)?;
    Ok(vec![rows, Array::vector(found.iter().map(|position| Int::exact(*position != PADDING)))])
}

pub const LSH_PROJECTION: Definition = Definition::one(lsh_projection, Steps::NONE);

/// The inputs are a matrix of seeds, the items and their weights. Each seed gives one bit: whether the weighted
/// sum of the fingerprints of that seed followed by each item is positive.
fn lsh_projection(node: &Node) -> Result<Array> {
    let [seeds, items] = node.inputs()?;
    let ([functions, bits], count) = (seeds.dims()?, items.shape.first().copied().unwrap_or(0));
    let weights = node.optional(2).map(Array::reals).transpose()?;
    require!(
        bits <= 32 && count > 0 && weights.is_none_or(|weights| weights.len() == count),
        "its inputs do not fit together"
    );
    if items.holds::<Bytes>() {
        return Err(Error::unsupported("it is covered for items of a fixed size only"));
    }
    node.doubt_if(!seeds.is_certain() || !items.is_certain());
    let stored = node.input_storage(1)?.tensor_of(items)?;
    let width = stored.bytes().len() / count;
    node.budget.spend(&[seeds.len(), count, 64 + width])?;
    let signs = seeds.map(|seed: Real| {
        let term = |item: usize| {
            let key = [&(seed.value as f32).to_le_bytes(), &stored.bytes()[item * width..][..width]].concat();
            Real::exact(farmhash::fingerprint64(&key).cast_signed() as f64)
                * weights.map_or(Real::ONE, |weights| weights[item])
        };
        let score = total(node, Combiner::Sum, (0..count).map(term));
        Int::boolean(score.value > 0.0, score.is_near(Real::ZERO))
    })?;
    match node.options::<LshProjectionOptions>().r#type {
        LshProjectionType::Dense => signs.reshaped(&[signs.len()]),
        // Each row of bits is one number, in a range of its own.
        LshProjectionType::Sparse => node.build(&[functions], |row| {
            let signs = &signs.ints()?[row * bits..][..bits];
            Ok(Int::from_operands(
                signs.iter().fold(row as i128, |number, sign| 2 * number + sign.value),
                signs,
            ))
        }),
        other => Err(Error::unsupported(format!("the projection {other} is not covered"))),
    }
}

pub const SKIP_GRAM: Definition = Definition::one(skip_gram, Steps::NONE);

/// The runs of words in a sentence that skip at most `max_skip_size` words between any two of theirs. They are in
/// the order of their words' positions, and a run comes after those that it is the start of.
fn skip_gram(node: &Node) -> Result<Array> {
    let SkipGramOptions { ngram_size, max_skip_size, include_all_ngrams } = node.options();
    let (size, reach) = (shape::positive(ngram_size)?, shape::size(max_skip_size)? + 1);
    let sentence = node.input(0)?.take(&[], &[0], None)?.single::<Bytes>()?;
    node.budget.spend(&[sentence.len(), 8])?;
    node.budget.hold(4 * sentence.len())?;
    let words = Vec::from_iter(
        sentence.split(|byte| b" \t\n\x0b\x0c\r".contains(byte)).filter(|word| !word.is_empty()),
    );
    let mut grams = Vec::new();
    // Each entry is a run's text, its number of words, and its last word. The runs are found from last to first.
    let mut waiting = Vec::from_iter(words.iter().enumerate().map(|(last, word)| (word.to_vec(), 1, last)));
    while let Some((text, length, last)) = waiting.pop() {
        for next in (last + 1..words.len()).take(if length < size { reach } else { 0 }) {
            let room = 8 + (text.len() + words[next].len()) / 16;
            node.budget.admit(&[room])?;
            node.budget.hold(room)?;
            waiting.push(([&text, words[next]].join(&b' '), length + 1, next));
        }
        if length == size || include_all_ngrams {
            grams.push(Bytes::from(text));
        }
    }
    grams.reverse();
    Ok(Array::vector(grams))
}
