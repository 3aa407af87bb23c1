use proptest::prelude::*;

use super::*;
use crate::seeded;
use crate::tensor::ElementType::{self, *};
use crate::tensor::{Quantization, Tensor, Value, text};

fn strict() -> Rule {
    Rule { mode: Mode::Strict, ..Rule::default() }
}

fn upstream() -> Rule {
    Rule { mode: Mode::Upstream, ..Rule::default() }
}

fn tensor(element_type: ElementType, values: &str) -> Tensor {
    text::decode(values.as_bytes(), element_type).unwrap()
}

/// One output under one rule, with values written as a spec writes them.
#[derive(Clone, Copy)]
struct Output {
    rule: Rule,
    tolerance: Tolerance,
    element_type: ElementType,
    quantization: Option<Quantization>,
}

fn output(rule: Rule, element_type: ElementType) -> Output {
    Output { rule, tolerance: Tolerance::Op, element_type, quantization: None }
}

impl Output {
    /// Steps of a quarter, with zero at the raw value 10.
    fn quantized(self, storage: ElementType) -> Self {
        Self { quantization: Quantization::new(storage, 0.25, 10), ..self }
    }

    fn compare(self, got: &str, expected: &str) -> Comparison {
        let expected = tensor(expected_type(self.element_type, self.quantization), expected);
        let mut comparison = Comparison::new(self.rule, self.tolerance);
        comparison.elements("y", &tensor(self.element_type, got), &expected, self.quantization);
        comparison
    }

    /// Each pair is tried alone, and again beside a NaN, which takes it down the slow path.
    #[track_caller]
    fn judges(self, passing: &[(&str, &str)], failing: &[(&str, &str)]) {
        for (pairs, passes) in [(passing, true), (failing, false)] {
            for (got, expected) in pairs {
                assert_eq!(
                    self.compare(got, expected).differences.is_empty(),
                    passes,
                    "{got} for {expected}"
                );
                if matches!(self.element_type, F32 | F64) {
                    let slow = self.compare(&format!("nan,{got}"), &format!("nan,{expected}"));
                    assert_eq!(slow.differences.is_empty(), passes, "{got} for {expected}, beside a NaN");
                }
            }
        }
    }
}

#[test]
fn floats_get_one_percent_or_a_floor_near_zero() {
    for rule in [strict(), upstream()] {
        output(rule, F32).judges(
            &[
                ("101", "100"),
                ("-99", "-100"),
                ("0.00009", "0"),
                ("0.00509", "0.005"),
                ("nan", "nan"),
                ("inf", "inf"),
                ("-0", "0"),
            ],
            &[
                ("101.01", "100"),
                ("100", "99"),
                ("0.00011", "0"),
                ("nan", "1"),
                ("1", "nan"),
                ("inf", "3e38"),
                ("nan", "inf"),
                ("1", "-1"),
            ],
        );
        let loose = Output { tolerance: Tolerance::QuantizedOp, ..output(rule, F64) };
        loose.judges(
            &[("1.19", "1"), ("0.29", "0.19"), ("0.239", "0.2")],
            &[("1.21", "1"), ("0.3", "0.19"), ("0.25", "0.2")],
        );
    }
}

#[test]
fn only_strict_demands_infinities_and_exact_integers() {
    let infinities = [("3e38", "inf"), ("-inf", "inf")];
    output(strict(), F32).judges(&[], &infinities);
    output(upstream(), F32).judges(&infinities, &[]);
    let near = [("1000", "1001"), ("9007199254740992", "9007199254740993")];
    output(strict(), I64).judges(&[("-5", "-5")], &near);
    output(upstream(), I64).judges(&near, &[("10", "11"), ("1", "0")]);
    // Upstream casts to f32, which rounds this onto the bound.
    output(upstream(), I32).judges(&[("1694498817", "1677721600")], &[]);
    assert_eq!(summaries(tensor(I32, "1,2"), tensor(I32, "1,3")), ["y: 1 of 2 values differ (exact)"]);
    output(strict(), U64).judges(&[], &[("18446744073709551615", "18446744073709551614")]);
    output(upstream(), Bool).judges(&[("1", "1")], &[("0", "1"), ("1", "0")]);
}

