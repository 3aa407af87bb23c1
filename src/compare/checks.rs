//! Decides how one output is judged: by its bounds, by a limit for each value, or as one signal.

use super::rule::{Mode, Rule, Tolerance, WholeLimits};
use crate::tensor::{Bounds, ElementType, Freedom, Quantization};

/// fp16 keeps 11 bits, so an op's error is about 2⁻¹⁰ of its largest operand, even where those cancel.
/// This allows ten such roundings of the largest expected magnitude.
const HALF_PRECISION_SHARE: f64 = 0.01;
/// fp16 has 13 bits fewer than fp32, and a limit that suits fp32 would fail every model.
const HALF_PRECISION_SNR_DB: f64 = 30.0;

/// How far apart two healthy kernels may round.
const USUAL_STEPS: f64 = 4.0;
/// Upstream expects the values of the float model, from which a healthy int16 model may be a hundred steps away.
const UPSTREAM_INT16_STEPS: f64 = USUAL_STEPS * 255.0;

/// What the checks of an output depend on, besides the rule and the tolerance.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub element_type: ElementType,
    /// The output's own or, for a float, that of the tensor it was dequantized from.
    pub quantization: Option<Quantization>,
    pub origin: Origin,
    /// The bounds that came with the expected values, if the exact evaluator computed them.
    pub bounds: Option<&'a Bounds>,
}

/// Where expected values come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The spec of an op suite. For a quantized model, it holds what the float model computes.
    OpSuite,
    /// Another run of the same model.
    SameModel,
}

impl Origin {
    /// A recorded model keeps its own rule in its spec.
    pub fn of_spec(tolerance: Tolerance) -> Self {
        if tolerance.is_for_models() { Self::SameModel } else { Self::OpSuite }
    }
}

/// An output must pass each check that it has.
#[derive(Default)]
pub struct Checks<'a> {
    /// The exact bounds, and the factor that widens them.
    pub bounds: Option<(&'a Bounds, f64)>,
    pub each_value: Option<ValueLimit>,
    pub signal: Option<SignalCheck>,
}

#[derive(Clone, Copy)]
pub struct ValueLimit {
    pub slack: Slack,
    /// Infinities must match, and expected values are clamped to what a quantized tensor can hold.
    pub strict: bool,
    /// Extra slack, as a share of the largest finite expected magnitude.
    pub share_of_largest: Option<f64>,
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

#[derive(Clone, Copy)]
pub struct SignalCheck {
    pub limit: SignalLimit,
    /// A limit of zero in the output's units, by which each value's error is measured.
    pub measure: ValueLimit,
}

#[derive(Clone, Copy)]
pub enum SignalLimit {
    /// As in [`Tolerance::Model`].
    Model { min_snr_db: f64, floor: f64 },
    /// If the user has set none, it is only checked that NaN and infinities match.
    User(WholeLimits),
}

impl<'a> Checks<'a> {
    /// The user's `rule` outranks the bounds and the case's `tolerance`.
    pub fn resolve(rule: &Rule, tolerance: Tolerance, output: Output<'a>) -> Self {
        let element_type = output.element_type;
        let is_float = element_type.integer_range().is_none() && element_type != ElementType::String;
        let has_float_limit = rule.rtol.or(rule.atol).is_some();
        let replaces_bounds = (is_float && (has_float_limit || rule.whole.is_set()))
            || (output.quantization.is_some() && (rule.quantized_steps.is_some() || rule.whole.is_set()));
        let bounds = output.bounds.filter(|_| !replaces_bounds);
        let by_bounds = Self {
            bounds: bounds.map(|bounds| (bounds, rule.bound_scale.unwrap_or(1.0))),
            ..Self::default()
        };
        // Bounds grow along a graph until they allow anything, so the case's tolerance usually applies as well.
        if bounds.is_some_and(|bounds| {
            tolerance == Tolerance::Bounds || matches!(bounds.freedom, Freedom::Random(_))
        }) {
            return by_bounds;
        }

        let (slack, strict) = (slack(rule, tolerance, output), rule.mode == Mode::Strict);
        let in_steps = matches!(slack, Slack::Steps { .. });
        let is_half = rule.half_precision && is_float && !in_steps && !has_float_limit;
        let each_value =
            ValueLimit { slack, strict, share_of_largest: is_half.then_some(HALF_PRECISION_SHARE) };
        let limit = match tolerance {
            _ if !is_float && !in_steps => None,
            _ if rule.whole.is_set() => Some(SignalLimit::User(rule.whole)),
            Tolerance::Model { .. } if strict && (in_steps || has_float_limit) => {
                Some(SignalLimit::User(rule.whole))
            }
            Tolerance::Model { min_snr_db, floor } if strict => {
                let most = if rule.half_precision { HALF_PRECISION_SNR_DB } else { f64::INFINITY };
                Some(SignalLimit::Model { min_snr_db: min_snr_db.min(most), floor })
            }
            _ => None,
        };
        let Some(limit) = limit else { return Self { each_value: Some(each_value), ..by_bounds } };

        let (no_slack, keeps_value_limit) = match slack {
            Slack::Steps { quantization, .. } => (
                Slack::Steps { steps: 0.0, quantization },
                rule.quantized_steps.is_some() || !rule.whole.is_set(),
            ),
            _ => (Slack::Numpy { rtol: 0.0, atol: 0.0 }, has_float_limit),
        };
        let measure = ValueLimit { slack: no_slack, strict, share_of_largest: None };
        Self {
            each_value: keeps_value_limit.then_some(each_value),
            signal: Some(SignalCheck { limit, measure }),
            ..by_bounds
        }
    }
}

fn slack(
    rule: &Rule,
    tolerance: Tolerance,
    Output { element_type, quantization, origin, .. }: Output,
) -> Slack {
    let strict = rule.mode == Mode::Strict;
    let (rel, abs) = if tolerance == Tolerance::QuantizedOp { (0.2, 0.1) } else { (0.01, 1e-4) };
    let is_integer = element_type.integer_range().is_some();

    if let Some(quantization) = quantization.filter(|q| [q.storage, ElementType::F32].contains(&element_type))
    {
        let usual_steps = match quantization.storage {
            ElementType::I16 if !strict || origin == Origin::OpSuite => Some(UPSTREAM_INT16_STEPS),
            ElementType::I8 | ElementType::I16 => Some(USUAL_STEPS),
            ElementType::U8 if strict => Some(USUAL_STEPS),
            _ => None,
        };
        match rule.quantized_steps.or(usual_steps.filter(|_| strict || is_integer)) {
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
    if case_limits.is_some() || rule.rtol.is_some() || rule.atol.is_some() {
        let (rtol, atol) = case_limits.unwrap_or_default();
        return Slack::Numpy { rtol: rule.rtol.unwrap_or(rtol), atol: rule.atol.unwrap_or(atol) };
    }
    Slack::Upstream { rel, abs }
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
