//! Random numbers. With a seed they are TensorFlow's, and with none only their distribution is known.
//!
//! A second invoke of a uniform or a normal op goes on where the first stopped, as TFLite defines it. A second
//! call in TensorFlow skips far ahead in the same stream.

use std::f64::consts::TAU;

use tflite_model::tensor::{Distribution, Freedom};

use super::prelude::*;

/// No normal number that is made from 23 random bits is farther from zero.
const NORMAL_REACH: f64 = 6.0;

pub const UNIFORM: Definition = Definition::one(uniform, Steps::NONE);

fn uniform(node: &Node) -> Result<Array> {
    let shape = float_shape(node)?;
    let bits = draw(node, shape::count(&shape), 1);
    let numbers = Array::new(
        &shape,
        bits.into_iter().take(shape::count(&shape)).map(|bits| Real::exact(fraction(bits))),
    );
    unless_seeded(node, numbers, Distribution::Uniform, 1.0)
}

pub const STANDARD_NORMAL: Definition = Definition::one(standard_normal, Steps::NONE);

/// Each two uniform numbers give two normal ones, by the Box-Muller transform.
fn standard_normal(node: &Node) -> Result<Array> {
    let shape = float_shape(node)?;
    let bits = draw(node, shape::count(&shape), 1);
    let numbers = bits.as_chunks().0.iter().flat_map(|[first, second]| {
        let (radius, angle) =
            (libm::sqrt(-2.0 * libm::log(fraction(*first).max(1e-7))), TAU * fraction(*second));
        [libm::sin(angle), libm::cos(angle)]
            .map(|part| Real::exact(radius * part).widened(node.float.error(16.0, radius)))
    });
    unless_seeded(
        node,
        Array::new(&shape, numbers.take(shape::count(&shape))),
        Distribution::StandardNormal,
        2.0 * NORMAL_REACH,
    )
}

/// The shape of the result. TensorFlow makes floats of other widths from other bits.
fn float_shape(node: &Node) -> Result<Vec<usize>> {
    if node.output_storage()?.tensor.tensor_type != TensorType::Float32 {
        return Err(Error::unsupported("it is covered for float32 only"));
    }
    let shape = node.sizes(0)?;
    node.budget.admit(&shape).map(|()| shape)
}

pub const MULTINOMIAL: Definition = Definition::one(multinomial, Steps::NONE);

/// The inputs are a row of logits for each batch, and the number of samples. A logit that is not finite is never drawn.
fn multinomial(node: &Node) -> Result<Array> {
    let (logits, samples) = (node.input(0)?, shape::size(node.index(1)?)?);
    let [batches, classes] = logits.dims()?;
    require!(classes > 0, "it has no classes");
    node.budget.admit(&[batches, samples])?;
    let probabilities = Vec::from_iter(logits.reals()?.chunks(classes).map(|row| {
        let finite =
            || row.iter().map(|logit| if logit.value.is_finite() { logit.value } else { f64::NEG_INFINITY });
        let largest = finite().fold(f64::MIN, f64::max);
        let weights = Vec::from_iter(finite().map(|logit| libm::exp(logit - largest)));
        let total: f64 = weights.iter().sum();
        Vec::from_iter(weights.iter().map(|weight| weight / total))
    }));
    node.doubt_if(probabilities.iter().any(|row| row[0].is_nan()));
    // TensorFlow sets aside far more of the stream than it uses.
    let bits = draw(
        node,
        2 * batches * samples,
        (2 * 256 * batches as u64 * samples.next_multiple_of(4) as u64).max(1),
    );
    let error =
        2.0 * logits.reals()?.iter().map(|logit| logit.bound).fold(0.0, f64::max) + f64::from(f32::EPSILON);
    let mut pairs = bits.as_chunks::<2>().0.iter();
    let mut drawn = Vec::new();
    for row in &probabilities {
        let sums = Vec::from_iter(row.iter().scan(0.0, |sum, probability| {
            *sum += probability;
            Some(*sum)
        }));
        drawn.extend(pairs.by_ref().take(samples).map(|[high, low]| {
            let fraction = (u64::from(high & 0xf_ffff) << 32 | u64::from(*low)) as f64 / (1u64 << 52) as f64;
            Real { value: fraction, bound: error }
                .monotone(|fraction| sums.partition_point(|sum| *sum <= fraction).min(classes - 1) as f64)
                .to_int()
        }));
    }
    unless_seeded(
        node,
        Array::new(&[batches, samples], drawn),
        Distribution::Categorical(probabilities),
        classes as f64,
    )
}

/// With no seed, a kernel's numbers may be up to `reach` from these.
fn unless_seeded(node: &Node, numbers: Array, distribution: Distribution, reach: f64) -> Result<Array> {
    if node.options::<RandomOptions>() != RandomOptions::default() {
        return Ok(numbers);
    }
    let numbers = match numbers.holds::<Int>() {
        true => numbers.map(|x: Int| Int { bound: reach, ..x })?,
        false => numbers.map_in_place(|x| x.widened(reach))?,
    };
    Ok(Array { freedom: Freedom::Random(distribution), ..numbers })
}

