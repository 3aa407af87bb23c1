//! Walks two tensors with the same number of elements, and collects the values that are out of bounds.

use wide::f64x2;

use super::checks::{Slack, ValueLimit};
use super::difference::{Difference, DifferenceKind, LARGEST_RATIO, LargestError, WrongValue};
use super::peaks::{PeakFinder, Peaks};
use super::right_values::{NO_OTHER_VALUE, Range, around};
use crate::tensor::text::real_text;
use crate::tensor::{ElementType, Quantization, Tensor};
use crate::util::text::excerpt;

pub(super) const WORST_SHOWN: usize = 5;
pub(super) const PROFILE_STRETCHES: usize = 64;
/// Numbers are widened to `f64` a block at a time, so that a large output costs no extra memory.
const BLOCK: usize = 128;

pub struct Scan<'a> {
    got: &'a Tensor,
    expected: &'a Tensor,
    slack: Slack,
    strict: bool,
    share_of_largest: Option<f64>,
}

/// Every [`Slack`] as one formula.
#[derive(Clone, Copy, Default)]
struct Bound {
    knee: f64,
    below_knee: f64,
    base: f64,
    rel: f64,
    extra: f64,
}

impl Bound {
    #[inline(always)]
    fn allowed(&self, expected: f64x2) -> f64x2 {
        let size = expected.abs();
        let is_small = size.simd_lt(f64x2::splat(self.knee));
        self.extra + is_small.select(f64x2::splat(self.below_knee), self.base + self.rel * size)
    }
}

/// One number, looked at closely.
struct Pair {
    position: usize,
    got: f64,
    expected: f64,
    /// Infinite where either number is not finite and they differ.
    error: f64,
    allowed: f64,
    wrong: bool,
}

impl Pair {
    fn badness(&self) -> f64 {
        if self.allowed > 0.0 && self.error.is_finite() { self.error / self.allowed } else { self.error }
    }
}

impl<'a> Scan<'a> {
    pub fn new(got: &'a Tensor, expected: &'a Tensor, limit: ValueLimit) -> Self {
        let ValueLimit { slack, strict, share_of_largest } = limit;
        Self { got, expected, slack, strict, share_of_largest }
    }

    pub fn run(&self) -> (LargestError, Option<Difference>) {
        let bound = self.bound();
        let (Peaks { error, ratio }, difference) = match self.peaks_if_clean(&bound) {
            Some(peaks) => (peaks, None),
            None => self.look_closely(&bound),
        };
        let largest = LargestError {
            max_error: Some(error),
            max_error_steps: self.steps().map(|quantization| error / f64::from(quantization.scale)),
            tolerance_ratio: Some(ratio.min(LARGEST_RATIO)),
            ..LargestError::default()
        };
        (largest, difference)
    }

    /// The right values of each number.
    pub fn ranges(&self) -> Vec<Range> {
        let bound = self.bound();
        let range = |expected: f64| match self.slack {
            Slack::Exact => NO_OTHER_VALUE,
            _ => around(expected, bound.allowed(f64x2::splat(expected)).to_array()[0]),
        };
        self.expected_numbers().into_iter().map(range).collect()
    }

    /// As the rule sees them.
    pub fn expected_numbers(&self) -> Vec<f64> {
        let mut numbers = Vec::new();
        self.for_each_block(|_, _, expected| numbers.extend(expected));
        numbers.truncate(self.numbers());
        numbers
    }

    pub fn numbers(&self) -> usize {
        self.got.element_count() * self.got.element_type().parts()
    }

    pub fn steps(&self) -> Option<Quantization> {
        match self.slack {
            Slack::Steps { quantization, .. } => Some(quantization),
            _ => None,
        }
    }

    fn is_string(&self) -> bool {
        self.got.element_type() == ElementType::String
    }

