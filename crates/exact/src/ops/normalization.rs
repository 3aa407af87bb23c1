//! Ops that scale each row, which is the last axis, by a function of that row.

use super::activation::fused;
use super::fold::{Combiner, total};
use super::prelude::*;

/// An integer kernel sums a row with few bits to spare, so a longer row than this may be one more step off.
const LONG_ROW: usize = 256;

pub const SOFTMAX: Definition = Definition::one(softmax, Steps { usual: 1.0, int16: 4.0 });

fn softmax(node: &Node) -> Result<Array> {
    let beta = f64::from(node.options::<SoftmaxOptions>().beta);
    let output = node.output_storage()?.tensor;
    let step = output.per_tensor_quantization().map_or(0.0, |quantization| quantization.scale.into());
    by_row(node, &|row| {
        let (length, logits) = (row.len() as f64, shifted(row, beta));
        let sum: f64 = logits.iter().map(|logit| libm::exp(*logit)).sum();
        // The sum if every logit is at one end of its bound. A masked logit has a wide bound, and no weight.
        let sum_at = |end: f64| -> f64 {
            row.iter().zip(&logits).map(|(x, logit)| libm::exp(logit + end * beta.abs() * x.bound)).sum()
        };
        let sums = (largest_bound(row) != 0.0).then(|| [1.0, -1.0].map(|end| (end, sum_at(-end))));
        let probability = |(x, logit): (&Real, &f64)| {
            let extreme = |(end, sum): (f64, f64)| libm::exp(logit + end * beta.abs() * x.bound) / sum;
            let y = Real::exact(libm::exp(*logit) / sum).covering(sums.into_iter().flatten().map(extreme));
            let steps = if output.tensor_type == TensorType::Int16 {
                2.0 * length * y.size()
            } else {
                f64::from(row.len() > LONG_ROW)
            };
            let units = (length / 4.0).max(64.0) * (1.0 + Real::exact(*logit).size());
            node.float.round(units, y).widened(steps * step)
        };
        row.iter().zip(&logits).map(probability).collect()
    })
}

pub const LOG_SOFTMAX: Definition = Definition::one(log_softmax, Steps::ONE);

fn log_softmax(node: &Node) -> Result<Array> {
    by_row(node, &|row| {
        let (logits, moved) = (shifted(row, 1.0), 2.0 * largest_bound(row));
        let log_sum = libm::log(logits.iter().map(|logit| libm::exp(*logit)).sum());
        // The error of the sum is relative, so in its logarithm it is absolute.
        let sum_error =
            node.float.error(if row.len() > LONG_ROW { row.len() as f64 / 4.0 } else { 0.0 }, 1.0);
        let log_probability = |(x, logit): (&Real, &f64)| {
            let y = Real::exact(logit - log_sum);
            y.widened(moved + sum_error + node.float.error(8.0, 1.0 + x.size() + y.size()))
        };
        row.iter().zip(&logits).map(log_probability).collect()
    })
}

/// `beta` times each value, less the largest of those, so that no exponential overflows.
fn shifted(row: &[Real], beta: f64) -> Vec<f64> {
    let largest = row.iter().map(|x| beta * x.value).fold(f64::NEG_INFINITY, f64::max);
    row.iter().map(|x| beta * x.value - largest).collect()
}

fn largest_bound(row: &[Real]) -> f64 {
    row.iter().map(|x| x.bound).fold(0.0, f64::max)
}

pub const L2_NORMALIZATION: Definition = Definition::one(l2_normalization, Steps::ONE);

fn l2_normalization(node: &Node) -> Result<Array> {
    const LEAST_SQUARE: f64 = 1e-12;
    let normalized = by_row(node, &|row| {
        let square = total(node, Combiner::Sum, row.iter().map(|x| *x * *x));
        let norm =
            square.monotone(|square| libm::sqrt(if square < LEAST_SQUARE { LEAST_SQUARE } else { square }));
        row.iter().map(|x| node.float.round(48.0, *x / norm)).collect()
    })?;
    fused(node, node.options::<L2NormOptions>().fused_activation_function, normalized)
}

pub const LOCAL_RESPONSE_NORMALIZATION: Definition =
    Definition::one(local_response_normalization, Steps::NONE);

/// x / (bias + alpha × Σ x²) ^ beta, where the sum is over the channels within `radius`.
fn local_response_normalization(node: &Node) -> Result<Array> {
    let LocalResponseNormalizationOptions { radius, bias, alpha, beta } = node.options();
    let (x, radius) = (node.input(0)?, shape::size(radius)?);
    node.budget.spend(&[x.len(), radius.min(x.split_last()?.0), 8])?;
    let [bias, alpha] = [bias, alpha].map(|number| Real::exact(number.into()));
    by_row(node, &|row| {
        let normalized = |(channel, x): (usize, &Real)| {
            let neighbours = &row[channel.saturating_sub(radius)..row.len().min(channel + radius + 1)];
            let squares = neighbours.iter().fold(Real::ZERO, |sum, x| sum + *x * *x);
            node.float
                .round(512.0, *x * (bias + alpha * squares).monotone(|base| libm::pow(base, (-beta).into())))
        };
        row.iter().enumerate().map(normalized).collect()
    })
}

fn by_row(node: &Node, function: &dyn Fn(&[Real]) -> Vec<Real>) -> Result<Array> {
    let x = node.input(0)?;
    Ok(Array::new(&x.shape, x.reals()?.chunks(x.split_last()?.0.max(1)).flat_map(function)))
}
