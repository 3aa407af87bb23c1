//! Applies a run's expectations to each case on one device: before the case runs, and after.

use super::baselines::Baselines;
use crate::backend::{Extent, RuntimeInfo};
use crate::cases::label;
use crate::catalogue::is_newer_than;
use crate::compare::Rule;
use crate::config::{ExpectConfig, RunConfig};
use crate::outcome::{Outcome, ProblemKind};
use crate::report::{CaseResult, ComputedBy, Device};
use crate::verdict::{Bug, Candidate, Environment, Expected, KnownBugs, Observed, Policy, judge};
use crate::worker::{Observation, Problem};

pub struct Judge {
    rule: Rule,
    /// The entries whose conditions hold on this device.
    bugs: KnownBugs,
    /// With a delegate, the entries for its own faults, and those for the CPU's.
    by_culprit: Option<(KnownBugs, KnownBugs)>,
    runtime: RuntimeInfo,
    policy: Policy,
    /// Some entry skips or loosens. Few do, so most runs search the known bugs only once for each case.
    acts_before_running: bool,
}

impl Judge {
    pub fn new(config: &RunConfig, bugs: &KnownBugs, runtime: &RuntimeInfo, device: &Device) -> Self {
        let (mut rule, mut policy) = (config.compare.rule(), config.expect.policy());
        let described = [Some(&device.name), device.model.as_ref(), device.fingerprint.as_ref()];
        let environment = Environment {
            arch: device.arch.clone(),
            cpu: device.cpu_features.clone(),
            os: device.os.clone(),
            device: described.into_iter().flatten().cloned().collect::<Vec<_>>().join("\n"),
            api: runtime.api.unwrap_or(crate::backend::RuntimeApi::Interpreter).to_string(),
            kernels: runtime.kernels.clone(),
            delegate: runtime.delegate.clone().unwrap_or("none".into()),
            precision: runtime.precision.clone(),
            runtime: runtime.version.clone(),
            compare: rule.mode.to_string(),
        };
        policy.ignore_failed_invoke &= environment.delegate == "nnapi";
        rule.half_precision = runtime.is_half_precision();
        let by_culprit = runtime
            .delegate
            .is_some()
            .then(|| (bugs.of_delegate(&environment), bugs.of_cpu_beside_delegate(&environment)));
        let bugs = bugs.under(&environment);
        Self {
            rule,
            policy,
            by_culprit,
            runtime: runtime.clone(),
            acts_before_running: bugs.any_acts_before_running(),
            bugs,
        }
    }

    fn honoured_bug(&self, candidate: &Candidate) -> Option<&Bug> {
        let bugs = self.acts_before_running.then_some(&self.bugs)?;
        bugs.find(candidate, None).filter(|bug| self.policy.honours(bug))
    }

    /// What to report of a case that a known bug says not to run.
    pub fn skipped(&self, candidate: &Candidate) -> Option<Observation> {
        let bug = self.honoured_bug(candidate).filter(|bug| bug.skips())?;
        Some(Observation::new(Outcome::Skipped, format!("not run: {}", bug.id)))
    }

    pub fn rule(&self, candidate: &Candidate) -> Rule {
        self.honoured_bug(candidate).map_or(self.rule, |bug| bug.loosen(self.rule))
    }

    /// Generated cases do not depend on the library, so they may use ops that are newer than it, or tensors that its
    /// API cannot hold. Those are skipped, as are the ops that a firmware has chosen to leave out, custom ops that the
    /// library lacks, and cases beyond an op's limits that it refuses cleanly.
    pub fn skip_if_out_of_reach(&self, candidate: &Candidate, seen: &mut Observation) {
        let may_lack_op = || {
            self.runtime.board.is_some()
                || seen.op_kinds.iter().any(|kind| is_newer_than(kind, &self.runtime.version))
        };
        let Some(drawing) = &candidate.drawing else { return };
        // A case near a probe is made by blind edits, which may well pass a limit too.
        let is_near_probe = drawing.classes.get(label::FAULT).is_some() && drawing.seed.is_some();
        let may_refuse = is_near_probe || drawing.classes.may_be_refused();
        for problem in &mut seen.problems {
            match problem.kind {
                Some(ProblemKind::Undelegated | ProblemKind::AdapterMistake) => continue,
                _ if may_refuse && problem.is_refusal() => problem.kind = Some(ProblemKind::BeyondLimits),
                Some(ProblemKind::MissingOp) if may_lack_op() => {
                    problem.message.insert_str(0, "the library lacks this op, or this version of it\n")
                }
                Some(ProblemKind::ApiLimit | ProblemKind::MissingCustomOp) => {}
                _ => continue,
            }
            (problem.outcome, problem.excuse) = (Outcome::Skipped, None);
        }
    }

