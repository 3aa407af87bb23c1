//! Whether a kernel's rounding leans to one side. Truncation stays within a step, so no bound shows it.

use crate::tensor::Bounds;

/// Truncation gives 0.5. The usual fixed-point rescaling rounds twice, which gives up to 0.25 in a healthy kernel.
const MOST_BIAS: f64 = 0.4;

/// Where a value's bound is wider than this, the kernel is an approximation, which may lean.
const WIDEST_BOUND: f64 = 2.0;

/// The int16 convolutions have this bound because they may round their multiplier to 15 bits. That moves all
/// results by one small factor.
const SHORT_MULTIPLIER_BOUND: f64 = 1.5;
const SHORT_MULTIPLIER_ERROR: f64 = 1.0 / 32768.0;

/// With fewer values, chance could reach the limit.
const FEWEST_VALUES: usize = 1000;

/// Says how `values` lean, if they do.
pub fn misfit(values: &[f64], bounds: &Bounds) -> Option<String> {
    let zero_point = bounds.unbiased_around? as f64;
    // A saturated result needs no rounding, and a tie may go either way.
    let is_telling = |exact: f64| (0.01..0.49).contains(&(exact - exact.round()).abs());
    let telling = values
        .iter()
        .zip(bounds.numbers())
        .filter(|(_, (exact, bound))| is_telling(*exact) && *bound <= WIDEST_BOUND);
    let (mut count, mut upwards, mut outwards) = (0, Lean::default(), Lean::default());
    for (value, (exact, bound)) in telling {
        let (error, size) = (value - exact.round(), exact - zero_point);
        let drift = if bound >= SHORT_MULTIPLIER_BOUND { size * SHORT_MULTIPLIER_ERROR } else { 0.0 };
        count += 1;
        upwards.add(error, drift);
        outwards.add(error * size.signum(), drift.abs());
    }
    let (lean, words) = if upwards.unexplained() >= outwards.unexplained() {
        (upwards, ["down", "up"])
    } else {
        (outwards, ["towards zero", "away from zero"])
    };
    let (bias, allowed) = (lean.error / count as f64, MOST_BIAS + lean.drift.abs() / count as f64);
    (count >= FEWEST_VALUES && bias.abs() > allowed).then(|| {
        let (direction, allowed) = (words[usize::from(bias > 0.0)], (allowed * 100.0).round() / 100.0);
        format!(
            "rounding leans {direction}, by {:.2} steps on average over {count} values; {allowed} is allowed",
            bias.abs()
        )
    })
}

/// The errors in one direction, added up, and how much of that a short multiplier could cause.
#[derive(Default)]
struct Lean {
    error: f64,
    drift: f64,
}

impl Lean {
    fn add(&mut self, error: f64, drift: f64) {
        self.error += error;
        self.drift += drift;
    }

    fn unexplained(&self) -> f64 {
        self.error.abs() - self.drift.abs()
    }
}
