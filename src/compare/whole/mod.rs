//! Judges an output as one signal. Rounding errors add up along a model, so single values say little.

#[cfg(test)]
mod tests;

use super::checks::{SignalCheck, SignalLimit, ValueLimit};
use super::difference::{Difference, DifferenceKind, LargestError, brief};
use super::right_values::{Range, around};
use super::rule::WholeLimits;
use super::scan::Scan;
use crate::tensor::Tensor;

/// JSON has no infinity, so this stands for the SNR of equal outputs.
const SNR_OF_EQUALS: f64 = 999.0;
/// One wild value hides in the SNR of a large output. So the largest error over the largest expected
/// magnitude may be only this many times what the error as a whole may be over the signal.
const PEAK_FACTOR: f64 = 30.0;

impl WholeLimits {
    fn broken_by(&self, sums: &Sums) -> Option<String> {
        let snr = self.min_snr_db.filter(|least| sums.snr_db() < *least);
        let cosine = self.min_cosine.filter(|least| sums.cosine() < *least);
        let mean = self.max_mean_error.filter(|most| sums.mean_error() > *most);
        (snr.map(|least| format!("the SNR is under {least} dB")))
            .or(cosine.map(|least| format!("the cosine is under {least}")))
            .or(mean.map(|most| format!("the mean error is over {most}")))
    }
}

/// Sums over the pairs in which both numbers are finite.
#[derive(Default)]
struct Sums {
    count: usize,
    /// The other pairs, where they are not the same.
    unmatched: usize,
    error: f64,
    error_squared: f64,
    got_squared: f64,
    expected_squared: f64,
    product: f64,
    largest_error: f64,
    largest_expected: f64,
}

impl Sums {
    fn of(scan: &Scan) -> Self {
        let (mut sums, numbers) = (Self::default(), scan.numbers());
        scan.for_each_block(|start, got, expected| {
            got.iter().zip(expected).take(numbers - start).for_each(|(a, b)| sums.add(*a, *b));
        });
        sums
    }

    fn add(&mut self, got: f64, expected: f64) {
        if !(got.is_finite() && expected.is_finite()) {
            self.unmatched += usize::from(got != expected && !(got.is_nan() && expected.is_nan()));
            return;
        }
        let error = (got - expected).abs();
        self.count += 1;
        self.error += error;
        self.error_squared += error * error;
        self.got_squared += got * got;
        self.expected_squared += expected * expected;
        self.product += got * expected;
        self.largest_error = self.largest_error.max(error);
        self.largest_expected = self.largest_expected.max(expected.abs());
    }

    fn mean(&self, sum: f64) -> f64 {
        sum / self.count.max(1) as f64
    }

    fn mean_error(&self) -> f64 {
        self.mean(self.error)
    }

    fn snr_db(&self) -> f64 {
        if self.error == 0.0 {
            return SNR_OF_EQUALS;
        }
        let snr = 10.0 * (self.expected_squared / self.error_squared).log10();
        if snr.is_nan() { -SNR_OF_EQUALS } else { snr.clamp(-SNR_OF_EQUALS, SNR_OF_EQUALS) }
    }

    fn cosine(&self) -> f64 {
        if self.error == 0.0 {
            return 1.0;
        }
        let cosine = self.product / (self.got_squared.sqrt() * self.expected_squared.sqrt());
        if cosine.is_finite() { cosine } else { 0.0 }
    }

    /// The most that the root mean square of the errors may be, and the most that one of them may be.
    fn model_limits(&self, min_snr_db: f64, floor: f64) -> [f64; 2] {
        let ratio = 10f64.powf(-min_snr_db / 20.0);
        [
            floor + ratio * self.mean(self.expected_squared).sqrt(),
            PEAK_FACTOR * (floor + ratio * self.largest_expected),
        ]
    }

    fn breaks_model_rule(&self, min_snr_db: f64, floor: f64) -> Option<String> {
        let [rms, peak] = self.model_limits(min_snr_db, floor);
        if self.mean(self.error_squared).sqrt() > rms {
            return Some(format!("the SNR is under {min_snr_db} dB"));
        }
        (self.largest_error > peak).then(|| format!("an error is over {}", brief(peak)))
    }
}

/// The right values of each number, and the largest norm of the errors. A cosine or a mean error has no such form.
pub(super) fn right_values(scan: &Scan, limit: SignalLimit) -> (Vec<Range>, Option<f64>) {
    let sums = Sums::of(scan);
    let (rms, peak) = match limit {
        SignalLimit::Model { min_snr_db, floor } => {
            let [rms, peak] = sums.model_limits(min_snr_db, floor);
            (Some(rms), peak)
        }
        SignalLimit::User(limits) => {
            (limits.min_snr_db.map(|least| sums.model_limits(least, 0.0)[0]), f64::from(f32::MAX))
        }
    };
    let ranges = scan.expected_numbers().into_iter().map(|expected| around(expected, peak)).collect();
    (ranges, rms.map(|rms| rms * (sums.count as f64).sqrt()))
}

/// Judges the signal, and first each value if that has a limit too.
pub(super) fn judge(
    got: &Tensor,
    expected: &Tensor,
    SignalCheck { limit, measure }: SignalCheck,
    each_value: Option<ValueLimit>,
) -> (LargestError, Option<Difference>) {
    let scan = Scan::new(got, expected, measure);
    let sums = Sums::of(&scan);
    let errors = LargestError {
        max_error: Some(sums.largest_error),
        max_error_steps: scan.steps().map(|steps| sums.largest_error / f64::from(steps.scale)),
        mean_error: Some(sums.mean_error()),
        cosine: Some(sums.cosine()),
        snr_db: Some(sums.snr_db()),
        ..LargestError::default()
    };
    if let Some(mut difference) = each_value.and_then(|limit| Scan::new(got, expected, limit).run().1) {
        difference.summary += &format!("; {errors}");
        return (errors, Some(difference));
    }
    let broken = match limit {
        _ if sums.unmatched > 0 => {
            Some(format!("{} of {} values differ in being NaN or infinite", sums.unmatched, scan.numbers()))
        }
        SignalLimit::Model { min_snr_db, floor } => sums.breaks_model_rule(min_snr_db, floor),
        SignalLimit::User(limits) => limits.broken_by(&sums),
    };
    let kind = if sums.unmatched > 0 { DifferenceKind::Values } else { DifferenceKind::Signal };
    let describe = |why: String| {
        let closest_look = Scan::new(got, expected, ValueLimit { strict: true, ..measure });
        let mut difference = closest_look.run().1.unwrap_or_default();
        difference.worst.iter_mut().for_each(|wrong| wrong.allowed = None);
        let rest = if sums.unmatched > 0 { "in the rest, " } else { "" };
        Difference { kind, summary: format!("{why}; {rest}{errors}"), ..difference }
    };
    (errors, broken.map(describe))
}
