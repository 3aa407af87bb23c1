//! Which answers the exact evaluator's bounds let through, and which they do not.

use tflite_exact::{Evaluator, Limits};
use tflite_model::BuiltinOp::*;
use tflite_model::*;

use crate::compare::{Comparison, Rule, Tolerance};
use crate::tensor::Tensor;

/// The exact output of a model.
struct Expected(Tensor, Rule);

impl Expected {
    fn of(graph: &Graph, half_precision: bool) -> Self {
        Self(
            Tensor(Evaluator::new(graph, Limits::default(), half_precision).invoke(&[]).unwrap().remove(0)),
            Rule::default(),
        )
    }

    /// Of one op on constants.
    fn new(op: Op, inputs: impl IntoIterator<Item = GraphTensor>, output: GraphTensor) -> Self {
        Self::of(&Graph::single_op(op, inputs, [output]), false)
    }

    fn accepts<T: crate::Element>(&self, values: &[T]) -> bool {
        let got = Tensor::from_values(self.0.shape(), values).unwrap();
        let mut comparison = Comparison::new(self.1, Tolerance::Bounds);
        comparison.values("", &got.into(), &self.0.clone().into(), None);
        comparison.differences.is_empty()
    }
}

fn vector<T: Constant>(values: &[T]) -> GraphTensor {
    GraphTensor::constant("", &[values.len()], values)
}

fn output(tensor_type: TensorType) -> GraphTensor {
    GraphTensor::new("y", tensor_type, &[])
}

fn floats(op: BuiltinOp, inputs: &[&[f32]]) -> Expected {
    Expected::new(Op::new(op), inputs.iter().map(|values| vector(values)), output(TensorType::Float32))
}

#[test]
fn one_operation_may_be_a_few_floats_off_and_a_move_not_at_all() {
    let mut sum = floats(Add, &[&[1.0], &[0.5]]);
    assert!(sum.accepts(&[1.5f32.next_up()]) && !sum.accepts(&[1.500001f32]));
    sum.1.bound_scale = Some(10.0);
    assert!(sum.accepts(&[1.500001f32]));
    sum.1.atol = Some(0.2);
    assert!(sum.accepts(&[1.6f32]) && !sum.accepts(&[1.8f32]));

    let moved = floats(Neg, &[&[1.5]]);
    assert!(moved.accepts(&[-1.5f32]) && !moved.accepts(&[(-1.5f32).next_up()]));
}

#[test]
fn a_sum_is_bounded_by_its_terms_and_not_by_its_result() {
    let sum = Expected::new(
        Op::new(Sum),
        [vector(&[1e6f32, 1.0, -1e6]), vector(&[0])],
        output(TensorType::Float32),
    );
    assert!(sum.accepts(&[0.0f32]) && !sum.accepts(&[10.0f32]));
}

#[test]
fn half_precision_widens_the_bounds() {
    let graph =
        Graph::single_op(Op::new(Mul), [vector(&[1.1f32]), vector(&[1.0f32])], [output(TensorType::Float32)]);
    let rounded = half::f16::from_f32(1.1).to_f32();
    assert!(
        Expected::of(&graph, true).accepts(&[rounded]) && !Expected::of(&graph, false).accepts(&[rounded])
    );
    assert!(!Expected::of(&graph, true).accepts(&[1.11f32]));
}

#[test]
fn special_values_must_match_but_a_denormal_may_be_flushed() {
    let product =
        floats(Mul, &[&[f32::INFINITY, 0.0, 1e-40, 3e38, -0.0], &[2.0, f32::INFINITY, 1.0, 2.0, 1.0]]);
    let right = [f32::INFINITY, f32::NAN, 1e-40, f32::INFINITY, -0.0];
    assert!(product.accepts(&right) && product.accepts(&[f32::INFINITY, f32::NAN, 0.0, f32::INFINITY, 0.0]));
    for (at, wrong) in [f32::MAX, 0.0, 1e-30, f32::MAX, f32::NAN].into_iter().enumerate() {
        let mut values = right;
        values[at] = wrong;
        assert!(!product.accepts(&values), "{values:?}");
    }
}

