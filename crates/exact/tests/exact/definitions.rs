//! The ops that `testdata` and `edge-cases` do not reach, on small numbers that are worked out from each definition.
//!
//! The runner's `tests/exact` runs this file on the real kernels too, which shows that it has read the definitions rightly.

use tflite_model::BuiltinOp::*;
use tflite_model::tensor::{ElementType, Tensor};
use tflite_model::*;

use super::notation::{one_op, values};
use super::outputs_of;

#[track_caller]
fn check(op: impl Into<Described>, inputs: &[&str], outputs: &[&str]) {
    let Described(op) = op.into();
    let ran = outputs_of(one_op(op.clone(), inputs, outputs), &values(inputs));
    let got = ran.unwrap_or_else(|error| panic!("{}: {error:#}", op.name()));
    assert_eq!(got.len(), outputs.len(), "{}", op.name());
    for (got, expected) in got.iter().zip(values(outputs)) {
        assert!(are_close(got, &expected), "{} gave {got:?}, not {expected:?}", op.name());
    }
}

fn are_close(got: &Tensor, expected: &Tensor) -> bool {
    let holds_floats = matches!(got.element_type(), ElementType::F32 | ElementType::Complex64);
    if !holds_floats || (got.element_type(), got.shape()) != (expected.element_type(), expected.shape()) {
        return got == expected;
    }
    let [got, expected] = [got, expected]
        .map(|tensor| tensor.bytes().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)));
    got.zip(expected).all(|(got, expected)| got == expected || (got - expected).abs() < 1e-6)
}

/// An op, with or without options.
struct Described(Op);

impl From<BuiltinOp> for Described {
    fn from(code: BuiltinOp) -> Self {
        Self(Op::new(code).with_version(if code == BroadcastTo { 2 } else { 1 }))
    }
}

impl<Options: OptionsTable> From<(BuiltinOp, Options)> for Described {
    fn from((code, options): (BuiltinOp, Options)) -> Self {
        Self(Op::new(code).with_options(options))
    }
}

#[test]
fn arithmetic() {
    use std::f32::consts::PI;
    check(AddN, &["f32[2] 1 2", "f32[2] 10 20", "f32[2] 100 200"], &["f32[2] 111 222"]);
    check(Atan2, &["f32[3] 1 1 0", "f32[3] 1 0 -1"], &[&format!("f32[3] {} {} {PI}", PI / 4.0, PI / 2.0)]);
    check(Pow, &["f32[3] 2 9 -2", "f32[3] -1 0.5 3"], &["f32[3] 0.5 3 -8"]);
    check(Pow, &["i32[2] 3 -2", "i32[1] 5"], &["i32[2] 243 -32"]);
    check(SquaredDifference, &["f32[2] 1 5", "f32[] 3"], &["f32[2] 4 4"]);
    check(Mul, &["c64[1] 1 2", "c64[1] 3 4"], &["c64[1] -5 10"]);
    for (op, result) in [
        (StablehloAdd, "5 -1"),
        (StablehloMultiply, "6 -20"),
        (StablehloMaximum, "3 4"),
        (StablehloMinimum, "2 -5"),
    ] {
        check(op, &["f32[2] 2 4", "f32[2] 3 -5"], &[&format!("f32[2] {result}")]);
    }
}

#[test]
fn bits_and_booleans() {
    check(StablehloAnd, &["i32[2] 12 -1", "i32[2] 10 5"], &["i32[2] 8 5"]);
    check(BitwiseXor, &["i32[2] 12 -1", "i32[2] 10 5"], &["i32[2] 6 -6"]);
    check(RightShift, &["i32[3] 20 -20 -20", "i32[3] 2 2 99"], &["i32[3] 5 -5 -1"]);
    check(StablehloShiftLeft, &["i32[3] 5 -5 3", "i32[3] 2 2 31"], &["i32[3] 20 -20 -2147483648"]);
    check(LogicalNot, &["bool[2] 0 1"], &["bool[2] 1 0"]);
    check(LogicalAnd, &["bool[2,1] 0 1", "bool[2] 0 1"], &["bool[2,2] 0 0 0 1"]);
    check(LogicalOr, &["bool[2,1] 0 1", "bool[2] 0 1"], &["bool[2,2] 0 1 1 1"]);
    check(NotEqual, &["f32[3] 1 2 NaN", "f32[3] 1 3 NaN"], &["bool[3] 0 1 1"]);
    check(Bitcast, &["f32[1] 1"], &["i16[1,2] 0 16256"]);
}

