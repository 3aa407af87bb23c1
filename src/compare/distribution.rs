//! Judges random numbers that have no seed, by their range and their distribution.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::tensor::Distribution;

/// How often a healthy generator may fail.
const FALSE_ALARM_RATE: f64 = 1e-12;
/// A standard normal number is farther from zero than this far less often still.
const NORMAL_REACH: f64 = 9.0;

/// Why `values` cannot have been drawn from `distribution`, if they cannot.
pub fn misfit(values: &[f64], distribution: &Distribution) -> Option<String> {
    match distribution {
        Distribution::Uniform => {
            test(values, "uniform from 0 to 1", &|x| (0.0..1.0).contains(&x).then_some([x, x]))
        }
        Distribution::StandardNormal => test(values, "standard normal", &|x| {
            (x.abs() < NORMAL_REACH).then(|| [0.5 * libm::erfc(-x * FRAC_1_SQRT_2); 2])
        }),
        Distribution::Categorical(rows) => {
            let samples = values.chunks((values.len() / rows.len().max(1)).max(1));
            samples.zip(rows).find_map(|(samples, probabilities)| {
                let below = Vec::from_iter(
                    probabilities
                        .iter()
                        .scan(0.0, |sum, probability| Some(std::mem::replace(sum, *sum + probability))),
                );
                test(samples, "that of the logits", &|class| {
                    let probability = probabilities
                        .get(class as usize)
                        .filter(|probability| class >= 0.0 && **probability > 0.0)?;
                    Some([below[class as usize], below[class as usize] + probability])
                })
            })
        }
    }
}

/// The least and the greatest value that can be drawn.
pub fn range(distribution: &Distribution) -> [f64; 2] {
    match distribution {
        Distribution::Uniform => [0.0, 1f64.next_down()],
        Distribution::StandardNormal => [-NORMAL_REACH, NORMAL_REACH],
        Distribution::Categorical(rows) => [0.0, rows.first().map_or(0, Vec::len) as f64 - 1.0],
    }
}

/// The Kolmogorov-Smirnov test. `cumulative` gives the chance of a number below its argument, and of one that is
/// not above it. It gives `None` for a number that can never be drawn.
fn test(values: &[f64], name: &str, cumulative: &dyn Fn(f64) -> Option<[f64; 2]>) -> Option<String> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (count, mut distance) = (sorted.len() as f64, 0.0f64);
    for (rank, value) in sorted.into_iter().enumerate() {
        let Some([below, up_to]) = cumulative(value) else {
            return Some(format!("{value} cannot be drawn from its distribution, which is {name}"));
        };
        distance = distance.max(below - rank as f64 / count).max((rank + 1) as f64 / count - up_to);
    }
    // This limit is from the Dvoretzky-Kiefer-Wolfowitz inequality.
    let limit = libm::sqrt(libm::log(2.0 / FALSE_ALARM_RATE) / (2.0 * count));
    (distance > limit).then(|| {
        format!(
            "its distribution is not {name}: they are {distance:.3} apart, and chance explains {limit:.3}"
        )
    })
}
