//! How each op is drawn: a function for its operands and options, and the forms that it has.

mod binary;
mod control_flow;
mod conversion;
mod convolution;
mod custom;
mod gather;
mod joining;
mod lookup;
mod lstm;
mod matmul;
mod normalization;
mod padding;
mod pooling;
pub mod prelude;
mod random;
mod rearranging;
mod recurrent;
mod reduction;
mod resize;
mod resources;
mod scatter;
mod search;
mod shapes;
mod slicing;
mod sparse;
mod stablehlo;
mod unary;
mod window;

pub use binary::op_with_activation;
pub use custom::attributes;
pub use matmul::Bias;
pub use resources::{call_once, initialize_variable};
use tflite_model::BuiltinOp;
pub use unary::fixed_scaling;
pub use window::Window;

use super::draw::Draw;
use super::form::*;

pub struct Recipe {
    pub draw: fn(&mut Draw),
    pub forms: Vec<Form>,
    /// How often the default run takes each form through its scenarios.
    pub rounds: usize,
    /// The op adds up a whole axis, so each form gets one that is long enough to overflow.
    pub has_long_sums: bool,
    /// How many cases of the size `special` each form has in a round.
    pub special_shapes: usize,
    /// It would have a meaning in other types than those of its forms.
    has_further_types: bool,
}

fn op(draw: fn(&mut Draw), forms: &[Form]) -> Recipe {
    Recipe {
        draw,
        forms: forms.into(),
        rounds: 1,
        has_long_sums: false,
        special_shapes: 0,
        has_further_types: true,
    }
}

impl Recipe {
    /// An op with many options, or with few forms, needs more than one round.
    fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    fn long_sums(self) -> Self {
        Self { has_long_sums: true, ..self }
    }

    fn special_shapes(self, special_shapes: usize) -> Self {
        Self { special_shapes, ..self }
    }

    /// Nothing defines which random numbers another type would get.
    fn no_further_types(self) -> Self {
        Self { has_further_types: false, ..self }
    }

    /// The other types of each family that the op has a type of. Only some kernels take these.
    pub fn further_forms(&self) -> impl Iterator<Item = Form> {
        const FAMILIES: [&[Form]; 4] = [
            &[F32, F16, BF16, F64],
            &[I8, I16, I32, I64, U8, U16, U32, U64],
            &[Q8, QU8, Q16],
            &[Q16.by(Q8), Q16.by(Q16)],
        ];
        let has = |form: &Form| self.forms.iter().any(|own| Form { is_rare: false, ..*own } == *form);
        let families =
            FAMILIES.into_iter().filter(move |family| self.has_further_types && family.iter().any(has));
        families.flatten().copied().filter(move |form| !has(form))
    }
}

