//! The one function that gives a case its verdict, from everything that was observed.

use super::{BaselineEntry, BaselinePolicy, Bug, Candidate, Failure, KnownBugs};
use crate::backend::Extent;
use crate::catalogue::{Culprit, Excuse, KnownFault};
use crate::compare::Difference;
use crate::outcome::{Outcome, Phase, Verdict};
use crate::worker::{Exposure, Problem};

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
    pub exposure: &'a Exposure,
    pub delegation: Option<Extent>,
    /// Delegation was required, and the delegate did not take the whole graph.
    pub delegation_unmet: bool,
}

/// What the user expects of a case.
#[derive(Clone, Copy, Debug)]
pub struct Expected<'a> {
    pub bugs: &'a KnownBugs,
    /// There is no delegate, or what went wrong is shown to be the doing of the CPU kernels.
    pub blames_cpu: bool,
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

/// What a case is listed under.
#[derive(Clone, Copy)]
enum Listing<'a> {
    Bug(&'a Bug),
    Fault(&'a KnownFault),
}

pub fn judge(observed: &Observed, expected: &Expected) -> Judgement {
    let (by_known_bugs, listing) = against_known_bugs(observed, expected);
    let policy = expected.policy;
    let may_be_wrong = match listing {
        Some(Listing::Bug(bug)) => {
            policy.excused_by(Some(bug)).contains(&Outcome::Mismatch) && !policy.must_fail(Some(bug))
        }
        _ => policy.ignore_known_bugs && expected.masking_fault(observed).is_some(),
    };
    let was_judged = !observed.has(Outcome::Skipped)
        && !matches!(by_known_bugs, Verdict::Failed | Verdict::Flaky | Verdict::Skipped);
    let could_not_fail = may_be_wrong && was_judged;
    let (verdict, change) = match expected.baseline {
        Some((baseline, before)) => {
            // The user did not write a built-in entry, so it must not hide a change from what they recorded.
            let is_users = matches!(listing, Some(Listing::Bug(bug)) if !bug.is_builtin);
            let may_vary = expected.blames_cpu && observed.exposure.may_stray();
            let may_pass = could_not_fail || may_vary;
            against_baseline(observed, baseline, before, by_known_bugs, may_pass, is_users || may_vary)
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
        bug: listing.map(|listing| match listing {
            Listing::Bug(bug) => bug.id.clone(),
            Listing::Fault(fault) => fault.id.clone(),
        }),
        change,
    }
}

/// Each problem needs an excuse of its own, so a listed crash does not cover the wrong answer before it.
fn against_known_bugs<'a>(observed: &Observed, expected: &Expected<'a>) -> (Verdict, Option<Listing<'a>>) {
    let Expected { bugs, policy, .. } = *expected;
    if observed.problems.is_empty() {
        let bug = bugs.find(observed.candidate, None);
        let verdict = match observed.earlier {
            _ if !observed.is_excusable() => Verdict::Failed,
            [] if policy.must_fail(bug) => Verdict::UnexpectedPass,
            [] => Verdict::Ok,
            _ => Verdict::Flaky,
        };
        return (verdict, bug.map(Listing::Bug).or(expected.masking_fault(observed).map(Listing::Fault)));
    }
    let judge_one = |problem: &Problem| {
        let failure = Failure { problem, differences: observed.differences, output: observed.output };
        let bug = bugs.find(observed.candidate, (problem.outcome != Outcome::Skipped).then_some(failure));
        let (fault, is_known_refusal) = match problem.excuse.as_ref().filter(|_| bug.is_none()) {
            Some(Excuse::Fault(id)) => (expected.applicable_fault(id), false),
            Some(Excuse::Refusal) => (None, expected.blames_cpu),
            None => (None, false),
        };
        let is_ignored_invoke =
            policy.ignore_failed_invoke && problem.phase == Some(Phase::Invoke) && bug.is_none();
        let verdict = match problem.outcome {
            // A retry that ends in an excusable way must not hide the attempt that was not excused.
            _ if !observed.is_excusable() || !observed.earlier.is_empty() => Verdict::Failed,
            Outcome::Skipped => Verdict::Skipped,
            outcome if policy.excused_by(bug).contains(&outcome) => Verdict::KnownBug,
            _ if fault.is_some() && policy.ignore_known_bugs => Verdict::KnownBug,
            _ if is_known_refusal && policy.ignore_known_bugs => Verdict::Skipped,
            Outcome::Unsupported if policy.ignore_unsupported => Verdict::Skipped,
            Outcome::Error | Outcome::Unsupported if is_ignored_invoke => Verdict::Skipped,
            _ => Verdict::Failed,
        };
        (verdict, bug.map(Listing::Bug).or(fault.map(Listing::Fault)))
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
    may_pass: bool,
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
        Outcome::Pass if baseline.only_regressions || may_pass => (Verdict::Ok, changed("fixed")),
        Outcome::Pass => (Verdict::UnexpectedPass, changed("fixed")),
        Outcome::Skipped => (if passed_before { Verdict::Failed } else { verdict }, changed("no longer run")),
        _ => (
            if verdict == Verdict::KnownBug && bug_excuses_change { verdict } else { Verdict::Failed },
            changed(if passed_before { "new failure" } else { "different failure" }),
        ),
    }
}

impl Expected<'_> {
    /// A fault of the CPU kernels never excuses a delegate.
    fn applicable_fault(&self, id: &str) -> Option<&'static KnownFault> {
        KnownFault::named(id).filter(|fault| self.blames_cpu || fault.culprit != Culprit::Cpu)
    }

    fn masking_fault(&self, observed: &Observed) -> Option<&'static KnownFault> {
        self.applicable_fault(observed.exposure.masked_by.as_ref()?)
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
