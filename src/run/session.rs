//! The books of one run: every case gets one result, every writer gets every event.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;

use super::Rerun;
use super::baselines::Baselines;
use super::journal::{Earlier, Journal};
use crate::exec::Observation;
use crate::expect::BaselinePolicy;
use crate::outcome::{ExitStatus, Outcome};
use crate::report::{CaseResult, CaseStart, Event, FORMAT_VERSION, Reporter, RunEnd, RunStart, Tally};
use crate::select::Plan;
use crate::util::interrupt;

#[derive(Default)]
pub struct SessionOptions {
    pub reporters: Vec<Box<dyn Reporter>>,
    pub results: Option<PathBuf>,
    pub resume: bool,
    pub baseline: Option<(PathBuf, BaselinePolicy)>,
    pub max_failures: Option<usize>,
    pub rerun: Option<Rerun>,
    /// What results depend on, by flag name.
    pub settings: std::collections::BTreeMap<String, String>,
    /// Things to tell the user as the run starts.
    pub notes: Vec<String>,
    /// Someone acts on `case_start`, so it must be out before its case begins.
    pub announce_starts: bool,
    /// Every one of [`RunStart::devices`] runs every case.
    pub each_device: bool,
}

/// A slot is a place for one result: a position in the plan, plus the plan's length times the number of
/// the device when each device runs everything.
pub struct Session<'a> {
    pub plan: &'a Plan,
    options: SessionOptions,
    start: RunStart,
    journal: Option<Journal>,
    baselines: Option<Baselines>,
    tally: Tally,
    done: Vec<bool>,
    in_flight_earlier: std::collections::BTreeMap<usize, bool>,
    sync_every_start: bool,
    /// Why the run cannot be complete.
    trouble: Option<String>,
    began: Instant,
}

impl<'a> Session<'a> {
    /// `start` describes the runtime and the devices; the rest of it is filled in here.
    pub fn start(plan: &'a Plan, mut options: SessionOptions, mut start: RunStart) -> Result<Self> {
        start.format = FORMAT_VERSION;
        start.cases = plan.len() * if options.each_device { start.devices.len() } else { 1 };
        (start.shard, start.selected, start.selection) =
            (plan.shard, plan.selected, format!("{:08x}", plan.selection));
        start.settings.append(&mut options.settings);
        start.runner = env!("CARGO_PKG_VERSION").into();
        if options.results.is_some() {
            let contents: Vec<u8> =
                plan.suites.iter().flat_map(|suite| suite.fingerprint().to_le_bytes()).collect();
            start
                .settings
                .insert("the checksum of the suites".into(), format!("{:08x}", crc32fast::hash(&contents)));
            start.boot =
                std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok().map(|id| id.trim().into());
        }
        let open_baselines =
            |(pattern, policy): &(PathBuf, _)| Baselines::open(pattern, *policy, &start, options.each_device);
        let baselines = options.baseline.as_ref().map(open_baselines).transpose()?;
        let (journal, earlier) = match &options.results {
            Some(path) => Journal::open(path, options.resume, &start)
                .map(|(journal, earlier)| (Some(journal), earlier))?,
            None => (None, Earlier::default()),
        };
        let mut notes = std::mem::take(&mut options.notes);
        notes.extend(baselines.iter().flat_map(Baselines::differences));
        let mut session = Self {
            plan,
            options,
            done: vec![false; start.cases],
            start,
            journal,
            baselines,
            tally: Tally::default(),
            in_flight_earlier: earlier.in_flight,
            sync_every_start: earlier.rebooted,
            trouble: None,
            began: Instant::now(),
        };
        session.show(&Event::RunStart(Box::new(session.start.clone())));
        notes.into_iter().for_each(|note| session.note(note));
        for case in earlier.results.into_values() {
            session.baselines.as_mut().and_then(|baselines| baselines.note(&case));
            session.count(&case);
            session.show(&Event::Case(Box::new(case)));
        }
        Ok(session)
    }

    /// The position in the plan of the case that a slot is for.
    pub fn position(&self, slot: usize) -> usize {
        slot % self.plan.len()
    }

    /// The slots that have no result yet.
    pub fn pending(&self) -> Vec<usize> {
        (0..self.done.len()).filter(|slot| !self.done[*slot]).collect()
    }

    /// The pending slots that were in flight when an earlier try ended. They should run first, and alone.
    pub fn suspects(&self) -> Vec<usize> {
        self.in_flight_earlier.keys().copied().filter(|slot| !self.done[*slot]).collect()
    }