    /// Whether the case's verdict, or who is blamed for it, depends on a control run.
    pub fn needs_control(&self, candidate: &Candidate, seen: &Observation, is_isolated: bool) -> bool {
        let Some((_, of_cpu)) = &self.by_culprit else { return false };
        match seen.outcome() {
            Outcome::Pass | Outcome::Skipped | Outcome::Invalid => false,
            Outcome::Unsupported if self.policy.ignore_unsupported => false,
            // Without isolation, a crash on the CPU would end the whole run.
            _ => {
                is_isolated
                    || seen.has_idle_delegate()
                    || (seen.exposure.may_crash.is_empty() && !of_cpu.may_crash(candidate))
            }
        }
    }

    /// The entries that apply, and whether the CPU kernels get the blame. Under a delegate they get it only for what
    /// they are shown to have done.
    fn bugs_for(&self, candidate: &Candidate, case: &CaseResult) -> (&KnownBugs, bool) {
        let Some((of_delegate, of_cpu)) = &self.by_culprit else { return (&self.bugs, true) };
        let fails_alike = case.control.map(|control| control.fails_alike);
        let may_vary = || case.exposure.may_stray() || of_cpu.may_vary(candidate);
        match (case.delegation.as_ref().map(|delegation| delegation.extent), fails_alike) {
            // The delegate computed all of it, so only an entry that holds for any kernels can excuse it.
            (Some(Extent::Full), Some(true)) => (&self.bugs, false),
            (_, Some(true)) | (Some(Extent::None), None) => (of_cpu, true),
            (Some(Extent::None), Some(false)) if may_vary() => (of_cpu, true),
            _ => (of_delegate, false),
        }
    }

    /// Sets a result's verdict. Returns whether it is a failure that no known bug excuses.
    pub fn give_verdict(
        &self,
        candidate: &Candidate,
        case: &mut CaseResult,
        baselines: Option<&Baselines>,
    ) -> bool {
        let problems = case.all_problems();
        let earlier = case.attempts.iter().flat_map(|attempt| attempt.also.iter().chain([&attempt.outcome]));
        let observed = Observed {
            candidate,
            differences: &case.differences,
            problems: &problems,
            output: &case.output,
            exposure: &case.exposure,
            earlier: &Vec::from_iter(earlier.copied()),
            delegation: case.delegation.as_ref().map(|delegation| delegation.extent),
            delegation_unmet: case.delegation_unmet,
        };
        let baseline = baselines.map(|baselines| (baselines.policy, baselines.entry_for(case)));
        let (bugs, blames_cpu) = self.bugs_for(candidate, case);
        let judgement = judge(&observed, &Expected { bugs, blames_cpu, policy: self.policy, baseline });
        if let Some(bug) = &judgement.bug {
            log::debug!(
                "{} matches the known bug \"{bug}\"; its verdict is {}",
                case.name,
                judgement.verdict
            );
        }
        let is_unexcused = judgement.is_unexcused;
        case.set_judgement(judgement);
        case.loosened = self.honoured_bug(candidate).and_then(|bug| bug.loosening.clone());
        let is_blamed = case.has_cause() && !case.is_outside_cases();
        case.computed_by = (self.by_culprit.is_some() && is_blamed && !case.is_reference_fault())
            .then(|| ComputedBy::of(case.delegation.as_ref(), case.control));
        is_unexcused
    }
}

/// If a case had to run wholly on the delegate and did not, adds that to its problems and returns true.
/// Under `--skip_undelegated`, a case that ran wholly on the CPU becomes a skipped one. So does one that an adapter
/// declined, since no CPU stands behind an adapter.
pub fn check_delegation(expect: &ExpectConfig, case_name: &str, seen: &mut Observation) -> bool {
    if matches!(seen.outcome(), Outcome::Skipped | Outcome::Invalid) {
        return false;
    } else if !expect.requires_delegation(case_name) {
        // What the runtime or its API refuses outright has not reached the delegate either.
        let is_refused = seen.outcome() == Outcome::Unsupported;
        if seen.is_declined() {
            seen.problems.iter_mut().for_each(|problem| problem.outcome = Outcome::Skipped);
        } else if expect.skip_undelegated
            && seen.delegation.as_ref().map_or(is_refused, |delegation| delegation.extent == Extent::None)
        {
            let Observation { delegation, duration_us, op_kinds, .. } = std::mem::take(seen);
            let skipped = Problem::new(Outcome::Skipped, "the delegate took no op of it")
                .of_kind(ProblemKind::Undelegated);
            *seen = Observation { delegation, duration_us, op_kinds, ..skipped.into() };
        }
        return false;
    }
    let shortfall = match &seen.delegation {
        // A graph with no ops leaves nothing on the CPU.
        Some(delegation) if delegation.extent == Extent::Full || delegation.ops == 0 => return false,
        Some(delegation) if delegation.cpu_ops.is_empty() => {
            "the delegate did not take the whole graph".into()
        }
        Some(delegation) => format!("these ops were left on the CPU: {}", delegation.cpu_ops.join(", ")),
        None if seen.passed() => "no delegate is in use".into(),
        None => "the graph did not run on a delegate to its end".to_owned(),
    };
    let message = format!("delegation is required, and {shortfall}");
    if seen.passed() {
        seen.problems.push(Problem::new(Outcome::Unsupported, message));
    } else {
        seen.remark(&message);
    }
    true
}
