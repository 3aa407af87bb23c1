use crate::compare::{Comparison, LargestError, Mode, Rule, Tolerance, WholeLimits};
use crate::tensor::ElementType::{self, *};
use crate::tensor::{Quantization, Tensor, text};

/// An error of a tenth of the signal, plus a half, is allowed.
const LOOSE: Tolerance = Tolerance::Model { min_snr_db: 20.0, floor: 0.5 };

#[derive(Clone, Copy)]
struct Output(Rule, Tolerance, ElementType);

fn floats(tolerance: Tolerance) -> Output {
    Output(Rule::default(), tolerance, F64)
}

fn limited(whole: WholeLimits) -> Output {
    Output(Rule { whole, ..Rule::default() }, Tolerance::MODEL, F64)
}

fn min_snr(decibels: f64) -> WholeLimits {
    WholeLimits { min_snr_db: Some(decibels), ..WholeLimits::default() }
}

impl Output {
    /// One-byte integers are quantized, in steps of a half.
    fn compare(self, got: &str, expected: &str) -> Comparison {
        let Self(rule, tolerance, storage) = self;
        let quantization = [I8, U8].contains(&storage).then(|| Quantization::new(storage, 0.5, 0).unwrap());
        let [got, expected] = [got, expected].map(|values| text::decode(values.as_bytes(), storage).unwrap());
        let mut comparison = Comparison::new(rule, tolerance);
        comparison.elements("y", &got, &expected, quantization);
        comparison
    }

    #[track_caller]
    fn parts_between(self, passing: &str, failing: &str, expected: &str) {
        assert_eq!(self.compare(passing, expected).differences, []);
        assert_eq!(self.compare(failing, expected).differences.len(), 1, "{failing} passes");
    }
}

#[test]
fn the_default_is_55_decibels_and_a_small_floor() {
    floats(Tolerance::MODEL).parts_between("1001.77,-1001.77", "1001.79,-1001.79", "1000,-1000");
    floats(Tolerance::MODEL).parts_between("0.9e-5,-0.9e-5", "1.1e-5,-1.1e-5", "0,0");
    // The rule for single ops would refuse the second value.
    floats(Tolerance::MODEL).parts_between("1000,1", "1000,3", "1000,0");
}

#[test]
fn the_floor_adds_to_the_share_of_the_signal() {
    floats(LOOSE).parts_between("33.49,-33.49,26.51", "33.51,-33.51,26.49", "30,-30,30");
    floats(LOOSE).parts_between("0.5", "0.5001", "0");
}

#[test]
fn one_wild_value_does_not_hide_in_a_large_output() {
    let values = |first: &str| format!("{first}{}", ",-20".repeat(2000));
    floats(LOOSE).parts_between(&values("75"), &values("75.1"), &values("0"));
}

#[test]
fn values_that_are_not_finite_must_be_the_same() {
    for output in [floats(LOOSE), limited(min_snr(0.0))] {
        for wrong in
            ["nan,nan,1", "inf,inf,1", "nan,-inf,1", "1,inf,1", "nan,1e300,1", "nan,inf,nan", "nan,inf,inf"]
        {
            output.parts_between("nan,inf,1", wrong, "nan,inf,1");
        }
        output.parts_between("nan,inf,1.1", "nan,inf,9", "nan,inf,1");
    }
}

#[test]
fn a_mean_is_over_the_values_alone_at_any_length() {
    let [ones, twos, zeros] = ["1", "1.1", "0"].map(|value| vec![value; 130].join(","));
    limited(WholeLimits { max_mean_error: Some(1.0), ..WholeLimits::default() })
        .parts_between(&ones, &twos, &zeros);
}

#[test]
fn squares_that_overflow_do_not_pass() {
    floats(Tolerance::MODEL).parts_between("1e200", "2e200", "1e200");
    limited(min_snr(10.0)).parts_between("1e200", "3e200", "1e200");
}

#[test]
fn a_limit_of_the_users_replaces_the_default_and_its_floor() {
    limited(min_snr(20.0)).parts_between("11,-11", "11.1,-11.1", "10,-10");
    limited(min_snr(20.0)).parts_between("1.09e-9", "1.11e-9", "1e-9");
    limited(min_snr(20.0)).parts_between("0", "1e-9", "0");
    let cosine = |least| limited(WholeLimits { min_cosine: Some(least), ..WholeLimits::default() });
    cosine(0.6).parts_between("3,4", "3,4.1", "7,0");
    cosine(0.1).parts_between("0,0", "0,1", "0,0");
    let mean = limited(WholeLimits { max_mean_error: Some(2.0), ..WholeLimits::default() });
    mean.parts_between("4,2,1", "4,2,0.9", "1,1,3");
    Output(mean.0, Tolerance::Op, F32).parts_between("3", "3.1", "1");
}

