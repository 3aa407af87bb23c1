//! Applies a run's expectations to each case: before it runs, and after.

use regex::Regex;

use crate::backend::{Extent, RuntimeInfo};
use crate::compare::Rule;
use crate::exec::Observation;
use crate::expect::{Bug, Environment, Facts, KnownBugs, Policy, judge};
use crate::outcome::{Outcome, Phase, Verdict};
use crate::report::{Attempt, CaseResult, Device};
use crate::select::Plan;
use crate::util::text::shell_word;

#[derive(Clone, Debug, Default)]
pub struct Expectations {
    pub rule: Rule,
    pub bugs: KnownBugs,
    pub policy: Policy,
    pub delegation: DelegationRequirement,
    pub retries: usize,
}

/// The cases that must run wholly on the delegate.
#[derive(Clone, Debug, Default)]
pub enum DelegationRequirement {
    #[default]
    None,
    All,
    Matching(Regex),
}

impl DelegationRequirement {
    /// A regex may be written for the bare name or, as in known bugs, for `/` and the name.
    pub fn covers(&self, case_name: &str) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Matching(regex) => regex.is_match(case_name) || regex.is_match(&format!("/{case_name}")),
        }
    }
}

/// The command that runs one case again.
#[derive(Clone, Debug, Default)]
pub struct Rerun {
    /// The program, and its subcommand if any.
    pub command: Vec<String>,
    /// The paths that the run was given.
    pub paths: Vec<String>,
    pub flags: Vec<String>,
}

impl Rerun {
    pub fn line(&self, plan: &Plan, position: usize) -> String {
        let own_path = plan.suite(position).path().filter(|_| !plan.is_twin(position));
        let paths = own_path.map_or_else(|| self.paths.clone(), |path| vec![path.display().to_string()]);
        let words: Vec<_> =
            self.command.iter().chain(&paths).chain(&self.flags).map(|word| shell_word(word)).collect();
        let test = plan.id(position).test;
        format!("{} --gtest_filter='*/{}'", words.join(" "), test.rsplit('/').next().unwrap_or_default())
    }
}

/// Expectations, narrowed to one runtime on one device.
pub struct Judge<'a> {
    plan: &'a Plan,
    expectations: Expectations,
    /// Some entry skips or loosens. Few do, so most runs search the known bugs only once a case.
    acts_before_running: bool,
}

impl<'a> Judge<'a> {
    pub fn new(plan: &'a Plan, expectations: &Expectations, runtime: &RuntimeInfo, device: &Device) -> Self {
        let described = [Some(&device.name), device.model.as_ref(), device.fingerprint.as_ref()];
        let environment = Environment {
            arch: device.arch.clone(),
            cpu: device.cpu_features.clone(),
            os: device.os.clone(),
            device: described.into_iter().flatten().cloned().collect::<Vec<_>>().join("\n"),
            kernels: runtime.kernels.clone(),
            delegate: runtime.delegate.clone().unwrap_or("none".into()),
            precision: runtime.precision.clone(),
            runtime: runtime.version.clone(),
            compare: expectations.rule.mode.to_string(),
        };
        let mut expectations =
            Expectations { bugs: expectations.bugs.under(&environment), ..expectations.clone() };
        expectations.policy.ignore_failed_invoke &= environment.delegate == "nnapi";
        expectations.rule.half_precision = environment.precision == "fp16";
        Self { plan, acts_before_running: expectations.bugs.any_acts_before_running(), expectations }
    }

    fn honoured_bug(&self, position: usize) -> Option<&Bug> {
        let bugs = self.acts_before_running.then_some(&self.expectations.bugs)?;
        bugs.find(self.plan.case_name(position), None).filter(|bug| self.expectations.policy.honours(bug))
    }

    /// The result of a case that a known bug says not to run.
    pub fn skipped(&self, position: usize) -> Option<CaseResult> {
        let is_readable = self.plan.suite(position).model_kind().is_some();
        let bug = self.honoured_bug(position).filter(|bug| bug.skips() && is_readable)?;
        Some(self.conclude(
            position,
            Observation::new(Outcome::Skipped, format!("not run: {}", bug.id)),
            Vec::new(),
        ))
    }

    pub fn rule(&self, position: usize) -> Rule {
        let rule = self.expectations.rule;
        self.honoured_bug(position).map_or(rule, |bug| bug.loosen(rule))
    }

    /// Only failures that could be chance are tried again.
    pub fn wants_retry(&self, result: &CaseResult) -> bool {
        let could_be_chance =
            matches!(result.outcome, Outcome::Mismatch | Outcome::Error | Outcome::Crash | Outcome::Timeout);
        could_be_chance
            && result.verdict == Verdict::Failed
            && result.attempts.len() < self.expectations.retries
    }

    /// `attempts` are those that failed before this observation.
    pub fn conclude(&self, position: usize, observation: Observation, attempts: Vec<Attempt>) -> CaseResult {
        let name = self.plan.case_name(position);
        let mut case = CaseResult { attempts, ..CaseResult::unjudged(self.plan.id(position), observation) };
        if self.expectations.delegation.covers(name)
            && !matches!(case.outcome, Outcome::Skipped | Outcome::Invalid)
        {
            require_delegation(&mut case);
        }
        let failure = (!matches!(case.outcome, Outcome::Pass | Outcome::Skipped))
            .then(|| format!("{}\n{}", case.message, case.output));
        let bug = self.expectations.bugs.find(name, failure.as_deref());
        let earlier: Vec<Outcome> = case.attempts.iter().map(|attempt| attempt.outcome).collect();
        let facts = Facts {
            outcome: case.outcome,
            earlier: &earlier,
            failed_in_invoke: case.phase == Some(Phase::Invoke),
            delegation_unmet: case.delegation_unmet,
        };
        let judgement = judge(facts, bug, &self.expectations.policy);
        CaseResult {
            verdict: judgement.verdict,
            fails_run: judgement.fails_run,
            could_not_fail: judgement.could_not_fail,
            bug: bug.map(|bug| bug.id.clone()),
            ..case
        }
    }
}

fn require_delegation(case: &mut CaseResult) {
    let shortfall = match &case.delegation {
        // A graph with no ops leaves nothing on the CPU.
        Some(delegation) if delegation.extent == Extent::Full || delegation.ops == 0 => return,
        Some(delegation) if delegation.cpu_ops.is_empty() => {
            "the delegate did not take the whole graph".into()
        }
        Some(delegation) => format!("these ops were left on the CPU: {}", delegation.cpu_ops.join(", ")),
        None if case.outcome == Outcome::Pass => "no delegate is in use".into(),
        None => "the graph did not run on a delegate to its end".to_owned(),
    };
    case.delegation_unmet = true;
    case.message = format!("{}\ndelegation is required, and {shortfall}", case.message).trim_start().into();
    if case.outcome == Outcome::Pass {
        case.outcome = Outcome::Unsupported;
    }
}
