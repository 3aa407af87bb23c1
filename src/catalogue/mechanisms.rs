//! How some faults work, where it takes arithmetic to tell which values they spoil.

use serde::Deserialize;
use tflite_model::{
    BuiltinOp, LocalResponseNormalizationOptions, ResizeBilinearOptions, ResizeNearestNeighborOptions,
};

use super::damage::{Number, Output};
use super::forms::Form;
use crate::tensor::Tensor;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mechanism {
    /// A comparison rounds both sides to 1/256, so two values that are nearer than that compare as equal.
    CoarseComparison,
    /// RESIZE_BILINEAR keeps 10 bits of the ratio, so its error grows with each pixel.
    DriftingSamples,
    /// RESIZE_NEAREST_NEIGHBOR keeps 16 bits of the ratio, so it steps to the next pixel too early.
    EarlyPixel,
    /// LOCAL_RESPONSE_NORMALIZATION keeps the rounding errors of all the squares that have passed through its sum.
    SlidingSum,
    /// LOCAL_RESPONSE_NORMALIZATION gives what it should if its window ended one channel earlier.
    ShortWindow,
    /// The integers that add up to the result do not fit in 32 bits.
    SumOverflows,
    /// The input of QUANTIZE is more steps from zero than 32 bits can count.
    BeyondInt32,
    /// The backward half of a bidirectional layer has computed the result.
    BackwardPass,
    /// An LSTM has more outputs than cells, so it takes a peephole weight from whatever follows them in memory.
    PeepholePastEnd,
    /// The unit of FULLY_CONNECTED has an int4 weight of -8.
    WeightOfMinusEight,
    /// The right result is at a limit of the fused activation, and the wrong one is beyond it.
    ActivationIgnored,
}

impl Mechanism {
    /// The others only say where the wrong values are.
    pub fn says_what_is_got(self) -> bool {
        matches!(
            self,
            Self::CoarseComparison
                | Self::DriftingSamples
                | Self::SlidingSum
                | Self::ShortWindow
                | Self::ActivationIgnored
        )
    }

    pub fn explains(self, number: &Number) -> bool {
        let is_explained = match self {
            Self::CoarseComparison => compares_as_equal(number),
            Self::DriftingSamples => is_within_drift(number),
            Self::EarlyPixel => is_near_next_pixel(number),
            Self::SlidingSum => is_within_rounding_of_row(number),
            Self::ShortWindow => is_of_short_window(number),
            Self::SumOverflows => overflows_32_bits(number),
            Self::BeyondInt32 => is_beyond_int32(number),
            Self::BackwardPass => is_of_backward_pass(number),
            Self::PeepholePastEnd => Form::WiderProjection.is_at(&number.output.site),
            Self::WeightOfMinusEight => has_weight_of_minus_8(number),
            Self::ActivationIgnored => is_beyond_clamp(number),
        };
        is_explained == Some(true)
    }
}

/// The real value of an operand at an index of the result, to whose shape it is broadcast.
fn real_operand(Output { site, .. }: &Output, operand: usize, index: &[usize]) -> Option<f64> {
    let values = site.values(operand)?;
    let index = index.get(index.len().checked_sub(values.shape().len())?..)?;
    let position =
        values.shape().iter().zip(index).fold(0, |position, (length, at)| position * length + at % length);
    Some(site.quantization(operand)?.dequantize(values.integer(position) as f64))
}

fn compares_as_equal(number: &Number) -> Option<bool> {
    use BuiltinOp::*;
    let (output, index) = (number.output, number.index());
    let gap = real_operand(output, 0, &index)? - real_operand(output, 1, &index)?;
    let if_equal = matches!(output.site.op.code, Equal | LessEqual | GreaterEqual);
    // Each side is rounded twice, which can carry it a little further than half of 1/256.
    Some(gap.abs() <= 1.5 / 256.0 && number.got?.0 == f64::from(u8::from(if_equal)))
}

/// For the rows and for the columns of a resize: the index of the result, and the input pixels to each of its pixels.
fn resized_axes(number: &Number, input: &Tensor, aligns_corners: bool) -> Option<[(f64, f64); 2]> {
    let (index, shape) = (number.index(), number.output.expected.shape());
    let axis = |axis: usize| {
        let (from, to) = (*input.shape().get(axis)?, *shape.get(axis)?);
        let end = usize::from(aligns_corners && to > 1);
        Some((index[axis] as f64, (from - end) as f64 / (to - end) as f64))
    };
    Some([axis(1)?, axis(2)?])
}

fn is_within_drift(number: &Number) -> Option<bool> {
    let site = &number.output.site;
    let input = site.values(0)?;
    let axes = resized_axes(number, &input, site.op.options::<ResizeBilinearOptions>().align_corners)?;
    let drift = |(index, ratio): (f64, f64)| {
        let lost = ((ratio * 1024.0).round() / 1024.0 - ratio).abs();
        // With half-pixel centres, the first sample is rounded too.
        if lost > 0.0 { lost * (index + 1.0) + 1.0 / 1024.0 } else { 0.0 }
    };
    let (least, greatest) = input.element_type().integer_range()?;
    let pixels: f64 = axes.map(drift).iter().sum();
    // A sample that drifts past the last pixel is read from whatever follows the row.
    let is_past_end = |((index, ratio), length): (&(f64, f64), &usize)| {
        index * (ratio * 1024.0).round() / 1024.0 >= *length as f64
    };
    if axes.iter().zip(&input.shape()[1..]).any(is_past_end) {
        return Some(true);
    }
    Some(pixels > 0.0 && number.error()?.abs() <= 1.0 + pixels * (greatest - least) as f64)
}

