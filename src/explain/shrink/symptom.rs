//! The way in which a case fails.

use crate::backend::{Delegation, Extent, gist, last_words};
use crate::compare::{Difference, DifferenceKind};
use crate::outcome::{Outcome, Phase, ProblemKind};
use crate::report::CaseResult;
use crate::worker::{Observation, Problem};

#[derive(Clone, Debug, PartialEq)]
pub struct Symptom {
    pub outcome: Outcome,
    pub sign: Sign,
    /// A delegate took some of the case. If it declines a smaller one, that one tests other kernels.
    pub is_delegated: bool,
    /// Those of an exception or an assertion. They say more of a cause than its op does.
    pub last_words: Option<String>,
}

/// What tells two failures with one outcome apart. It holds no number that changes as a case shrinks.
#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    Wrong(DifferenceKind),
    Stopped { kind: Option<ProblemKind>, phase: Option<Phase>, signal: Option<String>, runtime_said: String },
    Hung,
}

impl Symptom {
    pub fn of_result(case: &CaseResult) -> Self {
        Self::new(
            &case.all_problems(),
            &case.differences,
            case.signal.as_ref(),
            case.delegation.as_ref(),
            &case.output,
        )
    }

    pub fn of(seen: &Observation) -> Self {
        Self::new(
            &seen.problems,
            &seen.differences,
            seen.signal.as_ref(),
            seen.delegation.as_ref(),
            &seen.output,
        )
    }

    /// What it may share with the failures of other ops.
    pub fn trigger(&self) -> Option<String> {
        self.last_words.as_ref().map(|words| format!("the last words \"{words}\""))
    }

    pub fn difference(&self) -> Option<DifferenceKind> {
        if let Sign::Wrong(kind) = self.sign { Some(kind) } else { None }
    }

    /// Rounding that leans to one side shows only in the mean error, so it needs many different values.
    pub fn is_biased(&self) -> bool {
        self.sign == Sign::Wrong(DifferenceKind::Rounding)
    }

    fn new(
        problems: &[Problem],
        differences: &[Difference],
        signal: Option<&String>,
        delegation: Option<&Delegation>,
        output: &str,
    ) -> Self {
        let outcome = Problem::outcome_of(problems);
        let gravest = problems.iter().find(|problem| problem.outcome == outcome);
        let sign = match (outcome, differences.first()) {
            (Outcome::Mismatch, Some(first)) => Sign::Wrong(first.kind),
            (Outcome::Timeout, _) => Sign::Hung,
            _ => Sign::Stopped {
                kind: gravest.and_then(|problem| problem.kind),
                phase: gravest.and_then(|problem| problem.phase),
                signal: signal.cloned(),
                runtime_said: gravest.map(|problem| gist(&problem.runtime_said)).unwrap_or_default(),
            },
        };
        let is_delegated = outcome != Outcome::Unsupported
            && delegation.is_some_and(|delegation| delegation.extent != Extent::None);
        Self {
            outcome,
            sign,
            is_delegated,
            last_words: last_words(output).filter(|_| outcome == Outcome::Crash),
        }
    }
}
