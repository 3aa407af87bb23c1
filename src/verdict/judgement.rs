//! The one function that gives a case its verdict, from everything that was observed.

use super::{BaselineEntry, BaselinePolicy, Bug, Candidate, Failure, KnownBugs};
use crate::backend::Extent;
use crate::compare::Difference;
use crate::outcome::{Outcome, Phase, Verdict};
use crate::worker::Problem;

/// What is known of a case after its last attempt.
#[derive(Clone, Copy)]
pub struct Observed<'a> {
    pub candidate: &'a Candidate<'a>,
    /// Empty if it passed.
    pub problems: &'a [Problem],
    pub differences: &'a [Difference],
    /// What the runtime printed.
    pub output: &'a str,
    /// The outcome of every problem of the attempts before the last.
    pub earlier: &'a [Outcome],
    pub delegation: Option<Extent>,
    /// Delegation was required, and the delegate did not take the whole graph.
    pub delegation_unmet: bool,
}

/// What the user expects of a case.
#[derive(Clone, Copy, Debug)]
pub struct Expected<'a> {
    pub bugs: &'a KnownBugs,
    pub policy: Policy,
    /// If the run has a baseline: how it is used, and its entry for this case.
    pub baseline: Option<(BaselinePolicy, Option<&'a BaselineEntry>)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub ignore_known_bugs: bool,
    pub ignore_unsupported: bool,
    /// Upstream's `--ignore_unsupported_nnapi`, under NNAPI.
    pub ignore_failed_invoke: bool,
    pub allow_flaky: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    pub fails_run: bool,
    /// It would fail the run if there were no baseline. Only such a case is retried or localized.
    pub is_unexcused: bool,
    /// Its known bug accepts both a pass and a wrong answer.
    pub could_not_fail: bool,
    /// The id of the known bug that lists it.
    pub bug: Option<String>,
    /// How it differs from the baseline.
    pub change: Option<String>,
}

pub fn judge(observed: &Observed, expected: &Expected) -> Judgement {
    let (by_known_bugs, bug) = against_known_bugs(observed, expected);
    let policy = expected.policy;
    let may_be_wrong = policy.excused_by(bug).contains(&Outcome::Mismatch) && !policy.must_fail(bug);
    let was_judged =
        !observed.has(Outcome::Skipped) && !matches!(by_known_bugs, Verdict::Failed | Verdict::Flaky);
    let could_not_fail = may_be_wrong && was_judged;
    let (verdict, change) = match expected.baseline {
        Some((baseline, before)) => {
            // The user did not write a built-in entry, so it must not hide a change from what they recorded.
            let excuses_change = bug.is_some_and(|bug| !bug.is_builtin || bug.stray_memory);
            against_baseline(observed, baseline, before, by_known_bugs, could_not_fail, excuses_change)
        }
        None => (by_known_bugs, None),
    };
    let is_red = |verdict| match verdict {
        Verdict::Flaky => observed.earlier.contains(&Outcome::Mismatch) && !policy.allow_flaky,
        other => matches!(other, Verdict::Failed | Verdict::UnexpectedPass),
    };
    Judgement {
        verdict,
        fails_run: is_red(verdict),
        is_unexcused: is_red(by_known_bugs),
        could_not_fail: could_not_fail && verdict != Verdict::Failed,
        bug: bug.map(|bug| bug.id.clone()),
        change,
    }
}