#[test]
fn an_output_that_is_wrong_everywhere_is_red_at_any_length() {
    for length in [1, 127, 128, 129, 256] {
        let [zeros, ones] = ["0", "1"].map(|value| vec![value; length].join(","));
        output(strict(), F32).judges(&[(&ones, &ones)], &[(&zeros, &ones), (&ones, &zeros)]);
    }
}

#[test]
fn complex_parts_are_judged_apart() {
    output(strict(), Complex64)
        .judges(&[("100+1j", "100.5+1.005j")], &[("100+1j", "100+1.1j"), ("1+1j,1+1j", "1+1j,1-1j")]);
}

#[test]
fn strings_match_past_a_nul() {
    let [ab, ac] = ["010000000c0000000f000000610062", "010000000c0000000f000000610063"];
    output(upstream(), String).judges(&[(ab, ab)], &[(ab, ac)]);
}

#[test]
fn quantized_outputs_are_judged_in_steps() {
    for rule in [strict(), upstream()] {
        output(rule, I8).quantized(I8).judges(
            &[("14", "0"), ("6", "0"), ("110", "24")],
            &[("15", "0"), ("14", "-0.01"), ("110", "23.99"), ("10", "nan")],
        );
        output(rule, I16).quantized(I16).judges(&[("1030", "0")], &[("1031", "0")]);
    }
}

#[test]
fn uint8_counts_steps_only_under_strict() {
    let labelled = |rule| Output { tolerance: Tolerance::QuantizedOp, ..output(rule, U8) }.quantized(U8);
    labelled(strict()).judges(&[("3", "2"), ("245", "249")], &[("200", "249"), ("244", "249")]);
    labelled(upstream()).judges(&[("200", "249")], &[("3", "2")]);
    output(strict(), U8).quantized(U8).judges(&[("14", "10")], &[("15", "10")]);
    output(upstream(), U8).quantized(U8).judges(&[("202", "200")], &[("203", "200"), ("11", "10")]);
    let in_model = |rule| Output { tolerance: Tolerance::MODEL, ..output(rule, U8) }.quantized(U8);
    in_model(strict()).judges(&[("14", "10")], &[("15", "10")]);
    in_model(upstream()).judges(&[], &[("11", "10")]);
}

#[test]
fn only_strict_clamps_and_looks_through_dequantize() {
    let saturated = [("127", "1000"), ("-128", "-inf")];
    output(strict(), I8).quantized(I8).judges(&saturated, &[("122", "1000"), ("127", "-1000")]);
    output(upstream(), I8).quantized(I8).judges(&[], &saturated);
    output(strict(), F32)
        .quantized(I8)
        .judges(&[("1", "0"), ("29.25", "50")], &[("1.25", "0"), ("inf", "inf")]);
    output(upstream(), F32).quantized(I8).judges(&[], &[("1", "0")]);
    output(strict(), F32).quantized(U8).judges(&[("1", "0")], &[("1.25", "0")]);
    // The model's quantization says nothing about an output that came back in another type.
    output(strict(), I32).quantized(I8).judges(&[], &[("11", "10")]);
}

