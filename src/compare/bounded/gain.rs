//! Whether floats are too large or too small on average. In half precision, each bound alone is too wide to show that.

use crate::tensor::Bounds;

/// This is six roundings of float16, all in one direction.
const MOST_MEAN_ERROR: f64 = 0.006;

/// How many standard errors of the mean are put down to chance.
const STANDARD_ERRORS: f64 = 4.0;

const FEWEST_VALUES: usize = 12;

/// Smaller results may have lost terms that were flushed to zero.
const SMALLEST: f64 = 1.0 / 64.0;

/// Says how `values` lean, if they do.
pub fn misfit(values: &[f64], bounds: &Bounds) -> Option<String> {
    bounds.unbiased_around?;
    // A result whose bound is zero was clamped or only moved, and one with a wide bound is what cancelling has left.
    let is_telling = |exact: f64, bound: f64| {
        (SMALLEST..f64::INFINITY).contains(&exact.abs()) && bound > 0.0 && bound <= exact.abs() / 4.0
    };
    let telling =
        values.iter().zip(bounds.numbers()).filter(|(_, (exact, bound))| is_telling(*exact, *bound));
    let mut errors = Vec::from_iter(telling.map(|(value, (exact, _))| (exact, value / exact - 1.0)));
    // Equal results are rounded alike, so they count once.
    errors.sort_by(|one, other| one.0.total_cmp(&other.0));
    errors.dedup_by_key(|(exact, _)| *exact);
    let count = errors.len() as f64;
    let mean = errors.iter().map(|(_, error)| error).sum::<f64>() / count;
    let variance = errors.iter().map(|(_, error)| (error - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let allowed = MOST_MEAN_ERROR + STANDARD_ERRORS * (variance / count).sqrt();
    (errors.len() >= FEWEST_VALUES && mean.abs() > allowed).then(|| {
        let direction = if mean > 0.0 { "large" } else { "small" };
        format!(
            "the values are {:.2}% too {direction} on average over {count} of them; {:.2}% is allowed",
            100.0 * mean.abs(),
            100.0 * allowed
        )
    })
}
