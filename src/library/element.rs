//! Tensors from and to Rust's own numbers.

use half::{bf16, f16};

use self::sealed::Stored;
use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, element_count, shape_text};
use crate::util::text::counted;

/// A Rust type that a [`Tensor`] can hold: `f16`, `bf16`, `f32`, `f64`, `i8` to `i64`, `u8` to `u64`, and
/// `bool`. It cannot be implemented elsewhere.
pub trait Element: Copy + Stored {}

impl<T: Copy + Stored> Element for T {}

#[allow(unnameable_types, reason = "this is what seals `Element`")]
mod sealed {
    pub trait Stored: Sized {
        const TYPE: super::ElementType;

        fn store(self, bytes: &mut Vec<u8>);

        fn load_all(bytes: &[u8]) -> Vec<Self>;
    }
}

macro_rules! stored {
    ($($number:ty = $element_type:ident),*) => {$(
        impl Stored for $number {
            const TYPE: ElementType = ElementType::$element_type;

            fn store(self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn load_all(bytes: &[u8]) -> Vec<Self> {
                bytes.as_chunks().0.iter().map(|chunk| Self::from_le_bytes(*chunk)).collect()
            }
        }
    )*};
}
stored!(f16 = F16, bf16 = BF16, f32 = F32, f64 = F64);
stored!(i8 = I8, i16 = I16, i32 = I32, i64 = I64, u8 = U8, u16 = U16, u32 = U32, u64 = U64);

impl Stored for bool {
    const TYPE: ElementType = ElementType::Bool;

    fn store(self, bytes: &mut Vec<u8>) {
        bytes.push(self.into());
    }

    fn load_all(bytes: &[u8]) -> Vec<Self> {
        bytes.iter().map(|byte| *byte != 0).collect()
    }
}

/// `values` must fill `shape`.
pub(super) fn tensor_of<T: Element>(shape: Vec<usize>, values: impl IntoIterator<Item = T>) -> Tensor {
    let mut bytes = Vec::new();
    values.into_iter().for_each(|value| value.store(&mut bytes));
    Tensor::from_bytes(T::TYPE, shape, bytes).expect("the values fill the shape")
}

impl Tensor {
    /// A tensor of these values, in row-major order. Fails unless they fill `shape`.
    pub fn from_values<T: Element>(shape: impl Into<Vec<usize>>, values: &[T]) -> Result<Self, Fault> {
        let shape = shape.into();
        if element_count(&shape) != Some(values.len()) {
            return Err(Fault::error(format!(
                "a tensor of {} cannot hold {}",
                shape_text(&shape),
                counted(values.len(), "value")
            )));
        }
        Ok(tensor_of(shape, values.iter().copied()))
    }

    /// Its values, in row-major order. Fails unless `T` is its element type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>, Fault> {
        if self.element_type() != T::TYPE {
            return Err(Fault::error(format!("the tensor holds {}, not {}", self.element_type(), T::TYPE)));
        }
        Ok(T::load_all(self.bytes()))
    }
}
