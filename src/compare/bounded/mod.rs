//! Judges each number of an output by its own bound, which the exact evaluator gave.

mod bias;
#[cfg(test)]
mod tests;

use super::difference::{Difference, LARGEST_RATIO, LargestError, WrongValue};
use super::distribution;
use super::scan::{PROFILE_STRETCHES, WORST_SHOWN, index_text};
use crate::tensor::text::real_text;
use crate::tensor::{Bounds, ElementType, Freedom, Tensor};
use crate::util::text::excerpt;

/// One number of the output.
#[derive(Clone, Copy)]
struct Number {
    position: usize,
    got: f64,
    exact: f64,
    error: f64,
    allowed: f64,
}

impl Number {
    /// It is over 1 for a wrong number.
    fn ratio(&self) -> f64 {
        if self.error == 0.0 || self.allowed == f64::INFINITY { 0.0 } else { self.error / self.allowed }
    }
}

/// `got` and `expected` have the same type and shape.
pub fn judge(
    got: &Tensor,
    expected: &Tensor,
    bounds: &Bounds,
    scale: f64,
) -> (LargestError, Option<Difference>) {
    let values = got.reals();
    if let Freedom::Random(wanted) = &bounds.freedom {
        let difference = distribution::misfit(&values, wanted)
            .map(|summary| Difference { summary, ..Difference::default() });
        return (LargestError { error_ratio: Some(0.0), ..LargestError::default() }, difference);
    }

    let (mut largest_error, mut largest_ratio, mut can_fail) = (0.0f64, 0.0f64, values.is_empty());
    let (mut wrong, mut worst) = (0, Vec::<Number>::new());
    for_each_number(got, &values, expected, bounds, scale, |number| {
        can_fail |= number.allowed.is_finite();
        // Most numbers are neither wrong nor the worst so far, and that is seen without a division.
        if number.error <= largest_error && number.error <= largest_ratio.min(1.0) * number.allowed {
            return;
        }
        let ratio = number.ratio();
        largest_error =
            if number.error.is_finite() { largest_error.max(number.error) } else { largest_error };
        largest_ratio = largest_ratio.max(ratio.min(LARGEST_RATIO));
        if ratio > 1.0 {
            wrong += 1;
            worst.insert(
                worst.partition_point(|other| (other.ratio(), other.error) >= (ratio, number.error)),
                number,
            );
            worst.truncate(WORST_SHOWN);
        }
    });
    let largest = LargestError {
        max_error: Some(largest_error).filter(|_| !bounds.in_steps),
        max_error_steps: Some(largest_error).filter(|_| bounds.in_steps),
        error_ratio: Some(largest_ratio).filter(|_| can_fail),
        ..LargestError::default()
    };
    let difference = (wrong > 0).then(|| Difference {
        summary: format!("{wrong} of {} values are outside their bounds", values.len()),
        in_steps: bounds.in_steps,
        worst: worst.iter().map(|number| describe(number, got, expected, bounds)).collect(),
        profile: {
            let stretch = values.len().div_ceil(PROFILE_STRETCHES);
            let mut peaks = vec![0.0f64; values.len().div_ceil(stretch)];
            for_each_number(got, &values, expected, bounds, scale, |number| {
                peaks[number.position / stretch] = peaks[number.position / stretch].max(number.error);
            });
            peaks.iter().map(|peak| Some(*peak as f32).filter(|peak| peak.is_finite())).collect()
        },
        ..Difference::default()
    });
    // Whoever loosens the bounds accepts a lean too.
    let lean = || bias::misfit(&values, bounds).filter(|_| scale <= 1.0);
    (
        largest,
        difference.or_else(|| {
            lean().map(|summary| Difference { summary, in_steps: true, ..Difference::default() })
        }),
    )
}

fn for_each_number(
    got: &Tensor,
    values: &[f64],
    expected: &Tensor,
    bounds: &Bounds,
    scale: f64,
    mut visit: impl FnMut(Number),
) {
    let element_type = got.element_type();
    if element_type == ElementType::String {
        for (position, (own, right)) in got.strings().into_iter().zip(expected.strings()).enumerate() {
            let error = if own == right { 0.0 } else { f64::INFINITY };
            visit(Number { position, got: 0.0, exact: 0.0, error, allowed: 0.0 });
        }
        return;
    }
    let is_plain_integer = element_type.integer_range().is_some() && !bounds.in_steps;
    let are_equal = is_plain_integer && got.bytes() == expected.bytes();
    for (position, (&value, (exact, bound))) in values.iter().zip(bounds.numbers()).enumerate() {
        // An `f64` cannot hold every 64-bit integer.
        let error = match is_plain_integer {
            true if are_equal => 0.0,
            true => got.integer(position).abs_diff(expected.integer(position)) as f64,
            false => distance(value, exact, element_type),
        };
        let allowed = match &bounds.freedom {
            Freedom::Ties(ties) => {
                if ties[position].iter().any(|tie| *tie as f64 == value) {
                    f64::max(bound, 1.0)
                } else {
                    0.0
                }
            }
            _ if bound == f64::INFINITY || is_plain_integer => bound,
            _ => bound * scale,
        };
        visit(Number { position, got: value, exact, error, allowed });
    }
}

/// An infinity stands for every number beyond the largest float of its type.
#[inline]
fn distance(got: f64, exact: f64, element_type: ElementType) -> f64 {
    if got == exact || (got.is_nan() && exact.is_nan()) {
        return 0.0;
    } else if got.is_infinite() && exact.is_finite() {
        let largest = match element_type {
            ElementType::F16 => half::f16::MAX.into(),
            ElementType::BF16 => half::bf16::MAX.into(),
            _ if element_type.is_double() => f64::MAX,
            _ => f32::MAX.into(),
        };
        return (largest - exact * got.signum()).max(0.0);
    }
    Some((got - exact).abs()).filter(|distance| !distance.is_nan()).unwrap_or(f64::INFINITY)
}

fn describe(number: &Number, got: &Tensor, expected: &Tensor, bounds: &Bounds) -> WrongValue {
    let (element_type, position) = (got.element_type(), number.position);
    let [got_text, expected] = match element_type {
        ElementType::String => [got, expected].map(|tensor| excerpt(tensor.strings()[position])),
        _ if bounds.in_steps => [number.got.to_string(), format!("{:.2}", number.exact)],
        own if own.integer_range().is_some() => {
            [got, expected].map(|tensor| tensor.integer(position).to_string())
        }
        own => [number.got, number.exact].map(|real| real_text(real, own.is_double())),
    };
    let part = if element_type.parts() == 2 { [" re", " im"][position % 2] } else { "" };
    let if_finite = |amount: f64| Some(amount).filter(|_| number.error.is_finite() && number.got.is_finite());
    WrongValue {
        index: index_text(position / element_type.parts(), got.shape()) + part,
        got: got_text,
        expected,
        diff: if_finite(number.error),
        allowed: if_finite(number.allowed),
    }
}
