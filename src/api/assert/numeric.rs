//! The assertions on numbers.

use super::elements::{Allowance, Kind, differences, distance, number_text, numbers, type_difference};
use super::error::{AssertionError, Checked};
use super::operand::Operand;
use super::pairing::{check_pairs, summary};
use crate::tensor::{ElementType, Tensor};

/// The options of `assert_all_close!`. The macro assigns to the fields by name.
#[derive(Default)]
pub struct Closeness {
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
}

/// The options of `assert_all_close_by_type!`.
#[derive(Default)]
pub struct ClosenessByType {
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
    pub f64_rtol: Option<f64>,
    pub f64_atol: Option<f64>,
    pub f32_rtol: Option<f64>,
    pub f32_atol: Option<f64>,
    pub f16_rtol: Option<f64>,
    pub f16_atol: Option<f64>,
    pub bf16_rtol: Option<f64>,
    pub bf16_atol: Option<f64>,
}

const NOT_CLOSE: &str = "the values are not close";
const USUAL_TOLERANCE: f64 = 1e-6;

/// A tolerance that is NaN or infinite would let anything pass.
fn validate(tolerances: impl IntoIterator<Item = f64>) -> Checked {
    match tolerances.into_iter().find(|tolerance| !(tolerance.is_finite() && *tolerance >= 0.0)) {
        Some(bad) => {
            Err(AssertionError::new(format!("a tolerance must be a number, zero or more, not {bad}"), []))
        }
        None => Ok(()),
    }
}

pub fn all_close(got: &dyn Operand, want: &dyn Operand, options: Closeness) -> Checked {
    let [rtol, atol] = [options.rtol, options.atol].map(|given| given.unwrap_or(USUAL_TOLERANCE));
    validate([rtol, atol])?;
    check_pairs(NOT_CLOSE, got, want, &mut |got, want| differences(got, want, Allowance { rtol, atol }))
}

pub fn all_close_by_type(got: &dyn Operand, want: &dyn Operand, options: ClosenessByType) -> Checked {
    use ElementType::{BF16, Complex64, F16, F32};
    let allowance = |rtol: Option<f64>, atol: Option<f64>, usual: f64| {
        let (rtol, atol) = (rtol.or(options.rtol).unwrap_or(usual), atol.or(options.atol).unwrap_or(usual));
        validate([rtol, atol]).map(|()| Allowance { rtol, atol })
    };
    let single = allowance(options.f32_rtol, options.f32_atol, USUAL_TOLERANCE)?;
    let double = allowance(options.f64_rtol, options.f64_atol, USUAL_TOLERANCE)?;
    let least_precise_first = [
        (BF16, allowance(options.bf16_rtol, options.bf16_atol, 1e-2)?),
        (F16, allowance(options.f16_rtol, options.f16_atol, 1e-3)?),
        (F32, single),
        (Complex64, single),
    ];
    check_pairs(NOT_CLOSE, got, want, &mut |got, want| {
        let types = [got.element_type(), want.element_type()];
        let chosen = least_precise_first.iter().find(|(listed, _)| types.contains(listed));
        differences(got, want, chosen.map_or(double, |(_, allowance)| *allowance))
    })
}

pub fn all_equal(got: &dyn Operand, want: &dyn Operand) -> Checked {
    check_pairs("the values are not equal", got, want, &mut |got, want| {
        differences(got, want, Allowance::EXACT)
    })
}

pub fn shape_equal(got: &dyn Operand, want: &dyn Operand) -> Checked {
    check_pairs("the shapes differ", got, want, &mut |_, _| None)
}

pub fn near(got: &dyn Operand, want: &dyn Operand, err: f64) -> Checked {
    validate([err])?;
    let has_nan = |tensor: &Tensor| numbers(tensor).any(|number| distance(number, number).is_nan());
    check_pairs("the values are not near", got, want, &mut |got, want| {
        differences(got, want, Allowance { rtol: 0.0, atol: err })
            .or_else(|| has_nan(got).then(|| summary("both sides have a NaN, which is near nothing".into())))
    })
}

pub fn norm_near(got: &dyn Operand, want: &dyn Operand, err: f64) -> Checked {
    const HEADLINE: &str = "the values are not near in norm";
    validate([err])?;
    let mut norm = 0.0f64;
    check_pairs(HEADLINE, got, want, &mut |got, want| {
        if Kind::of(got) == Kind::Text {
            return Some(summary("strings have no norm".into()));
        }
        norm = numbers(got).zip(numbers(want)).map(|(a, b)| distance(a, b)).fold(norm, f64::hypot);
        type_difference(got, want)
    })?;
    if norm <= err {
        return Ok(());
    }
    let [norm, err] = [norm, err].map(|amount| number_text(amount.into()));
    Err(AssertionError::new(
        HEADLINE,
        [format!("the norm of the difference is {norm}, and {err} is allowed")],
    ))
}
