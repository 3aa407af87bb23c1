//! Judges each number of an output by its own bound, which the exact evaluator gave.

mod bias;
mod gain;
#[cfg(test)]
mod tests;

use wide::f64x2;

use super::difference::{Difference, DifferenceKind, LARGEST_RATIO, LargestError, WrongValue};
use super::distribution;
use super::peaks::{PeakFinder, Peaks};
use super::right_values::{ANY_VALUE, NO_OTHER_VALUE, RightValues, around};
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

/// One output, with all that is needed to judge it.
struct Output<'a> {
    got: &'a Tensor,
    /// The numbers in `got`.
    values: Vec<f64>,
    expected: &'a Tensor,
    bounds: &'a Bounds,
    scale: f64,
}

/// What a pass over the numbers has found.
#[derive(Default)]
struct Findings {
    peaks: Peaks,
    /// Some number has a finite bound.
    can_fail: bool,
    wrong: usize,
    worst: Vec<Number>,
}

/// `got` and `expected` have the same type and shape.
pub fn judge(
    got: &Tensor,
    expected: &Tensor,
    bounds: &Bounds,
    scale: f64,
) -> (LargestError, Option<Difference>) {
    let output = Output { got, values: got.reals(), expected, bounds, scale };
    let values = &output.values;
    if let Freedom::Random(wanted) = &bounds.freedom {
        let difference = distribution::misfit(values, wanted)
            .map(|summary| Difference::new(DifferenceKind::Distribution, summary));
        return (LargestError { error_ratio: Some(0.0), ..LargestError::default() }, difference);
    }
    let Findings { peaks, can_fail, wrong, worst } = output.glance().unwrap_or_else(|| output.look_closely());
    let largest = LargestError {
        max_error: Some(peaks.error).filter(|_| !bounds.in_steps),
        max_error_steps: Some(peaks.error).filter(|_| bounds.in_steps),
        max_error_ulp: output.last_place().map(|unit| (peaks.error / unit).min(LARGEST_RATIO) as f32),
        error_ratio: Some(peaks.ratio).filter(|_| can_fail || values.is_empty()),
        ..LargestError::default()
    };
    let difference = (wrong > 0).then(|| Difference {
        kind: DifferenceKind::Values,
        wrong_values: wrong,
        summary: format!("{wrong} of {} values are outside their bounds", values.len()),
        in_steps: bounds.in_steps,
        worst: worst.iter().map(|number| describe(number, got, expected, bounds)).collect(),
        profile: output.profile(),
        ..Difference::default()
    });
    // Whoever loosens the bounds accepts a lean too.
    let misfit = if bounds.in_steps { bias::misfit } else { gain::misfit };
    let lean = || misfit(values, bounds).filter(|_| scale <= 1.0);
    (
        largest,
        difference.or_else(|| {
            lean().map(|summary| Difference {
                in_steps: bounds.in_steps,
                ..Difference::new(DifferenceKind::Rounding, summary)
            })
        }),
    )
}

impl Output<'_> {
    fn is_plain_integer(&self) -> bool {
        is_plain_integer(self.got.element_type(), self.bounds)
    }

    /// What the last bit of the largest right value is worth. `None` unless the numbers are floats.
    fn last_place(&self) -> Option<f64> {
        let (epsilon, tiny) = match self.got.element_type() {
            ElementType::F16 => (half::f16::EPSILON.into(), half::f16::MIN_POSITIVE.into()),
            ElementType::F32 => (f64::from(f32::EPSILON), f64::from(f32::MIN_POSITIVE)),
            _ => return None,
        };
        // Sizes are ordered as their bits are, and integers are quicker to compare.
        let sizes = self.bounds.numbers().map(|(exact, _)| exact.abs().to_bits());
        let finite = sizes.map(|size| if size < f64::INFINITY.to_bits() { size } else { 0 });
        let largest = f64::from_bits(finite.fold(tiny.to_bits(), u64::max));
        Some(epsilon * largest.log2().floor().exp2())
    }

    /// The findings for the usual output, whose numbers are all finite and right. `None` for any other.
    fn glance(&self) -> Option<Findings> {
        let mut finder = PeakFinder::new();
        if self.bounds.freedom != Freedom::None || self.got.element_type() == ElementType::String {
            return None;
        } else if !self.is_plain_integer() {
            let (scale, mut numbers) =
                (f64x2::splat(self.scale), self.values.iter().zip(self.bounds.numbers()));
            while let Some(first) = numbers.next() {
                let ((got, (exact, bound)), (got2, (exact2, bound2))) =
                    (first, numbers.next().unwrap_or(first));
                finder.add(
                    [*got, *got2].into(),
                    [exact, exact2].into(),
                    f64x2::from_array([bound, bound2]) * scale,
                );
            }
        } else if self.got.bytes() != self.expected.bytes() {
            return None;
        }
        let can_fail = self.bounds.numbers().any(|(_, bound)| bound.is_finite());
        Some(Findings { peaks: finder.peaks_if_clean()?, can_fail, ..Findings::default() })
    }

    fn look_closely(&self) -> Findings {
        let mut found = Findings::default();
        self.for_each_number(|number| {
            let ratio = number.ratio();
            let error = if number.error.is_finite() { number.error } else { 0.0 };
            found.can_fail |= number.allowed.is_finite();
            // An integer is right or wrong, and never nearly wrong.
            let share = if ratio <= 1.0 && self.is_plain_integer() { 0.0 } else { ratio.min(LARGEST_RATIO) };
            found.peaks = found.peaks.and(Peaks { error, ratio: share });
            if ratio > 1.0 {
                found.wrong += 1;
                let is_worse = |other: &Number| (other.ratio(), other.error) >= (ratio, number.error);
                found.worst.insert(found.worst.partition_point(is_worse), number);
                found.worst.truncate(WORST_SHOWN);
            }
        });
        found
    }

    /// The largest error in each stretch of the output.
    fn profile(&self) -> Vec<Option<f32>> {
        let stretch = self.values.len().div_ceil(PROFILE_STRETCHES);
        let mut peaks = vec![0.0f64; self.values.len().div_ceil(stretch)];
        self.for_each_number(|number| {
            peaks[number.position / stretch] = peaks[number.position / stretch].max(number.error);
        });
        peaks.iter().map(|peak| Some(*peak as f32).filter(|peak| peak.is_finite())).collect()
    }

    fn for_each_number(&self, mut visit: impl FnMut(Number)) {
        let Self { got, expected, bounds, scale, .. } = *self;
        let (element_type, is_plain_integer) = (got.element_type(), self.is_plain_integer());
        if element_type == ElementType::String {
            for (position, (string, right)) in got.strings().into_iter().zip(expected.strings()).enumerate() {
                let error = if string == right { 0.0 } else { f64::INFINITY };
                visit(Number { position, got: 0.0, exact: 0.0, error, allowed: 0.0 });
            }
            return;
        }
        for (position, (&value, (exact, bound))) in self.values.iter().zip(bounds.numbers()).enumerate() {
            // An `f64` cannot hold every 64-bit integer.
            let error = match is_plain_integer {
                true => got.integer(position).abs_diff(expected.integer(position)) as f64,
                false => distance(value, exact, element_type),
            };
            let allowed = match &bounds.freedom {
                Freedom::Ties(ties) if ties[position].iter().any(|tie| *tie as f64 == value) => {
                    bound.max(1.0)
                }
                Freedom::Ties(_) => 0.0,
                _ if bound == f64::INFINITY || is_plain_integer => bound,
                _ => bound * scale,
            };
            visit(Number { position, got: value, exact, error, allowed });
        }
    }
}

