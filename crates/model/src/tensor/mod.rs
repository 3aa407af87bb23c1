//! Tensors as values: element types, shapes, data, quantization and bounds.

mod bounds;
mod element;
mod element_type;
mod error;
mod layout;
pub mod minifloat;
mod quantization;
pub mod strings;
mod value;
pub mod whole;

pub use bounds::{Bounds, Distribution, Freedom};
pub use element::Element;
pub use element_type::ElementType;
pub use error::TensorError;
pub use layout::{element_count, float_bytes, integer_bytes, shape_text};
pub use quantization::Quantization;
pub use value::Tensor;
