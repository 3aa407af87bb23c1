//! Whether a kernel's rounding leans to one side. Truncation stays within a step, so no bound shows it.

use crate::tensor::Bounds;

/// Truncation gives 0.5. The usual fixed-point rescaling rounds twice, which gives up to 0.25 in a healthy kernel.
const MOST_BIAS: f64 = 0.4;

/// Where a value's bound is wider than this, the kernel is an approximation, which may lean.
const WIDEST_BOUND: f64 = 2.0;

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
    let (mut count, mut upwards, mut outwards) = (0, 0.0, 0.0);
    for (value, (exact, _)) in telling {
        let error = value - exact.round();
        (count, upwards, outwards) =
            (count + 1, upwards + error, outwards + error * (exact - zero_point).signum());
    }
    let (total, words) = if f64::abs(upwards) >= f64::abs(outwards) {
        (upwards, ["down", "up"])
    } else {
        (outwards, ["towards zero", "away from zero"])
    };
    let bias = total / count as f64;
    (count >= FEWEST_VALUES && bias.abs() > MOST_BIAS).then(|| {
        let direction = words[usize::from(bias > 0.0)];
        format!("rounding leans {direction}, by {:.2} steps on average over {count} values; {MOST_BIAS} is allowed", bias.abs())
    })
}
