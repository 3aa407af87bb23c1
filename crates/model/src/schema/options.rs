//! The options of the builtin ops.

use super::enums::*;
use super::macros::unions;

/// A subgraph that an op calls. `Graph::subgraph` checks the number and looks it up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SubgraphIndex<Number = i32>(pub Number);

unions! {
    /// A tag in the file is one byte, so the file has two unions of options. Here they are one, and the tags
    /// of the second count on from 256.
    BuiltinOptions {
        1 Conv2dOptions {
            0 padding: Padding, 1 stride_w: i32, 2 stride_h: i32, 3 fused_activation_function: Activation,
            4 dilation_w_factor: i32 = 1, 5 dilation_h_factor: i32 = 1, 6 quantized_bias_type: TensorType,
        }
        2 DepthwiseConv2dOptions {
            0 padding: Padding, 1 stride_w: i32, 2 stride_h: i32, 3 depth_multiplier: i32,
            4 fused_activation_function: Activation, 5 dilation_w_factor: i32 = 1,
            6 dilation_h_factor: i32 = 1,
        }
        3 ConcatEmbeddingsOptions {
            0 num_channels: i32, 1 num_columns_per_channel: Vec<i32>, 2 embedding_dim_per_channel: Vec<i32>,
        }
        4 LshProjectionOptions { 0 r#type: LshProjectionType }
        5 Pool2dOptions {
            0 padding: Padding, 1 stride_w: i32, 2 stride_h: i32, 3 filter_width: i32, 4 filter_height: i32,
            5 fused_activation_function: Activation,
        }
        6 SvdfOptions {
            0 rank: i32, 1 fused_activation_function: Activation, 2 asymmetric_quantize_inputs: bool,
        }
        7 RnnOptions { 0 fused_activation_function: Activation, 1 asymmetric_quantize_inputs: bool }
        8 FullyConnectedOptions {
            0 fused_activation_function: Activation, 1 weights_format: WeightsFormat, 2 keep_num_dims: bool,
            3 asymmetric_quantize_inputs: bool, 4 quantized_bias_type: TensorType,
            5 quant_spec: Option<Vec<u8>>,
        }
        9 SoftmaxOptions { 0 beta: f32 }
        10 ConcatenationOptions { 0 axis: i32, 1 fused_activation_function: Activation }
        11 AddOptions { 0 fused_activation_function: Activation, 1 pot_scale_int16: bool = true }
        12 L2NormOptions { 0 fused_activation_function: Activation }
        13 LocalResponseNormalizationOptions { 0 radius: i32, 1 bias: f32, 2 alpha: f32, 3 beta: f32 }
        14 LstmOptions {
            0 fused_activation_function: Activation, 1 cell_clip: f32, 2 proj_clip: f32,
            3 kernel_type: LstmKernelType, 4 asymmetric_quantize_inputs: bool,
        }
        /// The first two fields are deprecated, and kernels ignore them.
        15 ResizeBilinearOptions {
            0 new_height: i32, 1 new_width: i32, 2 align_corners: bool, 3 half_pixel_centers: bool,
        }
        16 CallOptions { 0 subgraph: SubgraphIndex<u32> }
        17 ReshapeOptions { 0 new_shape: Vec<i32> }
        18 SkipGramOptions { 0 ngram_size: i32, 1 max_skip_size: i32, 2 include_all_ngrams: bool }
        19 SpaceToDepthOptions { 0 block_size: i32 }
        20 EmbeddingLookupSparseOptions { 0 combiner: CombinerType }
        21 MulOptions { 0 fused_activation_function: Activation }
        23 GatherOptions { 0 axis: i32, 1 batch_dims: i32 }
        27 ReducerOptions { 0 keep_dims: bool }
        28 SubOptions { 0 fused_activation_function: Activation, 1 pot_scale_int16: bool = true }
        29 DivOptions { 0 fused_activation_function: Activation }
        30 SqueezeOptions { 0 squeeze_dims: Vec<i32> }
        31 SequenceRnnOptions {
            0 time_major: bool, 1 fused_activation_function: Activation, 2 asymmetric_quantize_inputs: bool,
        }
        32 StridedSliceOptions {
            0 begin_mask: i32, 1 end_mask: i32, 2 ellipsis_mask: i32, 3 new_axis_mask: i32,
            4 shrink_axis_mask: i32, 5 offset: bool,
        }
        35 SplitOptions { 0 num_splits: i32 }
        37 CastOptions { 0 in_data_type: TensorType, 1 out_data_type: TensorType }
        40 ArgMaxOptions { 0 output_type: TensorType }
        49 TransposeConvOptions {
            0 padding: Padding, 1 stride_w: i32, 2 stride_h: i32, 3 fused_activation_function: Activation,
            4 quantized_bias_type: TensorType,
        }
        50 SparseToDenseOptions { 0 validate_indices: bool }
        55 ShapeOptions { 0 out_type: TensorType }
        57 ArgMinOptions { 0 output_type: TensorType }
        58 FakeQuantOptions { 0 min: f32, 1 max: f32, 2 num_bits: i32, 3 narrow_range: bool }
        59 PackOptions { 0 values_count: i32, 1 axis: i32 }
        61 OneHotOptions { 0 axis: i32 }
        64 UnpackOptions { 0 num: i32, 1 axis: i32 }
        69 BidirectionalSequenceLstmOptions {
            0 fused_activation_function: Activation, 1 cell_clip: f32, 2 proj_clip: f32,
            3 merge_outputs: bool, 4 time_major: bool = true, 5 asymmetric_quantize_inputs: bool,
        }
        70 BidirectionalSequenceRnnOptions {
            0 time_major: bool, 1 fused_activation_function: Activation, 2 merge_outputs: bool,
            3 asymmetric_quantize_inputs: bool,
        }
        71 UnidirectionalSequenceLstmOptions {
            0 fused_activation_function: Activation, 1 cell_clip: f32, 2 proj_clip: f32, 3 time_major: bool,
            4 asymmetric_quantize_inputs: bool, 5 diagonal_recurrent_tensors: bool,
        }
        74 ResizeNearestNeighborOptions { 0 align_corners: bool, 1 half_pixel_centers: bool }
        75 LeakyReluOptions { 0 alpha: f32 }
        77 MirrorPadOptions { 0 mode: MirrorPadMode }
        79 SplitVOptions { 0 num_splits: i32 }
        80 UniqueOptions { 0 idx_out_type: TensorType = TensorType::Int32 }
        87 ReverseSequenceOptions { 0 seq_dim: i32, 1 batch_dim: i32 }
        92 IfOptions { 0 then_subgraph_index: SubgraphIndex, 1 else_subgraph_index: SubgraphIndex }
        93 WhileOptions { 0 cond_subgraph_index: SubgraphIndex, 1 body_subgraph_index: SubgraphIndex }
        94 DepthToSpaceOptions { 0 block_size: i32 }
        101 BatchMatMulOptions { 0 adj_x: bool, 1 adj_y: bool, 2 asymmetric_quantize_inputs: bool }
        102 CumsumOptions { 0 exclusive: bool, 1 reverse: bool }
        103 CallOnceOptions { 0 init_subgraph_index: SubgraphIndex }
        106 Conv3dOptions {
            0 padding: Padding, 1 stride_d: i32, 2 stride_w: i32, 3 stride_h: i32,
            4 fused_activation_function: Activation, 5 dilation_d_factor: i32 = 1,
            6 dilation_w_factor: i32 = 1, 7 dilation_h_factor: i32 = 1,
        }
        107 HashtableOptions { 0 table_id: i32, 1 key_dtype: TensorType, 2 value_dtype: TensorType }
        111 VarHandleOptions { 0 container: String, 1 shared_name: String }
        114 RandomOptions { 0 seed: i64, 1 seed2: i64 }
        115 BucketizeOptions { 0 boundaries: Vec<f32> }
        116 GeluOptions { 0 approximate: bool }

        // These have no fields.
        22 PadOptions {} 24 BatchToSpaceNdOptions {} 25 SpaceToBatchNdOptions {} 26 TransposeOptions {}
        33 ExpOptions {} 34 TopKV2Options {} 36 LogSoftmaxOptions {} 38 DequantizeOptions {}
        39 MaximumMinimumOptions {} 41 LessOptions {} 42 NegOptions {} 43 PadV2Options {} 44 GreaterOptions {}
        45 GreaterEqualOptions {} 46 LessEqualOptions {} 47 SelectOptions {} 48 SliceOptions {}
        51 TileOptions {} 52 ExpandDimsOptions {} 53 EqualOptions {} 54 NotEqualOptions {} 56 PowOptions {}
        60 LogicalOrOptions {} 62 LogicalAndOptions {} 63 LogicalNotOptions {} 65 FloorDivOptions {}
        66 SquareOptions {} 67 ZerosLikeOptions {} 68 FillOptions {} 72 FloorModOptions {} 73 RangeOptions {}
        76 SquaredDifferenceOptions {} 78 AbsOptions {} 81 ReverseV2Options {} 82 AddNOptions {}
        83 GatherNdOptions {} 84 CosOptions {} 85 WhereOptions {} 86 RankOptions {} 88 MatrixDiagOptions {}
        89 QuantizeOptions {} 90 MatrixSetDiagOptions {} 91 HardSwishOptions {}
        95 NonMaxSuppressionV4Options {} 96 NonMaxSuppressionV5Options {} 97 ScatterNdOptions {}
        98 SelectV2Options {} 99 DensifyOptions {} 100 SegmentSumOptions {} 104 BroadcastToOptions {}
        105 Rfft2dOptions {} 108 HashtableFindOptions {} 109 HashtableImportOptions {}
        110 HashtableSizeOptions {} 112 ReadVariableOptions {} 113 AssignVariableOptions {}
        117 DynamicUpdateSliceOptions {} 118 UnsortedSegmentProdOptions {} 119 UnsortedSegmentMaxOptions {}
        120 UnsortedSegmentMinOptions {} 121 UnsortedSegmentSumOptions {} 122 Atan2Options {}
        123 SignOptions {} 124 BitcastOptions {} 125 BitwiseXorOptions {} 126 RightShiftOptions {}

        // The second union starts here.
        257 StablehloConcatenateOptions { 0 dimension: i64 }
        258 StablehloBroadcastInDimOptions { 0 broadcast_dimensions: Vec<i64> }
        259 StablehloSliceOptions {
            0 start_indices: Vec<i64>, 1 limit_indices: Vec<i64>, 2 strides: Vec<i64>,
        }
        260 StablehloConvolutionOptions {
            0 window_strides: Vec<i64>, 1 padding: Vec<i64>, 2 lhs_dilation: Vec<i64>,
            3 rhs_dilation: Vec<i64>, 4 window_reversal: Vec<bool>, 5 input_batch_dimension: i64,
            6 input_feature_dimension: i64, 7 input_spatial_dimensions: Vec<i64>,
            8 kernel_input_feature_dimension: i64, 9 kernel_output_feature_dimension: i64,
            10 kernel_spatial_dimensions: Vec<i64>, 11 output_batch_dimension: i64,
            12 output_feature_dimension: i64, 13 output_spatial_dimensions: Vec<i64>,
            14 feature_group_count: i64, 15 batch_group_count: i64,
            16 precision_config: Vec<StablehloPrecisionConfig>,
        }
        261 StablehloCustomCallOptions {
            0 call_target_name: String, 1 has_side_effect: bool, 2 backend_config: String, 3 api_version: i32,
            4 called_computations: Vec<SubgraphIndex>, 5 custom_attributes: Vec<u8>,
        }
        262 StablehloReduceOptions { 0 dimensions: Vec<i64>, 1 body_subgraph_index: SubgraphIndex }
        263 StablehloScatterOptions {
            0 indices_are_sorted: bool, 1 update_window_dims: Vec<i64>, 2 inserted_window_dims: Vec<i64>,
            3 scatter_dims_to_operand_dims: Vec<i64>, 4 index_vector_dim: i64, 5 unique_indices: bool,
            6 update_computation_subgraph_index: SubgraphIndex,
        }
        264 StablehloCompareOptions {
            0 comparison_direction: StablehloComparisonDirection, 1 compare_type: StablehloComparisonType,
        }
        265 StablehloDynamicSliceOptions { 0 slice_sizes: Vec<i64> }
        266 StablehloPadOptions {
            0 edge_padding_low: Vec<i64>, 1 edge_padding_high: Vec<i64>, 2 interior_padding: Vec<i64>,
        }
        267 StablehloIotaOptions { 0 iota_dimension: i64 }
        268 StablehloDotGeneralOptions {
            0 lhs_batching_dimensions: Vec<i64>, 1 rhs_batching_dimensions: Vec<i64>,
            2 lhs_contracting_dimensions: Vec<i64>, 3 rhs_contracting_dimensions: Vec<i64>,
            4 precision_config: Vec<StablehloPrecisionConfig>,
        }
        269 StablehloReduceWindowOptions {
            0 window_dimensions: Vec<i64>, 1 window_strides: Vec<i64>, 2 base_dilations: Vec<i64>,
            3 window_dilations: Vec<i64>, 4 padding: Vec<i64>, 5 body_subgraph_index: SubgraphIndex,
        }
        270 StablehloSortOptions {
            0 dimension: i64, 1 is_stable: bool, 2 comparator_subgraph_index: SubgraphIndex,
        }
        271 StablehloWhileOptions {
            0 cond_subgraph_index: SubgraphIndex, 1 body_subgraph_index: SubgraphIndex,
        }
        272 StablehloGatherOptions {
            0 offset_dims: Vec<i64>, 1 collapsed_slice_dims: Vec<i64>, 2 start_index_map: Vec<i64>,
            3 index_vector_dim: i64, 4 slice_sizes: Vec<i64>, 5 indices_are_sorted: bool,
        }
        273 StablehloTransposeOptions { 0 permutation: Vec<i64> }
        275 StablehloRngBitGeneratorOptions { 0 algorithm: RngAlgorithm }
        276 ReduceWindowOptions { 0 reduce_function: ReduceWindowFunction }
        277 StablehloCompositeOptions {
            0 name: String, 1 decomposition_subgraph_index: SubgraphIndex, 2 composite_attributes: Vec<u8>,
            3 composite_attributes_format: CustomOptionsFormat, 4 version: i32,
        }
        279 StablehloCaseOptions { 0 branch_subgraph_indices: Vec<SubgraphIndex> }

        // These have no fields.
        274 DilateOptions {} 278 StablehloShiftLeftOptions {}
    }
}
