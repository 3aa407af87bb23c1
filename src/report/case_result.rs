//! The result of one case.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tflite_model::OpKind;

use super::{ComputedBy, DiffDetails, WrongSide};
use crate::backend::Delegation;
use crate::cases::select::CaseId;
use crate::cases::{Classes, label};
use crate::catalogue::Excuse;
use crate::compare::{Difference, LargestError};
use crate::outcome::{Outcome, Phase, ProblemKind, Verdict};
use crate::verdict::{BaselineEntry, Control, Judgement, Loosening};
use crate::worker::{Exposure, Observation, Problem, Timing};

/// A case's outcome and verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// Its suite.
    pub suite: String,
    /// Its name.
    pub name: String,
    /// Its GoogleTest name.
    #[serde(default)]
    pub test: String,
    /// The choices that were made in drawing it, if it is a generated case.
    #[serde(default, skip_serializing_if = "Classes::is_empty")]
    pub(crate) classes: Classes,
    /// Its place in the run's order, from 0.
    #[serde(default)]
    pub(crate) index: usize,
    /// What was observed.
    pub outcome: Outcome,
    /// The kind of its last problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<ProblemKind>,
    /// What that means.
    pub verdict: Verdict,
    /// Whether it turns the run red.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fails_run: bool,
    /// How long it took, in microseconds.
    #[serde(default)]
    pub duration_us: u64,
    /// What went wrong; empty on a pass.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The part of its last problem's message that the runtime wrote.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) runtime_said: String,
    /// Left empty where `outcome`, `message` and `phase` are those of the case's only problem.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) problems: Vec<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) phase: Option<Phase>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) signal: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) output: String,
    #[serde(flatten)]
    pub(crate) largest: LargestError,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) differences: Vec<Difference>,
    /// Where the graph ran, if there was a delegate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Delegation>,
    /// Who computed a case that failed, in a run with a delegate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) computed_by: Option<ComputedBy>,
    /// How such a case ended without the delegate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) control: Option<Control>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) op_kinds: Vec<OpKind>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) delegation_unmet: bool,
    /// The id of the known bug that lists it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) bug: Option<String>,
    /// The tolerances that a known bug put in place of the run's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) loosened: Option<Loosening>,
    /// What the catalogue knows of its last problem, and which faults bear on it otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) excuse: Option<Excuse>,
    #[serde(default, skip_serializing_if = "Exposure::is_empty")]
    pub(crate) exposure: Exposure,
    /// What its cause says that a case needs in order to fail. This is set when results are read back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) needs: Option<String>,
    /// The ops and tensors of a generated case that is red.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) model: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) could_not_fail: bool,
    /// How it differs from the baseline file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) change: Option<String>,
    /// The attempts that failed before the last one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) attempts: Vec<Attempt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) timing: Option<Timing>,
    /// On a microcontroller, how much of its arena the case used, and the cycles of its last invoke.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) arena_bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cycles: Option<usize>,
    #[serde(flatten)]
    pub(crate) diff: Box<DiffDetails>,
    /// Nothing reads these. They are kept so that `merge` loses nothing of a newer runner's results.
    #[serde(flatten)]
    pub(crate) fields_of_newer_runners: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) device: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rerun: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) part: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub outcome: Outcome,
    /// The outcomes of its other problems.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub also: BTreeSet<Outcome>,
    pub message: String,
    pub duration_us: u64,
}

impl CaseResult {
    /// Whether it is a generated case whose op the library does not have.
    pub(crate) fn lacks_op(&self) -> bool {
        self.outcome == Outcome::Skipped && self.kind == Some(ProblemKind::MissingOp)
    }

    /// The kinds of op that it is about. A case for one op may use others to get values into and out of it.
    pub(crate) fn tested_kinds(&self) -> Vec<&OpKind> {
        let is_helper = |kind: &&OpKind| matches!(&*kind.op, "QUANTIZE" | "DEQUANTIZE");
        let (helpers, others): (Vec<_>, Vec<_>) = self.op_kinds.iter().partition(is_helper);
        match &*self.suite {
            tflite_generate::GRAPHS => self.op_kinds.iter().collect(),
            _ if others.is_empty() => helpers,
            _ => others,
        }
    }

    pub(crate) fn parameters(&self) -> Vec<&str> {
        label::parameters_of(&self.suite, &self.name, &self.classes)
    }

