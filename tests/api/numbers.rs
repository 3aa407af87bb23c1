//! The assertions on numbers.

use std::collections::{BTreeMap, HashMap, VecDeque};

use tflite_op_runner::half::{bf16, f16};
use tflite_op_runner::*;

use crate::api::{floats, snapshot_failures};

/// The first integer that a double cannot hold is one more.
const LARGE: i64 = 1 << 53;

fn matrix() -> Tensor {
    Tensor::from_values([2, 3], &[1f32, 2., 3., 4., 5., 6.]).unwrap()
}

fn complex(real: f32, imaginary: f32) -> Tensor {
    Tensor::from_bytes(ElementType::Complex64, vec![], floats(&[real, imaginary]).bytes().to_vec()).unwrap()
}

#[test]
fn all_close_follows_numpy() {
    assert_all_close!([f32::NAN, f32::INFINITY, 0.0], [f64::NAN, f64::INFINITY, 1e-6]);
    assert_all_close!(1e6, 1e6 + 1.0);
    assert_all_close!(1, 2, rtol = 0.5, atol = 0,);
    assert_all_close!([100i8, -128], [101, -129], atol = 1, rtol = 0, "{}", String::from("unused"));
    snapshot_failures!(
        assert_all_close,
        check_all_close,
        (1e6, 1e6 + 1.1),
        (2.0, 1.0, rtol = 0.5, atol = 0),
        (vec![1.0f32, 1.1, f32::NAN], [1.0, 1.2, 3.0], "in layer {} of {name}", 3, name = "mobilenet"),
        ([f32::MAX, f32::INFINITY], [f32::INFINITY, f32::NEG_INFINITY], rtol = 1),
        (matrix(), [[1, 2, 3], [4, 7, 6]], atol = 1, "with a message"),
        ([1, 2], [f64::INFINITY, f64::NAN]),
        (LARGE + 1, LARGE, rtol = 0),
        (complex(1.0, 2.0), complex(1.0, -2.0)),
        (1.0, 5.0, atol = f64::NAN),
        (1.0, 1.0, rtol = -1),
    );
}

#[test]
fn by_type_follows_the_less_precise_side() {
    assert_all_close_by_type!((f16::ONE, 1.019, 1f32), (1.0019, bf16::ONE, 1.0000019));
    assert_all_close_by_type!(f16::from_f32(1.015), bf16::ONE);
    assert_all_close_by_type!((bf16::ONE, 1f32), (1.5, 1.05), bf16_atol = 0.5, atol = 0.1);
    assert_all_close_by_type!((1f64, 1f32), (1.5, 2.0), f64_rtol = 0.5, f32_atol = 1);
    snapshot_failures!(
        assert_all_close_by_type,
        check_all_close_by_type,
        ((f16::ONE, 1.021, 1f32, 1f64), (1.0021, bf16::ONE, 1.0000021, 1.0000021)),
        ((f16::ONE, 1f32), (1.05, 1.05), f16_atol = 0.1, "only {} is loosened", "f16"),
        (f16::ONE, 1.001, f16_rtol = 0, f16_atol = 0),
    );
}

#[test]
fn all_equal_is_exact_across_types() {
    assert_all_equal!(
        (0.5f32, -0.0, f32::NAN, 3usize, "a", true),
        (0.5, 0, f64::NAN, 3.0, String::from("a"), true)
    );
    assert_all_equal!([i64::MAX, LARGE + 1], [i64::MAX as u64, LARGE as u64 + 1]);
    snapshot_failures!(
        assert_all_equal,
        check_all_equal,
        ([LARGE, LARGE + 1], [LARGE, LARGE], "the low bit"),
        (u64::MAX, u64::MAX - 1),
        (u64::MAX, -1i64),
        (LARGE + 1, LARGE as f64),
        (i64::MAX, i64::MAX as f64),
        (0.1f32, 0.1),
        (1.0, 1.0 + f64::EPSILON),
        (["a", "b\x1b[2J"], ["a", "b"]),
        ([true, false], [true, true]),
        ((true, "1", complex(1.0, 0.0)), (1, 1, 1.0)),
    );
}

#[test]
fn every_container_is_taken_and_left_usable() {
    let (owned, map) = (vec![1, 2], HashMap::from([("a".to_owned(), vec![(1, Some(2.0))])]));
    assert_all_equal!(owned, owned[..]);
    assert_all_equal!(&owned, VecDeque::from([1, 2]));
    assert_all_equal!(owned, (1u8, 2.0));
    assert_all_equal!(owned.iter().collect::<Vec<_>>(), Box::<[i32]>::from([1, 2]));
    assert_all_equal!(map, BTreeMap::from([("a", [[1, 2]])]));
    assert_all_equal!(matrix(), vec![vec![1, 2, 3], vec![4, 5, 6]]);
    assert_all_equal!(matrix(), ([1, 2, 3], floats(&[4., 5., 6.])));
    assert_all_equal!(Value::Sequence(vec![floats(&[1.]).into(), Value::Optional(None)]), ([1], None::<u8>));
    assert_all_equal!(
        Tensor::from_strings(vec![2, 1], &["a", "b"]).unwrap(),
        (["a"], vec![String::from("b")])
    );
}

