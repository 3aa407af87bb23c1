//! Keeps track of one run, so that every case gets one result.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tflite_model::Graph;

use super::baselines::Baselines;
use super::compared::Compared;
use super::description::describe_run;
use super::failures::Failures;
use super::incidents::Reported;
use super::journal::Journal;
use super::judge::{Judge, check_delegation};
use super::previous::PreviousRun;
use super::probes::Probes;
use super::setup::Setup;
use super::skips::Skips;
use super::writers::Writers;
use crate::cases::generated::describe_model;
use crate::cases::select::Plan;
use crate::compare::Rule;
use crate::config::{ConformanceConfig, InputPath, Mode, OutputPath, RunConfig};
use crate::outcome::{Outcome, Verdict};
use crate::report::{CaseResult, CaseStart, Event, FoundFault, Reach, RunStart, Tally, Untested};
use crate::util::interrupt;
use crate::verdict::Candidate;
use crate::worker::{Incident, Observation};

/// A slot is a place for one result. It is a position in the plan, plus the plan's length times the device's
/// number if every device runs every case.
pub struct Session<'a> {
    pub config: &'a RunConfig,
    pub plan: Plan,
    /// With `--duration`, how many cases the plans before this one had.
    pub(super) earlier_cases: usize,
    pub(super) setup: Setup,
    pub(super) start: RunStart,
    /// One for each device.
    pub(super) judges: Vec<Judge>,
    pub(super) writers: Writers,
    pub(super) baselines: Option<Baselines>,
    pub(super) previous: PreviousRun,
    pub(super) tally: Tally,
    pub(super) skips: Skips,
    pub(super) probes: Probes,
    /// The known faults that other devices have found, or that spoil a model.
    pub(super) faults_in_results: BTreeSet<FoundFault>,
    pub(super) failures: Failures,
    done: Vec<bool>,
    pub(super) reach: Reach,
    pub(super) compared: Compared,
    /// The device and the name of each result that belongs to no case.
    outside_cases: HashSet<(Option<String>, String)>,
    /// Notes and warnings that have been given, so that none is repeated.
    notes_given: HashSet<String>,
    began: Instant,
    pub(super) has_run_out_of_time: bool,
}

impl<'a> Session<'a> {
    /// `devices` describes the runtime and the device, for each device that will run cases.
    pub fn start(
        config: &'a RunConfig,
        plan: &Plan,
        mut setup: Setup,
        devices: Vec<RunStart>,
    ) -> Result<Self> {
        ensure!(
            !config.expect.skip_undelegated || devices.iter().all(|start| start.runtime.delegate.is_some()),
            "--skip_undelegated needs a delegate or an accelerator; choose one, or leave the flag out"
        );
        let judges = devices
            .iter()
            .map(|start| Judge::new(config, &setup.bugs, &start.runtime, &start.device))
            .collect();
        let failures =
            Failures::new(config, &devices.first().map(|start| start.runtime.clone()).unwrap_or_default());
        let start = describe_run(config, plan, &setup, devices);
        let open_baselines = |pattern: &InputPath| {
            Baselines::open(&pattern.resolved(), config.baseline.policy()?, &start, setup.each_device)
        };
        let mut baselines = config.baseline.baseline.as_ref().map(open_baselines).transpose()?;
        let open_journal = |path: &OutputPath| Journal::open(&path.0, config.output.resume, &start);
        let (journal, previous) = config.output.results.as_ref().map(open_journal).transpose()?.unzip();
        let mut notes = std::mem::take(&mut setup.notes);
        notes.extend(baselines.iter().flat_map(Baselines::differences));
        let drawn = config.mode.conformance().map(ConformanceConfig::wanted);
        setup.untested.extend(
            baselines.iter_mut().flat_map(|baselines| baselines.find_missing_cases(plan, drawn.as_ref())),
        );
        let mut session = Self {
            config,
            plan: plan.clone(),
            earlier_cases: 0,
            writers: Writers::new(journal, std::mem::take(&mut setup.reporters)),
            setup,
            done: vec![false; start.cases],
            reach: Reach::new(&start),
            failures,
            start,
            judges,
            baselines,
            previous: previous.unwrap_or_default(),
            tally: Tally::default(),
            skips: Skips::default(),
            probes: Probes::new(config),
            faults_in_results: BTreeSet::new(),
            compared: Compared::default(),
            outside_cases: HashSet::new(),
            notes_given: HashSet::new(),
            began: Instant::now(),
            has_run_out_of_time: false,
        };
        session.writers.show(&Event::RunStart(Box::new(session.start.clone())));
        notes.into_iter().for_each(|text| session.note(text));
        let warnings = std::mem::take(&mut session.previous.warnings);
        warnings.into_iter().for_each(|text| session.warn(text));
        for case in std::mem::take(&mut session.previous.results).into_values() {
            if case.is_outside_cases() {
                let cases = session.make_room_for(&case);
                session.writers.show(&cases);
            }
            session.count(&case);
            session.writers.show(&Event::Case(Box::new(case)));
        }
        Ok(session)
    }

