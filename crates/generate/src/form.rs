//! The types that an op is drawn with.

use tflite_model::TensorType::{self, *};

/// One combination of types that the converter allows for an op.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    /// The type of the main operand.
    pub main: TensorType,
    pub is_quantized: bool,
    /// The type of the filter, the table or the second matrix.
    pub weights: Option<TensorType>,
    /// Few runtimes have this form, so it gets few cases.
    pub is_rare: bool,
}

pub const F16: Form = Form::plain(Float16);
pub const BF16: Form = Form::plain(Bfloat16);
pub const F32: Form = Form::plain(Float32);
pub const F64: Form = Form::plain(Float64);
pub const C64: Form = Form::plain(Complex64);
pub const C128: Form = Form::plain(Complex128);
pub const I2: Form = Form::plain(Int2);
pub const I4: Form = Form::plain(Int4);
pub const I8: Form = Form::plain(Int8);
pub const I16: Form = Form::plain(Int16);
pub const I32: Form = Form::plain(Int32);
pub const I64: Form = Form::plain(Int64);
pub const U4: Form = Form::plain(Uint4);
pub const U8: Form = Form::plain(Uint8);
pub const U16: Form = Form::plain(Uint16);
pub const U32: Form = Form::plain(Uint32);
pub const U64: Form = Form::plain(Uint64);
pub const BOOL: Form = Form::plain(Bool);
pub const STRING: Form = Form::plain(String);
pub const Q2: Form = Form::quantized(Int2);
pub const Q4: Form = Form::quantized(Int4);
pub const Q8: Form = Form::quantized(Int8);
pub const Q16: Form = Form::quantized(Int16);
pub const Q32: Form = Form::quantized(Int32);
pub const QU4: Form = Form::quantized(Uint4);
pub const QU8: Form = Form::quantized(Uint8);

impl Form {
    const fn plain(main: TensorType) -> Self {
        Self { main, is_quantized: false, weights: None, is_rare: false }
    }

    const fn quantized(main: TensorType) -> Self {
        Self { is_quantized: true, ..Self::plain(main) }
    }

    /// This form with the given weights. `F32.by(Q8)` is a hybrid op.
    pub const fn by(self, weights: Self) -> Self {
        Self { weights: Some(weights.main), ..self }
    }

    pub const fn rare(self) -> Self {
        Self { is_rare: true, ..self }
    }

    /// Whether the values are floats and the weights are integers.
    pub fn is_hybrid(self) -> bool {
        is_float(self.main) && self.weights.is_some_and(|weights| !is_float(weights))
    }
}

/// Complex numbers count, since they are drawn as pairs of floats.
pub fn is_float(tensor_type: TensorType) -> bool {
    matches!(tensor_type, Float16 | Bfloat16 | Float32 | Float64 | Complex64 | Complex128)
}

/// The width of an integer type. Any other type, even float32, counts as 64 bits.
pub fn bits(tensor_type: TensorType) -> usize {
    tensor_type.integer_bits().unwrap_or(64)
}

/// Whether several elements share a byte. Such a tensor cannot be an input or an output of a case.
pub fn is_packed(tensor_type: TensorType) -> bool {
    bits(tensor_type) < 8
}

/// The least and the greatest value of an integer type.
pub fn integer_range(tensor_type: TensorType) -> (i128, i128) {
    tensor_type.integer_range().unwrap_or((i64::MIN.into(), i64::MAX.into()))
}
