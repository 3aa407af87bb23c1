//! The Rust types that a tensor's elements can have.

use half::{bf16, f16};

use self::sealed::Stored;
use super::ElementType;

/// A Rust type that a tensor can hold: `f16`, `bf16`, `f32`, `f64`, `i8` to `i64`, `u8` to `u64`, and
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
