//! Which values are right for a tensor that the exact evaluator computed.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// For each number of a tensor, its unrounded value and how far a healthy kernel may be from that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// Pairs of `f64`. Bytes cross to another process much faster than a list of numbers does.
    numbers: Bytes,
    /// The tensor is quantized, and the numbers count its steps.
    pub in_steps: bool,
    pub freedom: Freedom,
    /// The errors must cancel out, also on each side of this zero point.
    pub unbiased_around: Option<i64>,
}

/// What else is right, where a distance from one value cannot say it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Freedom {
    #[default]
    None,
    /// These are indices of values that tie. For each element, this lists all the indices that are right.
    Ties(Vec<Vec<usize>>),
    /// The numbers are random, with no seed.
    Random(Distribution),
    /// The tensor depends on a choice that healthy kernels may make differently. Even its shape is open.
    Anything,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Distribution {
    /// From 0 up to 1, and never 1 itself.
    Uniform,
    StandardNormal,
    /// For each row, the probability of each class.
    Categorical(Vec<Vec<f64>>),
}

impl Bounds {
    pub fn new(numbers: impl Iterator<Item = (f64, f64)>, in_steps: bool, freedom: Freedom) -> Self {
        let pairs = Vec::from_iter(numbers.map(|(value, bound)| [value.to_le_bytes(), bound.to_le_bytes()]));
        Self {
            numbers: pairs.into_flattened().into_flattened().into(),
            in_steps,
            freedom,
            unbiased_around: None,
        }
    }

    /// Each unrounded value, with its bound. A complex element is two numbers.
    #[inline]
    pub fn numbers(&self) -> impl ExactSizeIterator<Item = (f64, f64)> {
        let pairs = self.numbers.as_chunks::<8>().0.as_chunks::<2>().0;
        pairs.iter().map(|[value, bound]| (f64::from_le_bytes(*value), f64::from_le_bytes(*bound)))
    }
}
