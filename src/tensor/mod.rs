//! The library's `Tensor` and `Value`, and the forms that tensors have in files: text, `.npy` and ONNX's.

pub(crate) mod npy;
mod number;
#[cfg(feature = "onnx")]
pub(crate) mod onnx_codes;
#[cfg(feature = "onnx")]
pub(crate) mod packed;
pub(crate) mod text;
mod value;

pub(crate) use tflite_model::tensor::{
    Bounds, Distribution, Freedom, element_count, float_bytes, integer_bytes, minifloat, shape_text, strings,
};
pub use tflite_model::tensor::{Element, ElementType, Quantization};
pub use value::{Tensor, Value};
pub(crate) use value::{unwrapped, wrapped};
