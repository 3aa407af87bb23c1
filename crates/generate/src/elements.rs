//! A tensor's values, and their bytes.

use anyhow::{Context, Result};
use tflite_model::tensor::{ElementType, Tensor, float_bytes, integer_bytes, strings};
use tflite_model::{GraphTensor, TensorType};

use super::form::bits;
use super::grid::Grid;

#[derive(Clone)]
pub enum Elements {
    /// Floats, the parts of complex numbers, or the real values of a quantized tensor.
    Reals(Vec<f64>),
    Integers(Vec<i128>),
    Strings(Vec<Vec<u8>>),
}

impl Elements {
    pub fn integers(values: impl IntoIterator<Item = i64>) -> Self {
        Self::Integers(values.into_iter().map(i128::from).collect())
    }

    /// The bytes that a model file or an input holds. Reals are rounded to `grid` if there is one.
    pub fn stored(&self, tensor_type: TensorType, grid: Option<&Grid>) -> Vec<u8> {
        match (self, grid) {
            (Self::Strings(words), _) => strings::pack(words),
            (Self::Integers(integers), _) => pack(integers.iter().copied(), bits(tensor_type)),
            (Self::Reals(reals), Some(grid)) => {
                pack(grid.quantize(reals).into_iter().map(|whole| (whole as i64).into()), bits(tensor_type))
            }
            (Self::Reals(reals), None) => {
                float_bytes(reals.iter().copied(), tensor_type.element_type().unwrap_or(ElementType::F32))
            }
        }
    }

    pub fn to_input(&self, declared: &GraphTensor, shape: &[usize], grid: Option<&Grid>) -> Result<Tensor> {
        let element_type = declared.element_type().context("an input has a type that cannot be fed")?;
        Ok(Tensor::new(element_type, shape.into(), self.stored(declared.tensor_type, grid))?)
    }
}

fn pack(integers: impl Iterator<Item = i128>, bits: usize) -> Vec<u8> {
    let bytes = integer_bytes(integers, bits.div_ceil(8));
    // The first element of a shared byte is in its lowest bits.
    let share = |group: &[u8]| group.iter().rfold(0, |byte, next| (byte << bits) | (next % (1 << bits)));
    if bits < 8 { bytes.chunks(8 / bits).map(share).collect() } else { bytes }
}
