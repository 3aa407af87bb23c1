//! What `diff` and `runner MODEL` add to the result of a case.

use serde::{Deserialize, Serialize};

use super::{Localized, ModelCheck};
use crate::compare::LargestError;
use crate::outcome::{Severity, named_enum};
use crate::worker::Timing;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DiffDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong_side: Option<WrongSide>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub localized: Option<Localized>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub op_by_op: Option<OpByOp>,
    /// The outputs differ only because healthy rounding fell on either side of a choice, such as an ARG_MAX.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub choices_differ: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shrunk: Option<ShrunkFinding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<SavedFinding>,
    /// The kernels that computed the expected values, where the reference kernels lack an op.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<String>,
    #[serde(rename = "baseline_timing", skip_serializing_if = "Option::is_none")]
    pub reference_timing: Option<Timing>,
    /// Both sides gave only empty outputs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub empty_outputs: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_check: Option<ModelCheck>,
}

impl DiffDetails {
    /// A name for the op at fault, such as `op12=DIV`.
    pub fn culprit_label(&self) -> Option<String> {
        let culprit = self.localized.as_ref()?.culprit.as_ref()?;
        Some(format!("op{}={}", culprit.index?, culprit.op))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WrongSide {
    Tested,
    #[serde(rename = "baseline")]
    Reference,
    Both,
    /// Both are within the exact bounds, although they are further apart than the case's rule allows.
    Neither,
    #[serde(other)]
    Unknown,
}

/// How the ops fared when each was judged alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpByOp {
    pub agreeing_ops: usize,
    #[serde(flatten)]
    pub largest: LargestError,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShrunkFinding {
    pub needs: Vec<String>,
    pub model: String,
    /// How the shrunk case fails.
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedFinding {
    /// Its name in the zip of `--save_failures`.
    pub name: String,
    pub model_bytes: usize,
    /// Read back from the zip, it fails in the same way.
    pub reproduces: bool,
    /// What it holds of a user's model, because it does not fail without that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<Secret>,
}

named_enum! {
    /// What the owner of a model may not want to give away.
    Secret {
        /// Those of its tensors and variables.
        Names = "names",
        /// Its constants.
        Weights = "weights",
        /// Those of `--input`, and what the model has computed from them.
        Inputs = "inputs",
    }
}
