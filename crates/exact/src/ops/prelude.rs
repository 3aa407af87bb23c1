//! The imports that nearly every op needs.

pub use tflite_model::*;

pub use crate::Error;
pub use crate::array::{Array, Element};
pub use crate::definition::Definition;
pub use crate::node::Node;
pub use crate::number::{Int, Real};
pub use crate::rounding::{FloatFormat, Steps};
pub(crate) use crate::{Result, require, shape};
