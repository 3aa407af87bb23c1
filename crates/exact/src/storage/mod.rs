//! Converts between the bytes of a tensor and the numbers that they stand for.

mod decode;
mod encode;
mod grid;
mod round;
mod scales;
mod sparse;

use tflite_model::tensor::ElementType;
use tflite_model::{GraphTensor, QuantizationDetails, Subgraph, TensorType};

use crate::rounding::FloatFormat;
use crate::{Error, Result};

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

    /// Whether it is stored and computed in float32.
    fn is_plain_float32(self) -> bool {
        self.tensor.tensor_type == TensorType::Float32 && !self.half_precision
    }

    /// The width of an element that is stored as an integer.
    pub fn integer_bits(self) -> Option<usize> {
        self.tensor.tensor_type.integer_bits()
    }

    /// Whether it holds integers or booleans that stand for themselves.
    pub fn holds_plain_integers(self) -> bool {
        self.integer_bits().is_some() && !is_quantized(self.tensor)
    }

    /// The least and the greatest integer that it can hold.
    pub fn integer_range(self) -> Result<(i128, i128)> {
        self.tensor.tensor_type.integer_range().ok_or_else(|| self.wrong_kind())
    }

    fn element_type(self) -> Result<ElementType> {
        self.tensor.element_type().ok_or_else(|| self.wrong_kind())
    }

    fn wrong_kind(self) -> Error {
        let quantized = if is_quantized(self.tensor) { "quantized " } else { "" };
        Error::unsupported(format!(
            "it is not defined for a tensor of {quantized}{} here",
            self.tensor.tensor_type
        ))
    }
}

/// Old converters give a scale of zero to tensors that are not quantized.
pub fn is_quantized(tensor: &GraphTensor) -> bool {
    use TensorType::*;
    let has_scale = tensor.quantization.as_ref().is_some_and(|parameters| {
        parameters.scale.iter().any(|scale| *scale != 0.0) || parameters.details != QuantizationDetails::None
    });
    has_scale
        && matches!(tensor.tensor_type, Int2 | Int4 | Uint4 | Int8 | Uint8 | Int16 | Uint16 | Int32 | Int64)
}
