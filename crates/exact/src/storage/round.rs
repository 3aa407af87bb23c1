//! Rounds an op's result to the numbers that its tensor can hold.

use tflite_model::TensorType;

use super::Storage;
use crate::Result;
use crate::array::{Array, Elements};
use crate::number::{Int, Real};
use crate::rounding::FloatFormat;

impl Storage<'_> {
    /// What the tensor holds once `result` is written to it. A quantized result may be `steps` off.
    pub fn round(self, result: Array, steps: f64) -> Result<Array> {
        let (tensor_type, freedom) = (self.tensor.tensor_type, result.freedom.clone());
        let is_complex = matches!(tensor_type, TensorType::Complex64 | TensorType::Complex128);
        let rounded = match (&*result.elements, FloatFormat::of(tensor_type), self.scales(&result.shape)?) {
            // This is by far the commonest case, so it has a loop of its own.
            (Elements::Reals(_), ..) if self.is_plain_float32() => result.map_in_place(round_to_float32)?,
            (Elements::Reals(_), Some(format), _) if !is_complex => {
                result.map_in_place(|real| self.round_to(format, real))?
            }
            (Elements::Complex(_), Some(format), _) if is_complex => {
                result.map(|parts: [Real; 2]| parts.map(|part| self.round_to(format, part)))?
            }
            (Elements::Reals(reals), None, Some(scales)) => {
                let grid = self.grid()?;
                let rounded = scales.map(reals, move |real, scale| {
                    scale.dequantize(grid.round(grid.saturate(scale.quantize(real), steps)))
                });
                Array::new(&result.shape, rounded)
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
        let grid = self.grid()?;
        let stored = scales
            .map(array.reals()?, |real, scale| grid.round(grid.saturate(scale.quantize(real), 0.0)).to_int());
        Ok(Array::new(&array.shape, stored))
    }

    /// The real numbers that these stored integers stand for, if the tensor is quantized.
    pub fn dequantized(self, raw: Array) -> Result<Array> {
        match self.scales(&raw.shape)? {
            Some(scales) => Ok(Array::new(
                &raw.shape,
                scales.map(raw.to_reals()?.reals()?, |raw, scale| scale.dequantize(raw)),
            )),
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
}

#[inline]
pub(super) fn round_to_float32(real: Real) -> Real {
    round_float(real, (real.value as f32).into(), FloatFormat::F32)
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