#[test]
fn functions_of_one_element() {
    check(Ceil, &["f32[3] -1.5 1.25 2"], &["f32[3] -1 2 2"]);
    check(Round, &["f32[4] 0.5 1.5 2.5 -2.6"], &["f32[4] 0 2 2 -3"]);
    check(Sign, &["f32[3] -7 0 0.1"], &["f32[3] -1 0 1"]);
    check(Square, &["f32[2] -3 0.5"], &["f32[2] 9 0.25"]);
    check(Cos, &["f32[2] 0 1"], &[&format!("f32[2] 1 {}", 1f64.cos())]);
    check(Real, &["c64[2] 1 2 3 4"], &["f32[2] 1 3"]);
    check(Imag, &["c64[2] 1 2 3 4"], &["f32[2] 2 4"]);
    check(ComplexAbs, &["c64[1] 3 -4"], &["f32[1] 5"]);
    check(Cast, &["f32[3] -1.9 0.5 7"], &["i32[3] -1 0 7"]);
    check(ZerosLike, &["i32[1,2] 4 5"], &["i32[1,2] 0 0"]);
    let boundaries = vec![0.0, 10.0];
    check((Bucketize, BucketizeOptions { boundaries }), &["f32[4] -1 0 9 10"], &["i32[4] 0 1 1 2"]);
    // Two bits give four steps of 1. The range is moved from -1.25 to -1, so that zero is a step.
    let grid = FakeQuantOptions { min: -1.25, max: 1.75, num_bits: 2, narrow_range: false };
    check((FakeQuant, grid), &["f32[4] -9 0.4 0.6 9"], &["f32[4] -1 0 1 2"]);
}

#[test]
fn activations() {
    check(Elu, &["f32[2] -1 2"], &[&format!("f32[2] {} 2", (-1f64).exp() - 1.0)]);
    check((LeakyRelu, LeakyReluOptions { alpha: 0.25 }), &["f32[2] -8 8"], &["f32[2] -2 8"]);
    check(Relu0To1, &["f32[3] -1 0.5 2"], &["f32[3] 0 0.5 1"]);
    check(HardSwish, &["f32[3] -4 1.5 4"], &["f32[3] 0 1.125 4"]);
    // A standard normal number is below 1 with a chance of 0.8413447.
    check((Gelu, GeluOptions { approximate: false }), &["f32[2] 1 -1"], &["f32[2] 0.8413447 -0.1586553"]);
    let approximate = 0.5 * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * 1.044715).tanh());
    check((Gelu, GeluOptions { approximate: true }), &["f32[1] 1"], &[&format!("f32[1] {approximate}")]);
}

#[test]
fn reductions() {
    let (x, keep) = ("f32[2,3] 1 2 3 4 5 -6", ReducerOptions { keep_dims: true });
    check(ReduceMax, &[x, "i32[1] -1"], &["f32[2] 3 5"]);
    check((ReduceMin, keep), &[x, "i32[1] 0"], &["f32[1,3] 1 2 -6"]);
    check(ReduceProd, &[x, "i32[3] 0 1 1"], &["f32[] -720"]);
    check(Sum, &[x, "i32[1] 0"], &["f32[3] 5 7 -3"]);
    check(ReduceAny, &["bool[3,2] 0 0 0 1 1 1", "i32[1] 1"], &["bool[3] 0 1 1"]);
    check(ReduceAll, &["bool[3,2] 0 0 0 1 1 1", "i32[1] 1"], &["bool[3] 0 0 1"]);
    check((ArgMin, ArgMinOptions { output_type: TensorType::Int32 }), &[x, "i32[1] 1"], &["i32[2] 0 2"]);
    check(Cumsum, &[x, "i32[] 1"], &["f32[2,3] 1 3 6 4 9 3"]);
    check(
        (Cumsum, CumsumOptions { exclusive: true, reverse: true }),
        &["i32[3] 1 2 4", "i32[] 0"],
        &["i32[3] 6 4 0"],
    );
}

