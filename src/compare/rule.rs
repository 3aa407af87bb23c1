//! How closely the user and the case ask outputs to be matched.

use serde::{Deserialize, Serialize};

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

    /// Each hybrid kernel rounds its input to eight bits in its own way, so two healthy ones agree to only about 40 dB.
    pub(crate) fn for_hybrid_ops(self) -> Self {
        match self {
            Self::Model { min_snr_db, floor } => Self::Model { min_snr_db: min_snr_db.min(25.0), floor },
            other => other,
        }
    }

    /// This rule if it is one for whole models, and else their default.
    pub(crate) fn for_models(self) -> Self {
        if self.is_for_models() { self } else { Self::MODEL }
    }

    pub(crate) fn is_for_models(self) -> bool {
        matches!(self, Self::Model { .. })
    }
}

/// The user's limits on each output as a whole. Any of them replaces the case's own rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WholeLimits {
    pub min_snr_db: Option<f64>,
    pub min_cosine: Option<f64>,
    pub max_mean_error: Option<f64>,
}

impl WholeLimits {
    pub fn is_set(&self) -> bool {
        *self != Self::default()
    }
}

impl Rule {
    /// Whether the exact bounds have a say in an output with this quantization.
    pub fn asks_bounds_of(&self, quantization: Option<Quantization>) -> bool {
        quantization.is_some_and(|quantization| quantization.storage == ElementType::I16)
            && self.mode == Mode::Strict
            && self.quantized_steps.is_none()
            && !self.whole.is_set()
    }

    /// For judging one side of `diff` by the exact bounds. The user's limits are about the distance between the sides.
    pub fn for_bounds(self) -> Self {
        Self { bound_scale: self.bound_scale, half_precision: self.half_precision, ..Self::default() }
    }

    pub fn has_users_limits(&self) -> bool {
        self.rtol.or(self.atol).or(self.quantized_steps).is_some() || self.whole.is_set()
    }
}