#[test]
fn a_nested_failure_gives_its_path() {
    let outputs = |last: f32| HashMap::from([("logits", vec![0.5, last]), ("boxes", vec![])]);
    let texts = [
        check_all_close!(outputs(1.0), outputs(2.0)),
        check_all_close!((1, [outputs(1.0)]), (1, [outputs(2.0)])),
        check_all_close!(outputs(1.0), BTreeMap::from([("logits", [0.5, 1.0]), ("scores", [0.0, 0.0])])),
        check_all_close!(vec![vec![1], vec![2, 3]], vec![vec![1], vec![2, 3, 4]]),
        check_all_close!([outputs(1.0)], [outputs(1.0), outputs(1.0)]),
        check_all_close!((outputs(1.0), None::<f32>), ([1.0, 2.0], 1.0)),
        check_all_close!(vec![(0, 0.0); 6], vec![(1, 1.0); 6]),
    ];
    insta::assert_snapshot!(texts.map(|checked| checked.unwrap_err().to_string()).join("\n\n"));
}

#[test]
fn nesting_is_shape() {
    assert_shape_equal!(matrix(), [["a"; 3]; 2]);
    snapshot_failures!(
        assert_shape_equal,
        check_shape_equal,
        (matrix(), [0; 6]),
        (matrix(), [[0; 2]; 3], "transposed"),
        (matrix(), vec![vec![0; 3], vec![0; 2]]),
        ([1], 1),
        ([0; 0], Tensor::from_values::<f32>([0, 3], &[]).unwrap()),
        (Vec::<Vec<f32>>::new(), [0.0]),
    );
}

#[test]
fn near_has_one_absolute_bound() {
    assert_near!(1.0, 1.5, 0.5);
    assert_near!(f32::INFINITY, f32::INFINITY, 0);
    snapshot_failures!(
        assert_near,
        check_near,
        (1e9, 1e9 + 1.0, 0.5f32, "step {}", 2),
        (LARGE + 1, LARGE, 0.5),
        (f32::NAN, f32::NAN, 1),
        (1.0, 9.0, f64::INFINITY),
    );
    assert_array_near!([1.0, 2.0], floats(&[1.25, 2.25]), 0.25);
    snapshot_failures!(
        assert_array_near,
        check_array_near,
        ([1.0, 2.0], [1.0, 2.0, 3.0], 0.1),
        ([1.0, 2.0], [1.0, 2.5], 0.1, "a message"),
    );
}

#[test]
fn the_norm_spans_every_leaf() {
    assert_norm_near!(([3e200], 4e200), ([0], 0), 5.1e200);
    snapshot_failures!(
        assert_norm_near,
        check_norm_near,
        (([3], 4.0), ([0], 0), 4.9, "a message"),
        ([f32::NAN], [0], 1),
        (LARGE + 1, LARGE, 0.5),
        ([1, 2], [1], 9),
        ((1, "a"), ("a", "b"), 9),
    );
}

#[test]
fn a_passing_assertion_evaluates_each_side_once_and_no_message() {
    let (mut left, mut right) = (0..9, 0..9);
    assert_all_close!(left.next(), right.next(), "{:?}", left.next());
    assert_eq!((left.start, right.start), (1, 1));
}

#[test]
fn tensors_convert_to_and_from_their_own_type_alone() {
    assert_eq!(Tensor::from_values([2], &[i64::MIN, 1]).unwrap().to_vec(), Ok(vec![i64::MIN, 1]));
    assert_eq!(Tensor::from_values([], &[true]).unwrap().to_vec(), Ok(vec![true]));
    assert_error_matches!(matrix().to_vec::<i32>(), "holds float32, not int32");
    assert_error_matches!(Tensor::from_values([2, 2], &[1u8]), "2x2 cannot hold 1 value$");
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_arrays_are_read_in_logical_order() {
    let array = ndarray::array![[1f32, 4.], [2., 5.], [3., 6.]];
    assert_all_equal!(array.t(), matrix());
    assert_all_equal!((array.column(1), ndarray::arr0(1)), ([4, 5, 6], 1));
    assert_error_matches!(check_all_equal!(array, matrix()), "has the shape 3x2, expected 2x3");
    assert_error_matches!(check_all_close!(array.t(), [[1, 2, 3], [0, 5, 6]]), r"at \[1\]\[0\]");
}
