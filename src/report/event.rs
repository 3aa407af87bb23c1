//! The events of a run. The results file holds them as JSON, one to a line.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tflite_model::OpKind;

use super::{Cause, ComputedBy, DiffDetails, FoundFault, ModelVerdict, Untested, WrongSide};
use crate::backend::{Delegation, Extent, RuntimeInfo};
use crate::cases::select::{CaseId, Shard};
use crate::cases::{Classes, label};
use crate::catalogue::Excuse;
use crate::compare::{Difference, LargestError};
use crate::outcome::{Outcome, Phase, ProblemKind, Verdict};
use crate::verdict::{BaselineEntry, Control, Judgement, Loosening};
use crate::worker::{Exposure, Observation, Problem, Timing};

/// The version of the results format. Adding a field or an event does not change it.
pub const FORMAT_VERSION: u32 = 1;

/// The one key of [`RunStart::settings`] that is not a flag.
pub const SUITES_CHECKSUM: &str = "the checksum of the suites";

/// One thing that happened in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The first event.
    RunStart(Box<RunStart>),
    /// A case is in flight.
    CaseStart(CaseStart),
    /// A case has its verdict.
    Case(Box<CaseResult>),
    /// Something that the reader should know, which belongs to no case.
    #[non_exhaustive]
    Note {
        /// One sentence.
        text: String,
        /// A green run may have tested less than it seems to, so the summary says this too.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        warning: bool,
    },
    /// The last event. A stream without it is an incomplete run.
    RunEnd(RunEnd),
    /// The run has more results to come, as when it goes on with another seed.
    #[doc(hidden)]
    MoreCases {
        /// How many cases the run now has in all.
        cases: usize,
    },
    /// An event from a newer runner.
    #[serde(other)]
    #[doc(hidden)]
    Unknown,
}

/// What is about to be tested, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunStart {
    pub(crate) format: u32,
    /// How many results the run will have when it is complete.
    pub cases: usize,
    /// The side under test.
    pub runtime: RuntimeInfo,
    /// In `diff`, the side that it is compared with.
    #[serde(rename = "baseline_side", skip_serializing_if = "Option::is_none")]
    pub(crate) reference_side: Option<RuntimeInfo>,
    /// The first or only device.
    pub(crate) device: Device,
    /// Every device, when cases run elsewhere. Cases name theirs by [`Device::name`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) devices: Vec<Device>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shard: Option<Shard>,
    /// The cases in all shards together, and a checksum of their names.
    pub(crate) selected: usize,
    pub(crate) selection: String,
    /// What results depend on, by flag name. A run is resumed only with the same.
    pub(crate) settings: BTreeMap<String, String>,
    /// Tells a reboot from a kill when the run is resumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) boot: Option<String>,
    pub(crate) runner: String,
    /// When the run began, in UTC, such as `2026-01-31T09:30:00Z`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) started: Option<String>,
    /// The version of the generator, if it drew any of the cases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) generator: Option<u32>,
    /// In a merged file, the runs that went into it. Each case has the index of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) parts: Vec<Part>,
}

/// One of the runs in a merged file, and how it ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Part {
    pub file: String,
    pub start: RunStart,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub exit_status: u8,
    pub duration_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineUse>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<FoundFault>,
}

/// How much a run had to do with its baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineUse {
    /// The cases that the baseline listed when the run began.
    pub listed: usize,
    /// How many of those the run has a result for.
    pub compared: usize,
    /// The run rewrote the baseline, so it agrees with it by definition.
    pub updated: bool,
}

impl RunStart {
    /// Whether the rest of the run's cases are in other shards.
    pub(crate) fn is_one_shard(&self) -> bool {
        self.shard.is_some_and(|shard| shard.total > 1)
    }

    pub(crate) fn all_devices(&self) -> &[Device] {
        if self.devices.is_empty() { std::slice::from_ref(&self.device) } else { &self.devices }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Device {
    /// Unique within a run, and what `{device}` stands for.
    pub name: String,
    pub arch: String,
    pub os: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abi: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Android's build fingerprint, or the system's release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cpu_features: Vec<String>,
    pub emulated: bool,
}

/// A case that has begun.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CaseStart {
    /// Its suite.
    pub suite: String,
    /// Its name.
    pub name: String,
    pub(crate) index: usize,
    /// Nothing else is running, so if the run is lost now, this case is to blame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) alone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) device: Option<String>,
}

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

/// The totals of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunEnd {
    /// How many cases got each verdict.
    pub counts: BTreeMap<Verdict, usize>,
    /// How many had each outcome.
    pub outcomes: BTreeMap<Outcome, usize>,
    /// How many cases have no result.
    pub missing: usize,
    /// Why the run is incomplete, or red with no failed case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The text of each note that was a warning.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
    /// What the user asked for and the run did not test, if that is the `reason`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) untested: Vec<Untested>,
    /// The suites of which `diff` compared no case, if they are among those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) never_compared: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) causes: Vec<Cause>,
    /// The known faults that the library has, the worst first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) faults: Vec<FoundFault>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) models: Box<[ModelVerdict]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) baseline: Option<BaselineUse>,
    pub(crate) could_not_fail: usize,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) delegation: BTreeMap<Extent, usize>,
    pub(crate) duration_ms: u64,
    /// The exit status.
    pub exit_status: u8,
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

    /// Its classes as `key=value` or, if it has none, what its name lists.
    pub(crate) fn parameters(&self) -> Vec<&str> {
        match self.classes.is_empty() {
            true => label::parameters(&self.suite, &self.name),
            false => self.classes.parameters(),
        }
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
