//! Rounds an op's result to the numbers that its tensor can hold.

use tflite_model::TensorType;
use tflite_model::tensor::whole;

use super::Storage;
use super::scales::Scales;
use crate::Result;
use crate::array::{Array, Elements};
use crate::number::{Int, Real};
use crate::rounding::FloatFormat;

/// A raw value that is multiplied by its scale and divided again may move by this share of a step.
const GRID_NOISE: f64 = 1e-6;

impl Storage<'_> {
    /// What the tensor holds once `result` is written to it. A quantized result may be `steps` off.
    pub fn round(self, result: Array, steps: f64) -> Result<Array> {
        let (tensor_type, freedom) = (self.tensor.tensor_type, result.freedom.clone());
        let is_complex = matches!(tensor_type, TensorType::Complex64 | TensorType::Complex128);
        let rounded = match (&*result.elements, FloatFormat::of(tensor_type), self.scales(&result.shape)?) {
            // This is by far the commonest case, so it has a loop of its own.
            (Elements::Reals(_), ..) if tensor_type == TensorType::Float32 && !self.half_precision => {
                result.map_in_place(|real| round_float(real, (real.value as f32).into(), FloatFormat::F32))?
            }
            (Elements::Reals(_), Some(format), _) if !is_complex => {
                result.map_in_place(|real| self.round_to(format, real))?
            }
            (Elements::Complex(_), Some(format), _) if is_complex => {
                result.map(|parts: [Real; 2]| parts.map(|part| self.round_to(format, part)))?
            }
            (Elements::Reals(_), None, Some(scales)) => {
                let unrounded = self.in_steps(&result, &scales, steps)?;
                scales.dequantize(unrounded.map_in_place(self.step_rounder()?)?)?
            }
            (Elements::Ints(_), None, None) => {
                let (least, greatest) = self.integer_range()?;
                let wrap = |value: i128| least + (value.wrapping_sub(least) & (greatest - least));
                result.map(|int: Int| Int { value: wrap(int.value), ..int })?
            }
            (Elements::Strings(_), ..) if tensor_type == TensorType::String => result,
            _ => return Err(self.wrong_kind()),
        };
        Ok(Array { freedom, ..rounded })
    }

    /// The integers that a quantized tensor stores. Any other array stays as it is.
    pub fn raw(self, array: &Array) -> Result<Array> {
        let Some(scales) = self.scales(&array.shape)? else { return Ok(array.clone()) };
        let round = self.step_rounder()?;
        self.in_steps(array, &scales, 0.0)?.map(|raw: Real| round(raw).to_int())
    }

    /// The real numbers that these stored integers stand for, if the tensor is quantized.
    pub fn dequantized(self, raw: Array) -> Result<Array> {
        match self.scales(&raw.shape)? {
            Some(scales) => scales.dequantize(raw.to_reals()?),
            None => Ok(raw),
        }
    }

    fn round_to(self, stored: FloatFormat, real: Real) -> Real {
        let (computed, value) = (self.float_format(), stored.nearest(real.value));
        // Converting from float16 never flushes, though arithmetic on it may.
        let tiny = if stored == FloatFormat::F16 { 0.0 } else { computed.tiny };
        let rounded = round_float(real, value, FloatFormat { tiny, ..computed });
        match computed == stored || !value.is_finite() || computed.nearest(value) == value {
            true => rounded,
            false => Real { bound: rounded.bound.max(computed.epsilon * value.abs()), ..rounded },
        }
    }

    /// The unrounded raw values, within the range of the type.
    pub(super) fn in_steps(self, result: &Array, scales: &Scales, steps: f64) -> Result<Array> {
        let (least, greatest) = self.integer_range()?;
        scales.quantize(result.clone())?.map_in_place(|raw| {
            if raw.value.is_nan() {
                return Real { value: 0.0, bound: f64::INFINITY };
            }
            let raw = raw.clamp(least as f64, greatest as f64);
            let nearest = whole::round(raw.value);
            match (raw.value - nearest).abs() <= GRID_NOISE {
                true => Real { value: nearest, bound: raw.bound + steps },
                // Even an op that only moves values must round if the scale changed, or if an activation clamped.
                false => raw.widened(steps.max(1.0)),
            }
        })
    }

    /// Rounds a raw value to a whole step. Its new bound reaches the farthest step that was within the old one.
    pub(super) fn step_rounder(self) -> Result<impl Fn(Real) -> Real> {
        let (least, greatest) = self.integer_range()?;
        let zero =
            self.tensor.per_tensor_quantization().map_or(0.0, |quantization| quantization.zero_point as f64);
        Ok(move |raw: Real| {
            let value = whole::round(raw.value - zero) + zero;
            let [low, high] = raw.widened(GRID_NOISE).ends();
            Real::exact(value)
                .covering([whole::ceil(low).max(least as f64), whole::floor(high).min(greatest as f64)])
        })
    }
}

/// `value` is the nearest float to `real`. A kernel may flush it to zero if it is tiny, and may overflow if it is huge.
#[inline]
fn round_float(real: Real, value: f64, format: FloatFormat) -> Real {
    let size = value.abs();
    if !size.is_finite() {
        let may_be_finite = real.bound > 0.0 && real.value.abs() - real.bound <= format.max;
        return Real {
            value,
            bound: if may_be_finite || !real.bound.is_finite() { f64::INFINITY } else { 0.0 },
        };
    }
    let bound = real.bound + (value - real.value).abs();
    let bound = if (size < format.tiny) & (size > bound) { size } else { bound };
    Real { value, bound: if size + bound <= format.max { bound } else { f64::INFINITY } }
}
