//! The failures of a run, from their verdicts to their causes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::causes_zip::{CausesZip, Draft, Failure};
use crate::backend::RuntimeInfo;
use crate::cases::{Case, Edge, label};
use crate::catalogue::KnownFault;
use crate::compare::Rule;
use crate::config::RunConfig;
use crate::explain::shrink::{Bench, Causes, Symptom};
use crate::outcome::{Outcome, ProblemKind, Severity, Verdict};
use crate::report::{CaseResult, Cause, text};
use crate::worker::Observation;

/// Runs a smaller form of the failure with this index, and ends it after the given time.
pub type Try<'a> = &'a mut dyn FnMut(usize, &Case, Duration) -> Result<Observation>;

/// Gives the case of the failure with this index.
pub type Load<'a> = &'a dyn Fn(usize) -> Option<Case>;

pub struct Failures {
    /// Those that have no cause yet, by index.
    waiting: BTreeMap<usize, Waiting>,
    finder: Causes,
    causes: Vec<Cause>,
    zip: Option<CausesZip>,
    timeout: Duration,
    time_left: Duration,
}

struct Waiting {
    symptom: Symptom,
    failure: Failure,
    /// It neither took the whole run down, nor passed on a retry, and its message does not already say all.
    may_shrink: bool,
    /// What its classes say of it, if it is a generated case.
    drawn: Option<Drawn>,
    /// What is reported if it cannot be shrunk.
    unshrunk: Cause,
}

#[derive(Clone, Copy, PartialEq)]
enum Drawn {
    Ordinary,
    With(Edge),
}

impl Drawn {
    fn of(case: &CaseResult) -> Option<Self> {
        let fault = case.classes.get(label::FAULT).and_then(|id| KnownFault::named(&id.to_string()));
        let edge = match fault {
            Some(fault) => (fault.severity == Severity::Edge).then_some(Edge::UnusualForm),
            None => Edge::of(&case.classes),
        };
        (!case.classes.is_empty()).then_some(edge.map_or(Self::Ordinary, Self::With))
    }
}

impl Waiting {
    /// The cause of its shrunk case, with the severity that this failure gives it.
    fn weigh(&self, cause: Cause) -> Cause {
        let Cause { severity, ref trigger, computed_by, control, on_reference_side, .. } = self.unshrunk;
        let is_edge = cause.severity() == Severity::Edge;
        let knows_better = match self.drawn {
            _ if cause.severity() == Severity::Refusal => self.refuses_op_or_type(),
            Some(Drawn::Ordinary) => is_edge,
            // Shrinking leaves scales as they are, so a case that it cannot tell from an ordinary one may need them.
            Some(Drawn::With(Edge::ExtremeScale | Edge::UnusualForm)) => !is_edge,
            _ => false,
        };
        let cause = if knows_better { Cause { severity, trigger: trigger.clone(), ..cause } } else { cause };
        Cause { cases: self.unshrunk.cases.clone(), computed_by, control, on_reference_side, ..cause }
    }

    fn refuses_op_or_type(&self) -> bool {
        self.unshrunk.outcome == Outcome::Unsupported
    }
}

/// What a failure may share with those of other ops, as far as is known before it is shrunk.
fn trigger_of(case: &CaseResult, drawn: Option<Drawn>, symptom: &Symptom) -> Option<String> {
    match drawn {
        _ if case.kind == Some(ProblemKind::MissingOp) => {
            Some("an op, or a version of one, that the library lacks".into())
        }
        _ if case.kind == Some(ProblemKind::DynamicShapes) => {
            Some("a shape that is found during the invoke, which the delegate does not allow".into())
        }
        _ if case.outcome == Outcome::Unsupported => Some(format!("the type {}", case.classes.get("type")?)),
        Some(Drawn::With(edge)) => Some(edge.words().into()),
        _ => symptom.trigger(),
    }
}

impl Failures {
    pub fn new(config: &RunConfig, runtime: &RuntimeInfo) -> Self {
        Self {
            waiting: BTreeMap::new(),
            finder: Causes::default(),
            causes: Vec::new(),
            zip: CausesZip::new(config, runtime),
            timeout: config.exec.timeout,
            time_left: config.shrink.time(),
        }
    }

    pub fn add(&mut self, case: &CaseResult, rule: Rule) {
        let is_flaky = case.verdict == Verdict::Flaky && case.is_red();
        let failed_attempt =
            case.attempts.iter().find(|attempt| is_flaky && attempt.outcome == Outcome::Mismatch);
        let (outcome, message) = match failed_attempt {
            Some(attempt) => (attempt.outcome, &attempt.message),
            None if case.has_cause() => (case.outcome, &case.message),
            None => return,
        };
        let symptom = Symptom::of_result(case);
        let sign = Some(&symptom.sign).filter(|_| !case.is_reference_fault());
        let drawn = Drawn::of(case);
        let (severity, trigger) =
            (Severity::of(outcome, matches!(drawn, Some(Drawn::With(_)))), trigger_of(case, drawn, &symptom));
        let key = format!(
            "{} {} {sign:?} {} {trigger:?}",
            case.suite,
            outcome,
            symptom.is_delegated && !case.is_reference_fault()
        );
        let unshrunk = Cause {
            id: Cause::id_for(&key),
            ops: vec![case.suite.clone()],
            outcome,
            severity: Some(severity),
            trigger,
            remark: is_flaky.then(|| "it was not shrunk: it passed on a retry".into()),
            cases: vec![case.index],
            devices: Vec::from_iter(case.device.clone()),
            model: case.model.clone(),
            message: message.clone(),
            output: case.output.clone(),
            on_reference_side: case.is_reference_fault(),
            computed_by: case.computed_by,
            control: case.control,
            delegation: case.delegation.clone(),
            example: case.name.clone(),
            example_notes: text::notes_on(case),
            ..Cause::default()
        }
        .of_model(case);
        let has_said_all = case.kind == Some(ProblemKind::DynamicShapes) || unshrunk.is_in_model;
        let is_fatal = matches!(case.outcome, Outcome::Crash | Outcome::Timeout) && case.phase.is_none();
        let failure =
            Failure { rule, difference: symptom.difference(), may_be_refused: case.classes.may_be_refused() };
        self.waiting.insert(
            case.index,
            Waiting {
                symptom,
                failure,
                may_shrink: !is_fatal && !is_flaky && !has_said_all,
                drawn,
                unshrunk,
            },
        );
    }

