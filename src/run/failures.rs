//! The failures of a run, from their verdicts to their causes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::config::RunConfig;
use crate::exec::Observation;
use crate::outcome::Outcome;
use crate::report::{CaseResult, Cause, text};
use crate::shrink::{Bench, Causes, Symptom};
use crate::suite::Case;
use crate::suite::write::SuiteZip;

/// Runs a smaller form of the failure with this index, and ends it after the given time.
pub type Try<'a> = &'a mut dyn FnMut(usize, &Case, Duration) -> Result<Observation>;

pub struct Failures {
    /// Those that have no cause yet, by index.
    waiting: BTreeMap<usize, Waiting>,
    finder: Causes,
    causes: Vec<Cause>,
    zip: Option<SuiteZip>,
    timeout: Duration,
    time_left: Duration,
    /// The causes of which a case has been saved whole, because no time was left to shrink it.
    saved_whole: BTreeSet<String>,
}

struct Waiting {
    symptom: Symptom,
    /// It took the whole run down, so it is never run again.
    is_fatal: bool,
    /// What is reported if it cannot be shrunk.
    unshrunk: Cause,
}

impl Failures {
    pub fn new(config: &RunConfig) -> Self {
        Self {
            waiting: BTreeMap::new(),
            finder: Causes::default(),
            causes: Vec::new(),
            zip: None,
            timeout: config.exec.timeout,
            time_left: config.shrink.time(),
            saved_whole: BTreeSet::new(),
        }
    }

    pub fn save_in(&mut self, zip: SuiteZip) -> Result<()> {
        self.zip.insert(zip).remove_old()
    }

    pub fn add(&mut self, case: &CaseResult) {
        if !case.has_cause() {
            return;
        }
        let symptom = Symptom::of_result(case);
        let kind = if case.is_baseline_fault() { "baseline" } else { &symptom.words };
        let key = format!(
            "{} {} {kind} {}",
            case.suite,
            case.outcome,
            symptom.is_delegated && !case.is_baseline_fault()
        );
        let unshrunk = Cause {
            id: Cause::id_for(&key),
            ops: vec![case.suite.clone()],
            outcome: case.outcome,
            cases: vec![case.index],
            devices: Vec::from_iter(case.device.clone()),
            model: case.model.clone(),
            message: case.message.clone(),
            output: case.output.clone(),
            on_baseline_side: case.is_baseline_fault(),
            computed_by: case.computed_by,
            delegation: case.delegation.clone(),
            example: case.name.clone(),
            example_notes: text::notes_on(case),
            ..Cause::default()
        };
        let is_fatal = matches!(case.outcome, Outcome::Crash | Outcome::Timeout) && case.phase.is_none();
        self.waiting.insert(case.index, Waiting { symptom, is_fatal, unshrunk });
    }

    /// Finds the cause of each failure so far. `load` gives the case with an index, if it is to be shrunk. An error
    /// means that the zip cannot be written.
    pub fn explain(&mut self, load: &dyn Fn(usize) -> Option<Case>, run: Try) -> Result<()> {
        let until = Instant::now() + self.time_left;
        for index in Vec::from_iter(self.waiting.keys().copied()) {
            if crate::util::interrupt::requested() {
                break;
            }
            let Waiting { symptom, is_fatal, .. } = &self.waiting[&index];
            let Some(case) = (!is_fatal).then(|| load(index)).flatten() else { continue };
            let mut bench =
                Bench { run: &mut |case, timeout| run(index, case, timeout), timeout: self.timeout, until };
            match self.finder.of(symptom, &case, &mut bench) {
                Ok((mut cause, shrunk)) => {
                    cause.saved =
                        shrunk.map(|case| self.save("shrunk", &cause, &case)).transpose()?.flatten();
                    let Cause { computed_by, on_baseline_side, .. } = self.waiting[&index].unshrunk;
                    let computed_by = computed_by.map(|own| cause.computed_by.unwrap_or(own));
                    self.include(Cause { cases: vec![index], computed_by, on_baseline_side, ..cause });
                }
                Err(why) => {
                    let mut cause = Cause {
                        remark: Some(format!("it was not shrunk: {why:#}")),
                        ..self.waiting[&index].unshrunk.clone()
                    };
                    if Instant::now() >= until && self.saved_whole.insert(cause.id.clone()) {
                        cause.saved = self.save("whole", &cause, &case)?;
                    }
                    self.waiting.entry(index).and_modify(|waiting| waiting.unshrunk = cause);
                }
            }
        }
        self.time_left = until.saturating_duration_since(Instant::now());
        self.give_up();
        self.zip.as_mut().filter(|zip| !zip.is_empty()).map_or(Ok(()), SuiteZip::save)
    }

    /// Gives the case's name in the zip. Known bugs match from the start of a name, so none matches this one.
    fn save(&mut self, prefix: &str, cause: &Cause, case: &Case) -> Result<Option<String>> {
        let Some(zip) = &mut self.zip else { return Ok(None) };
        let name = format!("{prefix}_{},cause={}", cause.ops.join(".").to_lowercase(), cause.id);
        Ok(zip.add(&name, case)?.ok().map(|()| name))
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
        self.zip.as_ref().map(SuiteZip::summary)
    }

    /// Every failure is in one of them.
    pub fn causes(&mut self) -> Vec<Cause> {
        self.give_up();
        self.causes.clone()
    }
}