/// The forms are those that the converter's definition of the op allows.
#[rustfmt::skip]
pub fn recipe(code: BuiltinOp) -> Option<Recipe> {
    use BuiltinOp::*;
    let half = F16.rare();
    let [float, hybrid, int8, uint8, int16] = [F32.by(F32), F32.by(Q8), Q8.by(Q8), QU8.by(QU8), Q16.by(Q8)];
    let any = [F32, I32, I64, Q8, QU8, Q16, BOOL];
    Some(match code {
        Add => op(binary::arithmetic, &[F32, F16, I16, I32, I64, Q8, QU8, Q16]).rounds(2).special_shapes(2),
        Sub => op(binary::arithmetic, &[F32, half, I32, I64, Q8, QU8, Q16]).rounds(2).special_shapes(2),
        Mul => op(binary::arithmetic, &[F32, F16, C64, I16, I32, I64, U32, Q8, QU8, Q16]).rounds(2).special_shapes(2),
        Div => op(binary::arithmetic, &[F32, half, I32, Q8, QU8, Q16]).rounds(2),
        AddN => op(binary::add_n, &[F32, I32]),
        Atan2 => op(binary::plain, &[F32, F64]),
        BitwiseXor | RightShift => op(binary::plain, &[I32, I8, I16, U8, U16, U32]),
        FloorDiv => op(binary::plain, &[F32, I8, I16, I32]),
        FloorMod => op(binary::plain, &[F32, I8, I16, I32, I64]),
        LogicalAnd | LogicalOr => op(binary::plain, &[BOOL]).rounds(2),
        Maximum => op(binary::plain, &[F32, half, I32, I64, Q8, QU8, Q16]),
        Minimum => op(binary::plain, &[F32, I32, I64, Q8, QU8, Q16]),
        Pow => op(binary::pow, &[F32, I32]).rounds(2),
        Prelu => op(binary::prelu, &[F32, Q8, QU8]).rounds(2),
        SquaredDifference => op(binary::plain, &[F32, I32, Q8]).rounds(2),
        Equal => op(binary::comparison, &[F32, I16, I32, I64, U8.rare(), Q8, QU8, Q16, BOOL, STRING]),
        NotEqual => op(binary::comparison, &[F32, I32, I64, Q8, QU8, Q16, BOOL, STRING]),
        Less | GreaterEqual => op(binary::comparison, &[F32, I16, I32, I64, Q8, QU8]),
        Greater | LessEqual => op(binary::comparison, &[F32, I32, I64, Q8, QU8]),
        Select => op(binary::select, &[F32, I16, I32, I64, U32, Q8, QU8, Q16, BOOL]),
        SelectV2 => op(binary::select, &[F32, half, I16, I32, I64, U32, Q8, QU8, Q16, BOOL]),

        Abs => op(unary::function, &[F32, I16, I32, Q8, Q16]),
        Ceil | Floor | Round | Square => op(unary::function, &[F32]).rounds(2),
        Cos | Sin => op(unary::function, &[F32, F16]),
        Elu => op(unary::function, &[F32, Q8]),
        Exp => op(unary::function, &[F32, half, Q8, Q16]),
        Gelu => op(unary::gelu, &[F32, F16, Q8, QU8, Q16]),
        HardSwish | Relu0To1 | ReluN1To1 => op(unary::function, &[F32, Q8, QU8]),
        LeakyRelu => op(unary::leaky_relu, &[F32, Q8, QU8, Q16]),
        Log | Rsqrt | Sqrt => op(unary::function, &[F32, Q8, Q16]),
        LogicalNot => op(unary::function, &[BOOL]),
        Logistic => op(unary::function, &[F32, Q8, QU8, Q16]).special_shapes(2),
        Relu | Relu6 => op(unary::function, &[F32, Q8, QU8, Q16]),
        Neg => op(unary::function, &[F32, I32, I64]),
        Sign => op(unary::function, &[F32, F64, I32]),
        Tanh => op(unary::function, &[F32, half, Q8, QU8, Q16]).special_shapes(2),
        ComplexAbs | Imag | Real => op(unary::complex_part, &[C64, C128]),
        Bucketize => op(unary::bucketize, &[F32, F64, I32, I64]),
        Rfft2d => op(unary::rfft_2d, &[F32]).rounds(2),

        Bitcast => op(conversion::bitcast, &[F32, I8, I16, I32, I64, U8, U16, U32]),
        Cast => op(conversion::cast, &[F32, F16, BF16, F64, C64, I2.rare(), I4.rare(), U4.rare(), I8, I16, I32, I64, U8, U16, U32, BOOL]).rounds(2),
        Dequantize => op(conversion::dequantize, &[Q8, QU8, Q16, F16, Q2, Q4, QU4]),
        FakeQuant => op(conversion::fake_quant, &[F32]).rounds(2),
        Quantize => op(conversion::quantize, &[F32, Q8, QU8, Q16, Q32.rare()]).rounds(3),
        Densify => op(sparse::densify, &[F32, F16, I8]),

        Conv2d => op(convolution::conv_2d, &[float, hybrid, F32.by(Q4), int8, Q8.by(Q4), uint8, int16, Q16.by(Q4)]).rounds(3).special_shapes(4),
        DepthwiseConv2d => op(convolution::depthwise_conv_2d, &[float, hybrid, int8, Q8.by(Q4), uint8, int16]).rounds(3).special_shapes(convolution::THIN_LAYERS.div_ceil(3)),
        TransposeConv => op(convolution::transpose_conv, &[float, hybrid, int8, uint8, int16]).rounds(3),
        Conv3d | Conv3dTranspose => op(convolution::conv_3d, &[float]).rounds(3),
        FullyConnected => op(matmul::fully_connected, &[
            float, F16.by(F16).rare(), hybrid, F32.by(Q4), F32.by(Q2).rare(), int8, Q8.by(Q4), Q8.by(Q2), uint8, int16, Q16.by(Q4),
        ]).rounds(3),
        BatchMatMul => op(matmul::batch_matmul, &[float, F16.by(F16).rare(), hybrid, int8, Q16.by(Q16), int16]).rounds(3),

        AveragePool2d => op(pooling::pool_2d, &[F32, Q8, QU8, Q16]).rounds(2).long_sums().special_shapes(4),
        MaxPool2d => op(pooling::pool_2d, &[F32, Q8, QU8, Q16]).rounds(2).special_shapes(4),
        L2Pool2d => op(pooling::pool_2d, &[F32]).rounds(2),
        ReduceWindow => op(pooling::reduce_window, &[F32, I8, I32, I64]),
        ResizeBilinear | ResizeNearestNeighbor => op(resize::resize, &[F32, Q8, QU8, Q16]).rounds(2).special_shapes(3),

        L2Normalization => op(normalization::l2_normalization, &[F32, Q8, QU8]).long_sums(),
        LocalResponseNormalization => op(normalization::local_response_normalization, &[F32]).rounds(2),
        LogSoftmax => op(normalization::softmax, &[F32, Q8, QU8]).long_sums(),
        Softmax => op(normalization::softmax, &[F32, F16, Q8, QU8, Q16]).rounds(2).long_sums(),

        Cumsum => op(reduction::cumsum, &[F32, I32, I64]),
        Mean => op(reduction::reduce, &[F32, half, I32, I64, U8.rare(), Q8, QU8, Q16]).rounds(2).long_sums().special_shapes(2),
        Sum => op(reduction::reduce, &[F32, half, I32, I64, Q8, QU8, Q16]).long_sums(),
        ReduceAll | ReduceAny => op(reduction::reduce, &[BOOL]).rounds(2),
        ReduceMax => op(reduction::reduce, &[F32, half, I32, I64, Q8, QU8, Q16]),
        ReduceMin => op(reduction::reduce, &[F32, I32, I64, Q8, QU8, Q16]),
        ReduceProd => op(reduction::reduce, &[F32, I32, I64, Q8, Q16]),

        ArgMax | ArgMin => op(search::arg_extreme, &[F32, I32, Q8, QU8, BOOL]),
        NonMaxSuppressionV4 | NonMaxSuppressionV5 => op(search::non_max_suppression, &[F32]).rounds(2),
        TopKV2 => op(search::top_k, &[F32, I16, I32, I64, Q8, QU8]),
        Unique => op(search::unique, &[F32, I8, I16, I32, I64, U8]),
        Where => op(search::where_true, &[BOOL, F32, I8, I32, I64, U8, U32]),

        BroadcastArgs => op(shapes::broadcast_args, &[I32, I64]),
        ExpandDims => op(shapes::expand_dims, &[F32, I32, I64, Q8, QU8, Q16, BOOL, STRING]),
        Fill => op(shapes::fill, &[F32, F16, I32, I64, Q8, Q16, BOOL, STRING]),
        Range => op(shapes::range, &[F32, I32, I64]),
        Rank | Shape => op(shapes::describe, &[F32, Q8, I32, BOOL.rare()]),
        Reshape => op(shapes::reshape, &[&any[..], &[C64.rare(), STRING.rare()]].concat()),
        Squeeze => op(shapes::squeeze, &[F32, I32, I64, Q8, QU8, Q16, BOOL, STRING]),
        ZerosLike => op(unary::function, &[F32, I32, I64]),

        BroadcastTo => op(joining::broadcast_to, &[F32, C64, I32, I64, U32, Q8, QU8, Q16, BOOL]),
        Concatenation => op(joining::concatenation, &[F32, F16, I32, I64, U32, Q4, Q8, QU8, Q16, BOOL]),
        Pack => op(joining::pack, &[F32, I32, I64, U32, Q8, QU8, Q16]),
        Tile => op(joining::tile, &[F32, I32, I64, Q8, QU8, Q16, BOOL, STRING]),

        Slice => op(slicing::slice, &[F32, F16, I32, I64, U32, Q4, Q8, QU8, Q16, BOOL, STRING]),
        Split => op(slicing::split, &[F32, I32, Q8, QU8, Q16]),
        SplitV => op(slicing::split_v, &[F32, I32, I64, Q8, QU8, Q16]),
        StridedSlice => op(slicing::strided_slice, &[F32, half, I32, I64, U32, Q8, QU8, Q16, BOOL, STRING]).rounds(2),
        Unpack => op(slicing::unpack, &[F32, F16, BF16, I32, Q8, QU8, Q16, BOOL]),

        Dilate => op(padding::dilate, &[F32, F64, I8, I16, I32, I64, U8]),
        MirrorPad => op(padding::mirror_pad, &[F32, I32, I64, Q8, QU8, Q16]),
        Pad | PadV2 => op(padding::pad, &any),

        BatchToSpaceNd | SpaceToBatchNd => op(rearranging::space_and_batch, &[F32, I32, I64, Q8, QU8, Q16]),
        DepthToSpace | SpaceToDepth => op(rearranging::space_and_depth, &[F32, I32, I64, Q8, QU8]),
        MatrixDiag => op(rearranging::matrix_diagonal, &[F32, I8, I32, I64, U8, Q8.rare(), QU8.rare()]),
        MatrixSetDiag => op(rearranging::matrix_diagonal, &[F32, I32, I64, Q8, QU8]),
        ReverseSequence => op(rearranging::reverse_sequence, &[F32, I32, I64, QU8, Q16]),
        ReverseV2 => op(rearranging::reverse, &any),
        Transpose => op(rearranging::transpose, &[F32, F16, BF16, I32, I64, Q4, Q8, QU8, Q16, BOOL]).rounds(2),

        Gather => op(gather::gather, &[F32, I32, I64, I4, Q8, QU8, Q16, BOOL, STRING]).rounds(2),
        GatherNd => op(gather::gather_nd, &[F32, I16, I32, I64, U8, Q8, BOOL, STRING]),
        OneHot => op(gather::one_hot, &[F32, I8, I32, I64, U8, BOOL]),

        DynamicUpdateSlice => op(scatter::dynamic_update_slice, &[F32, F16, BF16, I16, I32, I64, Q4, Q8, BOOL]),
        ScatterNd => op(scatter::scatter_nd, &[F32, I8, I32, I64, U8, BOOL]),
        SegmentSum | UnsortedSegmentMax | UnsortedSegmentMin | UnsortedSegmentProd | UnsortedSegmentSum => op(scatter::segments, &[F32, I32]),
        SparseToDense => op(scatter::sparse_to_dense, &[F32, I8, I32, I64, U8]),

        EmbeddingLookup => op(lookup::embedding_lookup, &[float, hybrid, F32.by(Q4), F32.by(Q2), int8, uint8]),
        EmbeddingLookupSparse => op(lookup::embedding_lookup_sparse, &[float]).rounds(2),
        HashtableLookup => op(lookup::hashtable_lookup, &[float, I32.by(I32), STRING.by(STRING)]),
        LshProjection => op(lookup::lsh_projection, &[I32, F32]),
        SkipGram => op(lookup::skip_gram, &[STRING]).rounds(2),

        BidirectionalSequenceLstm => op(lstm::bidirectional_lstm, &[float, hybrid]).rounds(2),
        Lstm => op(lstm::lstm, &[float, hybrid, int8, uint8.rare()]).rounds(3),
        UnidirectionalSequenceLstm => op(lstm::lstm, &[float, hybrid, int8]).rounds(3),
        BidirectionalSequenceRnn | Rnn | UnidirectionalSequenceRnn => op(recurrent::rnn, &[float, hybrid]).rounds(2),
        Svdf => op(recurrent::svdf, &[float, hybrid, int8]).rounds(2),

        If | StablehloCase => op(control_flow::branch, &[F32, I32, STRING.rare()]),
        StablehloComposite => op(control_flow::composite, &[F32, I32]),
        While => op(control_flow::while_loop, &[F32, I32, STRING.rare()]),
        AssignVariable | ReadVariable => op(resources::variable, &[F32, I32, I64, Q8, BOOL]),
        CallOnce | VarHandle => op(resources::variable, &[F32, I32]),
        Hashtable | HashtableFind | HashtableImport | HashtableSize => op(resources::hashtable, &[I64.by(STRING), STRING.by(I64)]),

        Multinomial => op(random::multinomial, &[F32]),
        RandomStandardNormal | RandomUniform => op(random::distribution, &[F32]).no_further_types(),
        StablehloRngBitGenerator => op(random::bit_generator, &[I32, I64, U32, U64]).no_further_types(),

        StablehloAdd | StablehloMaximum | StablehloMinimum | StablehloMultiply => op(stablehlo::elementwise, &[F32, F16, I32, I64]),
        StablehloAnd => op(stablehlo::elementwise, &[BOOL, I8, I16, I32]),
        StablehloShiftLeft => op(stablehlo::elementwise, &[I32, I8, I16]),
        StablehloGather => op(stablehlo::gather, &[F32, I32, I64]),
        StablehloPad => op(stablehlo::pad, &[F32, I8, I32]),
        StablehloReduceWindow => op(stablehlo::reduce_window, &[F32, I32]),
        StablehloScatter => op(stablehlo::scatter, &[F32, I32]),

        Custom => op(custom::any, &[F32, QU8]).rounds(4),
        _ => return None,
    })
}
