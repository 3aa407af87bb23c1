//! Whether a kernel's rounding leans to one side. Truncation stays within a step, so no bound shows it.

use crate::compare::right_values::LeanLimit;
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

/// A number whose rounding tells which way a kernel leans.
struct Telling {
    position: usize,
    rounded: f64,
    /// 1 above the zero point, and -1 below it.
    sign: f64,
    /// How far a short multiplier could move it.
    drift: f64,
}

fn telling_numbers(bounds: &Bounds) -> impl Iterator<Item = Telling> {
    let numbers = bounds.unbiased_around.into_iter().flat_map(|zero_point| {
        bounds
            .numbers()
            .enumerate()
            .map(move |(position, (exact, bound))| (position, exact, bound, exact - zero_point as f64))
    });
    numbers.filter_map(|(position, exact, bound, size)| {
        let rounded = tflite_model::tensor::whole::round(exact);
        // A saturated result needs no rounding, and a tie may go either way.
        let is_telling = (0.01..0.49).contains(&(exact - rounded).abs()) && bound <= WIDEST_BOUND;
        let drift = if bound >= SHORT_MULTIPLIER_BOUND { size * SHORT_MULTIPLIER_ERROR } else { 0.0 };
        is_telling.then_some(Telling { position, rounded, sign: size.signum(), drift })
    })
}

/// The same check as [`misfit`], as a limit on the mean error upwards and one on that away from zero.
pub fn limits(bounds: &Bounds) -> Vec<LeanLimit> {
    let telling = Vec::from_iter(telling_numbers(bounds));
    let count = telling.len() as f64;
    let limit = |direction: fn(&Telling) -> f64| {
        let mut weights = vec![0.0; bounds.numbers().len()];
        telling.iter().for_each(|number| weights[number.position] = direction(number) / count);
        let drift: f64 = telling.iter().map(|number| direction(number) * number.drift).sum();
        LeanLimit { weights, most: MOST_BIAS + drift.abs() / count }
    };
    if telling.len() < FEWEST_VALUES { Vec::new() } else { vec![limit(|_| 1.0), limit(|number| number.sign)] }
}

/// Says how `values` lean, if they do.
pub fn misfit(values: &[f64], bounds: &Bounds) -> Option<String> {
    if values.len() < FEWEST_VALUES {
        return None;
    }
    let (mut count, mut upwards, mut outwards) = (0, Lean::default(), Lean::default());
    telling_numbers(bounds).for_each(|Telling { position, rounded, sign, drift }| {
        let error = values[position] - rounded;
        count += 1;
        upwards.add(error, drift);
        outwards.add(error * sign, drift.abs());
    });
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
