//! Where expected values come from, and the flags that `diff` and `record` add to a run.

use clap::Args;
use serde::Serialize;
use tflite_generate::Pattern;

use super::inputs::InputConfig;
use super::twin::ReferenceSide;
use super::values::{Switch, heading};
use super::{ConformanceConfig, Flag, OutputPath, flags_of};
use crate::cases::InputOptions;

const DIFF_TRIALS: usize = 5;

#[derive(Clone, Default)]
pub enum Mode {
    /// Each case brings its own expected values.
    #[default]
    Check,
    /// The same, for cases that are drawn from a seed.
    Conformance(Box<ConformanceConfig>),
    /// The exact evaluator judges a bare model.
    Model(Box<InputConfig>),
    /// A second side computes them.
    Diff(Box<DiffConfig>),
    /// What the side under test computes is stored as them.
    Record(Box<RecordConfig>),
}

#[derive(Args, Clone, Serialize)]
pub struct DiffConfig {
    #[command(flatten)]
    #[serde(skip)]
    pub reference_side: ReferenceSide,
    /// Name the first op at which the sides part, and shrink it
    #[arg(long, switch = true, help_heading = heading::COMPARISON)]
    pub localize: bool,
    #[command(flatten)]
    #[serde(flatten)]
    inputs: InputConfig,
}

#[derive(Args, Clone, Serialize)]
pub struct RecordConfig {
    /// The zip to write
    #[arg(long, value_name = "ZIP", help_heading = heading::OUTPUT)]
    pub output: OutputPath,
    /// Write a case for each op, on the inputs that it gets within the model; suits quantized models
    #[arg(long = "op_by_op", switch = false, help_heading = heading::COMPARISON)]
    pub op_by_op: bool,
    #[command(flatten)]
    #[serde(flatten)]
    inputs: InputConfig,
}

impl Mode {
    pub fn conformance(&self) -> Option<&ConformanceConfig> {
        if let Self::Conformance(conformance) = self { Some(conformance) } else { None }
    }

    /// The zip that `conformance --output` writes in place of a run.
    pub fn zip_to_write(&self) -> Option<&std::path::Path> {
        Some(&self.conformance()?.output.as_ref()?.0)
    }

    pub fn cases_bring_their_answers(&self) -> bool {
        matches!(self, Self::Check | Self::Conformance(_))
    }

    pub fn subcommand(&self) -> Option<&'static str> {
        match self {
            Self::Check | Self::Model(_) => None,
            Self::Conformance(_) => Some("conformance"),
            Self::Diff(_) => Some("diff"),
            Self::Record(_) => Some("record"),
        }
    }

    /// How to make inputs for a bare model, in the modes that take one.
    pub fn input_options(&self) -> Option<InputOptions> {
        match self {
            Self::Check | Self::Conformance(_) => None,
            Self::Model(inputs) => {
                Some(InputOptions { has_patterns: true, ..inputs.options(Pattern::COUNT) })
            }
            Self::Diff(diff) => Some(diff.inputs.options(DIFF_TRIALS)),
            Self::Record(record) => Some(record.inputs.options(1)),
        }
    }

    pub(super) fn flags(&self) -> Vec<Flag> {
        match self {
            Self::Check => Vec::new(),
            Self::Conformance(conformance) => flags_of(&**conformance),
            Self::Model(inputs) => flags_of(&**inputs),
            Self::Diff(diff) => [diff.reference_side.flags(), flags_of(&**diff)].concat(),
            Self::Record(record) => flags_of(&**record),
        }
    }
}
