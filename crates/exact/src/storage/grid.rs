//! The whole numbers that a quantized tensor can store. The values here count its steps.

use tflite_model::tensor::whole;

use super::Storage;
use crate::Result;
use crate::number::Real;

/// A raw value that is multiplied by its scale and divided again may move by this share of a step.
const NOISE: f64 = 1e-6;

#[derive(Clone, Copy)]
pub struct Grid {
    least: f64,
    greatest: f64,
    /// Halves are rounded away from it.
    zero_point: f64,
}

impl Storage<'_> {
    pub(super) fn grid(self) -> Result<Grid> {
        let (least, greatest) = self.integer_range()?;
        let zero_point =
            self.tensor.per_tensor_quantization().map_or(0, |quantization| quantization.zero_point);
        Ok(Grid { least: least as f64, greatest: greatest as f64, zero_point: zero_point as f64 })
    }
}

impl Grid {
    /// The unrounded value within the range of the type, for an op that may be `steps` off.
    #[inline]
    pub fn saturate(self, raw: Real, steps: f64) -> Real {
        if raw.value.is_nan() {
            return Real { value: 0.0, bound: f64::INFINITY };
        }
        let raw = raw.clamp(self.least, self.greatest);
        let nearest = whole::round(raw.value);
        match (raw.value - nearest).abs() <= NOISE {
            true => Real { value: nearest, bound: raw.bound + steps },
            // Even an op that only moves values must round if the scale changed, or if an activation clamped.
            false => raw.widened(steps.max(1.0)),
        }
    }

    /// Rounds a saturated value to a whole step. Its new bound reaches the farthest step that was within the old one.
    #[inline]
    pub fn round(self, raw: Real) -> Real {
        let value = whole::round(raw.value - self.zero_point) + self.zero_point;
        let [low, high] = raw.widened(NOISE).ends();
        let (low, high) = (whole::ceil(low).max(self.least), whole::floor(high).min(self.greatest));
        Real { value, bound: (low - value).abs().max((high - value).abs()) }
    }
}
