//! How the integers of a tensor stand for real numbers.

use serde::{Deserialize, Serialize};

use super::ElementType;

/// One scale and zero point for a whole tensor: real = scale × (raw − zero point).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quantization {
    /// The integer type that holds the raw values.
    pub storage: ElementType,
    /// The size of one step.
    pub scale: f32,
    /// The raw value of zero.
    pub zero_point: i64,
}

impl Quantization {
    /// real = `scale` × (raw − `zero_point`). `None` unless `scale` is above zero and finite, since any other
    /// would let every value pass.
    pub fn new(storage: ElementType, scale: f32, zero_point: i64) -> Option<Self> {
        (scale.is_finite() && scale > 0.0).then_some(Self { storage, scale, zero_point })
    }

    /// Rounded to `f32`, as the kernels do.
    #[doc(hidden)]
    #[inline]
    pub fn dequantize(&self, raw: f64) -> f64 {
        (self.scale * (raw - self.zero_point as f64) as f32).into()
    }
}
