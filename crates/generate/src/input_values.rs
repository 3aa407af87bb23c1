//! Seeded inputs for any model. A seed gives the same values on every device.

use anyhow::{Context, Result, ensure};
use tflite_model::GraphTensor;
use tflite_model::tensor::{ElementType, Tensor, element_count, float_bytes, integer_bytes};

use crate::Values;
use crate::pattern::{Pattern, Waves};
use crate::random::Random;
use crate::values::{draw_tensor, float_limits};

/// Small enough to serve as an index or a count, should the model use it as one in a way that was not seen.
const WIDE_INTEGERS: (f64, f64) = (0.0, 9.0);
const FLOATS: (f64, f64) = (-1.0, 1.0);
/// Past this many, edge values in a large tensor would leave no ordinary result to compare.
const MANY_EDGES: usize = 128;

/// The values of one input in one trial.
pub struct ValueGenerator {
    random: Random,
    /// Where the turn through the edge values starts, so that trials of a tiny tensor get to them all.
    first_edge: u64,
}

impl ValueGenerator {
    /// The values of the input at this position, in the trial with this seed.
    pub fn new(seed: u64, input: usize) -> Self {
        let random = Random::new(&[fastrand::Rng::with_seed(seed).u64(..).wrapping_add(input as u64)]);
        Self { random, first_edge: seed.wrapping_mul(2 * input as u64 + 1).wrapping_add(input as u64) }
    }

    /// Ordinary values. They lie in `range`, ends included. Integers are `fixed` instead, if that is given.
    pub fn tensor(
        &mut self,
        element_type: ElementType,
        shape: &[usize],
        range: Option<(f64, f64)>,
        fixed: Option<&[usize]>,
    ) -> Result<Tensor> {
        let count = element_count(shape).context("the shape overflows")?;
        if element_type == ElementType::String {
            let letters =
                |random: &mut Random| (0..=random.below(8)).map(|_| b'a' + random.below(26) as u8).collect();
            let words: Vec<Vec<u8>> = (0..count).map(|_| letters(&mut self.random)).collect();
            return Ok(Tensor::from_strings(shape.into(), &words)?);
        }
        let numbers = 0..count * element_type.parts();
        let bytes = match (integer_ends(element_type, range)?, fixed) {
            (Some(_), Some(fixed)) => {
                stored(numbers.map(|at| fixed.get(at).map_or(1, |value| *value as i128)), element_type)
            }
            (Some((low, high)), None) => stored(numbers.map(|_| self.random.whole(low, high)), element_type),
            (None, _) => {
                let (low, high) = range.unwrap_or(FLOATS);
                float_bytes(numbers.map(|_| self.random.uniform(low, high)), element_type)
            }
        };
        Ok(Tensor::new(element_type, shape.into(), bytes)?)
    }

    /// As [`tensor`](Self::tensor), for an input that may have any values in its range.
    pub fn patterned(
        &mut self,
        pattern: Pattern,
        element_type: ElementType,
        shape: &[usize],
        range: Option<(f64, f64)>,
    ) -> Result<Tensor> {
        let count = element_count(shape).context("the shape overflows")?;
        let shares = match pattern {
            _ if element_type == ElementType::String || element_type.parts() > 1 => None,
            Pattern::Noise => None,
            Pattern::Smooth => {
                let waves = Waves::new(shape, || self.random.uniform(0.0, 1.0));
                Some(Vec::from_iter((0..count).map(|at| waves.at(at))))
            }
            // Long runs of one end give the largest sums, and changes between the ends the largest differences.
            Pattern::Ends => {
                let end = |at: usize| {
                    [0.0, self.random.uniform(0.0, 1.0).round(), 1.0][(3 * at as u64 / count as u64) as usize]
                };
                Some(Vec::from_iter((0..count).map(end)))
            }
        };
        match shares {
            Some(shares) => spread_over(range, element_type, shape, &shares),
            None => self.tensor(element_type, shape, range, None),
        }
    }

