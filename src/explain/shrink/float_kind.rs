//! The kinds of floats that can trigger a failure.

use crate::cases::editable::Subject;
use crate::tensor::{ElementType, Tensor};

const LARGE: f64 = 64.0;
const TINY: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FloatKind {
    Nan,
    Infinity,
    Large,
    Tiny,
    Negative,
    Fraction,
}

impl FloatKind {
    pub const ALL: [Self; 6] =
        [Self::Nan, Self::Infinity, Self::Large, Self::Tiny, Self::Negative, Self::Fraction];

    pub fn words(self) -> &'static str {
        match self {
            Self::Nan => "a NaN",
            Self::Infinity => "an infinity",
            Self::Large => "large values",
            Self::Tiny => "zeros or tiny values",
            Self::Negative => "negative values",
            Self::Fraction => "values that are not whole",
        }
    }

    /// A value like `x` that is not of this kind, if `x` is.
    pub fn remove(self, x: f64) -> Option<f64> {
        match self {
            Self::Nan => x.is_nan().then_some(1.0),
            Self::Infinity => x.is_infinite().then_some(x.signum()),
            Self::Large => (x.is_finite() && x.abs() > LARGE).then_some(x.signum()),
            Self::Tiny => (x.abs() < TINY).then_some(x.signum()),
            Self::Negative => (x.is_finite() && x < 0.0).then_some(-x),
            Self::Fraction => (x.is_finite() && x.fract() != 0.0).then(|| x.abs().ceil().copysign(x)),
        }
    }

    pub fn is_in(self, subject: &Subject, source: usize) -> bool {
        let values = subject.values(source);
        values
            .iter()
            .filter(|tensor| is_float(tensor))
            .flat_map(|tensor| tensor.reals())
            .any(|x| self.remove(x).is_some())
    }
}

pub fn is_float(tensor: &Tensor) -> bool {
    tensor.element_type().integer_range().is_none() && tensor.element_type() != ElementType::String
}
