use serde::{Deserialize, Serialize};

use crate::outcome::spelt_enum;

spelt_enum! {
    /// The type of a tensor's elements.
    ElementType {
        /// IEEE half precision.
        F16 = "float16",
        /// The upper half of a float32.
        BF16 = "bfloat16",
        /// `f32`.
        F32 = "float32",
        /// `f64`.
        F64 = "float64",
        /// `i8`.
        I8 = "int8",
        /// `i16`.
        I16 = "int16",
        /// `i32`.
        I32 = "int32",
        /// `i64`.
        I64 = "int64",
        /// `u8`.
        U8 = "uint8",
        /// `u16`.
        U16 = "uint16",
        /// `u32`.
        U32 = "uint32",
        /// `u64`.
        U64 = "uint64",
        /// One byte, 0 or 1.
        Bool = "bool",
        /// Two `f32`s, the real part first.
        Complex64 = "complex64",
        /// Two `f64`s, the real part first.
        Complex128 = "complex128",
        /// Byte strings, held in TFLite's layout: a count, count + 1 offsets, then the bytes.
        String = "string",
    }
}

impl ElementType {
    /// The bytes that `count` elements take. `None` for strings, and on overflow.
    pub(crate) fn byte_size(self, count: usize) -> Option<usize> {
        let width = match self {
            Self::I8 | Self::U8 | Self::Bool => 1,
            Self::F16 | Self::BF16 | Self::I16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 | Self::Complex64 => 8,
            Self::Complex128 => 16,
            Self::String => return None,
        };
        count.checked_mul(width)
    }

    /// The least and greatest value of an integer or boolean type.
    pub(crate) fn integer_range(self) -> Option<(i128, i128)> {
        Some(match self {
            Self::I8 => (i8::MIN.into(), i8::MAX.into()),
            Self::I16 => (i16::MIN.into(), i16::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::I64 => (i64::MIN.into(), i64::MAX.into()),
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::U64 => (0, u64::MAX.into()),
            Self::Bool => (0, 1),
            _ => return None,
        })
    }

    /// How many real numbers make one element.
    pub(crate) fn parts(self) -> usize {
        if matches!(self, Self::Complex64 | Self::Complex128) { 2 } else { 1 }
    }

    pub(crate) fn is_double(self) -> bool {
        matches!(self, Self::F64 | Self::Complex128)
    }
}
