//! What was seen when a case ran, before it is judged.

use serde::{Deserialize, Serialize};
use tflite_model::OpKind;

use crate::backend::{BoardUsage, Delegation, Extent};
use crate::cases::Case;
use crate::catalogue::{Excuse, KnownFault};
use crate::compare::{Comparison, Difference, LargestError};
use crate::outcome::{Fault, Outcome, Phase, ProblemKind};
use crate::tensor::Value;

const DIFFERENCES_KEPT: usize = 10;

/// A worker sends two of these for each case, so what is empty is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    /// Everything that went wrong, in order. A case with none has passed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// What the user should hear of, although it does not fail the case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The signal that ended the worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// The end of what the runtime printed during a case that did not pass.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    pub duration_us: u64,
    /// How much of that went to creating the interpreter and its delegate.
    pub creation_us: u64,
    pub largest: LargestError,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    /// How many more there are than those, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unshown_differences: Option<usize>,
    /// The lines that were added to the text of the differences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Delegation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub op_kinds: Vec<OpKind>,
    #[serde(skip_serializing_if = "Exposure::is_empty")]
    pub exposure: Exposure,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub board_usage: Option<BoardUsage>,
    /// For [`Task::Record`](super::Task::Record): the case, expecting what this side computed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Case>,
    /// For a mismatch in a case that was made during the run: the value of each output that the case expects.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub computed: Vec<Value>,
}

/// The known faults that bear on a case even if it passes, by their ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exposure {
    /// It has the triggers of these, which may crash.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub may_crash: Vec<String>,
    /// This one would excuse any values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masked_by: Option<String>,
}

impl Exposure {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn crashing_faults(&self) -> impl Iterator<Item = &'static KnownFault> {
        self.may_crash.iter().filter_map(|id| KnownFault::named(id))
    }

    /// Whether the case may have touched memory that is not its own.
    pub fn may_stray(&self) -> bool {
        self.crashing_faults().any(KnownFault::strays)
    }
}

/// One thing that went wrong. A case can have several, such as a wrong answer and then a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ProblemKind>,
    pub message: String,
    /// The part of the message that the runtime wrote.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub runtime_said: String,
    /// Where it stopped the case, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    /// What the catalogue knows of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excuse: Option<Excuse>,
}

/// The time of an invoke alone, after warming up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub runs: usize,
    pub min_us: f64,
    pub median_us: f64,
    pub p90_us: f64,
}

/// Of several problems, the one that comes first here gives the case its outcome.
const GRAVEST_FIRST: [Outcome; 7] = {
    use Outcome::*;
    [Invalid, Crash, Timeout, Error, Mismatch, Unsupported, Skipped]
};

impl Problem {
    pub fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self::during(None, Fault::new(outcome, message))
    }

    pub fn of_kind(self, kind: ProblemKind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Whether the runtime said no, before it claimed to have computed anything.
    pub fn is_refusal(&self) -> bool {
        match self.outcome {
            Outcome::Unsupported => true,
            Outcome::Error => matches!(self.phase, Some(Phase::Load | Phase::Prepare | Phase::Invoke)),
            _ => false,
        }
    }

    /// Any other mismatch stops the case, and so has a phase.
    pub(super) fn is_of_differences(&self) -> bool {
        self.outcome == Outcome::Mismatch && self.phase.is_none()
    }

    /// The outcome of a case that has these problems.
    pub fn outcome_of(problems: &[Self]) -> Outcome {
        let occurs = |outcome: &Outcome| problems.iter().any(|problem| problem.outcome == *outcome);
        GRAVEST_FIRST.into_iter().find(occurs).unwrap_or(Outcome::Pass)
    }

    pub fn during(phase: Option<Phase>, fault: Fault) -> Self {
        let Fault { outcome, kind, message, runtime_said, .. } = fault;
        Self { outcome, kind, message, runtime_said, phase, excuse: None }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.outcome, self.message)
    }
}

impl From<Problem> for Observation {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}

