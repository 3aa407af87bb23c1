//! How much a healthy kernel may round. docs/exact.md lists these figures, and how they were found.

use half::{bf16, f16};
use tflite_model::TensorType;

use super::number::Real;

/// The floats that a kernel computes with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatFormat {
    /// The distance from 1 to the next float.
    pub epsilon: f64,
    /// The least normal number. Hardware may flush anything smaller to zero.
    pub tiny: f64,
    pub max: f64,
}

impl FloatFormat {
    pub const F16: Self = Self {
        epsilon: f16::EPSILON.to_f64_const(),
        tiny: f16::MIN_POSITIVE.to_f64_const(),
        max: f16::MAX.to_f64_const(),
    };
    pub const BF16: Self =
        Self { epsilon: bf16::EPSILON.to_f64_const(), max: bf16::MAX.to_f64_const(), ..Self::F32 };
    pub const F32: Self =
        Self { epsilon: f32::EPSILON as f64, tiny: f32::MIN_POSITIVE as f64, max: f32::MAX as f64 };
    pub const F64: Self = Self { epsilon: f64::EPSILON, tiny: f64::MIN_POSITIVE, max: f64::MAX };

    /// `None` for a type that is not made of floats.
    pub fn of(tensor_type: TensorType) -> Option<Self> {
        match tensor_type {
            TensorType::Float16 => Some(Self::F16),
            TensorType::Bfloat16 => Some(Self::BF16),
            TensorType::Float32 | TensorType::Complex64 => Some(Self::F32),
            TensorType::Float64 | TensorType::Complex128 => Some(Self::F64),
            _ => None,
        }
    }

    /// The nearest float of this format.
    #[inline]
    pub fn nearest(self, value: f64) -> f64 {
        if self.epsilon == Self::F32.epsilon {
            (value as f32).into()
        } else if self == Self::F64 || !value.is_finite() {
            value
        } else {
            // The `half` crate drops an `f64`'s low bits first, and so takes near ties for ties.
            let power_of_two = value.abs().max(self.tiny).to_bits() & f64::INFINITY.to_bits();
            let step = self.epsilon * f64::from_bits(power_of_two);
            Some(libm::rint(value / step) * step)
                .filter(|rounded| rounded.abs() <= self.max)
                .unwrap_or(f64::INFINITY.copysign(value))
        }
    }

    /// The error of `units` roundings of a number whose magnitude is `size`.
    #[inline]
    pub fn error(self, units: f64, size: f64) -> f64 {
        if size == 0.0 { 0.0 } else { units * self.epsilon * size + self.tiny }
    }

    /// Allows `units` roundings of the result itself.
    #[inline]
    pub fn round(self, units: f64, result: Real) -> Real {
        result.widened(self.error(units, result.size() + result.bound))
    }
}

/// The error allowed for a sum of `terms` terms, added in any order. Its unit is epsilon times the sum of the terms'
/// magnitudes.
///
/// Equal terms are all rounded the same way, so their errors add up and do not cancel.
pub fn units_for_sum(terms: usize, equal_terms: usize) -> f64 {
    (2.0 * (terms as f64).sqrt()).max(32.0).max(equal_terms as f64 / 4.0)
}

/// The same for kernels that compute float32 in 16 bits. There the floor above would hide an error of 3%, so a short
/// sum gets only what it could lose at worst.
pub fn units_for_half_sum(terms: usize, equal_terms: usize) -> f64 {
    units_for_sum(terms, equal_terms).min(terms as f64 + 4.0)
}

/// How far a sum in 16 bits may drift to one side, as a share of itself. Once it has outgrown its terms, those of one
/// sign are all rounded the same way, or are lost.
pub fn half_sum_drift(terms: usize) -> f64 {
    terms as f64 / 4.0 * FloatFormat::F16.epsilon
}

/// How many steps a quantized result may be from the unrounded one.
#[derive(Clone, Copy)]
pub struct Steps {
    pub usual: f64,
    /// For an int16 result, whose kernels often work in another way.
    pub int16: f64,
}

impl Steps {
    /// For an op that only moves or picks values, or that has no quantized form.
    pub const NONE: Self = Self { usual: 0.0, int16: 0.0 };
    /// For an op that rescales its result once.
    pub const ONE: Self = Self { usual: 1.0, int16: 1.0 };

    pub fn of(self, result: TensorType) -> f64 {
        if result == TensorType::Int16 { self.int16 } else { self.usual }
    }
}