    /// The position in the plan of the case that a slot is for.
    pub fn position(&self, slot: usize) -> usize {
        slot % self.plan.len()
    }

    fn case_name(&self, slot: usize) -> &str {
        self.plan.case_name(self.position(slot))
    }

    fn candidate(&self, slot: usize) -> Candidate<'_> {
        Candidate::in_plan(&self.plan, self.position(slot))
    }

    pub fn rule(&self, slot: usize) -> Rule {
        self.judges[0].rule(&self.candidate(slot))
    }

    pub fn cases_left(&self) -> usize {
        self.start.cases - self.tally.reported
    }

    /// The slots that have no result yet, in one device's copy of the plan.
    pub(super) fn open_slots(&self, copy: usize) -> Vec<usize> {
        let first = copy * self.plan.len();
        (first..first + self.plan.len()).filter(|slot| !self.done[*slot]).collect()
    }

    /// What to report of a case that a known bug says not to run. Another device decides that for itself.
    pub(super) fn skipped(&self, slot: usize) -> Option<Observation> {
        self.start.devices.is_empty().then(|| self.judges[0].skipped(&self.candidate(slot)))?
    }

    /// Whether someone acts on `case_start`, so that it must be written before its case begins.
    pub fn announces_starts(&self) -> bool {
        self.config.output.announce_starts || self.writers.has_journal()
    }

    fn device_name(&self, device: usize) -> Option<String> {
        self.start.devices.get(device).map(|device| device.name.clone())
    }

    pub fn case_started(&mut self, slot: usize, alone: bool, device: usize) {
        let id = self.plan.id(self.position(slot));
        let start = CaseStart {
            suite: id.suite,
            name: id.name,
            index: self.earlier_cases + slot,
            alone,
            device: self.device_name(device),
        };
        self.writers.emit(&Event::CaseStart(start), alone || self.previous.rebooted);
    }

    /// Settles which problems a case has, before they are judged. Returns whether it was required to run on the
    /// delegate, and did not.
    pub fn settle(&mut self, slot: usize, seen: &mut Observation) -> bool {
        self.warn_of_case(slot, std::mem::take(&mut seen.warnings));
        self.judges[0].skip_if_out_of_reach(&self.candidate(slot), seen);
        check_delegation(&self.config.expect, self.case_name(slot), seen)
    }

    pub fn needs_control(&self, slot: usize, seen: &Observation) -> bool {
        self.judges[0].needs_control(&self.candidate(slot), seen, self.config.exec.isolate)
    }

    /// Also serves for a result from another device, whose runner does not have the baseline.
    pub fn give_verdict(&self, slot: usize, case: &mut CaseResult, device: usize) -> bool {
        case.device = self.device_name(device);
        self.judges[device].give_verdict(&self.candidate(slot), case, self.baselines.as_ref())
    }

    /// Judges and ends a case that will not be tried again.
    pub fn judge_and_end(&mut self, slot: usize, mut seen: Observation, device: usize) {
        let delegation_unmet = self.settle(slot, &mut seen);
        let unjudged = CaseResult::unjudged(self.plan.id(self.position(slot)), seen);
        let mut case = CaseResult { delegation_unmet, ..unjudged };
        self.give_verdict(slot, &mut case, device);
        self.case_ended(slot, case, device);
    }

    pub fn report_incidents(&mut self, incidents: Vec<Incident>, on_reference_side: bool) {
        for incident in incidents {
            match Reported::of(incident, on_reference_side) {
                Reported::Warning(text) => self.warn(text),
                Reported::Result(case) => self.add_result_outside_cases(*case, 0),
            }
        }
    }

    /// Judges and reports a worker's death that belongs to no case. Each device reports each kind once.
    pub fn add_result_outside_cases(&mut self, mut case: CaseResult, device: usize) {
        // Results of several shards must not look like one case that was run twice.
        if let Some(shard) = self.start.shard.filter(|_| self.start.is_one_shard()) {
            case.name += &format!(",shard={}", shard.index);
        }
        (case.index, case.device) = (self.start.cases, self.device_name(device));
        if self.outside_cases.contains(&(case.device.clone(), case.name.clone())) {
            return;
        }
        self.judges[device].give_verdict(
            &Candidate::named(&case.name.clone()),
            &mut case,
            self.baselines.as_ref(),
        );
        let cases = self.make_room_for(&case);
        self.writers.emit(&cases, false);
        self.count(&case);
        self.writers.emit(&Event::Case(Box::new(case)), false);
    }

    /// Returns the event that tells the run's new total.
    fn make_room_for(&mut self, case: &CaseResult) -> Event {
        self.outside_cases.insert((case.device.clone(), case.name.clone()));
        self.start.cases += 1;
        Event::MoreCases { cases: self.start.cases }
    }

    /// Takes a judged result. A second one for the same slot is dropped.
    pub fn case_ended(&mut self, slot: usize, mut case: CaseResult, device: usize) {
        // Past the limit, results that were already on their way would make the output depend on timing.
        if self.done[slot] || self.reached_max_failures() {
            return;
        }
        case.index = self.earlier_cases + slot;
        case.classes =
            self.plan.drawing(self.position(slot)).map(|drawing| drawing.classes).unwrap_or_default();
        let rerun = self.setup.reruns.get(device).filter(|_| case.is_red() || case.outcome != Outcome::Pass);
        case.rerun = rerun.map(|rerun| rerun.line(&self.plan, self.position(slot)));
        if case.is_red() && case.model.is_none() {
            case.model = self.describe_generated(slot);
        }
        self.count(&case);
        self.writers.emit(&Event::Case(Box::new(case)), false);
    }

    /// Takes what only another device can know to be untested.
    pub fn leave_untested(&mut self, what: Untested) {
        if !self.setup.untested.contains(&what) {
            self.setup.untested.push(what);
        }
    }

    pub fn faults_found(&mut self, faults: Vec<FoundFault>) {
        self.faults_in_results.extend(faults);
    }

    pub fn note(&mut self, text: String) {
        if self.notes_given.insert(text.clone()) {
            self.writers.emit(&Event::Note { text, warning: false }, false);
        }
    }

    /// Gives a note that the summary repeats.
    pub fn warn(&mut self, text: String) {
        if self.notes_given.insert(text.clone()) {
            self.tally.warn(text.clone());
            self.writers.emit(&Event::Note { text, warning: true }, false);
        }
    }

    /// The cases of a suite are made alike, so only the first to have a warning is named.
    pub fn warn_of_case(&mut self, slot: usize, warnings: Vec<String>) {
        let suite = self.plan.suite(self.position(slot)).name().to_owned();
        for text in warnings {
            if self.notes_given.insert(format!("{suite}: {text}")) {
                self.warn(format!("in {suite}, first in the case {}: {text}", self.case_name(slot)));
            }
        }
    }

    /// Flushes the writers, and says whether more cases should run.
    pub fn keep_going(&mut self) -> bool {
        self.writers.flush();
        let is_sound =
            self.writers.error.is_none() && !interrupt::requested() && !self.reached_max_failures();
        self.has_run_out_of_time |= is_sound && self.is_time_up();
        is_sound && !self.has_run_out_of_time
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// What is left of `--duration`.
    pub(super) fn time_left(&self) -> Option<Duration> {
        Some(self.config.mode.conformance()?.duration?.saturating_sub(self.elapsed()))
    }

    /// Whether `--duration` leaves no time for more cases. Its last fifth is kept for shrinking, if anything has failed.
    fn is_time_up(&self) -> bool {
        let Some(left) = self.time_left().filter(|_| self.tally.reported > 0) else { return false };
        left <= self.failures.time_wanted().min((left + self.elapsed()) / 5)
    }

    /// Ends a run that `--duration` has stopped. The cases that had no time are no longer part of it.
    pub(super) fn drop_cases_left(&mut self) {
        self.start.cases = self.tally.reported;
        self.writers.emit(&Event::MoreCases { cases: self.start.cases }, false);
    }

    /// Replaces a plan whose cases all have results with the next one.
    pub fn go_on_with(&mut self, plan: Plan) {
        let copies = if self.setup.each_device { self.judges.len() } else { 1 };
        self.done = vec![false; plan.len() * copies];
        (self.plan, self.earlier_cases) = (plan, self.start.cases);
        self.start.cases += self.done.len();
        self.writers.emit(&Event::MoreCases { cases: self.start.cases }, false);
    }

    /// The case is drawn again here, since a worker that crashed can tell nothing.
    fn describe_generated(&self, slot: usize) -> Option<String> {
        self.plan.suite(self.position(slot)).generator()?;
        let case = self.plan.load(self.position(slot)).ok()?;
        Some(describe_model(&Graph::read(&case.model).ok()?))
    }

    pub(super) fn reached_max_failures(&self) -> bool {
        self.plan.max_failures.is_some_and(|limit| self.tally.red >= limit)
    }

    fn count(&mut self, case: &CaseResult) {
        self.tally.add(case);
        if let Some(baselines) = &mut self.baselines {
            baselines.remember(case);
        }
        if case.is_outside_cases() {
            return;
        }
        self.done[case.index - self.earlier_cases] = true;
        self.reach.add(case);
        let slot = case.index - self.earlier_cases;
        if let Some(drawing) =
            (case.verdict == Verdict::Skipped).then(|| self.plan.drawing(self.position(slot))).flatten()
        {
            self.skips.add(&drawing.suite, case);
        }
        if case.is_listed_under_a_cause() || (case.is_red() && self.config.causes_zip().is_some()) {
            self.failures.add(case, self.rule(slot));
        }
        self.faults_in_results
            .extend(case.diff.model_check.iter().filter_map(|check| check.known_fault.clone()));
        if matches!(self.config.mode, Mode::Diff(_) | Mode::Model(_)) {
            // A known bug that says "do not run" is the user's own choice.
            let is_skip_accepted = self.config.expect.ignore_unsupported
                || case.is_undelegated()
                || case.diff.model_check.is_some()
                || self.judges.iter().any(|judge| judge.skipped(&self.candidate(case.index)).is_some());
            self.compared.add(&self.plan, case, is_skip_accepted);
        }
    }
}
