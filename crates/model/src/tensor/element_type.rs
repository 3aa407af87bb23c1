//! The types of a tensor's elements.

use serde::{Deserialize, Serialize};

/// Gives each type one spelling, for serde and for messages alike.
macro_rules! element_types {
    ($($(#[$doc:meta])* $variant:ident = $word:literal,)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum ElementType {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)*
        }

        impl ElementType {
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling used in files and messages.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }
    };
}

element_types! {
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
    /// ONNX's 8-bit float with 4 exponent bits and no infinity.
    F8E4M3Fn = "float8e4m3fn",
    /// The same with no negative zero, and half the range.
    F8E4M3Fnuz = "float8e4m3fnuz",
    /// The upper half of a float16.
    F8E5M2 = "float8e5m2",
    /// An 8-bit float with 5 exponent bits, no infinity and no negative zero.
    F8E5M2Fnuz = "float8e5m2fnuz",
    /// A power of two, in one byte.
    F8E8M0 = "float8e8m0",
    /// A 4-bit float, held in the low bits of a byte of its own.
    F4E2M1 = "float4e2m1",
    /// A 4-bit integer, held as an `i8`.
    I4 = "int4",
    /// A 4-bit integer, held as a `u8`.
    U4 = "uint4",
    /// A 2-bit integer, held as an `i8`.
    I2 = "int2",
    /// A 2-bit integer, held as a `u8`.
    U2 = "uint2",
}

impl std::fmt::Display for ElementType {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

// These are hidden because `tflite-op-runner` re-exports the type, and keeps every documented member working.
#[doc(hidden)]
impl ElementType {
    /// The bytes that `count` elements take. `None` for strings, and on overflow.
    #[inline]
    pub fn byte_size(self, count: usize) -> Option<usize> {
        let width = match self {
            Self::I8 | Self::U8 | Self::Bool | Self::I4 | Self::U4 | Self::I2 | Self::U2 => 1,
            Self::F8E4M3Fn | Self::F8E4M3Fnuz | Self::F8E5M2 | Self::F8E5M2Fnuz => 1,
            Self::F8E8M0 | Self::F4E2M1 => 1,
            Self::F16 | Self::BF16 | Self::I16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 | Self::Complex64 => 8,
            Self::Complex128 => 16,
            Self::String => return None,
        };
        count.checked_mul(width)
    }

    /// The least and greatest value of an integer or boolean type.
    #[inline]
    pub fn integer_range(self) -> Option<(i128, i128)> {
        Some(match self {
            Self::I8 => (i8::MIN.into(), i8::MAX.into()),
            Self::I16 => (i16::MIN.into(), i16::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::I64 => (i64::MIN.into(), i64::MAX.into()),
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::U64 => (0, u64::MAX.into()),
            Self::I4 => (-8, 7),
            Self::U4 => (0, 15),
            Self::I2 => (-2, 1),
            Self::U2 => (0, 3),
            Self::Bool => (0, 1),
            _ => return None,
        })
    }

    /// How many real numbers make one element.
    #[inline]
    pub fn parts(self) -> usize {
        if matches!(self, Self::Complex64 | Self::Complex128) { 2 } else { 1 }
    }

    #[inline]
    pub fn is_double(self) -> bool {
        matches!(self, Self::F64 | Self::Complex128)
    }
}
