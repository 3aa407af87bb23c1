//! The imports that every file which draws ops needs.

pub use tflite_model::TensorType::{self, *};
pub use tflite_model::*;

pub use crate::beyond::Beyond;
pub use crate::domain::*;
pub use crate::draw::Draw;
pub use crate::elements::Elements;
pub use crate::form::{bits, is_float, is_packed};
pub use crate::operands::ABSENT;
pub use crate::random::Random;
pub use crate::role::{Contents, Groups, Id, Scaling};
pub use crate::scenario::{Scales, Size, Values};
pub use crate::shape::{count, with_axis, with_new_axis};

/// Sizes as the model writes them.
pub fn signed<T: TryFrom<usize> + Default>(sizes: &[usize]) -> Vec<T> {
    sizes.iter().map(|size| T::try_from(*size).unwrap_or_default()).collect()
}
