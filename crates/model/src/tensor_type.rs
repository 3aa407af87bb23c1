//! What each of the schema's tensor types can hold.

use crate::TensorType;
use crate::tensor::ElementType;

impl TensorType {
    /// `None` for resources, variants and packed types, which cases cannot hold.
    pub fn element_type(self) -> Option<ElementType> {
        Some(match self {
            Self::Float16 => ElementType::F16,
            Self::Bfloat16 => ElementType::BF16,
            Self::Float32 => ElementType::F32,
            Self::Float64 => ElementType::F64,
            Self::Int8 => ElementType::I8,
            Self::Int16 => ElementType::I16,
            Self::Int32 => ElementType::I32,
            Self::Int64 => ElementType::I64,
            Self::Uint8 => ElementType::U8,
            Self::Uint16 => ElementType::U16,
            Self::Uint32 => ElementType::U32,
            Self::Uint64 => ElementType::U64,
            Self::Bool => ElementType::Bool,
            Self::Complex64 => ElementType::Complex64,
            Self::Complex128 => ElementType::Complex128,
            Self::String => ElementType::String,
            _ => return None,
        })
    }

    /// The width of an element that is stored as an integer. A resource is its handle.
    pub fn integer_bits(self) -> Option<usize> {
        match self {
            Self::Int2 => Some(2),
            Self::Int4 | Self::Uint4 => Some(4),
            Self::Int8 | Self::Uint8 | Self::Bool => Some(8),
            Self::Int16 | Self::Uint16 => Some(16),
            Self::Int32 | Self::Uint32 => Some(32),
            Self::Int64 | Self::Uint64 | Self::Resource => Some(64),
            _ => None,
        }
    }

    /// The least and the greatest integer that it can hold.
    pub fn integer_range(self) -> Option<(i128, i128)> {
        let count = 1i128 << self.integer_bits()?;
        Some(match self {
            Self::Bool => (0, 1),
            Self::Uint4 | Self::Uint8 | Self::Uint16 | Self::Uint32 | Self::Uint64 => (0, count - 1),
            _ => (-count / 2, count / 2 - 1),
        })
    }
}
