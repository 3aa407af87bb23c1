//! A tensor's values, and their bytes.

use anyhow::{Context, Result};
use half::{bf16, f16};

use super::form::bits;
use super::grid::Grid;
use crate::model::{GraphTensor, TensorType};
use crate::tensor::{Tensor, strings};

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
            (Self::Integers(integers), _) => integer_bytes(integers, bits(tensor_type)),
            (Self::Reals(reals), Some(grid)) => integer_bytes(&grid.quantize(reals), bits(tensor_type)),
            (Self::Reals(reals), None) => float_bytes(reals, tensor_type),
        }
    }

    pub fn to_input(&self, declared: &GraphTensor, shape: &[usize], grid: Option<&Grid>) -> Result<Tensor> {
        let element_type = declared.element_type().context("an input has a type that cannot be fed")?;
        Tensor::new(element_type, shape.into(), self.stored(declared.tensor_type, grid))
    }
}

fn float_bytes(reals: &[f64], tensor_type: TensorType) -> Vec<u8> {
    let reals = reals.iter().copied();
    match tensor_type {
        TensorType::Float16 => reals.flat_map(|real| f16::from_f64_const(real).to_le_bytes()).collect(),
        TensorType::Bfloat16 => reals.flat_map(|real| bf16::from_f64_const(real).to_le_bytes()).collect(),
        TensorType::Float64 | TensorType::Complex128 => reals.flat_map(f64::to_le_bytes).collect(),
        _ => reals.flat_map(|real| (real as f32).to_le_bytes()).collect(),
    }
}

fn integer_bytes(integers: &[i128], bits: usize) -> Vec<u8> {
    if bits >= 8 {
        return integers
            .iter()
            .flat_map(|integer| integer.to_le_bytes().into_iter().take(bits / 8))
            .collect();
    }
    // The first element of a byte is in its lowest bits.
    let pack =
        |group: &[i128]| group.iter().rfold(0, |byte, next| byte << bits | (*next as u8 % (1 << bits)));
    integers.chunks(8 / bits).map(pack).collect()
}
