//! What many failures have in common.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::model_check::explanation;
use super::{CaseResult, ComputedBy};
use crate::backend::Delegation;
use crate::outcome::{Outcome, Severity};
use crate::util::text::counted;
use crate::verdict::Control;

/// A headline counts the ops beyond this many.
const MOST_OPS_NAMED: usize = 4;

/// The failures that shrink to one case, or that share one trigger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// The same for one cause on every device and in every run.
    pub id: String,
    /// The ops of the shrunk case, in order. If there is no such case, this is the name of the suite.
    pub ops: Vec<String>,
    pub types: Vec<String>,
    pub outcome: Outcome,
    /// Older results have none; see [`severity`](Self::severity).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// What it may have in common with the causes of other ops, such as `an empty tensor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    /// Further ops that fail in the same way with that trigger.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_ops: Vec<String>,
    /// In `diff`, it is the reference side that is at fault.
    #[serde(rename = "on_baseline_side", skip_serializing_if = "std::ops::Not::not")]
    pub on_reference_side: bool,
    /// It is at one place in a user's model, which `remark` names.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_in_model: bool,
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
            severity: None,
            trigger: None,
            other_ops: Vec::new(),
            on_reference_side: false,
            is_in_model: false,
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

    /// For the failure of a model's trial, which has been explained already. The trials that fail at one op share it.
    pub fn of_model(self, case: &CaseResult) -> Self {
        let Some(check) = &case.diff.model_check else { return self };
        let culprit = case.diff.localized.as_ref().and_then(|found| found.culprit.as_ref());
        let shrunk = case.diff.shrunk.clone();
        Self {
            id: Self::id_for(&format!(
                "{} {} {:?}",
                case.suite,
                case.outcome,
                culprit.map(|culprit| culprit.index)
            )),
            ops: culprit.map_or(self.ops.clone(), |culprit| vec![culprit.op.clone()]),
            types: Vec::from_iter(
                culprit.and_then(|culprit| Some(culprit.outputs.first()?.element_type.clone())),
            ),
            severity: check.severity,
            trigger: None,
            is_in_model: true,
            remark: Some(explanation(case).join("\n")),
            needs: shrunk.as_ref().map(|shrunk| shrunk.needs.clone()).unwrap_or_default(),
            model: shrunk.as_ref().map(|shrunk| format!("shrunk to {}", shrunk.model)),
            message: shrunk.map_or(self.message.clone(), |shrunk| shrunk.message),
            ..self
        }
    }

    pub fn severity(&self) -> Severity {
        self.severity.unwrap_or(Severity::of(self.outcome, false))
    }

    /// Adds more failures with this cause. `same` is the cause as it was found for them, perhaps with another type.
    pub fn include(&mut self, cases: Vec<usize>, devices: Vec<String>, same: &Self) {
        self.cases.extend(cases);
        for (known, more) in [
            (&mut self.types, &same.types),
            (&mut self.devices, &devices),
            (&mut self.other_ops, &same.other_ops),
        ] {
            known.extend(Vec::from_iter(more.iter().filter(|item| !known.contains(item)).cloned()));
        }
        if same.severity() < self.severity() {
            (self.severity, self.trigger) = (same.severity, same.trigger.clone());
        }
        self.saved = self.saved.take().or_else(|| same.saved.clone());
    }

    /// Makes one cause of those that several ops share, and sorts them all by severity and then by size.
    /// Wrong values on ordinary data always keep their own cause, since each needs its own case.
    pub fn worst_first(causes: Vec<Self>) -> Vec<Self> {
        let mut groups = IndexMap::<_, Vec<Self>>::new();
        for (number, cause) in causes.into_iter().enumerate() {
            let shared =
                cause.trigger.as_ref().filter(|_| cause.severity() != Severity::Wrong).map(|trigger| {
                    format!(
                        "{trigger} {} {} {:?} {}",
                        cause.severity(),
                        cause.outcome,
                        cause.computed_by,
                        cause.on_reference_side
                    )
                });
            groups.entry(shared.ok_or(number)).or_default().push(cause);
        }
        let mut causes = Vec::new();
        for (shared, group) in groups {
            let ops = IndexSet::<_>::from_iter(group.iter().flat_map(Self::all_ops));
            match shared {
                Ok(shared) if ops.len() > 1 => causes.push(Self::united(Self::id_for(&shared), group, ops)),
                _ => causes.extend(group),
            }
        }
        causes.iter_mut().for_each(|cause| cause.cases.sort());
        causes.sort_by_key(|cause| (cause.severity(), Reverse(cause.cases.len())));
        causes
    }

    /// The first of `group` stands for them all.
    fn united(id: String, mut group: Vec<Self>, ops: IndexSet<String>) -> Self {
        let mut first = group.remove(0);
        for other in &group {
            first.include(other.cases.clone(), other.devices.clone(), other);
            first.needs.retain(|need| other.needs.contains(need));
        }
        first.needs.extend(first.trigger.clone().filter(|trigger| !first.needs.contains(trigger)));
        Self { id, other_ops: ops.into_iter().skip(1).collect(), ..first }
    }

    /// The ops of one graph count as one. A suite's name stands for its op.
    fn all_ops(&self) -> impl Iterator<Item = String> {
        [self.ops.join(" > ").to_uppercase()].into_iter().chain(self.other_ops.iter().cloned())
    }

    /// Its ops and their types, such as `CONV_2D (float32)`.
    pub fn subject(&self) -> String {
        if self.other_ops.is_empty() {
            let types =
                if self.types.is_empty() { String::new() } else { format!(" ({})", self.types.join(", ")) };
            return self.ops.join(" > ") + &types;
        }
        let named = Vec::from_iter(self.all_ops().take(MOST_OPS_NAMED)).join(", ");
        match (1 + self.other_ops.len()).saturating_sub(MOST_OPS_NAMED) {
            0 => named,
            more => format!("{named} and {}", counted(more, "more op")),
        }
    }

    /// What its failures need, in words.
    pub fn condition(&self) -> Option<String> {
        let edge = self
            .trigger
            .as_ref()
            .filter(|trigger| self.severity() == Severity::Edge && !self.needs.contains(trigger));
        match &self.trigger {
            Some(trigger) if !self.other_ops.is_empty() => {
                let others = Vec::from_iter(self.needs.iter().filter(|need| *need != trigger).cloned());
                Some(
                    Vec::from_iter(
                        needs_sentence(&others).into_iter().chain([format!("all have {trigger}")]),
                    )
                    .join("; "),
                )
            }
            _ => {
                let parts = Vec::from_iter(
                    needs_sentence(&self.needs)
                        .into_iter()
                        .chain(edge.map(|edge| format!("seen only with {edge}"))),
                );
                (!parts.is_empty()).then(|| parts.join("; "))
            }
        }
    }

    /// Such as `CONV_2D (float32): mismatch in 40 cases; fails only with SAME padding`.
    pub fn headline(&self) -> String {
        let side = if self.on_reference_side { " on the reference side" } else { "" };
        let condition = self.condition().map(|condition| format!("; {condition}")).unwrap_or_default();
        format!(
            "{}: {}{side} in {}{condition}",
            self.subject(),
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
