//! Numbers that know how far a healthy kernel may be from them.
//!
//! The operators here carry the bounds of their operands into the result. They add no rounding error.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// A float, or the real value of a quantized number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Real {
    pub value: f64,
    /// A healthy kernel has a number within this distance. If it is infinite, any answer is right.
    pub bound: f64,
}

/// A whole number or a boolean. It has a bound if healthy kernels may disagree on it, as when they compare two
/// floats that are nearly equal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Int {
    pub value: i128,
    pub bound: f64,
}

impl Real {
    pub const ZERO: Self = Self::exact(0.0);
    pub const ONE: Self = Self::exact(1.0);

    pub const fn exact(value: f64) -> Self {
        Self { value, bound: 0.0 }
    }

    /// The magnitude that errors are relative to. NaN and the infinities have none, since they must match.
    #[inline]
    pub fn size(self) -> f64 {
        let size = self.value.abs();
        if size < f64::INFINITY { size } else { 0.0 }
    }

    #[inline]
    pub fn widened(self, error: f64) -> Self {
        Self { bound: self.bound + error, ..self }
    }

    /// Whether a healthy kernel could order the two differently than their values are ordered.
    #[inline]
    pub fn is_near(self, other: Self) -> bool {
        let reach = self.bound + other.bound;
        reach != 0.0 && (!reach.is_finite() || (self.value - other.value).abs() <= reach)
    }

    /// Applies a function that only rises or only falls.
    #[inline]
    pub fn monotone(self, function: impl Fn(f64) -> f64) -> Self {
        let result = Self::exact(function(self.value));
        match self.bound {
            0.0 => result,
            bound if bound.is_finite() => result.covering(self.ends().map(function)),
            _ => result.widened(f64::INFINITY),
        }
    }

    /// Applies a function whose slope is never steeper than `slope`.
    #[inline]
    pub fn with_slope(self, slope: f64, function: impl Fn(f64) -> f64) -> Self {
        Self { value: function(self.value), bound: slope * self.bound }
    }

    /// The least and the greatest number that a healthy kernel may have.
    #[inline]
    pub fn ends(self) -> [f64; 2] {
        [self.value - self.bound, self.value + self.bound]
    }

    /// Widens the bound until it takes in these other answers.
    pub fn covering(mut self, others: impl IntoIterator<Item = f64>) -> Self {
        for other in others {
            if other != self.value && !(other.is_nan() && self.value.is_nan()) {
                let distance = (other - self.value).abs();
                self.bound = if distance.is_nan() { f64::INFINITY } else { self.bound.max(distance) };
            }
        }
        self
    }

    pub fn abs(self) -> Self {
        self.with_slope(1.0, f64::abs)
    }

    /// NaN wins, as it does in TensorFlow.
    #[inline]
    pub fn max(self, other: Self) -> Self {
        let larger = if self.value >= other.value || self.value.is_nan() { self } else { other };
        if !self.is_near(other) {
            return larger;
        }
        // A CPU that takes denormals for zero may compare two as equal, and then give either as it is.
        let may_both_be_zero = self.size() <= self.bound && other.size() <= other.bound;
        let larger = Self { bound: self.bound.max(other.bound), ..larger };
        if may_both_be_zero { larger.covering(self.ends().into_iter().chain(other.ends())) } else { larger }
    }

    #[inline]
    pub fn min(self, other: Self) -> Self {
        -(-self).max(-other)
    }

    /// It has no branch, since the signs of a layer's results cannot be predicted.
    #[inline]
    pub fn clamp(self, least: f64, greatest: f64) -> Self {
        let [low, high] = self.ends();
        let raised = if self.value < least { least } else { self.value };
        Self {
            value: if raised > greatest { greatest } else { raised },
            bound: if (high < least) | (low > greatest) { 0.0 } else { self.bound },
        }
    }

    /// For a value that is whole already.
    pub fn to_int(self) -> Int {
        // The processor converts 64 bits by itself, and 128 only through a slow call.
        let value = if self.value.abs() < i64::MAX as f64 {
            i128::from(self.value as i64)
        } else {
            self.value as i128
        };
        Int { value, bound: self.bound }
    }
}

impl Add for Real {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, bound: self.bound + other.bound }
    }
}

impl Neg for Real {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { value: -self.value, ..self }
    }
}

impl Sub for Real {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Real {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let bound = self.size() * other.bound + self.bound * (other.size() + other.bound);
        Self { value: self.value * other.value, bound: if bound.is_nan() { f64::INFINITY } else { bound } }
    }
}

impl Div for Real {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        let quotient = Self::exact(self.value / divisor.value);
        if divisor.is_near(Self::ZERO) {
            return quotient.widened(f64::INFINITY);
        }
        match self.bound + quotient.size() * divisor.bound {
            0.0 => quotient,
            spread => quotient.widened(spread / (divisor.value.abs() - divisor.bound)),
        }
    }
}

impl Int {
    pub fn exact(value: impl TryInto<i128>) -> Self {
        Self { value: value.try_into().unwrap_or_default(), bound: 0.0 }
    }

    /// A result of these operands. If one of them is in doubt, the result could be anything.
    pub fn from_operands(value: i128, operands: &[Self]) -> Self {
        let is_certain = operands.iter().all(|operand| operand.bound == 0.0);
        Self { value, bound: if is_certain { 0.0 } else { f64::INFINITY } }
    }

    pub fn boolean(value: bool, is_in_doubt: bool) -> Self {
        Self { value: value.into(), bound: is_in_doubt.into() }
    }

    #[inline]
    pub fn to_real(self) -> Real {
        #[cold]
        #[inline(never)]
        fn wide(value: i128) -> f64 {
            value as f64
        }
        Real {
            value: i64::try_from(self.value).map_or_else(|_| wide(self.value), |narrow| narrow as f64),
            bound: self.bound,
        }
    }
}
