//! The checks of an output as plain numbers, by which a script can judge it without the runner.

use super::bounded;
use super::checks::{Checks, Origin, Output};
use super::rule::{Rule, Tolerance};
use super::scan::Scan;
use super::whole;
use crate::tensor::{ElementType, Quantization, Tensor};

/// The least and the greatest right value of a number.
pub type Range = [f64; 2];

pub(super) const ANY_VALUE: Range = [f64::NEG_INFINITY, f64::INFINITY];
/// Only the expected value itself is right. It may be an integer that an `f64` cannot hold.
pub(super) const NO_OTHER_VALUE: Range = [f64::NAN; 2];

/// Quantized values count steps here.
#[derive(Default)]
pub struct RightValues {
    /// Each row has a range for every number. A number is right if it is in one of its ranges.
    pub ranges: Vec<Vec<Range>>,
    pub leans: Vec<LeanLimit>,
    /// The largest Euclidean norm that the errors may have.
    pub norm: Option<f64>,
}

/// A limit on the size of a weighted sum of the errors.
pub struct LeanLimit {
    pub weights: Vec<f64>,
    pub most: f64,
}

impl RightValues {
    /// For expected values that are typed, as [`Comparison::values`](super::Comparison::values) judges them.
    pub fn of_tensor(
        rule: &Rule,
        tolerance: Tolerance,
        expected: &Tensor,
        quantization: Option<Quantization>,
    ) -> Self {
        let (element_type, bounds) = (expected.element_type(), expected.bounds());
        Self::of(
            rule,
            tolerance,
            expected,
            Output { element_type, quantization, origin: Origin::SameModel, bounds },
        )
    }

    /// For those that a spec has as text, as [`Comparison::elements`](super::Comparison::elements) judges them.
    pub fn of_spec(
        rule: &Rule,
        tolerance: Tolerance,
        written: &Tensor,
        element_type: ElementType,
        quantization: Option<Quantization>,
    ) -> Self {
        let origin = Origin::of_spec(tolerance);
        Self::of(rule, tolerance, written, Output { element_type, quantization, origin, bounds: None })
    }

    /// For an output of which only the shape is known.
    pub fn anything(like: &Tensor) -> Self {
        Self {
            ranges: vec![vec![ANY_VALUE; like.element_count() * like.element_type().parts()]],
            ..Self::default()
        }
    }

    fn of(rule: &Rule, tolerance: Tolerance, expected: &Tensor, output: Output) -> Self {
        if output.element_type == ElementType::String {
            return Self::default();
        }
        let checks = Checks::resolve(rule, tolerance, output);
        let mut right = match checks.bounds {
            Some((bounds, scale)) => bounded::right_values(expected, bounds, scale),
            None => Self::anything(expected),
        };
        // Limits are in real values, and a quantized output holds steps.
        let is_integer = output.element_type.integer_range().is_some();
        let grid_of = |scan: &Scan| scan.steps().filter(|_| is_integer);
        if let Some(limit) = checks.each_value {
            let scan = Scan::new(expected, expected, limit);
            right.narrow_to(scan.ranges(), grid_of(&scan));
        }
        if let Some(signal) = checks.signal {
            let scan = Scan::new(expected, expected, signal.measure);
            let (ranges, norm) = whole::right_values(&scan, signal.limit);
            right.narrow_to(ranges, grid_of(&scan));
            right.norm = norm.map(|norm| norm / grid_of(&scan).map_or(1.0, |grid| grid.scale.into()));
        }
        right
    }

    fn narrow_to(&mut self, limits: Vec<Range>, grid: Option<Quantization>) {
        let in_steps =
            |real: f64| grid.map_or(real, |grid| real / f64::from(grid.scale) + grid.zero_point as f64);
        for (range, limit) in self.ranges.iter_mut().flat_map(|row| row.iter_mut().zip(&limits)) {
            let [low, high] = limit.map(in_steps);
            let is_exact = range[0].is_nan() || low.is_nan();
            *range = if is_exact { NO_OTHER_VALUE } else { [range[0].max(low), range[1].min(high)] };
        }
    }
}

/// All values within `distance` of a finite `centre`.
pub(super) fn around(centre: f64, distance: f64) -> Range {
    if centre.is_finite() { [centre - distance, centre + distance] } else { NO_OTHER_VALUE }
}