    /// Values of one class, as the generated cases have them. `None` if the class does not suit the tensor.
    pub fn of_class(
        &mut self,
        class: Values,
        declared: &GraphTensor,
        shape: &[usize],
        range: Option<(f64, f64)>,
    ) -> Option<Tensor> {
        draw_tensor(class, declared, shape, range.unwrap_or(FLOATS), self.random.bits()).ok()
    }

    /// Replaces up to half of the numbers with NaN, infinities and extreme values.
    pub fn with_edges(&mut self, tensor: Tensor) -> Tensor {
        let edges = edge_values(tensor.element_type());
        let Some(width) = edges.first().map(Vec::len) else { return tensor };
        let mut bytes = tensor.bytes().to_vec();
        let count = bytes.len() / width;
        // A lone number is spared now and then, to meet the other inputs' edge values.
        let half = (count + self.random.below(4).min(1)) / 2;
        let mut places: Vec<usize> = (0..count).collect();
        for turn in 0..half.min(MANY_EDGES + count / 1000) {
            places.swap(turn, turn + self.random.below(count - turn));
            let edge = self.first_edge.wrapping_add(turn as u64) % edges.len() as u64;
            bytes[places[turn] * width..][..width].copy_from_slice(&edges[edge as usize]);
        }
        Tensor::new(tensor.element_type(), tensor.shape().into(), bytes).unwrap_or(tensor)
    }
}

/// The least and the greatest integer to draw. `None` for a type that does not hold integers.
fn integer_ends(element_type: ElementType, range: Option<(f64, f64)>) -> Result<Option<(i128, i128)>> {
    let Some((least, greatest)) = element_type.integer_range() else { return Ok(None) };
    let (low, high) = match range.or((greatest > u16::MAX.into()).then_some(WIDE_INTEGERS)) {
        Some((low, high)) => (least.max(low.ceil() as i128), greatest.min(high.floor() as i128)),
        None => (least, greatest),
    };
    ensure!(low <= high, "--input_range leaves no {element_type} value");
    Ok(Some((low, high)))
}

/// Where the values of an input lie, if the user has asked for `range`.
pub fn input_range(element_type: ElementType, range: Option<(f64, f64)>) -> Result<(f64, f64)> {
    let integers = integer_ends(element_type, range)?;
    Ok(integers.map_or(range.unwrap_or(FLOATS), |(low, high)| (low as f64, high as f64)))
}

/// Makes an input of numbers from 0 to 1, which stand for the two ends of its range.
pub fn spread_over(
    range: Option<(f64, f64)>,
    element_type: ElementType,
    shape: &[usize],
    shares: &[f64],
) -> Result<Tensor> {
    let (low, high) = input_range(element_type, range)?;
    let values = shares.iter().map(|share| low * (1.0 - share) + high * share);
    let bytes = match element_type.integer_range() {
        Some((least, greatest)) => {
            stored(values.map(|value| (value.round() as i128).clamp(least, greatest)), element_type)
        }
        None => float_bytes(values, element_type),
    };
    Ok(Tensor::new(element_type, shape.into(), bytes)?)
}

/// Each as the bytes of one number. How many there are is prime, so that any stride reaches them all.
fn edge_values(element_type: ElementType) -> Vec<Vec<u8>> {
    if matches!(element_type, ElementType::String | ElementType::Bool) {
        return Vec::new();
    }
    if let Some((least, greatest)) = element_type.integer_range() {
        let integers = [0, least, greatest, least.max(-1), 1, least + 1, greatest - 1];
        return integers.map(|value| stored([value].into_iter(), element_type)).into();
    }
    let ([denormal, normal, greatest], nan, infinity) = (float_limits(element_type), f64::NAN, f64::INFINITY);
    let reals = [0.0, nan, infinity, denormal, greatest, -0.0, -infinity, -denormal, -greatest, normal, 0.0];
    reals.map(|value| float_bytes([value].into_iter(), element_type)).into()
}

fn stored(integers: impl Iterator<Item = i128>, element_type: ElementType) -> Vec<u8> {
    integer_bytes(integers, element_type.byte_size(1).unwrap_or(1))
}
