//! What was seen when a case ran, before it is judged.

use serde::{Deserialize, Serialize};
use tflite_model::OpKind;

use crate::backend::{BoardUsage, Delegation};
use crate::cases::Case;
use crate::compare::{Difference, LargestError};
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

    /// Any other mismatch stops the case, and so has a phase.
    fn is_of_differences(&self) -> bool {
        self.outcome == Outcome::Mismatch && self.phase.is_none()
    }

    /// The outcome of a case that has these problems.
    pub fn outcome_of(problems: &[Self]) -> Outcome {
        let occurs = |outcome: &Outcome| problems.iter().any(|problem| problem.outcome == *outcome);
        GRAVEST_FIRST.into_iter().find(occurs).unwrap_or(Outcome::Pass)
    }

    pub fn during(phase: Option<Phase>, fault: Fault) -> Self {
        let Fault { outcome, kind, message, runtime_said } = fault;
        Self { outcome, kind, message, runtime_said, phase }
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

    /// Whether an invoke wrote past an output, or changed an input.
    pub fn spoils_memory(&self) -> bool {
        self.differences.iter().any(Difference::spoils_memory)
    }

    /// Makes one problem of all the differences so far, in place of any other.
    pub(super) fn set_differences(&mut self, all: &[Difference]) {
        self.differences = all[..all.len().min(DIFFERENCES_KEPT)].to_vec();
        self.unshown_differences = Some(all.len() - self.differences.len()).filter(|count| *count > 0);
        self.problems = vec![Problem::new(Outcome::Mismatch, self.differences_text(Difference::to_string))];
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
        if self.differences.is_empty() {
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
            board_usage: self.board_usage.or(other.board_usage),
            timing: self.timing.or(other.timing),
            recorded: self.recorded.or(other.recorded),
            output: self.output + &other.output,
            duration_us: self.duration_us.max(other.duration_us),
            ..self
        }
    }
}