    /// What to conclude of a case that took the run down with it while it ran alone, so that it is not tried for ever.
    pub fn lost_twice(&self, slot: usize) -> Option<Observation> {
        let message =
            "the whole run was lost twice with this case in flight, the second time while it ran alone";
        (self.in_flight_earlier.get(&slot) == Some(&true)).then(|| Observation::new(Outcome::Crash, message))
    }

    pub fn announces_starts(&self) -> bool {
        self.options.announce_starts || self.journal.is_some()
    }

    pub fn case_started(&mut self, slot: usize, alone: bool, device: Option<&str>) {
        let id = self.plan.id(self.position(slot));
        let start = CaseStart {
            suite: id.suite,
            name: id.name,
            index: slot,
            alone,
            device: device.map(String::from),
        };
        self.emit(&Event::CaseStart(start), alone || self.sync_every_start);
    }

    /// Takes a judged result. A second one for the same slot is dropped.
    pub fn case_ended(&mut self, slot: usize, mut case: CaseResult) {
        if self.done[slot] {
            return;
        }
        case.index = slot;
        if let Some(baselines) = &mut self.baselines {
            baselines.revise(&mut case);
        }
        if let Some(rerun) = self
            .options
            .rerun
            .as_ref()
            .filter(|_| case.rerun.is_none() && (case.is_red() || case.outcome != Outcome::Pass))
        {
            case.rerun = Some(rerun.line(self.plan, self.position(slot)));
        }
        // Past the limit, results that were already on their way would make the output depend on timing.
        if !self.has_failed_enough() {
            self.count(&case);
            self.emit(&Event::Case(Box::new(case)), false);
        }
    }

    pub fn note(&mut self, text: String) {
        self.emit(&Event::Note { text }, false);
    }

    /// Flushes the writers, and says whether more cases should run.
    pub fn keep_going(&mut self) -> bool {
        self.tell_reporters(|reporter| reporter.flush());
        self.trouble.is_none() && !interrupt::requested() && !self.has_failed_enough()
    }

    /// `driven` is how the driver ended.
    pub fn finish(mut self, driven: Result<()>) -> (RunEnd, ExitStatus) {
        driven.unwrap_or_else(|error| self.troubled(format!("{error:#}")));
        let is_complete = self.tally.reported == self.start.cases;
        if !is_complete && self.trouble.is_none() {
            let limit =
                format!("stopped early, after {}", crate::util::text::counted(self.tally.red, "failure"));
            self.trouble = Some(if self.has_failed_enough() { limit } else { "interrupted".into() });
        }
        let shares_cases = self.start.devices.len() > 1 && !self.options.each_device;
        match self
            .baselines
            .take()
            .map(|baselines| baselines.finish(is_complete, self.plan.is_whole && !shares_cases))
        {
            Some(Ok(notes)) => notes.into_iter().for_each(|note| self.note(note)),
            Some(Err(error)) => self.troubled(format!("{error:#}")),
            None => {}
        }
        let end = |session: &Self| {
            session.tally.end(&session.start, session.trouble.clone(), session.began.elapsed())
        };
        self.record(&Event::RunEnd(end(&self).0), true);
        self.show(&Event::RunEnd(end(&self).0));
        self.tell_reporters(|reporter| reporter.flush());
        end(&self)
    }

    fn has_failed_enough(&self) -> bool {
        self.options.max_failures.is_some_and(|limit| self.tally.red >= limit)
    }

    fn count(&mut self, case: &CaseResult) {
        self.done[case.index] = true;
        self.tally.add(case);
    }

    fn emit(&mut self, event: &Event, sync: bool) {
        self.record(event, sync);
        self.show(event);
    }

    fn record(&mut self, event: &Event, sync: bool) {
        if let Some(Err(error)) = self.journal.as_mut().map(|journal| journal.write(event, sync)) {
            // Nothing may follow a torn line, or the file could not be resumed.
            self.journal = None;
            self.troubled(format!("{error:#}"));
        }
    }

    fn show(&mut self, event: &Event) {
        self.tell_reporters(|reporter| reporter.report(event));
    }

    /// A reporter that fails is dropped, and the others still get the summary.
    fn tell_reporters(&mut self, mut tell: impl FnMut(&mut dyn Reporter) -> std::io::Result<()>) {
        let mut errors = Vec::new();
        self.options
            .reporters
            .retain_mut(|reporter| tell(&mut **reporter).map_err(|error| errors.push(error)).is_ok());
        errors.into_iter().for_each(|error| self.troubled(format!("cannot write the output: {error}")));
    }

    fn troubled(&mut self, trouble: String) {
        log::error!("{trouble}");
        self.trouble.get_or_insert(trouble);
    }
}