/// Each problem needs an excuse of its own, so a listed crash does not cover the wrong answer before it.
fn against_known_bugs<'a>(observed: &Observed, expected: &Expected<'a>) -> (Verdict, Option<&'a Bug>) {
    let Expected { bugs, policy, .. } = *expected;
    if observed.problems.is_empty() {
        let bug = bugs.find(observed.candidate, None);
        return match observed.earlier {
            _ if !observed.is_excusable() => (Verdict::Failed, bug),
            [] if policy.must_fail(bug) => (Verdict::UnexpectedPass, bug),
            [] => (Verdict::Ok, bug),
            _ => (Verdict::Flaky, bug),
        };
    }
    let judge_one = |problem: &Problem| {
        let failure = Failure { problem, differences: observed.differences, output: observed.output };
        let bug = bugs.find(observed.candidate, (problem.outcome != Outcome::Skipped).then_some(failure));
        let is_ignored_invoke =
            policy.ignore_failed_invoke && problem.phase == Some(Phase::Invoke) && bug.is_none();
        let verdict = match problem.outcome {
            // A retry that ends in an excusable way must not hide the attempt that was not excused.
            _ if !observed.is_excusable() || !observed.earlier.is_empty() => Verdict::Failed,
            Outcome::Skipped => Verdict::Skipped,
            outcome if policy.excused_by(bug).contains(&outcome) => Verdict::KnownBug,
            Outcome::Unsupported if policy.ignore_unsupported => Verdict::Skipped,
            Outcome::Error | Outcome::Unsupported if is_ignored_invoke => Verdict::Skipped,
            _ => Verdict::Failed,
        };
        (verdict, bug)
    };
    let each: Vec<_> = observed.problems.iter().map(judge_one).collect();
    let with = |wanted| each.iter().copied().find(|(verdict, _)| *verdict == wanted);
    with(Verdict::Failed).or(with(Verdict::KnownBug)).unwrap_or(each[0])
}

/// Only changes are red. Returns the verdict, and the change in words.
fn against_baseline(
    observed: &Observed,
    baseline: BaselinePolicy,
    before: Option<&BaselineEntry>,
    verdict: Verdict,
    could_not_fail: bool,
    bug_excuses_change: bool,
) -> (Verdict, Option<String>) {
    let now = BaselineEntry::new(observed.problems, observed.delegation);
    let before = if baseline.update { Some(&now) } else { before };
    if !observed.is_excusable() {
        return (verdict, None);
    }
    let Some(before) = before.filter(|before| before.outcome != Outcome::Skipped) else {
        let change = "new failure: the baseline does not have this case";
        return (verdict, (verdict == Verdict::Failed).then(|| change.into()));
    };
    let [extent_before, extent] = [before, &now].map(|entry| entry.delegation.unwrap_or(Extent::None));
    if matches!(now.outcome, Outcome::Pass | Outcome::Mismatch) && extent < extent_before {
        let change = format!("left its delegate: {extent_before} in the baseline, {extent} now");
        return (Verdict::Failed, Some(change));
    }
    let changed = |how: &str| Some(format!("{how}: {} in the baseline", before.outcomes_text()));
    let is_same = (before.outcome, &before.also) == (now.outcome, &now.also);
    let passed_before = before.outcome == Outcome::Pass;
    match now.outcome {
        _ if verdict == Verdict::Flaky => (verdict, None),
        Outcome::Pass if is_same => (Verdict::Ok, None),
        _ if is_same => (if verdict == Verdict::Failed { Verdict::KnownBug } else { verdict }, None),
        // A case that is listed as "may fail" is allowed to come and go.
        Outcome::Pass if baseline.only_regressions || could_not_fail => (Verdict::Ok, changed("fixed")),
        Outcome::Pass => (Verdict::UnexpectedPass, changed("fixed")),
        Outcome::Skipped => (if passed_before { Verdict::Failed } else { verdict }, changed("no longer run")),
        _ => (
            if verdict == Verdict::KnownBug && bug_excuses_change { verdict } else { Verdict::Failed },
            changed(if passed_before { "new failure" } else { "different failure" }),
        ),
    }
}

impl Observed<'_> {
    fn has(&self, outcome: Outcome) -> bool {
        self.problems.iter().any(|problem| problem.outcome == outcome)
    }

    fn is_excusable(&self) -> bool {
        !self.delegation_unmet && !self.has(Outcome::Invalid)
    }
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

    fn excused_by<'a>(&self, bug: Option<&'a Bug>) -> &'a [Outcome] {
        bug.filter(|bug| self.honours(bug)).map_or(&[], |bug| &bug.expect)
    }

    fn must_fail(&self, bug: Option<&Bug>) -> bool {
        self.ignore_known_bugs && bug.is_some_and(|bug| !bug.expect.contains(&Outcome::Pass))
    }
}
