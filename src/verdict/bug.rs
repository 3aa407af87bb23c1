//! One known bug: which cases and failures it is about, and what it expects of them.

use anyhow::{Result, anyhow};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::case_pattern::CasePattern;
use super::condition::{Condition, Environment};
use super::failure_pattern::{DifferencePattern, Failure};
use crate::compare::Rule;
use crate::outcome::Outcome;
use crate::util::text::did_you_mean;

#[derive(Clone, Debug)]
pub struct Bug {
    pub id: String,
    /// It is searched in a case's name.
    pub(super) cases: Option<Regex>,
    pub(super) pattern: CasePattern,
    pub(super) when: Vec<Condition>,
    pub(super) message: Option<Regex>,
    pub(super) difference: Option<DifferencePattern>,
    pub(super) expect: Vec<Outcome>,
    pub(super) always_ignore: bool,
    pub(super) is_builtin: bool,
    /// The fault reads memory that is not its own, so one case may end differently from run to run.
    pub stray_memory: bool,
    pub loosening: Option<Loosening>,
}

/// The tolerances that an entry gives its cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loosening {
    /// The entry's id.
    pub bug: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rtol: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub atol: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantized_steps: Option<f64>,
}

pub(super) fn outcome_named(word: &str) -> Result<Outcome> {
    let words = || Outcome::ALL.iter().map(|outcome| outcome.as_str());
    let outcome = Outcome::ALL.iter().find(|outcome| outcome.as_str() == word);
    outcome.copied().ok_or_else(|| anyhow!("\"{word}\" is not an outcome{}", did_you_mean(word, words())))
}

impl Bug {
    pub(super) fn holds(&self, environment: &Environment) -> bool {
        self.when.iter().all(|condition| condition.holds(environment))
    }

    pub fn causes(&self, outcome: Outcome) -> bool {
        self.expect.contains(&outcome)
    }

    /// Whether a failure shows what this entry describes.
    pub(super) fn explains(&self, failure: Failure) -> bool {
        // A built-in entry sees only the runtime's words, so rewording ours can never change a verdict.
        let said = if self.is_builtin { &failure.problem.runtime_said } else { &failure.problem.message };
        self.message.as_ref().is_none_or(|words| words.is_match(&format!("{said}\n{}", failure.output)))
            && self.difference.as_ref().is_none_or(|pattern| pattern.matches(failure))
    }

    /// `rule` with this entry's tolerances in place of its own.
    pub fn loosen(&self, rule: Rule) -> Rule {
        let Some(Loosening { rtol, atol, quantized_steps, .. }) = self.loosening else { return rule };
        Rule {
            rtol: rtol.or(rule.rtol),
            atol: atol.or(rule.atol),
            quantized_steps: quantized_steps.or(rule.quantized_steps),
            ..rule
        }
    }

    pub fn skips(&self) -> bool {
        self.expect == [Outcome::Skipped]
    }
}