    fn bound(&self) -> Bound {
        let mut bound = match self.slack {
            Slack::Exact => Bound::default(),
            Slack::Upstream { rel, abs } => Bound { knee: rel, below_knee: abs, rel, ..Bound::default() },
            Slack::Numpy { rtol, atol } => Bound { base: atol, rel: rtol, ..Bound::default() },
            Slack::Steps { steps, quantization } => {
                // Whole steps apart must count as whole, although both sides were rounded to f32.
                let scale = f64::from(quantization.scale);
                Bound { base: (steps + 1e-4) * scale, rel: 2.0 * f64::from(f32::EPSILON), ..Bound::default() }
            }
        };
        if let Some(share) = self.share_of_largest {
            self.for_each_block(|_, _, expected| {
                let sizes = expected.iter().filter(|number| number.is_finite()).map(|number| number.abs());
                bound.extra = bound.extra.max(share * sizes.fold(0.0, f64::max));
            });
        }
        bound
    }

    /// Hands out the numbers as the rule sees them. The last block is padded with zeros.
    pub fn for_each_block(&self, mut visit: impl FnMut(usize, &[f64; BLOCK], &[f64; BLOCK])) {
        let (mut got, mut expected) = ([0.0; BLOCK], [0.0; BLOCK]);
        let numbers = self.numbers();
        for start in (0..numbers).step_by(BLOCK) {
            let length = BLOCK.min(numbers - start);
            self.read(self.got, start, &mut got[..length]);
            self.read(self.expected, start, &mut expected[..length]);
            if let Some(quantization) = self.steps().filter(|_| self.strict) {
                let (least, greatest) = quantization.storage.integer_range().unwrap_or_default();
                let [least, greatest] =
                    [least, greatest].map(|raw| quantization.dequantize(raw as i64 as f64));
                expected.iter_mut().for_each(|number| *number = number.clamp(least, greatest));
            }
            got[length..].fill(0.0);
            expected[length..].fill(0.0);
            visit(start, &got, &expected);
        }
    }

    fn read(&self, tensor: &Tensor, start: usize, out: &mut [f64]) {
        tensor.read_reals(start, out);
        if tensor.element_type().integer_range().is_none() {
            return;
        }
        match self.slack {
            Slack::Steps { quantization, .. } => {
                out.iter_mut().for_each(|raw| *raw = quantization.dequantize(*raw))
            }
            Slack::Upstream { .. } => out.iter_mut().for_each(|number| *number = (*number as f32).into()),
            _ => {}
        }
    }

    fn peaks_if_clean(&self, bound: &Bound) -> Option<Peaks> {
        if self.is_string() || self.slack == Slack::Exact {
            return (self.got.bytes() == self.expected.bytes()).then_some(Peaks::default());
        }
        let mut finder = PeakFinder::new();
        self.for_each_block(|_, got, expected| {
            for (got, expected) in got.as_chunks().0.iter().zip(expected.as_chunks().0) {
                let expected = f64x2::from_array(*expected);
                finder.add(f64x2::from_array(*got), expected, bound.allowed(expected));
            }
        });
        finder.peaks_if_clean()
    }

    fn for_each_pair(&self, bound: &Bound, mut visit: impl FnMut(Pair)) {
        let exact = |position, error| Pair {
            position,
            got: 0.0,
            expected: 0.0,
            error,
            allowed: 0.0,
            wrong: error > 0.0,
        };
        if self.is_string() {
            let strings = self.got.strings().into_iter().zip(self.expected.strings()).enumerate();
            return strings.for_each(|(i, (a, b))| visit(exact(i, if a == b { 0.0 } else { f64::INFINITY })));
        }
        if self.slack == Slack::Exact {
            let error = |i| self.got.integer(i).abs_diff(self.expected.integer(i)) as f64;
            return (0..self.numbers()).for_each(|i| visit(exact(i, error(i))));
        }
        self.for_each_block(|start, got, expected| {
            for (position, (&got, &expected)) in (start..self.numbers()).zip(got.iter().zip(expected)) {
                let [allowed, _] = bound.allowed(f64x2::splat(expected)).to_array();
                let (error, wrong) = if got == expected || (got.is_nan() && expected.is_nan()) {
                    (0.0, false)
                } else if got.is_finite() && expected.is_finite() {
                    let error = (got - expected).abs();
                    (error, error > allowed)
                } else {
                    // Upstream's formula lets any number pass for an expected infinity.
                    let lenient = !self.strict && matches!(self.slack, Slack::Upstream { .. });
                    (f64::INFINITY, !(lenient && expected.is_infinite() && !got.is_nan()))
                };
                visit(Pair { position, got, expected, error, allowed, wrong });
            }
        });
    }

