//! Compares the elements of two tensors of one shape, whose types may differ.

use super::pairing::summary;
use crate::compare::{Comparison, Difference, Rule, Tolerance, WrongValue, index_text};
use crate::tensor::text::real_text;
use crate::tensor::{ElementType, Tensor};

const WORST_SHOWN: usize = 5;

/// |got − want| ≤ atol + rtol × |want|.
#[derive(Clone, Copy, PartialEq)]
pub struct Allowance {
    pub rtol: f64,
    pub atol: f64,
}

impl Allowance {
    pub const EXACT: Self = Self { rtol: 0.0, atol: 0.0 };
}

/// Types of one kind are compared by value, since a literal is an `i32` or `f64` whatever it stands beside.
#[derive(PartialEq)]
pub enum Kind {
    Real,
    Complex,
    Bool,
    Text,
}

impl Kind {
    pub fn of(tensor: &Tensor) -> Self {
        match tensor.element_type() {
            ElementType::Bool => Self::Bool,
            ElementType::String => Self::Text,
            complex if complex.parts() == 2 => Self::Complex,
            _ => Self::Real,
        }
    }
}

pub fn type_difference(got: &Tensor, want: &Tensor) -> Option<Difference> {
    (Kind::of(got) != Kind::of(want)).then(|| summary(format!("expected the type {}", want.element_type())))
}

pub fn differences(got: &Tensor, want: &Tensor, allowance: Allowance) -> Option<Difference> {
    if let Some(difference) = type_difference(got, want) {
        return Some(difference);
    }
    let mut difference = if Kind::of(got) == Kind::Real && (is_integer(got) || is_integer(want)) {
        with_integers(got, want, allowance)
    } else if got.element_type() == want.element_type() {
        as_the_runner_does(got, want, allowance)
    } else {
        as_the_runner_does(&widened(got), &widened(want), allowance)
            .map(|difference| in_own_digits(difference, got, want))
    }?;
    if allowance == Allowance::EXACT {
        difference.summary = difference.summary.replace("rtol 0, atol 0", "exact");
        if got.element_type() != want.element_type() {
            difference.summary += &format!("; the expected values are {}", want.element_type());
        }
    }
    Some(difference)
}

fn as_the_runner_does(
    got: &Tensor,
    want: &Tensor,
    Allowance { rtol, atol }: Allowance,
) -> Option<Difference> {
    let mut comparison = Comparison::new(Rule::default(), Tolerance::Numpy { rtol, atol });
    comparison.elements("", got, want, None);
    comparison.differences.pop()
}

fn widened(tensor: &Tensor) -> Tensor {
    let wide = if Kind::of(tensor) == Kind::Complex { ElementType::Complex128 } else { ElementType::F64 };
    let bytes: Vec<u8> = numbers(tensor).flat_map(|number| number.real.to_le_bytes()).collect();
    Tensor::from_bytes(wide, tensor.shape().into(), bytes).expect("there is a double for each number")
}

/// Takes back the digits that widening added, unless they are all that tells two numbers apart.
fn in_own_digits(mut difference: Difference, got: &Tensor, want: &Tensor) -> Difference {
    let short = |text: &str, of: &Tensor| {
        text.parse().map_or(text.into(), |real| real_text(real, of.element_type().is_double()))
    };
    for wrong in &mut difference.worst {
        let (got, expected) = (short(&wrong.got, got), short(&wrong.expected, want));
        if got != expected {
            (wrong.got, wrong.expected) = (got, expected);
        }
    }
    difference
}

/// The runner gives integers no slack, and reads the rest as doubles, which lose the low bits of an `i64`.
fn with_integers(got: &Tensor, want: &Tensor, Allowance { rtol, atol }: Allowance) -> Option<Difference> {
    let pairs = numbers(got).zip(numbers(want)).enumerate();
    let measured = pairs.map(|(position, (got, want))| {
        (position, got, want, distance(got, want), atol + rtol * want.real.abs())
    });
    let mut wrong: Vec<_> =
        measured.filter(|(.., error, allowed)| !error.is_finite() || error > allowed).collect();
    let count = Some(wrong.len()).filter(|count| *count > 0)?;
    wrong.sort_by(|(.., a, _), (.., b, _)| b.abs().total_cmp(&a.abs()));
    let worst =
        wrong.into_iter().take(WORST_SHOWN).map(|(position, actual, wanted, error, allowed)| WrongValue {
            index: index_text(position, got.shape()),
            got: number_text(actual),
            expected: number_text(wanted),
            diff: Some(error).filter(|error| error.is_finite()),
            allowed: Some(allowed).filter(|_| error.is_finite()),
        });
    Some(Difference {
        worst: worst.collect(),
        ..summary(format!("{count} of {} values differ (rtol {rtol}, atol {atol})", got.element_count()))
    })
}

fn is_integer(tensor: &Tensor) -> bool {
    tensor.element_type().integer_range().is_some()
}

#[derive(Clone, Copy)]
pub struct Number {
    real: f64,
    /// Its exact value, if it comes from an integer type.
    integer: Option<i128>,
}

impl From<f64> for Number {
    fn from(real: f64) -> Self {
        Self { real, integer: None }
    }
}

/// A complex element is two numbers, and a string is none.
pub fn numbers(tensor: &Tensor) -> impl Iterator<Item = Number> {
    let parts = if Kind::of(tensor) == Kind::Text { 0 } else { tensor.element_type().parts() };
    let mut reals = vec![0.0; tensor.element_count() * parts];
    tensor.read_reals(0, &mut reals);
    let number = |(index, real)| Number { real, integer: is_integer(tensor).then(|| tensor.integer(index)) };
    reals.into_iter().enumerate().map(number)
}

/// |a − b|, which is zero only if they are equal.
pub fn distance(a: Number, b: Number) -> f64 {
    // What a double drops of an integer is small, and so is exact as a double of its own.
    let dropped = |number: Number| number.integer.map_or(0, |exact| exact - number.real as i128) as f64;
    let coarse = if a.real == b.real { 0.0 } else { a.real - b.real };
    (coarse + (dropped(a) - dropped(b))).abs()
}

pub fn number_text(number: Number) -> String {
    number.integer.map_or_else(|| real_text(number.real, true), |exact| exact.to_string())
}