#[test]
fn a_quantized_value_may_be_one_step_from_the_unrounded_one() {
    let quantized = Expected::new(
        Op::new(Quantize),
        [vector(&[1.15f32, 999.0])],
        output(TensorType::Int8).quantized(0.5, 10),
    );
    // They are 12.3, and 127 after saturation.
    assert!(quantized.accepts(&[12i8, 127]) && quantized.accepts(&[13i8, 126]));
    assert!(!quantized.accepts(&[11i8, 127]) && !quantized.accepts(&[12i8, 125]));

    let moved = Expected::new(
        Op::new(Squeeze),
        [vector(&[5i8, 6]).quantized(0.1, 3)],
        output(TensorType::Int8).quantized(0.1, 3),
    );
    assert!(moved.accepts(&[5i8, 6]) && !moved.accepts(&[5i8, 7]));
}

#[test]
fn large_integers_are_exact() {
    let sum =
        Expected::new(Op::new(Add), [vector(&[1i64 << 60]), vector(&[1i64])], output(TensorType::Int64));
    assert!(sum.accepts(&[(1i64 << 60) + 1]) && !sum.accepts(&[1i64 << 60]));
}

#[test]
fn any_index_of_a_tie_is_right_but_none_between_them() {
    let best =
        Expected::new(Op::new(ArgMax), [vector(&[7f32, 1.0, 7.0]), vector(&[0])], output(TensorType::Int32));
    assert_eq!([0, 1, 2].map(|index| best.accepts(&[index])), [true, false, true]);
}

#[test]
fn a_bound_travels_through_the_graph() {
    let mut main = Subgraph::default();
    let operands = [vector(&[0.5f32, 0.5]), vector(&[6f32, 7.0])].map(|tensor| main.add_tensor(tensor));
    let (product, whole) =
        (main.add_tensor(output(TensorType::Float32)), main.add_output(output(TensorType::Int32)));
    main.add_op(Op::new(Mul), operands, [product]);
    main.add_op(Op::new(Cast), [product], [whole]);
    // A product that is rounded to just under 3 is cut off to 2, but 3.5 always gives 3.
    let cast = Expected::of(&Graph::new(main), false);
    assert!(
        cast.accepts(&[3, 3]) && cast.accepts(&[2, 3]) && !cast.accepts(&[3, 2]) && !cast.accepts(&[1, 3])
    );
}

#[test]
fn unseeded_numbers_are_judged_by_their_range_and_distribution() {
    let [uniform, normal] = [RandomUniform, RandomStandardNormal]
        .map(|op| Expected::new(Op::new(op), [vector(&[4000])], output(TensorType::Float32)));
    let mut random = fastrand::Rng::with_seed(1);
    let mut even = Vec::from_iter((0..4000).map(|_| random.f32()));
    let bell = Vec::from_iter((0..4000).map(|_| (0..12).map(|_| random.f32()).sum::<f32>() - 6.0));
    assert!(uniform.accepts(&even) && normal.accepts(&bell) && !normal.accepts(&even));
    assert!(
        !uniform.accepts(&Vec::from_iter(even.iter().map(|x| x * x)))
            && !normal.accepts(&Vec::from_iter(bell.iter().map(|x| 1.5 * x)))
    );
    even[0] = 1.0;
    assert!(!uniform.accepts(&even));

    let logits = GraphTensor::constant("", &[1, 3], &[0.0, 3f32.ln(), f32::NEG_INFINITY]);
    let classes = Expected::new(Op::new(Multinomial), [logits, vector(&[1200])], output(TensorType::Int32));
    assert!(classes.accepts(&[0, 1, 1, 1].repeat(300)) && !classes.accepts(&[0, 1].repeat(600)));
    assert!(!classes.accepts(&[&[0, 1, 1, 1].repeat(299)[..], &[0, 1, 1, 2]].concat()));
}