/// At least `words` words of the op's stream. The next invoke goes on after them, or after `least_blocks` blocks.
fn draw(node: &Node, words: usize, least_blocks: u64) -> Vec<u32> {
    let RandomOptions { seed, seed2 } = node.options();
    let mut state = node.context.state.borrow_mut();
    node.doubt_if(state.is_in_doubt);
    let drawn = state.random_draws.entry(node.place).or_default();
    let (first, blocks) =
        (u128::from(seed2.cast_unsigned()) << 64 | u128::from(*drawn), words.div_ceil(4) as u64);
    *drawn = drawn.wrapping_add(if words == 0 { 0 } else { blocks.max(least_blocks) });
    (0..blocks).flat_map(|block| philox(seed.cast_unsigned(), first.wrapping_add(block.into()))).collect()
}

/// The low 23 bits, as a number from 0 up to 1.
fn fraction(bits: u32) -> f64 {
    f64::from(bits & 0x7f_ffff) / f64::from(1 << 23)
}

pub const BIT_GENERATOR: Definition = Definition::many(bit_generator, Steps::NONE);

/// The input is a key and a counter. The outputs are the same with the counter moved on, and the random bits.
/// StableHLO leaves the order of the bits open. Here they fill the output in the order of the stream.
fn bit_generator(node: &Node) -> Result<Vec<Array>> {
    let output =
        node.storage(*node.op.outputs.get(1).ok_or_else(|| Error::invalid("it must have two outputs"))?);
    let (shape, state) = (&output.tensor.shape, node.input(0)?);
    node.budget.admit(shape)?;
    node.doubt_if(!state.is_certain());
    let Some(bits @ (32 | 64)) = output.integer_bits() else {
        return Err(Error::unsupported("it is covered for integers of 32 and 64 bits"));
    };
    let words = shape::count(shape) * bits / 32;
    let mut state = Vec::from_iter(state.ints()?.iter().map(|word| word.value as u64));
    let stream: Vec<u32> = match (node.options::<StablehloRngBitGeneratorOptions>().algorithm, &mut state[..])
    {
        (RngAlgorithm::Threefry, [key, counter]) => {
            let (first, blocks) = (*counter, words.div_ceil(2) as u64);
            *counter = first.wrapping_add(blocks);
            (0..blocks).flat_map(|block| threefry(*key, first.wrapping_add(block))).collect()
        }
        (RngAlgorithm::Default | RngAlgorithm::Philox, [key, low, rest @ ..]) if rest.len() <= 1 => {
            // With a state of two words, the key is also the high half of the counter.
            let (first, blocks) = (
                u128::from(*rest.first().unwrap_or(key)) << 64 | u128::from(*low),
                words.div_ceil(4) as u128,
            );
            let next = first.wrapping_add(blocks);
            *low = next as u64;
            rest.fill((next >> 64) as u64);
            (0..blocks).flat_map(|block| philox(*key, first.wrapping_add(block))).collect()
        }
        _ => return Err(Error::invalid("its state does not suit its algorithm")),
    };
    let bytes = Vec::from_iter(stream[..words].iter().flat_map(|word| word.to_le_bytes()));
    Ok(vec![Array::vector(state.into_iter().map(Int::exact)), output.reinterpret(shape, &bytes)?])
}

/// Philox-4x32 with 10 rounds, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
fn philox(key: u64, counter: u128) -> [u32; 4] {
    let mut key = [key as u32, (key >> 32) as u32];
    let mut block = [0, 32, 64, 96].map(|shift| (counter >> shift) as u32);
    for _ in 0..10 {
        let (first, second) = (0xd251_1f53 * u64::from(block[0]), 0xcd9e_8d57 * u64::from(block[2]));
        block = [
            (second >> 32) as u32 ^ block[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ block[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    block
}

/// Threefry-2x32 with 20 rounds, from the same paper.
fn threefry(key: u64, counter: u64) -> [u32; 2] {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let (low, high) = (key as u32, (key >> 32) as u32);
    let keys = [low, high, low ^ high ^ 0x1bd1_1bda];
    let (mut a, mut b) = ((counter as u32).wrapping_add(low), ((counter >> 32) as u32).wrapping_add(high));
    for group in 1..=5 {
        for rotation in ROTATIONS[(group - 1) % 2] {
            a = a.wrapping_add(b);
            b = b.rotate_left(rotation) ^ a;
        }
        a = a.wrapping_add(keys[group % 3]);
        b = b.wrapping_add(keys[(group + 1) % 3]).wrapping_add(group as u32);
    }
    [a, b]
}