#[test]
fn segments() {
    let (x, segments, three) = ("f32[4] 2 3 5 7", "i32[4] 2 0 2 -1", "i32[] 3");
    check(SegmentSum, &[x, "i32[4] 0 0 1 1"], &["f32[2] 5 12"]);
    check(UnsortedSegmentSum, &[x, segments, three], &["f32[3] 3 0 7"]);
    check(UnsortedSegmentProd, &[x, segments, three], &["f32[3] 3 1 10"]);
    check(UnsortedSegmentMax, &[x, segments, three], &[&format!("f32[3] 3 {} 5", f32::MIN)]);
    check(UnsortedSegmentMin, &[x, segments, three], &[&format!("f32[3] 3 {} 2", f32::MAX)]);
}

#[test]
fn windows() {
    let pool = Pool2dOptions {
        padding: Padding::Same,
        stride_w: 2,
        stride_h: 1,
        filter_width: 2,
        filter_height: 1,
        ..Default::default()
    };
    // The mean of 1 and 49 is 25. The second window holds only the 3.
    check((L2Pool2d, pool), &["f32[1,1,3,1] 1 7 -3"], &["f32[1,1,2,1] 5 3"]);

    let steps = Conv3dOptions {
        padding: Padding::Valid,
        stride_d: 1,
        stride_h: 1,
        stride_w: 1,
        ..Default::default()
    };
    let dilated = Conv3dOptions { dilation_d_factor: 2, ..steps.clone() };
    // The two taps read 1 and 3. They weigh 10 and 100 in the first channel, and 1 and -1 in the second.
    check(
        (Conv3d, dilated),
        &["f32[1,3,1,1,1] 1 2 3", "f32[2,1,1,1,2] 10 1 100 -1", "f32[2] 0.5 0"],
        &["f32[1,1,1,1,2] 310.5 -2"],
    );
    // Each input adds a copy of the filter, one place further on.
    check(
        (Conv3dTranspose, steps),
        &["i32[5] 1 1 3 1 1", "f32[1,2,1,1,1] 1 10", "f32[1,1,2,1,1] 2 3"],
        &["f32[1,1,3,1,1] 2 23 30"],
    );

    let (row, size) = ("f32[1,1,2,1] 1 2", "i32[2] 1 5");
    let nearest = |align_corners, half_pixel_centers| {
        (ResizeNearestNeighbor, ResizeNearestNeighborOptions { align_corners, half_pixel_centers })
    };
    check(nearest(false, false), &[row, size], &["f32[1,1,5,1] 1 1 1 2 2"]);
    check(nearest(true, false), &[row, size], &["f32[1,1,5,1] 1 1 2 2 2"]);
    check(nearest(false, true), &["f32[1,1,4,1] 1 2 3 4", "i32[2] 1 2"], &["f32[1,1,2,1] 2 4"]);
}

#[test]
fn matrices() {
    let (x, y) = ("f32[2,1,2] 1 2 3 4", "f32[2,2] 1 10 100 1000");
    check(BatchMatMul, &[x, y], &["f32[2,1,2] 201 2010 403 4030"]);
    check(
        (BatchMatMul, BatchMatMulOptions { adj_y: true, ..Default::default() }),
        &[x, y],
        &["f32[2,1,2] 21 2100 43 4300"],
    );
    check(MatrixDiag, &["i32[2] 1 2"], &["i32[2,2] 1 0 0 2"]);
    check(MatrixSetDiag, &["i32[2,3] 1 2 3 4 5 6", "i32[2] 8 9"], &["i32[2,3] 8 2 3 4 9 6"]);
    // The terms are a + b + c + d, a - b + c - d, a + b - c - d and a - b - c + d.
    check(Rfft2d, &["f32[2,2] 1 2 4 8", "i32[2] 2 2"], &["c64[2,2] 15 0 -5 0 -9 0 3 0"]);
}

#[test]
fn shapes() {
    let x = "i32[2,3] 1 2 3 4 5 6";
    check(Rank, &[x], &["i32[] 2"]);
    check((Shape, ShapeOptions { out_type: TensorType::Int32 }), &[x], &["i32[2] 2 3"]);
    check(ExpandDims, &[x, "i32[] -2"], &["i32[2,1,3] 1 2 3 4 5 6"]);
    check(BroadcastArgs, &["i32[2] 4 1", "i32[1] 3"], &["i32[2] 4 3"]);
    check(BroadcastTo, &["i32[2,1] 1 2", "i32[2] 2 2"], &["i32[2,2] 1 1 2 2"]);
    check(Fill, &["i32[2] 1 2", "f32[] 7"], &["f32[1,2] 7 7"]);
    check(Range, &["i32[] 9", "i32[] 2", "i32[] -3"], &["i32[3] 9 6 3"]);
    check(Range, &["f32[] 1", "f32[] 2", "f32[] 0.25"], &["f32[4] 1 1.25 1.5 1.75"]);
}

