//! What many failures have in common.

use serde::{Deserialize, Serialize};

use super::ComputedBy;
use crate::backend::Delegation;
use crate::outcome::Outcome;
use crate::util::text::counted;
use crate::verdict::Control;

/// The failures that shrink to one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// The same for one cause on every device and in every run.
    pub id: String,
    /// The ops of the shrunk case, in order. If there is no such case, this is the name of the suite.
    pub ops: Vec<String>,
    pub types: Vec<String>,
    pub outcome: Outcome,
    /// In `diff`, it is the reference side that is at fault.
    #[serde(rename = "on_baseline_side", skip_serializing_if = "std::ops::Not::not")]
    pub on_reference_side: bool,
    /// What a case must have in order to fail, such as `SAME padding`.
    pub needs: Vec<String>,
    /// The `index` of each failure.
    pub cases: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<String>,
    /// Why the case is not shrunk, or not wholly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// These three describe the shrunk case and its failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// Who computed it, in a run with a delegate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub computed_by: Option<ComputedBy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control: Option<Control>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Delegation>,
    /// Its name in the zip of `--save_failures`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
    /// The name of the first failure, and what the run said of it beyond its message.
    pub example: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub example_notes: Vec<String>,
}

impl Default for Cause {
    fn default() -> Self {
        Self {
            id: String::new(),
            ops: Vec::new(),
            types: Vec::new(),
            outcome: Outcome::Error,
            on_reference_side: false,
            needs: Vec::new(),
            cases: Vec::new(),
            devices: Vec::new(),
            remark: None,
            model: None,
            message: String::new(),
            output: String::new(),
            computed_by: None,
            control: None,
            delegation: None,
            saved: None,
            example: String::new(),
            example_notes: Vec::new(),
        }
    }
}

impl Cause {
    pub fn id_for(description: &str) -> String {
        format!("{:08x}", crc32fast::hash(description.as_bytes()))
    }

    /// Adds more failures with this cause. `same` is the cause as it was found for them, perhaps with another type.
    pub fn include(&mut self, cases: Vec<usize>, devices: Vec<String>, same: &Self) {
        self.cases.extend(cases);
        for (known, more) in [(&mut self.types, &same.types), (&mut self.devices, &devices)] {
            known.extend(Vec::from_iter(more.iter().filter(|item| !known.contains(item)).cloned()));
        }
        self.saved = self.saved.take().or_else(|| same.saved.clone());
    }

    /// Such as `CONV_2D (float32): mismatch in 40 cases; fails only with SAME padding`.
    pub fn headline(&self) -> String {
        let types =
            if self.types.is_empty() { String::new() } else { format!(" ({})", self.types.join(", ")) };
        let side = if self.on_reference_side { " on the reference side" } else { "" };
        let needs = needs_sentence(&self.needs).map(|needs| format!("; {needs}")).unwrap_or_default();
        format!(
            "{}{types}: {}{side} in {}{needs}",
            self.ops.join(" > "),
            self.outcome,
            counted(self.cases.len(), "case")
        )
    }
}

pub fn needs_sentence(needs: &[String]) -> Option<String> {
    let (last, others) = needs.split_last()?;
    let and = if others.is_empty() { "" } else { "and " };
    Some(format!(
        "fails only with {}{and}{last}",
        String::from_iter(others.iter().map(|need| format!("{need}, ")))
    ))
}
