//! The values that are stored in place: numbers, booleans, enums and indices.

use serde_json::Value;

use crate::SubgraphIndex;

pub trait Scalar: Copy + Default + 'static {
    /// The size in bytes.
    const WIDTH: usize;

    /// Takes exactly `WIDTH` little-endian bytes.
    fn decode(bytes: &[u8]) -> Self;

    /// The low `WIDTH` bytes of the result are the ones to store.
    fn bits(self) -> u64;

    fn json(self) -> Value;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            const WIDTH: usize = size_of::<Self>();

            fn decode(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().expect("the caller passes WIDTH bytes"))
            }

            fn bits(self) -> u64 {
                self as u64
            }

            fn json(self) -> Value {
                self.into()
            }
        }
    )*};
}

integers!(i8, u8, u16, i32, u32, i64, u64);

impl Scalar for f32 {
    const WIDTH: usize = 4;

    fn decode(bytes: &[u8]) -> Self {
        Self::from_bits(u32::decode(bytes))
    }

    fn bits(self) -> u64 {
        self.to_bits().into()
    }

    fn json(self) -> Value {
        // Going through text keeps 0.1 from becoming 0.10000000149.
        self.to_string().parse::<f64>().ok().into()
    }
}

impl Scalar for bool {
    const WIDTH: usize = 1;

    fn decode(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }

    fn bits(self) -> u64 {
        self.into()
    }

    fn json(self) -> Value {
        self.into()
    }
}

/// Stores a type as an integer, given the conversions from and to that integer.
macro_rules! stored_as {
    ($type:ty, $integer:ty, $from:expr, $to:expr) => {
        impl $crate::flatbuffer::Scalar for $type {
            const WIDTH: usize = size_of::<$integer>();

            fn decode(bytes: &[u8]) -> Self {
                $from(<$integer as $crate::flatbuffer::Scalar>::decode(bytes))
            }

            fn bits(self) -> u64 {
                $to(self) as u64
            }

            fn json(self) -> serde_json::Value {
                $to(self).into()
            }
        }
    };
}
pub(crate) use stored_as;

stored_as!(SubgraphIndex<i32>, i32, Self, |index: Self| index.0);
stored_as!(SubgraphIndex<u32>, u32, Self, |index: Self| index.0);
// This is the index of a tensor, which is -1 when there is none.
stored_as!(Option<usize>, i32, |index| usize::try_from(index).ok(), |index: Self| index
    .map_or(-1, |i| i as i32));