impl Observation {
    pub fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Problem::new(outcome, message).into()
    }

    /// For outputs that were `computed` earlier, and compared here.
    pub fn of_comparison(comparison: &Comparison, computed: Vec<Value>) -> Self {
        let mut seen = Self { largest: comparison.largest, computed, ..Self::default() };
        if !comparison.differences.is_empty() {
            seen.set_differences(&comparison.differences);
        }
        seen
    }

    pub fn passed(&self) -> bool {
        self.problems.is_empty()
    }

    pub fn outcome(&self) -> Outcome {
        Problem::outcome_of(&self.problems)
    }

    /// Whether the library has no kernel for one of the case's ops.
    pub fn lacks_op(&self) -> bool {
        let is_missing = |kind| matches!(kind, ProblemKind::MissingOp | ProblemKind::MissingCustomOp);
        self.problems.iter().filter_map(|problem| problem.kind).any(is_missing)
    }

    pub fn lacks_custom_op(&self) -> bool {
        self.problems.iter().any(|problem| problem.kind == Some(ProblemKind::MissingCustomOp))
    }

    /// Whether there is a delegate, and it has left every op to the CPU.
    pub fn has_idle_delegate(&self) -> bool {
        self.delegation.as_ref().is_some_and(|delegation| delegation.extent == Extent::None)
    }

    /// Whether an invoke wrote past an output, or changed an input.
    pub fn spoils_memory(&self) -> bool {
        self.differences.iter().any(|difference| difference.kind.spoils_memory())
    }

    /// Makes one problem of all the differences so far, in place of any other.
    pub(super) fn set_differences(&mut self, all: &[Difference]) {
        // What no known fault explains comes first, so that it is always shown.
        let (known, new): (Vec<_>, Vec<_>) =
            all.iter().partition(|difference| difference.known_fault.is_some());
        self.differences = new.into_iter().chain(known).take(DIFFERENCES_KEPT).cloned().collect();
        self.unshown_differences = Some(all.len() - self.differences.len()).filter(|count| *count > 0);
        let excuse = self.differences.first().and_then(|first| first.known_fault.clone()).map(Excuse::Fault);
        self.problems = vec![Problem {
            excuse,
            ..Problem::new(Outcome::Mismatch, self.differences_text(Difference::to_string))
        }];
    }

    /// Whether an adapter has declined the case, and nothing else is wrong.
    pub fn is_declined(&self) -> bool {
        matches!(&self.problems[..], [Problem { kind: Some(ProblemKind::Undelegated), .. }])
    }

    /// Adds the fault that has stopped the case.
    pub(super) fn stop(&mut self, phase: Option<Phase>, mut fault: Fault) {
        self.signal = self.signal.take().or(fault.signal.take());
        self.problems.push(Problem::during(phase, fault));
    }

    /// A worker that has died cannot say which known fault that was, so this goes by what it had told before.
    pub(super) fn excuse_crash(mut self) -> Self {
        let fault =
            self.exposure.crashing_faults().find(|fault| fault.explains_death(self.signal.as_deref()));
        let death =
            self.problems.last_mut().filter(|last| matches!(last.outcome, Outcome::Crash | Outcome::Timeout));
        if let Some((death, fault)) = death.zip(fault) {
            death.excuse = Some(Excuse::Fault(fault.id.clone()));
        }
        self.excuse_corruption();
        self
    }

    pub(super) fn excuse_corruption(&mut self) {
        let Some(fault) = self.exposure.crashing_faults().find(|fault| fault.corrupts()) else { return };
        for problem in &mut self.problems {
            // The case was sound until the kernel wrote over it.
            if problem.outcome == Outcome::Invalid {
                problem.outcome = Outcome::Crash;
            }
            problem.excuse.get_or_insert_with(|| Excuse::Fault(fault.id.clone()));
        }
    }

    /// Whether it has failed, and the catalogue knows of every problem.
    pub fn is_excused(&self) -> bool {
        !self.passed() && self.problems.iter().all(|problem| problem.excuse.is_some())
    }

    /// Describes the differences with two sides' names in place of "got" and "expected".
    pub fn name_sides(&mut self, tested: &str, reference: &str) {
        let text = self.differences_text(|difference| difference.between(tested, reference));
        if let Some(problem) = self
            .problems
            .iter_mut()
            .find(|problem| problem.is_of_differences())
            .filter(|_| !self.differences.is_empty())
        {
            problem.message = text;
            problem.message.extend(self.remarks.iter().map(|line| format!("\n{line}")));
        }
    }

    fn differences_text(&self, describe: impl Fn(&Difference) -> String) -> String {
        let more = self.unshown_differences.map(|count| format!("and {count} more"));
        Vec::from_iter(self.differences.iter().map(describe).chain(more)).join("\n")
    }

    /// Where the case stopped, if it did not run to its end.
    pub fn phase(&self) -> Option<Phase> {
        self.problems.iter().rev().find_map(|problem| problem.phase)
    }

    /// The text of every problem.
    pub fn message(&self) -> String {
        Vec::from_iter(self.problems.iter().map(|problem| problem.message.as_str())).join("\n")
    }

    /// Adds a line to the text of the last problem.
    pub fn remark(&mut self, line: &str) {
        if let Some(problem) = self.problems.last_mut() {
            problem.message += &format!("\n{line}");
            self.remarks.extend(problem.is_of_differences().then(|| line.into()));
        }
    }

    /// Adds what another interpreter of the same case ran into, or how its worker then died.
    pub fn and(mut self, mut other: Self) -> Self {
        let is_news =
            |seen: &Self| seen.differences.iter().any(|difference| difference.known_fault.is_none());
        if self.differences.is_empty() || (is_news(&other) && !is_news(&self)) {
            self.problems.retain(|problem| !problem.is_of_differences() || self.differences.is_empty());
            (self.differences, self.computed) = (other.differences, other.computed);
            (self.unshown_differences, self.remarks) = (other.unshown_differences, other.remarks);
        } else if !other.differences.is_empty() {
            // The wrong values of one interpreter are enough to show.
            other.problems.retain(|problem| problem.outcome != Outcome::Mismatch);
        }
        other.problems.retain(|problem| !self.problems.contains(problem));
        self.problems.extend(other.problems);
        self.largest.include(other.largest);
        Self {
            signal: self.signal.or(other.signal),
            delegation: self.delegation.or(other.delegation),
            op_kinds: if self.op_kinds.is_empty() { other.op_kinds } else { self.op_kinds },
            exposure: if self.exposure.is_empty() { other.exposure } else { self.exposure },
            board_usage: self.board_usage.or(other.board_usage),
            timing: self.timing.or(other.timing),
            recorded: self.recorded.or(other.recorded),
            output: self.output + &other.output,
            duration_us: self.duration_us.max(other.duration_us),
            creation_us: self.creation_us.max(other.creation_us),
            ..self
        }
    }
}
