//! Runs edited cases, and keeps the smallest one that fails in the same way.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};

use super::need::{Need, in_words};
use super::severity::classify;
use super::symptom::Symptom;
use crate::cases::Case;
use crate::cases::editable::Subject;
use crate::outcome::{Outcome, Severity};
use crate::tensor::Tensor;
use crate::worker::Observation;

/// A try that hangs costs its whole deadline, so while a hang is shrunk, the deadline is divided by this. The final
/// case is confirmed with the whole deadline.
const DEADLINE_DIVISOR: u32 = 10;
const SHORTEST_DEADLINE: Duration = Duration::from_millis(200);

/// An error of this many times its bound is beyond doubt.
const CLEAR_ERROR_RATIO: f64 = 10.0;

/// Where cases are tried.
pub struct Bench<'a> {
    /// Runs a case, and ends it after the given time.
    pub run: &'a mut dyn FnMut(&Case, Duration) -> Result<Observation>,
    /// The run's deadline for one case.
    pub timeout: Duration,
    /// No try starts after this.
    pub until: Instant,
}

pub struct Shrunk {
    pub case: Case,
    pub seen: Observation,
    /// It ran out of time, so the case may not be the smallest, and its needs are not known.
    pub is_cut_short: bool,
    pub(super) subject: Subject,
    pub(super) needs: Vec<Need>,
}

impl Shrunk {
    pub fn needs(&self) -> Vec<String> {
        in_words(&self.needs)
    }