fn is_near_next_pixel(number: &Number) -> Option<bool> {
    let site = &number.output.site;
    let options = site.op.options::<ResizeNearestNeighborOptions>();
    let axes = resized_axes(number, &site.values(0)?, options.align_corners)?;
    let is_near = |&(index, ratio): &(f64, f64)| (index * ratio).fract() + index / 65536.0 >= 1.0;
    Some(!options.align_corners && !options.half_pixel_centers && axes.iter().any(is_near))
}

fn is_within_rounding_of_row(number: &Number) -> Option<bool> {
    let site = &number.output.site;
    let LocalResponseNormalizationOptions { radius, bias, alpha, beta } = site.op.options();
    let (input, channel) = (site.values(0)?, *number.index().last()?);
    let mut passed = vec![0.0; (channel + radius as usize + 1).min(*input.shape().last()?)];
    input.read_reals(number.position - channel, &mut passed);
    let weighted = |values: &[f64]| f64::from(alpha) * values.iter().map(|value| value * value).sum::<f64>();
    let base = f64::from(bias) + weighted(&passed[channel.saturating_sub(radius as usize)..]);
    // A healthy kernel's 512 roundings come on top of what the sum has lost.
    let roundings = 512.0 + 4.0 * f64::from(beta) * weighted(&passed) / base;
    Some((number.error()? / number.exact()).abs() <= roundings * f64::from(f32::EPSILON))
}

fn is_of_short_window(number: &Number) -> Option<bool> {
    let site = &number.output.site;
    let LocalResponseNormalizationOptions { radius, bias, alpha, beta } = site.op.options();
    let (input, channel) = (site.values(0)?, *number.index().last()?);
    let mut row = vec![0.0; *input.shape().last()?];
    input.read_reals(number.position - channel, &mut row);
    let window = &row[channel.saturating_sub(radius as usize)..row.len().min(channel + radius as usize)];
    let base = f64::from(bias) + f64::from(alpha) * window.iter().map(|value| value * value).sum::<f64>();
    let short = row[channel] * base.powf((-beta).into());
    Some((number.got?.0 - short).abs() <= 1e-4 * short.abs() + f64::from(f32::MIN_POSITIVE))
}

fn overflows_32_bits(number: &Number) -> Option<bool> {
    let site = &number.output.site;
    let result = site.result()?.per_tensor_quantization()?;
    let step = f64::from(site.main()?.per_tensor_quantization()?.scale);
    let step_of_sum = match site.weights() {
        Some(weights) => {
            let scales = &weights.quantization.as_ref()?.scale;
            step * f64::from(*scales.get(number.index().last()? % scales.len().max(1))?)
        }
        None if site.op.code == BuiltinOp::Sum => step,
        None => step / site.terms()? as f64,
    };
    // A result that is clamped does not tell its sum. A bias moves any result, so this leaves some room.
    Some(is_clamped(number) || result.dequantize(number.exact()).abs() / step_of_sum > 0.9 * 2f64.powi(31))
}

fn is_beyond_int32(number: &Number) -> Option<bool> {
    let site = &number.output.site;
    let (input, mut value) = (site.values(0)?, [0.0]);
    input.read_reals(number.position, &mut value);
    let finest = site.result()?.quantization.as_ref()?.scale.iter().copied().reduce(f32::min)?;
    Some((value[0] / f64::from(finest)).abs() >= 0.99 * 2f64.powi(31))
}

/// The backward results are a second output, or else follow the forward ones in each row.
fn is_of_backward_pass(number: &Number) -> Option<bool> {
    let Output { site, tensor, .. } = number.output;
    // The weights that feed the forward results back have a column for each of them.
    let feedback = site.operand(if site.op.code == BuiltinOp::BidirectionalSequenceLstm { 6 } else { 2 })?;
    Some(site.op.outputs.get(1) == Some(tensor) || number.index().last()? >= feedback.shape.last()?)
}

fn has_weight_of_minus_8(number: &Number) -> Option<bool> {
    let weights = number.output.site.weights()?;
    let row = weights
        .data
        .as_ref()?
        .chunks(weights.shape.last()?.div_ceil(2).max(1))
        .nth(*number.index().last()?)?;
    Some(row.iter().any(|pair| pair & 0xf == 8 || pair >> 4 == 8))
}

/// The least and the greatest result that the op's fused activation lets through, as its output stores them.
fn activation_limits(Output { site, .. }: &Output) -> Option<[f64; 2]> {
    let limits = match site.op.options_json().get("fused_activation_function")?.as_str()? {
        "RELU" => [0.0, f64::INFINITY],
        "RELU6" => [0.0, 6.0],
        "RELU_N1_TO_1" => [-1.0, 1.0],
        _ => return None,
    };
    let grid = site.result()?.per_tensor_quantization();
    Some(limits.map(|limit| {
        grid.map_or(limit, |grid| (limit / f64::from(grid.scale)).round() + grid.zero_point as f64)
    }))
}

/// Whether a quantized result is at an end of its type, or at a limit of the fused activation.
pub fn is_clamped(number: &Number) -> bool {
    let ends = number
        .output
        .expected
        .element_type()
        .integer_range()
        .map(|(least, greatest)| [least as f64, greatest as f64]);
    ends.into_iter()
        .chain(activation_limits(number.output))
        .flatten()
        .any(|limit| (number.exact() - limit).abs() < 1.0)
}

fn is_beyond_clamp(number: &Number) -> Option<bool> {
    let ([least, greatest], got) = (activation_limits(number.output)?, number.got?.0);
    let rounding = if number.output.expected.element_type().integer_range().is_some() { 1.0 } else { 0.0 };
    Some(
        (got < least && number.exact() <= least + rounding)
            || (got > greatest && number.exact() >= greatest - rounding),
    )
}
