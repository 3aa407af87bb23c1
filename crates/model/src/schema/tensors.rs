//! The tables that describe a tensor's quantization, its sparsity, and what a variant holds.

use super::enums::{DimensionType, TensorType};
use super::macros::{tables, unions};

tables! {
    /// There is one scale and zero point for the whole tensor, or one for each channel.
    QuantizationParameters {
        0 min: Vec<f32>, 1 max: Vec<f32>, 2 scale: Vec<f32>, 3 zero_point: Vec<i64>,
        5 details: QuantizationDetails,
        /// The axis of the channels.
        6 quantized_dimension: i32,
    }
    SparsityParameters {
        0 traversal_order: Vec<i32>, 1 block_map: Vec<i32>, 2 dim_metadata: Vec<DimensionMetadata>,
    }
    DimensionMetadata {
        0 format: DimensionType, 1 dense_size: i32, 3 array_segments: SparseIndexVector,
        5 array_indices: SparseIndexVector,
    }
    VariantSubType { 0 shape: Vec<i32>, 1 r#type: TensorType, 2 has_rank: bool }
}

unions! {
    QuantizationDetails {
        1 CustomQuantization { 0 custom: Vec<u8> }
        /// `scales` and `zero_points` are the indices of other tensors in the same subgraph.
        2 BlockwiseQuantization {
            0 scales: Option<usize> = Some(0), 1 zero_points: Option<usize> = Some(0), 2 block_size: i32,
            3 block_shape: Option<Vec<i32>>,
        }
        /// `scales` and `zero_points` are the indices of other tensors in the same subgraph.
        3 MultiAxisQuantization {
            0 scales: Option<usize> = Some(0), 1 zero_points: Option<usize> = Some(0), 2 block_size: i32,
            3 quantized_dimensions: Vec<i32>,
        }
    }
    SparseIndexVector {
        1 Int32Vector { 0 values: Vec<i32> }
        2 Uint16Vector { 0 values: Vec<u16> }
        3 Uint8Vector { 0 values: Vec<u8> }
    }
}
