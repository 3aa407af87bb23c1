//! Converts between the bytes of a tensor and the numbers that they stand for.

mod decode;
mod encode;
mod scales;
mod sparse;

use scales::Scales;
pub use scales::is_quantized;

use tflite_model::tensor::whole;
use tflite_model::{GraphTensor, Subgraph, TensorType};

use super::array::{Array, Elements};
use super::number::{Int, Real};
use super::rounding::FloatFormat;
use super::{Error, Result};

/// A raw value that is multiplied by its scale and divided again may move by this share of a step.
const GRID_NOISE: f64 = 1e-6;

/// How one tensor of the model holds its numbers.
#[derive(Clone, Copy)]
pub struct Storage<'a> {
    pub tensor: &'a GraphTensor,
    /// Blockwise scales are in other tensors of the subgraph.
    pub subgraph: &'a Subgraph,
    /// The kernels may hold a float32 in 16 bits.
    pub half_precision: bool,
}

impl Storage<'_> {
    /// The floats that kernels compute this tensor with. Integer kernels have only the error of their steps.
    pub fn float_format(self) -> FloatFormat {
        match FloatFormat::of(self.tensor.tensor_type) {
            Some(FloatFormat::F32) if self.half_precision => FloatFormat::F16,
            format => format.unwrap_or(FloatFormat::F64),
        }
    }

    /// The width of an element that is stored as an integer.
    pub fn integer_bits(self) -> Option<u32> {
        use TensorType::*;
        match self.tensor.tensor_type {
            Int2 => Some(2),
            Int4 | Uint4 => Some(4),
            Int8 | Uint8 | Bool => Some(8),
            Int16 | Uint16 => Some(16),
            Int32 | Uint32 => Some(32),
            Int64 | Uint64 | Resource => Some(64),
            _ => None,
        }
    }

    /// Whether it holds integers or booleans that stand for themselves.
    pub fn holds_plain_integers(self) -> bool {
        self.integer_bits().is_some() && !is_quantized(self.tensor)
    }

    /// The least and the greatest integer that it can hold.
    pub fn integer_range(self) -> Result<(i128, i128)> {
        use TensorType::*;
        let values = 1i128 << self.integer_bits().ok_or_else(|| self.wrong_kind())?;
        Ok(match self.tensor.tensor_type {
            Bool => (0, 1),
            Uint4 | Uint8 | Uint16 | Uint32 | Uint64 => (0, values - 1),
            _ => (-values / 2, values / 2 - 1),
        })
    }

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
    fn in_steps(self, result: &Array, scales: &Scales, steps: f64) -> Result<Array> {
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
    fn step_rounder(self) -> Result<impl Fn(Real) -> Real> {
        let (least, greatest) = self.integer_range()?;
        let zero = self.tensor.per_tensor_quantization().map_or(0.0, |own| own.zero_point as f64);
        Ok(move |raw: Real| {
            let value = whole::round(raw.value - zero) + zero;
            let [low, high] = raw.widened(GRID_NOISE).ends();
            Real::exact(value)
                .covering([whole::ceil(low).max(least as f64), whole::floor(high).min(greatest as f64)])
        })
    }

    fn wrong_kind(self) -> Error {
        let quantized = if is_quantized(self.tensor) { "quantized " } else { "" };
        Error::unsupported(format!(
            "it is not defined for a tensor of {quantized}{} here",
            self.tensor.tensor_type
        ))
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