/// A quantized value is an integer too, but it stands for a real number.
fn is_plain_integer(element_type: ElementType, bounds: &Bounds) -> bool {
    element_type.integer_range().is_some() && !bounds.in_steps
}

/// An infinity stands for every number beyond the largest float of its type.
#[inline]
fn distance(got: f64, exact: f64, element_type: ElementType) -> f64 {
    if got == exact || (got.is_nan() && exact.is_nan()) {
        return 0.0;
    } else if got.is_infinite() && exact.is_finite() {
        return (largest_finite(element_type) - exact * got.signum()).max(0.0);
    }
    Some((got - exact).abs()).filter(|distance| !distance.is_nan()).unwrap_or(f64::INFINITY)
}

fn largest_finite(element_type: ElementType) -> f64 {
    match element_type {
        ElementType::F16 => half::f16::MAX.into(),
        ElementType::BF16 => half::bf16::MAX.into(),
        _ if element_type.is_double() => f64::MAX,
        _ => f32::MAX.into(),
    }
}

/// What [`judge`] accepts. Of random numbers, that is only their range.
pub fn right_values(expected: &Tensor, bounds: &Bounds, scale: f64) -> RightValues {
    let (element_type, count) = (expected.element_type(), bounds.numbers().len());
    let is_plain_integer = is_plain_integer(element_type, bounds);
    let range = |(exact, bound): (f64, f64)| match bound {
        f64::INFINITY => ANY_VALUE,
        _ if is_plain_integer && bound < 1.0 => NO_OTHER_VALUE,
        _ => {
            let ([low, high], largest) = (
                around(exact, bound * if is_plain_integer { 1.0 } else { scale }),
                largest_finite(element_type),
            );
            [
                if low <= -largest { f64::NEG_INFINITY } else { low },
                if high >= largest { f64::INFINITY } else { high },
            ]
        }
    };
    let ranges = match &bounds.freedom {
        Freedom::Random(distribution) => vec![vec![distribution::range(distribution); count]],
        Freedom::Ties(ties) => {
            let nth = |row: usize| {
                ties.iter().map(|tied| tied.get(row).map_or(NO_OTHER_VALUE, |tie| [*tie as f64; 2])).collect()
            };
            (0..ties.iter().map(Vec::len).max().unwrap_or(0)).map(nth).collect()
        }
        _ => vec![bounds.numbers().map(range).collect()],
    };
    let leans = if bounds.in_steps && scale <= 1.0 { bias::limits(bounds) } else { Vec::new() };
    RightValues { ranges, leans, norm: None }
}

fn describe(number: &Number, got: &Tensor, expected: &Tensor, bounds: &Bounds) -> WrongValue {
    let (element_type, position) = (got.element_type(), number.position);
    let [got_text, expected] = match element_type {
        ElementType::String => [got, expected].map(|tensor| excerpt(tensor.strings()[position])),
        _ if bounds.in_steps => [number.got.to_string(), format!("{:.2}", number.exact)],
        number_type if number_type.integer_range().is_some() => {
            [got, expected].map(|tensor| tensor.integer(position).to_string())
        }
        number_type => [number.got, number.exact].map(|real| real_text(real, number_type.is_double())),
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
