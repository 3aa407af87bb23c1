//! The enums of tensors and options.

use super::macros::enums;

enums! {
    TensorType: i8 {
        0 Float32 FLOAT32, 1 Float16 FLOAT16, 2 Int32 INT32, 3 Uint8 UINT8, 4 Int64 INT64, 5 String STRING,
        6 Bool BOOL, 7 Int16 INT16, 8 Complex64 COMPLEX64, 9 Int8 INT8, 10 Float64 FLOAT64,
        11 Complex128 COMPLEX128, 12 Uint64 UINT64, 13 Resource RESOURCE, 14 Variant VARIANT,
        15 Uint32 UINT32, 16 Uint16 UINT16, 17 Int4 INT4, 18 Bfloat16 BFLOAT16, 19 Int2 INT2, 20 Uint4 UINT4,
        21 Float8E4m3fn FLOAT8_E4M3FN, 22 Float8E5m2 FLOAT8_E5M2,
    }
    DimensionType: i8 { 0 Dense DENSE, 1 SparseCsr SPARSE_CSR }

    Padding: i8 { 0 Same SAME, 1 Valid VALID }
    Activation: i8 {
        0 None NONE, 1 Relu RELU, 2 ReluN1To1 RELU_N1_TO_1, 3 Relu6 RELU6, 4 Tanh TANH, 5 SignBit SIGN_BIT,
    }
    CombinerType: i8 { 0 Sum SUM, 1 Mean MEAN, 2 Sqrtn SQRTN }
    CustomOptionsFormat: i8 { 0 Flexbuffers FLEXBUFFERS }
    LshProjectionType: i8 { 0 Unknown UNKNOWN, 1 Sparse SPARSE, 2 Dense DENSE }
    LstmKernelType: i8 { 0 Full FULL, 1 Basic BASIC }
    MirrorPadMode: i8 { 0 Reflect REFLECT, 1 Symmetric SYMMETRIC }
    WeightsFormat: i8 { 0 Default DEFAULT, 1 Shuffled4x16Int8 SHUFFLED4x16INT8 }

    ReduceWindowFunction: i32 {
        0 Unsupported UNSUPPORTED, 1 Add ADD, 2 Mul MUL, 3 Minimum MINIMUM, 4 Maximum MAXIMUM, 5 All ALL,
        6 Any ANY,
    }
    RngAlgorithm: i8 { 0 Default DEFAULT, 1 Philox PHILOX, 2 Threefry THREEFRY }
    StablehloComparisonDirection: u32 {
        0 Eq STABLEHLO_COMPARISON_DIRECTION_EQ, 1 Ne STABLEHLO_COMPARISON_DIRECTION_NE,
        2 Ge STABLEHLO_COMPARISON_DIRECTION_GE, 3 Gt STABLEHLO_COMPARISON_DIRECTION_GT,
        4 Le STABLEHLO_COMPARISON_DIRECTION_LE, 5 Lt STABLEHLO_COMPARISON_DIRECTION_LT,
    }
    StablehloComparisonType: u32 {
        0 NoType STABLEHLO_COMPARISON_TYPE_NOTYPE, 1 Float STABLEHLO_COMPARISON_TYPE_FLOAT,
        2 FloatTotalOrder STABLEHLO_COMPARISON_TYPE_FLOAT_TOTAL_ORDER,
        3 Signed STABLEHLO_COMPARISON_TYPE_SIGNED, 4 Unsigned STABLEHLO_COMPARISON_TYPE_UNSIGNED,
    }
    StablehloPrecisionConfig: u32 { 0 Default DEFAULT, 1 High HIGH, 2 Highest HIGHEST }
}
