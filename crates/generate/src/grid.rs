//! Scales and zero points, chosen as a converter chooses them.

use tflite_model::TensorType;
use tflite_model::tensor::whole;

use super::form::integer_range;

/// A range of real values that includes zero.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub const ZERO: Self = Self { low: 0.0, high: 0.0 };

    pub fn around(values: &[f64]) -> Self {
        let include =
            |span: Self, value: &f64| Self { low: span.low.min(*value), high: span.high.max(*value) };
        values.iter().filter(|value| value.is_finite()).fold(Self::ZERO, include)
    }

    /// The magnitude of its farther end.
    pub fn size(self) -> f64 {
        self.high.max(-self.low)
    }

    pub fn times(self, factor: f64) -> Self {
        Self { low: self.low * factor, high: self.high * factor }
    }

    pub fn widened(self, margin: f64) -> Self {
        Self { low: self.low - margin, high: self.high + margin }
    }
}

/// The real values that a quantized tensor can hold.
#[derive(Clone)]
pub struct Grid {
    /// Each scale holds for `run` elements in a row, and then the next one does.
    pub scales: Vec<f32>,
    pub run: usize,
    pub zero_point: i64,
    /// The least and the greatest stored value.
    pub ends: (i128, i128),
}

impl Grid {
    pub fn fixed(tensor_type: TensorType, scale: f32, zero_point: i64) -> Self {
        Self { scales: vec![scale], run: usize::MAX, zero_point, ends: integer_range(tensor_type) }
    }

    /// The grid of a tensor whose values lie in `span`.
    pub fn covering(tensor_type: TensorType, span: Span, is_symmetric: bool, is_power_of_two: bool) -> Self {
        let (least, greatest) = integer_range(tensor_type);
        if is_symmetric || tensor_type == TensorType::Int32 {
            return Self::fixed(tensor_type, scale(span.size() / greatest as f64, is_power_of_two), 0);
        }
        let scale = scale((span.high - span.low) / (greatest - least) as f64, is_power_of_two);
        let zero_point = libm::round(least as f64 - span.low / f64::from(scale)) as i128;
        Self::fixed(tensor_type, scale, zero_point.clamp(least, greatest) as i64)
    }

    /// The grid of weights. They usually leave the least value out, and kernels may count on that.
    pub fn symmetric(
        tensor_type: TensorType,
        spans: &[Span],
        run: usize,
        is_full_range: bool,
        is_power_of_two: bool,
    ) -> Self {
        let (least, greatest) = integer_range(tensor_type);
        let least = if is_full_range { least } else { -greatest };
        let scales = spans.iter().map(|span| scale(span.size() / -least as f64, is_power_of_two)).collect();
        Self { scales, run, zero_point: 0, ends: (least, greatest) }
    }

    /// The grid of a bias. It leaves most of the accumulator's range to the products.
    pub fn product(tensor_type: TensorType, x: &Self, weights: &Self) -> Self {
        let (least, greatest) = integer_range(tensor_type);
        let scales = weights.scales.iter().map(|scale| x.scales[0] * scale).collect();
        Self { scales, run: 1, zero_point: 0, ends: (least / 16, greatest / 16) }
    }

    /// The whole numbers to store.
    pub fn quantize(&self, reals: &[f64]) -> Vec<f64> {
        let (least, greatest) = (self.ends.0 as f64, self.ends.1 as f64);
        let mut stored = Vec::with_capacity(reals.len());
        for (run, scale) in reals.chunks(self.run.max(1)).zip(self.scales.iter().cycle()) {
            let (scale, zero_point) = (f64::from(*scale), self.zero_point as f64);
            // This keeps NaN, as `clamp` does, and can become vector code.
            let saturated = move |steps: f64| {
                if steps < least {
                    least
                } else if steps > greatest {
                    greatest
                } else {
                    steps
                }
            };
            stored.extend(run.iter().map(move |real| saturated(whole::round(real / scale) + zero_point)));
        }
        stored
    }
}

fn scale(step: f64, is_power_of_two: bool) -> f32 {
    (if is_power_of_two { libm::exp2(libm::ceil(libm::log2(step))) } else { step }) as f32
}