    /// Its largest error as a share of what was allowed, where that says how accurate a kernel is. A denormal that is
    /// flushed to zero uses up its whole bound, so the cases that hold denormals have none unless they fail.
    pub(crate) fn inaccuracy(&self) -> Option<f64> {
        let has_denormals = self.classes.get("values").is_some_and(|values| values.to_string() == "extremes");
        self.largest.share_of_bound().filter(|_| !has_denormals || self.outcome != Outcome::Pass)
    }

    /// Whether `--skip_undelegated` has left it out, or an adapter has declined it.
    pub(crate) fn is_undelegated(&self) -> bool {
        self.kind == Some(ProblemKind::Undelegated)
    }

    /// Whether it stands for a worker that died with no case, and so is in no suite.
    pub(crate) fn is_outside_cases(&self) -> bool {
        self.kind == Some(ProblemKind::OutsideCases)
    }

    /// Whether `diff` has found that only the reference side is at fault.
    pub(crate) fn is_reference_fault(&self) -> bool {
        self.diff.wrong_side == Some(WrongSide::Reference)
    }

    /// Whether it is red because of something that a kernel did.
    pub(crate) fn has_cause(&self) -> bool {
        self.verdict == Verdict::Failed
            && !matches!(self.outcome, Outcome::Pass | Outcome::Skipped | Outcome::Invalid)
    }

    /// Whether it is sure to be among the causes at the end of the run.
    pub(crate) fn is_listed_under_a_cause(&self) -> bool {
        (self.model.is_some() || self.is_reference_fault() || self.diff.model_check.is_some())
            && self.has_cause()
    }

    /// A result that has not been judged, and so fails the run.
    pub(crate) fn unjudged(id: CaseId, seen: Observation) -> Self {
        Self {
            suite: id.suite,
            name: id.name,
            test: id.test,
            classes: Classes::default(),
            index: 0,
            outcome: seen.outcome(),
            kind: seen.problems.last().and_then(|problem| problem.kind),
            excuse: seen.problems.last().and_then(|problem| problem.excuse.clone()),
            verdict: Verdict::Failed,
            fails_run: true,
            duration_us: seen.duration_us,
            message: seen.message(),
            runtime_said: seen
                .problems
                .last()
                .map(|problem| problem.runtime_said.clone())
                .unwrap_or_default(),
            phase: seen.phase(),
            problems: if seen.problems.len() > 1 { seen.problems } else { Vec::new() },
            signal: seen.signal,
            output: seen.output,
            largest: seen.largest,
            differences: seen.differences,
            delegation: seen.delegation,
            computed_by: None,
            control: None,
            op_kinds: seen.op_kinds,
            delegation_unmet: false,
            bug: None,
            loosened: None,
            exposure: seen.exposure,
            needs: None,
            model: None,
            could_not_fail: false,
            change: None,
            attempts: Vec::new(),
            timing: seen.timing,
            arena_bytes: seen.board_usage.map(|usage| usage.arena_bytes),
            cycles: seen.board_usage.and_then(|usage| usage.cycles),
            diff: Box::default(),
            fields_of_newer_runners: serde_json::Map::new(),
            device: None,
            rerun: None,
            part: None,
        }
    }

    pub(crate) fn all_problems(&self) -> Vec<Problem> {
        if self.outcome == Outcome::Pass || !self.problems.is_empty() {
            return self.problems.clone();
        }
        vec![Problem {
            outcome: self.outcome,
            kind: self.kind,
            message: self.message.clone(),
            runtime_said: self.runtime_said.clone(),
            phase: self.phase,
            excuse: self.excuse.clone(),
        }]
    }

    pub(crate) fn baseline_entry(&self) -> BaselineEntry {
        BaselineEntry::new(&self.all_problems(), self.delegation.as_ref().map(|delegation| delegation.extent))
    }

    pub(crate) fn set_judgement(&mut self, judgement: Judgement) {
        Judgement {
            verdict: self.verdict,
            fails_run: self.fails_run,
            could_not_fail: self.could_not_fail,
            bug: self.bug,
            change: self.change,
            ..
        } = judgement;
    }

    /// The verdict is checked too, because files from other programs may not have `fails_run`.
    pub(crate) fn is_red(&self) -> bool {
        self.fails_run || matches!(self.verdict, Verdict::Failed | Verdict::UnexpectedPass)
    }
}
