//! The ops, one family to a file. `fold`, `products`, `sequence` and `window` hold what several families share.

mod activation;
mod arithmetic;
mod comparison;
mod control_flow;
mod conversion;
mod convolution;
mod detection;
mod elementary;
mod fold;
mod gather;
mod joining;
mod lookup;
mod lstm;
mod matmul;
mod normalization;
mod padding;
mod pooling;
mod products;
mod random;
mod rearranging;
mod recurrent;
mod reduction;
mod resize;
mod resources;
mod scatter;
mod search;
mod sequence;
mod shapes;
mod slicing;
mod spectral;
mod stablehlo;
mod window;

/// What nearly every op needs.
mod prelude {
    pub use crate::Error;
    pub use crate::array::{Array, Element};
    pub use crate::node::Node;
    pub use crate::number::{Int, Real};
    pub use crate::rounding::FloatFormat;
    pub(crate) use crate::{Result, require, shape};
    pub use tflite_model::*;
}

use prelude::*;

pub enum Function {
    One(fn(&Node) -> Result<Array>),
    /// For an op with no result, or several.
    Many(fn(&Node) -> Result<Vec<Array>>),
}

/// The function that defines an op.
pub fn find(op: BuiltinOp) -> Option<Function> {
    use BuiltinOp::*;
    use Function::{Many, One};
    Some(match op {
        Elu => One(activation::elu),
        Gelu => One(activation::gelu),
        HardSwish => One(activation::hard_swish),
        LeakyRelu => One(activation::leaky_relu),
        Logistic => One(activation::logistic),
        Prelu => One(activation::prelu),
        Relu => One(activation::relu),
        Relu0To1 => One(activation::relu_0_to_1),
        Relu6 => One(activation::relu6),
        ReluN1To1 => One(activation::relu_n1_to_1),
        Tanh => One(activation::tanh),
        Add | StablehloAdd => One(arithmetic::add),
        AddN => One(arithmetic::add_n),
        Atan2 => One(arithmetic::atan2),
        BitwiseXor => One(arithmetic::xor),
        Div => One(arithmetic::div),
        FloorDiv => One(arithmetic::floor_div),
        FloorMod => One(arithmetic::floor_mod),
        LogicalAnd | StablehloAnd => One(arithmetic::and),
        LogicalOr => One(arithmetic::or),
        Maximum | StablehloMaximum => One(arithmetic::maximum),
        Minimum | StablehloMinimum => One(arithmetic::minimum),
        Mul | StablehloMultiply => One(arithmetic::mul),
        Pow => One(arithmetic::pow),
        RightShift => One(arithmetic::right_shift),
        SquaredDifference => One(arithmetic::squared_difference),
        StablehloShiftLeft => One(arithmetic::shift_left),
        Sub => One(arithmetic::sub),
        Bucketize => One(comparison::bucketize),
        Equal => One(comparison::equal),
        Greater => One(comparison::greater),
        GreaterEqual => One(comparison::greater_equal),
        Less => One(comparison::less),
        LessEqual => One(comparison::less_equal),
        NotEqual => One(comparison::not_equal),
        Select => One(comparison::select),
        SelectV2 => One(comparison::select_v2),
        CallOnce => Many(control_flow::call_once),
        If => Many(control_flow::if_else),
        StablehloCase => Many(control_flow::case),
        StablehloComposite => Many(control_flow::composite),
        While => Many(control_flow::while_loop),
        Bitcast => One(conversion::bitcast),
        Cast => One(conversion::cast),
        Densify | Quantize => One(conversion::same_values),
        Dequantize => One(conversion::dequantize),
        FakeQuant => One(conversion::fake_quant),
        Conv2d => One(convolution::conv_2d),
        Conv3d => One(convolution::conv_3d),
        Conv3dTranspose => One(convolution::conv_3d_transpose),
        DepthwiseConv2d => One(convolution::depthwise_conv_2d),
        TransposeConv => One(convolution::transpose_conv),
        NonMaxSuppressionV4 => Many(detection::non_max_suppression_v4),
        NonMaxSuppressionV5 => Many(detection::non_max_suppression_v5),
        Abs => One(elementary::abs),
        Ceil => One(elementary::ceil),
        Cos => One(elementary::cos),
        Exp => One(elementary::exp),
        Floor => One(elementary::floor),
        Log => One(elementary::log),
        LogicalNot => One(elementary::logical_not),
        Neg => One(elementary::neg),
        Round => One(elementary::round),
        Rsqrt => One(elementary::rsqrt),
        Sign => One(elementary::sign),
        Sin => One(elementary::sin),
        Sqrt => One(elementary::sqrt),
        Square => One(elementary::square),
        Gather => One(gather::gather),
        GatherNd => One(gather::gather_nd),
        OneHot => One(gather::one_hot),
        BroadcastTo => One(joining::broadcast_to),
        Concatenation => One(joining::concatenation),
        Pack => One(joining::pack),
        Tile => One(joining::tile),
        EmbeddingLookup => One(lookup::embedding_lookup),
        EmbeddingLookupSparse => One(lookup::embedding_lookup_sparse),
        HashtableLookup => Many(lookup::hashtable_lookup),
        LshProjection => One(lookup::lsh_projection),
        SkipGram => One(lookup::skip_gram),
        BidirectionalSequenceLstm => Many(lstm::bidirectional_lstm),
        Lstm => Many(lstm::lstm),
        UnidirectionalSequenceLstm => One(lstm::sequence_lstm),
        BatchMatMul => One(matmul::batch_matmul),
        FullyConnected => One(matmul::fully_connected),
        L2Normalization => One(normalization::l2_normalization),
        LocalResponseNormalization => One(normalization::local_response_normalization),
        LogSoftmax => One(normalization::log_softmax),
        Softmax => One(normalization::softmax),
        Dilate => One(padding::dilate),
        MirrorPad => One(padding::mirror_pad),
        Pad | PadV2 => One(padding::pad),
        AveragePool2d => One(pooling::average_pool_2d),
        L2Pool2d => One(pooling::l2_pool_2d),
        MaxPool2d => One(pooling::max_pool_2d),
        ReduceWindow => One(pooling::reduce_window),
        Multinomial => One(random::multinomial),
        RandomStandardNormal => One(random::standard_normal),
        RandomUniform => One(random::uniform),
        StablehloRngBitGenerator => Many(random::bit_generator),
        BatchToSpaceNd => One(rearranging::batch_to_space),
        DepthToSpace => One(rearranging::depth_to_space),
        MatrixDiag => One(rearranging::matrix_diag),
        MatrixSetDiag => One(rearranging::matrix_set_diag),
        ReverseSequence => One(rearranging::reverse_sequence),
        ReverseV2 => One(rearranging::reverse),
        SpaceToBatchNd => One(rearranging::space_to_batch),
        SpaceToDepth => One(rearranging::space_to_depth),
        Transpose => One(rearranging::transpose),
        BidirectionalSequenceRnn => Many(recurrent::bidirectional_rnn),
        Rnn => One(recurrent::rnn),
        Svdf => One(recurrent::svdf),
        UnidirectionalSequenceRnn => One(recurrent::sequence_rnn),
        Cumsum => One(reduction::cumsum),
        Mean => One(reduction::mean),
        ReduceAll | ReduceMin => One(reduction::min),
        ReduceAny | ReduceMax => One(reduction::max),
        ReduceProd => One(reduction::product),
        Sum => One(reduction::sum),
        ResizeBilinear => One(resize::bilinear),
        ResizeNearestNeighbor => One(resize::nearest_neighbor),
        AssignVariable => Many(resources::assign_variable),
        Hashtable => One(resources::hashtable),
        HashtableFind => One(resources::hashtable_find),
        HashtableImport => Many(resources::hashtable_import),
        HashtableSize => One(resources::hashtable_size),
        ReadVariable => One(resources::read_variable),
        VarHandle => One(resources::var_handle),
        DynamicUpdateSlice => One(scatter::dynamic_update_slice),
        ScatterNd => One(scatter::scatter_nd),
        SegmentSum => One(scatter::segment_sum),
        SparseToDense => One(scatter::sparse_to_dense),
        UnsortedSegmentMax => One(scatter::unsorted_segment_max),
        UnsortedSegmentMin => One(scatter::unsorted_segment_min),
        UnsortedSegmentProd => One(scatter::unsorted_segment_prod),
        UnsortedSegmentSum => One(scatter::unsorted_segment_sum),
        ArgMax => One(search::arg_max),
        ArgMin => One(search::arg_min),
        TopKV2 => Many(search::top_k),
        Unique => Many(search::unique),
        Where => One(search::where_true),
        BroadcastArgs => One(shapes::broadcast_args),
        ExpandDims => One(shapes::expand_dims),
        Fill => One(shapes::fill),
        Range => One(shapes::range),
        Rank => One(shapes::rank),
        Reshape => One(shapes::reshape),
        Shape => One(shapes::shape),
        Squeeze => One(shapes::squeeze),
        ZerosLike => One(shapes::zeros_like),
        Slice => One(slicing::slice),
        Split => Many(slicing::split),
        SplitV => Many(slicing::split_v),
        StridedSlice => One(slicing::strided_slice),
        Unpack => Many(slicing::unpack),
        ComplexAbs => One(spectral::complex_abs),
        Imag => One(spectral::imag),
        Real => One(spectral::real),
        Rfft2d => One(spectral::rfft_2d),
        StablehloGather => One(stablehlo::gather),
        StablehloPad => One(stablehlo::pad),
        StablehloReduceWindow => One(stablehlo::reduce_window),
        StablehloScatter => One(stablehlo::scatter),
        _ => return None,
    })
}
