//! The ops, one family to a file. Several families share `fold`, `products`, `sequence` and `window`.

mod activation;
mod arithmetic;
mod comparison;
mod control_flow;
mod conversion;
mod convolution;
mod custom;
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
mod prelude;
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

use prelude::{BuiltinOp, Definition, Op};

/// `None` for an op that is not covered.
pub fn find(op: &Op) -> Option<Definition> {
    if op.code == BuiltinOp::Custom { custom::find(&op.name()) } else { builtin(op.code) }
}

pub fn builtin(op: BuiltinOp) -> Option<Definition> {
    use BuiltinOp::*;
    Some(match op {
        Elu => activation::ELU,
        Gelu => activation::GELU,
        HardSwish => activation::HARD_SWISH,
        LeakyRelu => activation::LEAKY_RELU,
        Logistic => activation::LOGISTIC,
        Prelu => activation::PRELU,
        Relu => activation::RELU,
        Relu0To1 => activation::RELU_0_TO_1,
        Relu6 => activation::RELU6,
        ReluN1To1 => activation::RELU_N1_TO_1,
        Tanh => activation::TANH,
        Add => arithmetic::ADD,
        StablehloAdd => arithmetic::STABLEHLO_ADD,
        AddN => arithmetic::ADD_N,
        Atan2 => arithmetic::ATAN2,
        BitwiseXor => arithmetic::XOR,
        Div => arithmetic::DIV,
        FloorDiv => arithmetic::FLOOR_DIV,
        FloorMod => arithmetic::FLOOR_MOD,
        LogicalAnd | StablehloAnd => arithmetic::AND,
        LogicalOr => arithmetic::OR,
        Maximum | StablehloMaximum => arithmetic::MAXIMUM,
        Minimum | StablehloMinimum => arithmetic::MINIMUM,
        Mul => arithmetic::MUL,
        StablehloMultiply => arithmetic::STABLEHLO_MULTIPLY,
        Pow => arithmetic::POW,
        RightShift => arithmetic::RIGHT_SHIFT,
        SquaredDifference => arithmetic::SQUARED_DIFFERENCE,
        StablehloShiftLeft => arithmetic::SHIFT_LEFT,
        Sub => arithmetic::SUB,
        Bucketize => comparison::BUCKETIZE,
        Equal => comparison::EQUAL,
        Greater => comparison::GREATER,
        GreaterEqual => comparison::GREATER_EQUAL,
        Less => comparison::LESS,
        LessEqual => comparison::LESS_EQUAL,
        NotEqual => comparison::NOT_EQUAL,
        Select => comparison::SELECT,
        SelectV2 => comparison::SELECT_V2,
        CallOnce => control_flow::CALL_ONCE,
        If => control_flow::IF_ELSE,
        StablehloCase => control_flow::CASE,
        StablehloComposite => control_flow::COMPOSITE,
        While => control_flow::WHILE_LOOP,
        Bitcast => conversion::BITCAST,
        Cast => conversion::CAST,
        Densify => conversion::DENSIFY,
        Quantize => conversion::QUANTIZE,
        Dequantize => conversion::DEQUANTIZE,
        FakeQuant => conversion::FAKE_QUANT,
        Conv2d => convolution::CONV_2D,
        Conv3d => convolution::CONV_3D,
        Conv3dTranspose => convolution::CONV_3D_TRANSPOSE,
        DepthwiseConv2d => convolution::DEPTHWISE_CONV_2D,
        TransposeConv => convolution::TRANSPOSE_CONV,
        NonMaxSuppressionV4 => detection::NON_MAX_SUPPRESSION_V4,
        NonMaxSuppressionV5 => detection::NON_MAX_SUPPRESSION_V5,
        Abs => elementary::ABS,
        Ceil => elementary::CEIL,
        Cos => elementary::COS,
        Exp => elementary::EXP,
        Floor => elementary::FLOOR,
        Log => elementary::LOG,
        LogicalNot => elementary::LOGICAL_NOT,
        Neg => elementary::NEG,
        Round => elementary::ROUND,
        Rsqrt => elementary::RSQRT,
        Sign => elementary::SIGN,
        Sin => elementary::SIN,
        Sqrt => elementary::SQRT,
        Square => elementary::SQUARE,
        Gather => gather::GATHER,
        GatherNd => gather::GATHER_ND,
        OneHot => gather::ONE_HOT,
        BroadcastTo => joining::BROADCAST_TO,
        Concatenation => joining::CONCATENATION,
        Pack => joining::PACK,
        Tile => joining::TILE,
        EmbeddingLookup => lookup::EMBEDDING_LOOKUP,
        EmbeddingLookupSparse => lookup::EMBEDDING_LOOKUP_SPARSE,
        HashtableLookup => lookup::HASHTABLE_LOOKUP,
        LshProjection => lookup::LSH_PROJECTION,
        SkipGram => lookup::SKIP_GRAM,
        BidirectionalSequenceLstm => lstm::BIDIRECTIONAL_LSTM,
        Lstm => lstm::LSTM,
        UnidirectionalSequenceLstm => lstm::SEQUENCE_LSTM,
        BatchMatMul => matmul::BATCH_MATMUL,
        FullyConnected => matmul::FULLY_CONNECTED,
        L2Normalization => normalization::L2_NORMALIZATION,
        LocalResponseNormalization => normalization::LOCAL_RESPONSE_NORMALIZATION,
        LogSoftmax => normalization::LOG_SOFTMAX,
        Softmax => normalization::SOFTMAX,
        Dilate => padding::DILATE,
        MirrorPad => padding::MIRROR_PAD,
        Pad | PadV2 => padding::PAD,
        AveragePool2d => pooling::AVERAGE_POOL_2D,
        L2Pool2d => pooling::L2_POOL_2D,
        MaxPool2d => pooling::MAX_POOL_2D,
        ReduceWindow => pooling::REDUCE_WINDOW,
        Multinomial => random::MULTINOMIAL,
        RandomStandardNormal => random::STANDARD_NORMAL,
        RandomUniform => random::UNIFORM,
        StablehloRngBitGenerator => random::BIT_GENERATOR,
        BatchToSpaceNd => rearranging::BATCH_TO_SPACE,
        DepthToSpace => rearranging::DEPTH_TO_SPACE,
        MatrixDiag => rearranging::MATRIX_DIAG,
        MatrixSetDiag => rearranging::MATRIX_SET_DIAG,
        ReverseSequence => rearranging::REVERSE_SEQUENCE,
        ReverseV2 => rearranging::REVERSE,
        SpaceToBatchNd => rearranging::SPACE_TO_BATCH,
        SpaceToDepth => rearranging::SPACE_TO_DEPTH,
        Transpose => rearranging::TRANSPOSE,
        BidirectionalSequenceRnn => recurrent::BIDIRECTIONAL_RNN,
        Rnn => recurrent::RNN,
        Svdf => recurrent::SVDF,
        UnidirectionalSequenceRnn => recurrent::SEQUENCE_RNN,
        Cumsum => reduction::CUMSUM,
        Mean => reduction::MEAN,
        ReduceAll | ReduceMin => reduction::MIN,
        ReduceAny | ReduceMax => reduction::MAX,
        ReduceProd => reduction::PRODUCT,
        Sum => reduction::SUM,
        ResizeBilinear => resize::BILINEAR,
        ResizeNearestNeighbor => resize::NEAREST_NEIGHBOR,
        AssignVariable => resources::ASSIGN_VARIABLE,
        Hashtable => resources::HASHTABLE,
        HashtableFind => resources::HASHTABLE_FIND,
        HashtableImport => resources::HASHTABLE_IMPORT,
        HashtableSize => resources::HASHTABLE_SIZE,
        ReadVariable => resources::READ_VARIABLE,
        VarHandle => resources::VAR_HANDLE,
        DynamicUpdateSlice => scatter::DYNAMIC_UPDATE_SLICE,
        ScatterNd => scatter::SCATTER_ND,
        SegmentSum => scatter::SEGMENT_SUM,
        SparseToDense => scatter::SPARSE_TO_DENSE,
        UnsortedSegmentMax => scatter::UNSORTED_SEGMENT_MAX,
        UnsortedSegmentMin => scatter::UNSORTED_SEGMENT_MIN,
        UnsortedSegmentProd => scatter::UNSORTED_SEGMENT_PROD,
        UnsortedSegmentSum => scatter::UNSORTED_SEGMENT_SUM,
        ArgMax => search::ARG_MAX,
        ArgMin => search::ARG_MIN,
        TopKV2 => search::TOP_K,
        Unique => search::UNIQUE,
        Where => search::WHERE_TRUE,
        BroadcastArgs => shapes::BROADCAST_ARGS,
        ExpandDims => shapes::EXPAND_DIMS,
        Fill => shapes::FILL,
        Range => shapes::RANGE,
        Rank => shapes::RANK,
        Reshape => shapes::RESHAPE,
        Shape => shapes::SHAPE,
        Squeeze => shapes::SQUEEZE,
        ZerosLike => shapes::ZEROS_LIKE,
        Slice => slicing::SLICE,
        Split => slicing::SPLIT,
        SplitV => slicing::SPLIT_V,
        StridedSlice => slicing::STRIDED_SLICE,
        Unpack => slicing::UNPACK,
        ComplexAbs => spectral::COMPLEX_ABS,
        Imag => spectral::IMAG,
        Real => spectral::REAL,
        Rfft2d => spectral::RFFT_2D,
        StablehloGather => stablehlo::GATHER,
        StablehloPad => stablehlo::PAD,
        StablehloReduceWindow => stablehlo::REDUCE_WINDOW,
        StablehloScatter => stablehlo::SCATTER,
        _ => return None,
    })
}