    fn look_closely(&self, bound: &Bound) -> (Peaks, Option<Difference>) {
        let parts = self.got.element_type().parts();
        let stretch = self.numbers().div_ceil(PROFILE_STRETCHES).max(1);
        let mut profile = vec![0.0f64; self.numbers().div_ceil(stretch)];
        let (mut largest, mut wrong, mut last_wrong) = (Peaks::default(), 0usize, None);
        let mut worst: Vec<Pair> = Vec::new();
        self.for_each_pair(bound, |pair| {
            let peak = &mut profile[pair.position / stretch];
            *peak = peak.max(pair.error);
            if pair.error.is_finite() {
                largest = largest.and(Peaks { error: pair.error, ratio: pair.error / pair.allowed });
            } else if pair.wrong {
                largest.ratio = f64::INFINITY;
            }
            if pair.wrong {
                let element = pair.position / parts;
                wrong += usize::from(last_wrong.replace(element) != Some(element));
                worst.insert(worst.partition_point(|other| other.badness() >= pair.badness()), pair);
                worst.truncate(WORST_SHOWN);
            }
        });
        if wrong == 0 {
            return (largest, None);
        }
        let unit = self.steps().map_or(1.0, |quantization| quantization.scale.into());
        let slack = if self.is_string() { Slack::Exact } else { self.slack };
        let extra =
            if bound.extra > 0.0 { format!(", plus {} for fp16", bound.extra as f32) } else { String::new() };
        let difference = Difference {
            kind: DifferenceKind::Values,
            wrong_values: wrong,
            summary: format!("{wrong} of {} values differ ({slack}{extra})", self.got.element_count()),
            in_steps: self.steps().is_some(),
            worst: worst.iter().map(|pair| self.describe(pair, unit)).collect(),
            profile: profile
                .iter()
                .map(|peak| Some((peak / unit) as f32).filter(|peak| peak.is_finite()))
                .collect(),
            ..Difference::default()
        };
        (largest, Some(difference))
    }

    fn describe(&self, pair: &Pair, unit: f64) -> WrongValue {
        let element_type = self.got.element_type();
        let text = |tensor: &Tensor, real: f64| match tensor.element_type() {
            ElementType::String => excerpt(tensor.strings()[pair.position]),
            number_type if number_type.integer_range().is_some() && self.steps().is_none() => {
                tensor.integer(pair.position).to_string()
            }
            number_type => real_text(real, number_type.is_double()),
        };
        let mut index = index_text(pair.position / element_type.parts(), self.got.shape());
        if element_type.parts() == 2 {
            index += [" re", " im"][pair.position % 2];
        }
        let in_units = |amount: f64| Some(amount / unit).filter(|_| pair.error.is_finite());
        let allowed = match self.slack {
            Slack::Steps { steps, .. } => steps * unit,
            _ => pair.allowed,
        };
        WrongValue {
            index,
            got: text(self.got, pair.got),
            expected: text(self.expected, pair.expected),
            diff: in_units(pair.error),
            allowed: in_units(allowed),
        }
    }
}

/// `0,1,2,0` for a row-major position.
pub fn index_text(mut position: usize, shape: &[usize]) -> String {
    let mut index: Vec<String> = Vec::new();
    for dimension in shape.iter().rev() {
        index.insert(0, (position % dimension).to_string());
        position /= dimension;
    }
    if index.is_empty() { "()".into() } else { index.join(",") }
}