#[test]
fn flags_replace_the_slack_of_their_own_kind_of_output() {
    let steps = |steps| Rule { quantized_steps: Some(steps), ..upstream() };
    output(steps(1.0), I16).quantized(I16).judges(&[("11", "0")], &[("12", "0")]);
    output(steps(1.0), U8).quantized(U8).judges(&[("11", "10")], &[("202", "200")]);
    output(steps(0.0), F32)
        .quantized(I8)
        .judges(&[("0.25", "0.25001"), ("1000", "1000.0002")], &[("0.25", "0.251"), ("1000", "1000.001")]);
    output(steps(9.0), I32).judges(&[], &[("1", "0")]);

    let numpy = |rtol, atol| Rule { rtol, atol, ..upstream() };
    output(numpy(Some(0.5), Some(1.0)), F32)
        .judges(&[("16", "10")], &[("16.1", "10"), ("10", "5.9"), ("1", "inf")]);
    output(numpy(None, Some(1.0)), F32).judges(&[("1001", "1000")], &[("1002", "1000")]);
    output(numpy(Some(0.5), None), F32).judges(&[("15", "10")], &[("0.00001", "0")]);
    output(numpy(None, Some(9.0)), F32).quantized(I8).judges(&[("9", "0")], &[]);
    output(numpy(None, Some(9.0)), U8).quantized(U8).judges(&[], &[("9", "0")]);
    output(Rule { atol: Some(9.0), ..strict() }, I32).judges(&[], &[("1", "0")]);

    let with_case_rule = |rule, element_type| Output {
        tolerance: Tolerance::Numpy { rtol: 0.5, atol: 1.0 },
        ..output(rule, element_type)
    };
    with_case_rule(upstream(), F32).judges(&[("16", "10")], &[("16.1", "10")]);
    with_case_rule(numpy(Some(0.0), None), F32).judges(&[("11", "10")], &[("11.1", "10")]);
    with_case_rule(upstream(), I32).judges(&[], &[("1000", "1001")]);
}

#[test]
fn half_precision_adds_a_share_of_the_largest_value_to_floats_alone() {
    let half = Rule { half_precision: true, ..strict() };
    output(half, F32).judges(&[("-200,1.9,inf", "-200,0,inf")], &[("-200,2.1,inf", "-200,0,inf")]);
    output(Rule { mode: Mode::Upstream, ..half }, I32).judges(&[], &[("200,1", "200,0")]);
    output(half, F32).quantized(I8).judges(&[], &[("29,1.25", "29,0")]);
    for rule in [Rule { atol: Some(0.1), ..half }, Rule { rtol: Some(0.1), ..half }] {
        output(rule, F32).judges(&[], &[("200,1", "200,0")]);
    }
}

fn summaries(got: impl Into<Value>, expected: impl Into<Value>) -> Vec<std::string::String> {
    let mut comparison = Comparison::new(strict(), Tolerance::Op);
    comparison.values("y", &got.into(), &expected.into(), None);
    comparison
        .differences
        .iter()
        .map(|difference| format!("{}: {}", difference.output, difference.summary))
        .collect()
}

#[test]
fn a_wrong_type_shape_count_or_kind_is_a_difference() {
    let [one, two] = ["1", "2"].map(|values| Value::from(tensor(I32, values)));
    let some = |value: &Value| Value::Optional(Some(Box::new(value.clone())));
    let list = |values: &[&Value]| Value::Sequence(values.iter().copied().cloned().collect());
    assert_eq!(summaries(one.clone(), tensor(U32, "1")), ["y: expected the type uint32"]);
    assert_eq!(summaries(tensor(I8, "1"), tensor(F32, "1")), ["y: expected the type float32"]);
    assert_eq!(
        summaries(one.clone(), tensor(I32, "1").reshaped(vec![]).unwrap()),
        ["y: expected the shape scalar"]
    );
    assert_eq!(
        output(upstream(), I8).quantized(I8).compare("10", "0,0").differences[0].summary,
        "has 1 values, expected 2"
    );
    assert_eq!(summaries(list(&[&one]), list(&[&one, &one])), ["y: expected a sequence of 2"]);
    assert_eq!(summaries(list(&[&one, &two]), list(&[&one, &one])), ["y[1]: 1 of 1 values differ (exact)"]);
    assert_eq!(summaries(one.clone(), Value::Optional(None)), ["y: expected an empty optional"]);
    assert_eq!(summaries(some(&one), some(&two)).len(), 1);
    assert!(
        summaries(some(&one), some(&one)).is_empty()
            && summaries(Value::Optional(None), Value::Optional(None)).is_empty()
    );
}

