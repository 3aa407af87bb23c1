//! Which tolerance applies to an output.

use serde::{Deserialize, Serialize};

use super::whole::WholeLimits;
use crate::outcome::named_enum;
use crate::tensor::{ElementType, Quantization};

named_enum! {
    /// The family of tolerances for op cases.
    Mode {
        /// Upstream's tolerances with their holes closed.
        Strict = "strict",
        /// Upstream's tolerances.
        Upstream = "upstream",
    }
}

/// What the user asked for. It outranks a case's own [`Tolerance`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub mode: Mode,
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
    pub quantized_steps: Option<f64>,
    /// Multiplies the bounds of the exact evaluator.
    pub bound_scale: Option<f64>,
    /// The side under test computes in fp16.
    pub half_precision: bool,
    pub whole: WholeLimits,
}

impl Default for Rule {
    fn default() -> Self {
        Self {
            mode: Mode::Strict,
            rtol: None,
            atol: None,
            quantized_steps: None,
            bound_scale: None,
            half_precision: false,
            whole: WholeLimits::default(),
        }
    }
}

/// How closely a case asks to be matched.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Tolerance {
    /// The rule for single ops.
    Op,
    /// The rule for single ops whose label says `fully_quantize=True`.
    QuantizedOp,
    /// The bounds of the exact evaluator alone. Expected values that have none get the rule for single ops.
    Bounds,
    /// |got − expected| ≤ atol + rtol × |expected|.
    Numpy {
        /// The relative part.
        rtol: f64,
        /// The absolute part.
        atol: f64,
    },
    /// The rule for whole models, which judges each float output as one signal.
    Model {
        /// The least ratio of signal to error, in decibels.
        min_snr_db: f64,
        /// An error that is allowed beyond that, so that an output near zero can pass.
        floor: f64,
    },
}

impl Tolerance {
    /// The default rule for whole models.
    pub const MODEL: Self = Self::Model { min_snr_db: 55.0, floor: 1e-5 };

    pub(crate) fn is_for_models(self) -> bool {
        matches!(self, Self::Model { .. })
    }
}

/// The error that one number may have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slack {
    Exact,
    /// `abs` while |expected| < `rel`, and `rel` × |expected| from there on.
    Upstream {
        rel: f64,
        abs: f64,
    },
    Numpy {
        rtol: f64,
        atol: f64,
    },
    Steps {
        steps: f64,
        quantization: Quantization,
    },
}

/// fp16 keeps 11 bits, so an op's error is about 2⁻¹⁰ of its largest operand, even where those cancel.
/// This allows ten such roundings of the largest expected magnitude.
const HALF_PRECISION_SHARE: f64 = 0.01;

/// How far apart two healthy kernels may round.
const USUAL_STEPS: f64 = 4.0;
/// Upstream expects the values of the float model, from which a healthy int16 model may be a hundred steps away.
const UPSTREAM_INT16_STEPS: f64 = USUAL_STEPS * 255.0;

/// Where expected values come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// The spec of an op suite. For a quantized model, it holds what the float model computes.
    OpSuite,
    /// Another run of the same model.
    SameModel,
}

impl Rule {
    /// Whether the exact bounds have a say in an output with this quantization.
    pub fn asks_bounds_of(&self, quantization: Option<Quantization>) -> bool {
        quantization.is_some_and(|quantization| quantization.storage == ElementType::I16)
            && self.mode == Mode::Strict
            && self.quantized_steps.is_none()
            && !self.whole.is_set()
    }

    /// `quantization` is the output's own or, for a float, that of the tensor it was dequantized from.
    pub(super) fn slack(
        &self,
        tolerance: Tolerance,
        origin: Origin,
        got: ElementType,
        quantization: Option<Quantization>,
    ) -> Slack {
        let strict = self.mode == Mode::Strict;
        let (rel, abs) = if tolerance == Tolerance::QuantizedOp { (0.2, 0.1) } else { (0.01, 1e-4) };
        let is_integer = got.integer_range().is_some();

        if let Some(quantization) = quantization {
            let usual_steps = match quantization.storage {
                ElementType::I16 if !strict || origin == Origin::OpSuite => Some(UPSTREAM_INT16_STEPS),
                ElementType::I8 | ElementType::I16 => Some(USUAL_STEPS),
                ElementType::U8 if strict => Some(USUAL_STEPS),
                _ => None,
            };
            match self.quantized_steps.or(usual_steps.filter(|_| strict || is_integer)) {
                Some(steps) => return Slack::Steps { steps, quantization },
                None if is_integer => return Slack::Upstream { rel, abs },
                None => {}
            }
        }
        let case_limits = match tolerance {
            Tolerance::Numpy { rtol, atol } => Some((rtol, atol)),
            _ => None,
        };
        if is_integer {
            return if strict || case_limits.is_some() { Slack::Exact } else { Slack::Upstream { rel, abs } };
        }
        if case_limits.is_some() || self.rtol.is_some() || self.atol.is_some() {
            let (rtol, atol) = case_limits.unwrap_or_default();
            return Slack::Numpy { rtol: self.rtol.unwrap_or(rtol), atol: self.atol.unwrap_or(atol) };
        }
        Slack::Upstream { rel, abs }
    }

    /// For judging one side of `diff` by the exact bounds. The user's limits are about the distance between the sides.
    pub fn for_bounds(self) -> Self {
        Self { bound_scale: self.bound_scale, half_precision: self.half_precision, ..Self::default() }
    }

    pub fn has_own_limits(&self) -> bool {
        self.rtol.or(self.atol).or(self.quantized_steps).is_some() || self.whole.is_set()
    }

    /// Whether the user has set a limit of their own for such an output, which replaces its bounds.
    pub(super) fn replaces_bounds(&self, got: ElementType, is_quantized: bool) -> bool {
        let is_float = got.integer_range().is_none() && got != ElementType::String;
        (is_quantized && self.quantized_steps.is_some())
            || (is_float && self.rtol.or(self.atol).is_some())
            || ((is_float || is_quantized) && self.whole.is_set())
    }

    /// Extra absolute slack for floats, as a share of the output's largest finite expected magnitude.
    pub(super) fn share_of_largest(&self) -> Option<f64> {
        (self.half_precision && self.rtol.is_none() && self.atol.is_none()).then_some(HALF_PRECISION_SHARE)
    }
}

impl std::fmt::Display for Slack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exact => f.write_str("exact"),
            Self::Upstream { rel, abs } => write!(f, "rel {rel}, abs {abs}"),
            Self::Numpy { rtol, atol } => write!(f, "rtol {rtol}, atol {atol}"),
            Self::Steps { steps, quantization } => {
                write!(f, "{steps} {} steps of {}", quantization.storage, quantization.scale)
            }
        }
    }
}