    /// How long shrinking may still take. It is zero while there is nothing to shrink.
    pub fn time_wanted(&self) -> Duration {
        if self.waiting.is_empty() { Duration::ZERO } else { self.time_left }
    }

    pub fn finish_within(&mut self, time: Duration) {
        self.time_left = self.time_left.min(time);
    }

    /// Finds the cause of each failure so far. An error means that the zip cannot be written.
    pub fn explain(&mut self, load: Load, run: Try) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        // Shrinking may be killed, so the failures are first saved as they are. `zip` then replaces that file.
        let mut zip = self.open_zip()?;
        self.add_unshrunk(&mut self.open_zip()?, load)?;
        let until = Instant::now() + self.time_left;
        // The time may run out, so it goes to the worst failures first. Among those, hangs cost most, and come last.
        // A single op comes before a graph, since it gives the plainer example.
        let mut order = Vec::from_iter(self.waiting.keys().copied());
        order.sort_by_key(|index| {
            let Waiting { unshrunk, symptom, .. } = &self.waiting[index];
            (
                unshrunk.severity(),
                symptom.outcome == Outcome::Timeout,
                unshrunk.ops == [tflite_generate::GRAPHS],
            )
        });
        for index in order {
            if crate::util::interrupt::requested() {
                break;
            }
            let waiting @ Waiting { symptom, failure, may_shrink, .. } = &self.waiting[&index];
            let Some(case) = may_shrink.then(|| load(index)).flatten() else { continue };
            let mut bench =
                Bench { run: &mut |case, timeout| run(index, case, timeout), timeout: self.timeout, until };
            match self.finder.of(symptom, &case, &mut bench) {
                Ok((cause, shrunk)) => {
                    let mut cause = waiting.weigh(cause);
                    if let Some((zip, shrunk)) = zip.as_mut().zip(shrunk) {
                        zip.add("shrunk", &mut cause, &shrunk, *failure)?;
                    }
                    self.include(cause);
                }
                Err(why) => {
                    let remark = Some(format!("it was not shrunk: {why:#}"));
                    self.waiting.entry(index).and_modify(|waiting| waiting.unshrunk.remark = remark);
                }
            }
        }
        self.time_left = until.saturating_duration_since(Instant::now());
        self.add_unshrunk(&mut zip, load)?;
        self.give_up();
        Ok(())
    }

    /// Keeps the failures that have no cause, as when the run was stopped before they could be shrunk.
    pub fn save_unshrunk(&mut self, load: Load) -> Result<()> {
        if !self.waiting.is_empty() {
            self.add_unshrunk(&mut self.open_zip()?, load)?;
            self.give_up();
        }
        Ok(())
    }

    fn open_zip(&self) -> Result<Option<Draft>> {
        self.zip.as_ref().map(CausesZip::open).transpose()
    }

    /// Adds one case for each suite and symptom among the failures that wait, and saves the zip.
    fn add_unshrunk(&mut self, zip: &mut Option<Draft>, load: Load) -> Result<()> {
        let Some(zip) = zip else { return Ok(()) };
        let mut added = BTreeSet::new();
        for (index, Waiting { unshrunk, failure, .. }) in &mut self.waiting {
            if added.insert(unshrunk.id.clone())
                && let Some(case) = load(*index)
            {
                zip.add("whole", unshrunk, &case, *failure)?;
            }
        }
        zip.save()
    }

    /// Takes a cause, of which only the failures count that wait here. Another device may have seen more, since it
    /// does not have the baseline.
    pub fn include(&mut self, cause: Cause) {
        for index in &cause.cases {
            let Some(Waiting { unshrunk, .. }) = self.waiting.remove(index) else { continue };
            let Cause { cases, devices, example, example_notes, .. } = unshrunk;
            match self.causes.iter_mut().find(|known| known.id == cause.id) {
                Some(known) => known.include(cases, devices, &cause),
                None => self.causes.push(Cause { cases, devices, example, example_notes, ..cause.clone() }),
            }
        }
    }

    /// Counts the failures that are left by their suite and their symptom.
    fn give_up(&mut self) {
        while let Some(waiting) = self.waiting.values().next() {
            self.include(waiting.unshrunk.clone());
        }
    }

    pub fn zip_summary(&self) -> Option<String> {
        Some(self.open_zip().ok()??.summary())
    }

    /// Every failure is in one of them.
    pub fn causes(&mut self) -> Vec<Cause> {
        self.give_up();
        self.causes.clone()
    }
}