    pub fn severity(&self) -> Severity {
        classify(self.seen.outcome(), &self.subject, &self.needs).0
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trial {
    /// It fails in the same way, and is now the smallest case.
    Fails,
    Passes,
    /// It is not valid, or it fails in another way.
    Unknown,
}

pub(super) struct Search<'a, 'b> {
    bench: &'a mut Bench<'b>,
    pub symptom: Symptom,
    pub best: Subject,
    case: Case,
    seen: Observation,
    /// A case that fails only just would convince nobody, and might pass on the next device.
    least_error_ratio: f64,
    /// What the present round has found.
    pub needs: Vec<Need>,
    /// The options that are needed, by their op's result and their name. These last from round to round, since in
    /// a smaller case the simpler option may not be valid.
    pub needed_options: BTreeMap<(usize, &'static str), Need>,
    /// An op whose kind does not matter may become another, so that failures with one cause look alike.
    pub uses_stand_ins: bool,
    /// How many edits have been kept.
    edits: usize,
}

/// Shrinking only explains a failure, so a bug in it must not end the run.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("it panicked, which is a bug in the runner")))
}

impl<'a, 'b> Search<'a, 'b> {
    /// Runs the case once more, against the exact values.
    pub fn start(
        mut subject: Subject,
        outcome: Outcome,
        checks_bias: bool,
        bench: &'a mut Bench<'b>,
    ) -> Result<Self> {
        ensure!(Instant::now() < bench.until, "the time was up; --shrink_time gives more");
        let outputs = subject.evaluate()?;
        let case = subject.case(outputs, checks_bias)?;
        let mut seen = bench.try_case(&case, outcome)?;
        // An earlier case may have spoilt the worker's memory. The next try gets a new worker.
        if seen.outcome() == Outcome::Crash && outcome != Outcome::Crash {
            seen = bench.try_case(&case, outcome)?;
        }
        if seen.outcome() != outcome {
            bail!("run again and judged by the exact values, it ends in {}", seen.outcome());
        }
        Ok(Self {
            bench,
            symptom: Symptom::of(&seen),
            least_error_ratio: seen
                .largest
                .error_ratio
                .filter(|ratio| *ratio > 1.0 && outcome == Outcome::Mismatch)
                .map_or(0.0, |ratio| ratio.sqrt().min(CLEAR_ERROR_RATIO)),
            best: subject,
            case,
            seen,
            needs: Vec::new(),
            needed_options: BTreeMap::new(),
            uses_stand_ins: true,
            edits: 0,
        })
    }

    pub fn is_late(&self) -> bool {
        Instant::now() >= self.bench.until || crate::util::interrupt::requested()
    }

    /// Runs an edited case, and keeps it if it fails in the same way. `None` stands for an edit that cannot be made.
    pub fn attempt(&mut self, candidate: Option<Subject>) -> Result<Trial> {
        let Some(mut candidate) = candidate.filter(|subject| !self.is_late() && *subject != self.best) else {
            return Ok(Trial::Unknown);
        };
        let outputs =
            candidate.evaluate().ok().filter(|outputs| !self.brings_new_trouble(&candidate, outputs));
        let Some(case) = outputs.and_then(|outputs| candidate.case(outputs, self.symptom.is_biased()).ok())
        else {
            return Ok(Trial::Unknown);
        };
        let seen = self.bench.try_case(&case, self.symptom.outcome)?;
        if Symptom::of(&seen) != self.symptom {
            return Ok(if seen.passed() { Trial::Passes } else { Trial::Unknown });
        }
        if seen.largest.error_ratio.is_some_and(|ratio| ratio < self.least_error_ratio) {
            return Ok(Trial::Unknown);
        }
        (self.best, self.case, self.seen, self.edits) = (candidate, case, seen, self.edits + 1);
        Ok(Trial::Fails)
    }

    /// As [`attempt`](Self::attempt), and notes `need` if the case passes without it.
    pub fn attempt_without(&mut self, need: Need, candidate: Option<Subject>) -> Result<Trial> {
        let trial = self.attempt(candidate)?;
        self.needs.extend((trial == Trial::Passes).then_some(need));
        Ok(trial)
    }

    /// Empty tensors and infinite results have faults of their own, so an edit must not bring them in.
    fn brings_new_trouble(&self, candidate: &Subject, outputs: &[Vec<Tensor>]) -> bool {
        let empty_axes =
            |subject: &Subject| subject.shapes().flatten().filter(|length| **length == 0).count();
        let is_finite = |tensor: &Tensor| tensor.reals().iter().all(|value| value.is_finite());
        let was_finite =
            || self.case.expected_values().filter_map(|(_, value)| value.as_tensor()).all(is_finite);
        empty_axes(candidate) > empty_axes(&self.best)
            || (!outputs.iter().flatten().all(is_finite) && was_finite())
    }

    /// Repeats `round` until it changes nothing. So the needs that are left are those of the smallest case.
    pub fn repeat(&mut self, round: fn(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            let edits = self.edits;
            self.needs.clear();
            round(self)?;
            if self.edits == edits {
                return Ok(());
            }
        }
    }

    /// Confirms the smallest case, and gathers what it needs.
    pub fn conclude(mut self) -> Result<Shrunk> {
        let is_cut_short = self.is_late();
        // A fault that comes and goes can lead the search astray.
        if self.edits > 0 && !crate::util::interrupt::requested() {
            self.seen = (self.bench.run)(&self.case, self.bench.timeout)?;
        }
        if Symptom::of(&self.seen) != self.symptom {
            bail!("it does not fail every time");
        }
        let is_in_use = |((result, _), _): &((usize, _), Need)| self.best.maker(*result).is_some();
        let options = self.needed_options.into_iter().filter(is_in_use).map(|(_, need)| need);
        let needs = if is_cut_short { Vec::new() } else { self.needs.into_iter().chain(options).collect() };
        Ok(Shrunk { case: self.case, seen: self.seen, is_cut_short, subject: self.best, needs })
    }
}

impl Bench<'_> {
    fn try_case(&mut self, case: &Case, sought: Outcome) -> Result<Observation> {
        let short = (self.timeout / DEADLINE_DIVISOR).max(SHORTEST_DEADLINE).min(self.timeout);
        (self.run)(case, if sought == Outcome::Timeout { short } else { self.timeout })
    }
}