#[test]
fn rtol_and_atol_replace_the_default_and_add_to_a_limit() {
    let atol = Rule { atol: Some(3.0), ..Rule::default() };
    Output(atol, Tolerance::MODEL, F32).parts_between("4", "4.1", "1");
    Output(Rule { rtol: Some(1e-6), ..Rule::default() }, Tolerance::MODEL, F64)
        .parts_between("1", "1.0001", "1");
    let both = Output(Rule { whole: min_snr(20.0), ..atol }, Tolerance::MODEL, F32);
    both.parts_between("103", "104", "100");
    both.parts_between("10.9", "12", "10");
}

#[test]
fn upstreams_mode_ignores_the_rule_as_upstream_does() {
    let rule = Rule { mode: Mode::Upstream, ..Rule::default() };
    Output(rule, Tolerance::MODEL, F32).parts_between("100.9", "101.1", "100");
    Output(rule, Tolerance::MODEL, U8).parts_between("10", "11", "10");
}

#[test]
fn half_precision_needs_30_decibels() {
    let rule = Rule { half_precision: true, ..Rule::default() };
    Output(rule, Tolerance::MODEL, F32).parts_between("103.1", "103.2", "100");
    Output(rule, LOOSE, F32).parts_between("110.4", "110.6", "100");
}

#[test]
fn integers_and_strings_stay_exact() {
    let rule = Rule { whole: min_snr(0.0), ..Rule::default() };
    for rule in [Rule::default(), rule] {
        Output(rule, Tolerance::MODEL, I32).parts_between("1000000", "1000001", "1000000");
        let [a, b] = ["010000000c0000000d00000061", "010000000c0000000d00000062"];
        Output(rule, Tolerance::MODEL, String).parts_between(a, b, a);
    }
}

#[test]
fn quantized_outputs_count_steps_unless_a_limit_is_set() {
    for storage in [I8, U8] {
        Output(Rule::default(), Tolerance::MODEL, storage).parts_between("14", "15", "10");
        let rule = Rule { whole: min_snr(20.0), ..Rule::default() };
        Output(rule, Tolerance::MODEL, storage).parts_between("109", "111", "100");
        let both = Output(Rule { quantized_steps: Some(6.0), ..rule }, Tolerance::MODEL, storage);
        both.parts_between("106", "107", "100");
        both.parts_between("10", "12", "10");
    }
    Output(Rule::default(), Tolerance::Op, U8).parts_between("14", "15", "10");
}

#[test]
fn errors_are_given_four_ways_for_the_worst_output() {
    let errors = |got, expected| floats(Tolerance::MODEL).compare(got, expected).largest;
    let mut largest = errors("3,4", "5,0");
    let text = "max error 4, mean 3, cosine 0.600000, SNR 1.0 dB";
    assert_eq!(largest.to_string(), text);
    assert_eq!(errors("0", "0").to_string(), "max error 0, mean 0, cosine 1.000000, SNR 999.0 dB");
    assert_eq!(errors("1", "0").to_string(), "max error 1, mean 1, cosine 0.000000, SNR -999.0 dB");
    largest.include(errors("1", "1"));
    largest.include(LargestError::default());
    assert_eq!(largest.to_string(), text);
    let steps = Output(Rule::default(), Tolerance::MODEL, I8).compare("13", "10").largest;
    assert_eq!(steps.to_string(), "max error 1.5, 3 steps, mean 1.5, cosine 1.000000, SNR 10.5 dB");
    assert_eq!(floats(Tolerance::Op).compare("3", "5").largest.to_string(), "max error 2");
}

#[test]
fn two_sides_are_named_and_neither_is_expected() {
    let between = |got, expected| floats(LOOSE).compare(got, expected).differences[0].between("gpu", "cpu");
    assert_eq!(
        between("3,4", "5,0"),
        "y, float64 2: the SNR is under 20 dB; max error 4, mean 3, cosine 0.600000, SNR 1.0 dB\n  \
         index   gpu   cpu   diff\n  1       4.0   0.0   4\n  0       3.0   5.0   2"
    );
    let mut shapes = Comparison::new(Rule::default(), LOOSE);
    shapes.shape("y", &Tensor::from_values([1], &[1.0f64]).unwrap().into(), &[2]);
    assert_eq!(shapes.differences[0].between("gpu", "cpu"), "y, float64 1: cpu has the shape 2");
    assert!(
        between("nan,1", "1,1")
            .contains("1 of 2 values differ in being NaN or infinite; in the rest, max error 0")
    );
}