#[test]
fn a_failure_shows_the_worst_values_first() {
    let shaped = |values| tensor(F32, values).reshaped(vec![2, 4]).unwrap();
    let mut comparison = Comparison::new(strict(), Tolerance::Op);
    comparison.elements(
        "output \"Add\"",
        &shaped("4.25,1,2,3,9,nan,7,12"),
        &shaped("4.5,1,1,1,1,1,7,10"),
        None,
    );
    insta::assert_snapshot!(comparison.differences[0], @r#"
    output "Add", float32 2x4: 6 of 8 values differ (rel 0.01, abs 0.0001)
      index   got    expected   diff   allowed
      1,1     nan    1.0
      1,0     9.0    1.0        8      0.01
      0,3     3.0    1.0        2      0.01
      0,2     2.0    1.0        1      0.01
      1,3     12.0   10.0       2      0.1
    "#);
    insta::assert_snapshot!(output(strict(), I8).quantized(I8).compare("10,16", "0,0").differences[0], @r"
    y, int8 2: 1 of 2 values differ (4 int8 steps of 0.25)
      index   got   expected   diff      allowed
      1       1.5   0.0        6 steps   4 steps
    ");
}

#[test]
fn a_failure_has_the_profile_of_its_errors() {
    let profile = |output: Output, got, expected| output.compare(got, expected).differences.remove(0).profile;
    assert_eq!(profile(output(strict(), F32), "1,3,nan", "1,1,1"), [Some(0.0), Some(2.0), None]);
    assert_eq!(profile(output(strict(), I8).quantized(I8), "11,20", "0,0"), [Some(1.0), Some(10.0)]);
}

#[test]
fn a_pass_records_its_largest_error() {
    let largest = output(strict(), I8).quantized(I8).compare("10,13,11", "0,0,0").largest;
    assert_eq!((largest.max_error, largest.max_error_steps), (Some(0.75), Some(3.0)));
    assert_eq!(output(strict(), F32).compare("100.5,inf", "100,inf").largest.max_error, Some(0.5));
}

fn floats(values: &[f32]) -> Tensor {
    Tensor::from_bytes(
        F32,
        vec![values.len()],
        values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>(),
    )
    .unwrap()
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_bits_match_themselves(bytes in prop::collection::vec(any::<[u8; 16]>(), 0..40), element_type in prop::sample::select(ElementType::ALL)) {
        let count = element_type.byte_size(1).map_or(0, |width| bytes.len() * 16 / width);
        if let Ok(same) = Tensor::from_bytes(element_type, vec![count], bytes.into_flattened()) {
            prop_assert!(summaries(same.clone(), same).is_empty());
        }
    }

    #[test]
    fn one_wrong_value_is_found_wherever_it_is(values in prop::collection::vec(-1e6..1e6f32, 1..400), at: prop::sample::Index, nan: bool) {
        let (at, mut got) = (at.index(values.len()), values.clone());
        got[at] = if nan { f32::NAN } else { got[at] * 1.02 + 0.001f32.copysign(got[at]) };
        let mut comparison = Comparison::new(strict(), Tolerance::Op);
        comparison.elements("y", &floats(&got), &floats(&values), None);
        let indices: Vec<_> = comparison.differences[0].worst.iter().map(|wrong| wrong.index.clone()).collect();
        prop_assert_eq!(indices, [at.to_string()]);
    }

    #[test]
    fn the_verdict_is_that_of_the_written_rule(pairs in prop::collection::vec((-0.05..0.05f32, -3e-4..3e-4f32), 1..4)) {
        let (got, expected): (Vec<f32>, Vec<f32>) = pairs.iter().map(|(value, error)| (value + error, *value)).unzip();
        let within = |(got, expected): (&f32, &f32)| {
            let (error, size) = ((f64::from(*got) - f64::from(*expected)).abs(), f64::from(*expected).abs());
            error <= if size < 0.01 { 1e-4 } else { 0.01 * size }
        };
        prop_assert_eq!(summaries(floats(&got), floats(&expected)).is_empty(), got.iter().zip(&expected).all(within));
    }
}
