//! Element types, shapes, values and quantization. Knows nothing of files or runtimes.

mod bounds;
mod element;
mod minifloat;
pub(crate) mod npy;
mod number;
#[cfg(feature = "onnx")]
mod onnx_codes;
#[cfg(feature = "onnx")]
pub(crate) mod packed;
pub(crate) mod strings;
pub(crate) mod text;
mod value;

pub(crate) use bounds::{Bounds, Distribution, Freedom};
pub use element::ElementType;
pub use value::{Quantization, Tensor, Value};
pub(crate) use value::{element_count, float_bytes, integer_bytes, shape_text};
