//! The table of every op's inputs. It has no default row, so an op that is added to the schema must be added here.

use super::OperandRole;
use crate::BuiltinOp;

/// The inputs of one op.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    /// One role for each input, in order. A model may leave optional inputs out.
    pub roles: &'static [OperandRole],
    /// Any number of inputs may follow, with the last role.
    pub repeats: bool,
    /// The position of the input whose type says which kernel computes the op.
    pub main: Option<usize>,
    /// The op works on one element at a time, after it has broadcast all its inputs to one shape.
    pub broadcasts: bool,
}

impl Operands {
    /// `None` if the op has no such input.
    pub fn role(self, position: usize) -> Option<OperandRole> {
        self.roles.get(position).or(self.roles.last().filter(|_| self.repeats)).copied()
    }

    fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    fn main_at(self, position: usize) -> Self {
        Self { main: Some(position), ..self }
    }

    /// The result's type says which kernel computes the op.
    fn without_main(self) -> Self {
        Self { main: None, ..self }
    }

    fn broadcasting(self) -> Self {
        Self { broadcasts: true, ..self }
    }
}

fn takes(roles: &'static [OperandRole]) -> Operands {
    Operands { roles, repeats: false, main: Some(0), broadcasts: false }
}

impl BuiltinOp {
    /// What each of this op's inputs is.
    #[rustfmt::skip]
    pub fn operands(self) -> Operands {
        use BuiltinOp::*;
        use OperandRole::*;
        match self {
            Abs | Ceil | ComplexAbs | Cos | Elu | Exp | Floor | Gelu | HardSwish | Imag | LeakyRelu | LogicalNot | Logistic
            | Neg | Real | Relu | Relu0To1 | Relu6 | ReluN1To1 | Round | Sign | Sin | Square | Tanh => takes(&[Values]),
            Bitcast | Bucketize | Cast | Densify | Dequantize | FakeQuant | Quantize => takes(&[Values]),
            Log | Rsqrt | Sqrt => takes(&[Positive]),

            Add | BitwiseXor | LogicalAnd | LogicalOr | Maximum | Minimum | Mul | RightShift | SquaredDifference | Sub
            | Equal | Greater | GreaterEqual | Less | LessEqual | NotEqual => takes(&[Values, Values]).broadcasting(),
            Div | FloorDiv | FloorMod => takes(&[Values, Divisor]).broadcasting(),
            Pow => takes(&[Positive, Values]).broadcasting(),
            Atan2 | Prelu => takes(&[Values, Values]),
            AddN => takes(&[Values]).repeating(),
            Select => takes(&[Condition, Values, Values]).main_at(1),
            SelectV2 => takes(&[Condition, Values, Values]).main_at(1).broadcasting(),

            Conv2d | DepthwiseConv2d => takes(&[Image, Filter, Bias]),
            TransposeConv => takes(&[OutputShape, Filter, Image, Bias]).main_at(2),
            Conv3d => takes(&[Values, Weights, Bias]),
            Conv3dTranspose => takes(&[OutputShape, Weights, Values, Bias]).main_at(2),
            FullyConnected => takes(&[Rows, UnitWeights, Bias]),
            BatchMatMul => takes(&[Values, Weights]),

            AveragePool2d | L2Pool2d | MaxPool2d | LocalResponseNormalization | DepthToSpace | SpaceToDepth => takes(&[Image]),
            ResizeBilinear | ResizeNearestNeighbor => takes(&[Image, Size]),
            ReduceWindow => takes(&[Values, Values, Other, Other, Other]),
            L2Normalization | LogSoftmax | Softmax => takes(&[Values]),
            Rfft2d => takes(&[Values, Other]),

            ArgMax | ArgMin | Cumsum | Mean | ReduceAll | ReduceAny | ReduceMax | ReduceMin | ReduceProd | Sum => takes(&[Values, Axis]),
            TopKV2 => takes(&[Values, PickCount]),
            Unique | Where => takes(&[Values]),
            NonMaxSuppressionV4 => takes(&[Values, Values, Other, Other, Other]),
            NonMaxSuppressionV5 => takes(&[Values, Values, Other, Other, Other, Other]),

            Rank | Shape | Squeeze | ZerosLike => takes(&[Values]),
            BroadcastArgs => takes(&[Other, Other]),
            BroadcastTo => takes(&[Values, BroadcastShape]),
            ExpandDims => takes(&[Values, Axis]),
            Fill => takes(&[OutputShape, Values]).main_at(1),
            Range => takes(&[Start, Size, Step]),
            Reshape => takes(&[Values, NewShape]),

            Concatenation | Pack => takes(&[Values]).repeating(),
            Tile => takes(&[Values, Size]),
            Slice => takes(&[Values, Start, End]),
            StridedSlice => takes(&[Values, Start, End, Step]),
            Split => takes(&[SplitAxis, Values]).main_at(1),
            SplitV => takes(&[Values, Other, SplitAxis]),
            Unpack => takes(&[Values]),

            Pad | PadV2 => takes(&[Values, Padding, Values]),
            MirrorPad => takes(&[Values, Margins]),
            Dilate => takes(&[Values, Other, Values]),
            BatchToSpaceNd | SpaceToBatchNd => takes(&[Values, Step, Margins]),
            MatrixDiag => takes(&[Values]),
            MatrixSetDiag => takes(&[Values, Values]),
            ReverseSequence => takes(&[Values, SequenceLengths]),
            ReverseV2 => takes(&[Values, DistinctAxes]),
            Transpose => takes(&[Values, Permutation]),

            Gather => takes(&[Values, IndexAlongAxis]),
            GatherNd => takes(&[Values, InputCoordinates]),
            OneHot => takes(&[Class, Size, Values, Values]),
            DynamicUpdateSlice => takes(&[Values, Values, Start]),
            ScatterNd => takes(&[OutputCoordinates, Values, OutputShape]).main_at(1),
            SparseToDense => takes(&[SparseCoordinates, OutputShape, Values, Values]),
            SegmentSum => takes(&[Values, SortedSegment]),
            UnsortedSegmentMax | UnsortedSegmentMin | UnsortedSegmentProd | UnsortedSegmentSum => takes(&[Values, Segment, SegmentCount]),

            EmbeddingLookup => takes(&[RowOf(1), Values]).main_at(1),
            EmbeddingLookupSparse => takes(&[RowOf(4), Other, Other, Values, Values]),
            HashtableLookup => takes(&[Other, Other, Values]),
            LshProjection => takes(&[Other, Values, Values]),
            SkipGram => takes(&[Values]),

            Rnn | UnidirectionalSequenceRnn => takes(&[Values, Weights, Weights, Bias, State]),
            BidirectionalSequenceRnn => takes(&[Values, Weights, Weights, Bias, State, Weights, Weights, Bias, State, Values, Weights, Weights]),
            Svdf => takes(&[Values, Weights, Weights, Bias, State]),
            // Input 1 is absent if two gates are coupled, so input 2 stands for the weights. The rest vary with the kernel.
            Lstm | UnidirectionalSequenceLstm | BidirectionalSequenceLstm => takes(&[Values, Other, Weights, Other]).repeating(),

            If => takes(&[Argument]).repeating().main_at(1),
            While | StablehloWhile => takes(&[Argument]).repeating(),
            StablehloCase => takes(&[Condition, Values]).repeating().main_at(1),
            StablehloComposite => takes(&[Values]).repeating(),
            CallOnce | Hashtable | VarHandle => takes(&[]),
            AssignVariable => takes(&[Resource, Values]).main_at(1),
            ReadVariable => takes(&[Resource]).without_main(),
            HashtableFind | HashtableImport => takes(&[Resource, Values, Values]),
            HashtableSize => takes(&[Resource]),

            Multinomial => takes(&[Values, Size]),
            RandomStandardNormal | RandomUniform => takes(&[OutputShape]).without_main(),
            StablehloRngBitGenerator => takes(&[Other]),

            StablehloAbs | StablehloBroadcastInDim | StablehloCbrt | StablehloConvert | StablehloCosine | StablehloExponential
            | StablehloFloor | StablehloLog | StablehloLogistic | StablehloNegate | StablehloReshape | StablehloRsqrt
            | StablehloSlice | StablehloTanh | StablehloTranspose => takes(&[Values]),
            StablehloAdd | StablehloAnd | StablehloCompare | StablehloConvolution | StablehloDivide | StablehloDotGeneral
            | StablehloMaximum | StablehloMinimum | StablehloMultiply | StablehloOr | StablehloPad | StablehloPower
            | StablehloRemainder | StablehloShiftLeft | StablehloSubtract => takes(&[Values, Values]),
            StablehloConcatenate | StablehloReduce | StablehloReduceWindow | StablehloSort => takes(&[Values]).repeating(),
            StablehloClamp => takes(&[Values, Values, Values]),
            StablehloSelect => takes(&[Condition, Values, Values]),
            StablehloGather => takes(&[Values, Other]),
            StablehloScatter => takes(&[Values, Other, Values]),
            StablehloDynamicSlice => takes(&[Values, Other]).repeating(),
            StablehloDynamicUpdateSlice => takes(&[Values, Values, Other]).repeating(),
            StablehloIota => takes(&[]),

            // The schema does not say what these take.
            Call | ConcatEmbeddings | Custom | Delegate | PlaceholderForGreaterOpCodes | StablehloCustomCall | Newer(_) => takes(&[Other]).repeating(),
        }
    }
}
