//! The one place where an outcome gets its verdict.

use super::Bug;
use crate::outcome::{Outcome, Verdict};

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub ignore_known_bugs: bool,
    pub ignore_unsupported: bool,
    /// Upstream's `--ignore_unsupported_nnapi`, under NNAPI.
    pub ignore_failed_invoke: bool,
    pub allow_flaky: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            ignore_known_bugs: true,
            ignore_unsupported: false,
            ignore_failed_invoke: false,
            allow_flaky: false,
        }
    }
}

impl Policy {
    /// Whether an entry has any effect, beyond being cited.
    pub fn honours(&self, bug: &Bug) -> bool {
        self.ignore_known_bugs || bug.always_ignore
    }
}

/// What is known of a case after its last attempt.
#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    pub outcome: Outcome,
    /// The outcomes of the attempts that failed before it.
    pub earlier: &'a [Outcome],
    pub failed_in_invoke: bool,
    /// Delegation was required, and the delegate did not take the whole graph.
    pub delegation_unmet: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    pub fails_run: bool,
    /// Its entry accepts both a pass and a wrong answer.
    pub could_not_fail: bool,
}

impl From<Verdict> for Judgement {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            fails_run: matches!(verdict, Verdict::Failed | Verdict::UnexpectedPass),
            could_not_fail: false,
        }
    }
}

pub fn judge(facts: Facts, bug: Option<&Bug>, policy: &Policy) -> Judgement {
    let listed: &[Outcome] = bug.filter(|bug| policy.honours(bug)).map_or(&[], |bug| &bug.expect);
    let must_fail = policy.ignore_known_bugs && !listed.is_empty() && !listed.contains(&Outcome::Pass);
    let verdict = match facts.outcome {
        Outcome::Skipped => Verdict::Skipped,
        _ if facts.delegation_unmet => return Verdict::Failed.into(),
        Outcome::Invalid => return Verdict::Failed.into(),
        Outcome::Pass if !facts.earlier.is_empty() => {
            let fails_run = facts.earlier.contains(&Outcome::Mismatch) && !policy.allow_flaky;
            return Judgement { fails_run, ..Verdict::Flaky.into() };
        }
        Outcome::Pass if must_fail => Verdict::UnexpectedPass,
        Outcome::Pass => Verdict::Ok,
        // A retry that ends in an excusable way must not hide the attempt that was not excused.
        _ if !facts.earlier.is_empty() => Verdict::Failed,
        outcome if listed.contains(&outcome) => Verdict::KnownBug,
        Outcome::Unsupported if policy.ignore_unsupported => Verdict::Skipped,
        Outcome::Error | Outcome::Unsupported
            if policy.ignore_failed_invoke && facts.failed_in_invoke && bug.is_none() =>
        {
            Verdict::Skipped
        }
        _ => Verdict::Failed,
    };
    let accepts_anything = !must_fail && listed.contains(&Outcome::Mismatch);
    Judgement { could_not_fail: accepts_anything && verdict != Verdict::Failed, ..verdict.into() }
}
