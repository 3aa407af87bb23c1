//! The quick pass over an output in which nothing is wrong.
//!
//! It uses vectors by name, because the compiler may not reorder a search among floats.

use wide::f64x2;

/// The largest error, and the largest share of what was allowed.
#[derive(Clone, Copy, Default)]
pub struct Peaks {
    pub error: f64,
    pub ratio: f64,
}

impl Peaks {
    /// A comparison with NaN is false, so an error of 0 where 0 is allowed changes nothing.
    pub fn and(self, other: Self) -> Self {
        let larger = |peak: f64, other: f64| if other > peak { other } else { peak };
        Self { error: larger(self.error, other.error), ratio: larger(self.ratio, other.ratio) }
    }
}

/// Takes numbers two at a time.
pub struct PeakFinder {
    error: f64x2,
    ratio: f64x2,
    is_clean: f64x2,
}

impl PeakFinder {
    pub fn new() -> Self {
        Self { error: f64x2::ZERO, ratio: f64x2::ZERO, is_clean: f64x2::ZERO.simd_le(f64x2::ZERO) }
    }

    #[inline(always)]
    pub fn add(&mut self, got: f64x2, expected: f64x2, allowed: f64x2) {
        let error = (got - expected).abs();
        let ratio = error / allowed;
        self.is_clean &= error.simd_le(allowed);
        self.error = error.simd_gt(self.error).select(error, self.error);
        self.ratio = ratio.simd_gt(self.ratio).select(ratio, self.ratio);
    }

    /// `None` unless every error was finite, and no more than was allowed.
    pub fn peaks_if_clean(&self) -> Option<Peaks> {
        let (error, ratio) = (self.error.to_array(), self.ratio.to_array());
        let [first, second] = [0, 1].map(|lane| Peaks { error: error[lane], ratio: ratio[lane] });
        Some(first.and(second)).filter(|peaks| self.is_clean.all() && peaks.error.is_finite())
    }
}
