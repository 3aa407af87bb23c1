//! What `runner MODEL` has found out about a model, as data for results and as text for people.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::localized::{Culprit, Localized};
use super::{CaseResult, FoundFault, SavedFinding, Secret, Untested};
use crate::backend::{Delegation, Extent};
use crate::outcome::{Outcome, Severity};
use crate::tensor::shape_text;
use crate::util::text::counted;

const MOST_OPS_LISTED: usize = 8;

/// One trial of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelCheck {
    /// The model's place in the run, since two models may have one name.
    pub number: usize,
    /// How many ops the model has.
    pub ops: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<UnjudgedOp>,
    /// The later ops that are outside their bounds too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_wrong_ops: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_fault: Option<FoundFault>,
    /// How the failing ops end when the same library runs them in other ways.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_ways: Vec<OtherWay>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UnjudgedOp {
    pub index: usize,
    pub op: String,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherWay {
    /// The flag that chooses it, such as `--kernels=xnnpack`.
    pub flag: String,
    pub outcome: Outcome,
}

/// All the trials of one model on one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelVerdict {
    pub suite: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    pub ops: usize,
    pub trials: usize,
    pub failed_trials: usize,
    /// The ops that no trial could judge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<UnjudgedOp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Delegation>,
}

#[derive(Default)]
pub struct ModelVerdicts(IndexMap<(usize, String, Option<String>), ModelVerdict>);

impl ModelVerdicts {
    pub fn add(&mut self, case: &CaseResult) {
        let Some(check) = &case.diff.model_check else { return };
        let (suite, device) = (case.suite.clone(), case.device.clone());
        let first = ModelVerdict {
            suite: suite.clone(),
            device: device.clone(),
            ops: check.ops,
            unjudged: check.unjudged.clone(),
            ..ModelVerdict::default()
        };
        let verdict = self.0.entry((check.number, suite, device)).or_insert(first);
        verdict.trials += 1;
        verdict.failed_trials += usize::from(!matches!(case.outcome, Outcome::Pass | Outcome::Skipped));
        verdict.unjudged.retain(|op| check.unjudged.iter().any(|other| other.index == op.index));
        verdict.delegation = verdict.delegation.take().or_else(|| case.delegation.clone());
    }

    pub fn all(&self) -> Box<[ModelVerdict]> {
        self.0.values().cloned().collect()
    }

    pub fn untested(&self) -> impl Iterator<Item = Untested> {
        self.0.values().filter(|model| !model.unjudged.is_empty()).map(|model| Untested::ModelOps {
            suite: model.suite.clone(),
            device: model.device.clone(),
            ops: model.unjudged.clone(),
        })
    }
}

impl ModelVerdict {
    /// Such as `face: right in 3 trials; the delegate took 150 of 164 ops, and left PAD to the CPU`.
    pub fn line(&self) -> String {
        let (trials, place) =
            (counted(self.trials, "trial"), self.device.as_ref().map(|name| format!(" on {name}")));
        let verdict = match (self.failed_trials, self.unjudged.len()) {
            (0, 0) => format!("right in {trials}"),
            (0, unjudged) if unjudged >= self.ops => "not tested".into(),
            (0, unjudged) => format!(
                "{} of its {} are right in {trials}; the rest were not tested",
                self.ops.saturating_sub(unjudged),
                counted(self.ops, "op")
            ),
            (failed, _) => format!("fails in {failed} of {trials}"),
        };
        let share =
            self.delegation.as_ref().map(|Delegation { extent, ops, delegated_ops, cpu_ops, .. }| {
                let taken = match (extent, delegated_ops) {
                    (Extent::Full, _) => "all of it".into(),
                    (Extent::None, _) => "none of it".into(),
                    (_, Some(taken)) => format!("{taken} of {}", counted(*ops, "op")),
                    (_, None) => "part of it".into(),
                };
                let has_left = *extent == Extent::Partial && !cpu_ops.is_empty();
                let left = has_left.then(|| format!(", and left {} to the CPU", cpu_ops.join(", ")));
                format!("; the delegate took {taken}{}", left.unwrap_or_default())
            });
        format!("{}{}: {verdict}{}", self.suite, place.unwrap_or_default(), share.unwrap_or_default())
    }
}

/// Such as `MaxUnpooling2D (5 ops): the library lacks it`, for each kind and reason.
pub(super) fn unjudged_text(ops: &[UnjudgedOp]) -> String {
    let mut kinds = BTreeMap::<&str, (usize, &str)>::new();
    ops.iter().for_each(|op| kinds.entry(&op.op).or_insert((0, &op.why)).0 += 1);
    String::from_iter(
        kinds.iter().map(|(op, (count, why))| format!("\n  {op} ({}): {why}", counted(*count, "op"))),
    )
}

/// Where a model fails, which known fault that is, and what would help.
pub(super) fn explanation(case: &CaseResult) -> Vec<String> {
    let Some(check) = &case.diff.model_check else { return Vec::new() };
    let mut lines =
        Vec::from_iter(case.diff.localized.as_ref().map(|found| location_line(&case.suite, found)));
    if !check.other_wrong_ops.is_empty() {
        lines.push(format!("later ops are outside their bounds too: {}", listed(&check.other_wrong_ops)));
    }
    lines.extend(check.known_fault.as_ref().map(|FoundFault { id, title, fixed_in, .. }| {
        let state =
            fixed_in.as_ref().map_or("no release has fixed".into(), |release| format!("{release} has fixed"));
        format!("this is the known fault {id}, which {state}: {title}")
    }));
    for (is_right, verb) in [(true, "it is right with"), (false, "it is no better with")] {
        let ways = check.other_ways.iter().filter(|way| (way.outcome == Outcome::Pass) == is_right);
        let flags = Vec::from_iter(ways.map(|way| way.flag.as_str()));
        lines.extend((!flags.is_empty()).then(|| format!("{verb} {}", flags.join(" or "))));
    }
    lines.extend(case.diff.saved.as_ref().map(saved_line));
    lines
}

fn location_line(model: &str, found: &Localized) -> String {
    let Some(Culprit { op, index, outputs, .. }) = &found.culprit else {
        return format!("only the whole of {model} fails, and no part of it");
    };
    let result = outputs
        .first()
        .map(|output| format!(", whose result is {:.80?} ({})", output.name, shape_text(&output.shape)));
    let together = (!found.alone).then(|| format!("; it takes these ops together: {}", listed(&found.ops)));
    format!(
        "in {model}, at op {}, {op}{}{}",
        index.unwrap_or_default(),
        result.unwrap_or_default(),
        together.unwrap_or_default()
    )
}

fn listed(ops: &[usize]) -> String {
    let more = (ops.len() > MOST_OPS_LISTED).then(|| format!("and {} more", ops.len() - MOST_OPS_LISTED));
    Vec::from_iter(ops.iter().take(MOST_OPS_LISTED).map(usize::to_string).chain(more)).join(", ")
}

fn saved_line(SavedFinding { name, reproduces, secrets, .. }: &SavedFinding) -> String {
    let rerun = if *reproduces { "" } else { ", though by itself it does not fail again" };
    match &secrets[..] {
        [] => format!("saved as {name}{rerun}; it has none of your names, weights or inputs"),
        _ => format!("saved as {name}{rerun}; {}", secrets_sentence(secrets)),
    }
}

pub fn secrets_sentence(secrets: &[Secret]) -> String {
    let kinds = Vec::from_iter(secrets.iter().map(|secret| format!("real {secret}")));
    format!("the zip holds {}, since the failure did not show without them", kinds.join(" and "))
}
