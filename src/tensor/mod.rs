//! Element types, shapes, values and quantization. Knows nothing of files or runtimes.

mod element;
pub(crate) mod npy;
mod number;
mod strings;
pub(crate) mod text;
mod value;

pub use element::ElementType;
pub use value::{Quantization, Tensor, Value};
pub(crate) use value::{element_count, shape_text};