#[test]
fn joining_and_splitting() {
    let x = "i32[2,3] 1 2 3 4 5 6";
    check(
        (Pack, PackOptions { values_count: 2, axis: 1 }),
        &["i32[2] 1 2", "i32[2] 3 4"],
        &["i32[2,2] 1 3 2 4"],
    );
    check((Unpack, UnpackOptions { num: 3, axis: -1 }), &[x], &["i32[2] 1 4", "i32[2] 2 5", "i32[2] 3 6"]);
    check(
        (SplitV, SplitVOptions { num_splits: 2 }),
        &[x, "i32[2] -1 1", "i32[] 1"],
        &["i32[2,2] 1 2 4 5", "i32[2,1] 3 6"],
    );
    check(Tile, &["i32[2,1] 1 2", "i32[2] 2 2"], &["i32[4,2] 1 1 2 2 1 1 2 2"]);
}

#[test]
fn rearranging() {
    let x = "i32[2,3] 1 2 3 4 5 6";
    check(ReverseV2, &[x, "i32[1] 1"], &["i32[2,3] 3 2 1 6 5 4"]);
    check(
        (ReverseSequence, ReverseSequenceOptions { seq_dim: 1, batch_dim: 0 }),
        &[x, "i32[2] 2 3"],
        &["i32[2,3] 2 1 3 6 5 4"],
    );
    check(
        (DepthToSpace, DepthToSpaceOptions { block_size: 2 }),
        &["i32[1,1,2,4] 1 2 3 4 5 6 7 8"],
        &["i32[1,2,4,1] 1 2 5 6 3 4 7 8"],
    );
    let mirror = |mode| (MirrorPad, MirrorPadOptions { mode });
    check(mirror(MirrorPadMode::Reflect), &["i32[3] 1 2 3", "i32[1,2] 2 1"], &["i32[6] 3 2 1 2 3 2"]);
    check(mirror(MirrorPadMode::Symmetric), &["i32[3] 1 2 3", "i32[1,2] 2 1"], &["i32[6] 2 1 1 2 3 3"]);
    check(Dilate, &["i32[2,2] 1 2 3 4", "i32[2] 1 3", "i32[] 9"], &["i32[2,4] 1 9 9 2 3 9 9 4"]);
}

#[test]
fn indexing() {
    let x = "i32[2,3] 1 2 3 4 5 6";
    check(GatherNd, &[x, "i32[2,2] 1 2 0 1"], &["i32[2] 6 2"]);
    check((Gather, GatherOptions { axis: 1, batch_dims: 1 }), &[x, "i32[2,1] 2 0"], &["i32[2,1] 3 4"]);
    check(
        (OneHot, OneHotOptions { axis: 0 }),
        &["i32[3] 1 7 0", "i32[] 2", "f32[] 5", "f32[] -1"],
        &["f32[2,3] -1 -1 5 5 -1 -1"],
    );
    check(ScatterNd, &["i32[3,1] 2 0 2", "f32[3] 1 10 100", "i32[1] 4"], &["f32[4] 10 0 101 0"]);
    check(
        SparseToDense,
        &["i32[2,2] 0 1 1 0", "i32[2] 2 2", "f32[2] 5 6", "f32[] -1"],
        &["f32[2,2] -1 5 6 -1"],
    );
    // The start is moved back from column 2, so that the update fits.
    check(DynamicUpdateSlice, &[x, "i32[1,2] 8 9", "i32[2] 1 2"], &["i32[2,3] 1 2 3 4 8 9"]);
    check(Where, &["bool[2,2] 0 1 1 0"], &["i64[2,2] 0 1 1 0"]);
    check((Unique, UniqueOptions::default()), &["i32[4] 7 3 7 1"], &["i32[3] 7 3 1", "i32[4] 0 1 0 2"]);
}
