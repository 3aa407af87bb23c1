//! The one loop that takes every case from the plan to its verdict, for a normal run, a model, `diff` and `record`.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::queue::{Queue, Turn};
use super::scouting::{Scouting, Use};
use super::session::Session;
use super::spare_side::SpareSide;
use crate::cases::Case;
use crate::catalogue;
use crate::outcome::Outcome;
use crate::report::{Attempt, CaseResult};
use crate::run::oracle::{Oracle, Trial};
use crate::util::interrupt;
use crate::worker::{Executor, Job, Next, Observation, Pace, Schedule, Source, Task};

/// Cases that wait for review hold their values in memory, so a batch of them is kept to about this size.
const BATCH_BYTES: usize = 64 << 20;
const LARGEST_BATCH: usize = 64;

/// An error says why the run is incomplete.
pub fn run_cases(
    session: &mut Session,
    tested: &mut dyn Executor,
    mut control: Option<SpareSide>,
    oracle: &mut dyn Oracle,
) -> Result<()> {
    let probed = session.run_probes(tested, control.as_mut());
    let may_scout = !oracle.reviews() && session.config.exec.concurrency == 1 && session.config.exec.isolate;
    let mut run = RunLoop::new(session, control, Scouting::new(tested.info(), may_scout), oracle.reviews());
    // A smaller case may crash where the whole one did not. In this process that would cost the summary, and if it
    // took the machine down, each resumed run would do so again.
    let is_safe = run.session.config.exec.isolate || run.session.config.causes_zip().is_some();
    let shrinks = is_safe && !run.queue.is_empty();
    let ran = probed.and_then(|()| run.run(tested, oracle));
    let ran = ran.and(run.close()).and_then(|()| match oracle.source() {
        _ if !shrinks => Ok(()),
        Some(reference) => session.explain_failures(reference),
        None => session.explain_failures(tested),
    });
    let ran = ran.or_else(|error| if interrupt::requested() { Ok(()) } else { Err(error) });
    let ran = ran.and(session.save_unshrunk_failures());
    session.report_incidents(tested.shut_down(), false);
    session.report_incidents(oracle.source().map(|source| source.shut_down()).unwrap_or_default(), true);
    session.report_incidents(oracle.stand_in().map(|side| side.shut_down()).unwrap_or_default(), true);
    let finished = oracle.finish().map(|note| note.into_iter().for_each(|text| session.note(text)));
    ran.and(finished)
}

struct RunLoop<'s, 'a> {
    session: &'s mut Session<'a>,
    control: Option<SpareSide>,
    /// Why the control run broke down, which stops the run.
    control_error: Option<anyhow::Error>,
    scouting: Scouting,
    queue: Queue,
    in_flight: HashSet<usize>,
    /// The failed attempts of the cases that are being tried again.
    attempts: HashMap<usize, Vec<Attempt>>,
    /// Whether observations are held for the oracle's review, or judged as they arrive.
    needs_review: bool,
    /// The suite of the last batch, and the size of its largest case.
    largest: Option<(usize, usize)>,
    // The rest describes the batch under way.
    pace: Pace,
    task: Task,
    /// What the oracle's source saw of each case.
    from_source: HashMap<usize, Observation>,
    held: Vec<(usize, Observation)>,
}

impl<'s, 'a> RunLoop<'s, 'a> {
    fn new(
        session: &'s mut Session<'a>,
        control: Option<SpareSide>,
        scouting: Scouting,
        needs_review: bool,
    ) -> Self {
        let queue = Queue::new(session, 0);
        Self {
            session,
            control,
            control_error: None,
            scouting,
            queue,
            in_flight: HashSet::new(),
            attempts: HashMap::new(),
            needs_review,
            largest: None,
            pace: Pace::Alone,
            task: Task::Check,
            from_source: HashMap::new(),
            held: Vec::new(),
        }
    }

    fn close(self) -> Result<()> {
        self.control_error.map_or(Ok(()), Err)
    }

    fn run(&mut self, tested: &mut dyn Executor, oracle: &mut dyn Oracle) -> Result<()> {
        oracle.begin()?;
        while let Some(mut slots) = self.next_batch(tested.jobs()) {
            // First the oracle's source computes the expected values. A case that it cannot run goes no further.
            let mut stopped = Vec::new();
            let mut stood_in = HashMap::new();
            if let Some(source) = oracle.source() {
                let mut seen = self.run_on(source, &slots, Task::Record)?;
                stood_in = self.ask_stand_in(oracle, &mut seen)?;
                let (recorded, failed): (Vec<_>, _) =
                    seen.into_iter().partition(|(_, seen)| seen.recorded.is_some());
                (self.from_source, stopped) = (recorded.into_iter().collect(), failed);
                slots.retain(|slot| self.from_source.contains_key(slot));
            }
            // Then the side under test runs the cases, and the oracle reviews those that were held.
            let mut held = self.run_on(tested, &slots, oracle.task())?;
            if oracle.task() == Task::Record {
                stood_in = self.ask_stand_in(oracle, &mut held)?;
            }
            held.append(&mut stopped);
            held.sort_by_key(|(slot, _)| *slot);
            for (slot, seen) in held {
                if !self.keep_going() {
                    break;
                }
                // In `diff`, wrong values are blamed op by op, and a case without expected values was never tested.
                let has_control = self.from_source.contains_key(&slot) && seen.outcome() != Outcome::Mismatch;
                let job = has_control.then(|| self.plain_job(slot));
                let (expected, reference_timing) =
                    self.from_source.remove(&slot).map(|seen| (seen.recorded, seen.timing)).unzip();
                let (name, rule) = (self.session.plan.id(slot).name, self.session.rule(slot));
                let ((suite, index), stand_in) = (self.session.plan.source(slot), stood_in.remove(&slot));
                let origin = (self.session.plan.suites[suite].clone(), index);
                let expected = expected.flatten();
                let computed = seen.recorded.as_ref().filter(|_| oracle.task() == Task::Compute);
                let empty_outputs = expected.as_ref().or(computed).is_some_and(Case::has_only_empty_outputs);
                let trial = Trial {
                    name,
                    rule,
                    expected,
                    seen,
                    by_stand_in: stand_in.is_some(),
                    origin,
                    suite_number: suite,
                };
                match oracle.review(tested, trial, &mut |seen| self.judge(slot, seen, job.clone()))? {
                    Some(mut result) => {
                        result.diff.stand_in = stand_in;
                        result.diff.reference_timing = reference_timing.flatten();
                        result.diff.empty_outputs = empty_outputs;
                        self.end(slot, result)
                    }
                    None => self.queue.put_back([slot]),
                }
            }
        }
        Ok(())
    }

    /// Records again the cases whose op the reference kernels lack. For each, it returns the kernels that stood in.
    fn ask_stand_in(
        &mut self,
        oracle: &mut dyn Oracle,
        seen: &mut [(usize, Observation)],
    ) -> Result<HashMap<usize, String>> {
        let slots = Vec::from_iter(seen.iter().filter(|(_, seen)| seen.lacks_op()).map(|(slot, _)| *slot));
        let Some(stand_in) = oracle.stand_in().filter(|_| !slots.is_empty()) else {
            return Ok(HashMap::new());
        };
        let kernels = stand_in.info().kernels.clone();
        let mut others = HashMap::<_, _>::from_iter(self.run_on(stand_in, &slots, Task::Record)?);
        others.retain(|_, other| other.outcome() != Outcome::Unsupported);
        let stood_in = others.keys().map(|slot| (*slot, kernels.clone())).collect();
        for (slot, lacking) in seen {
            let Some(other) = others.remove(slot) else { continue };
            let suite = self.session.plan.suite(*slot).name();
            self.session.note(format!(
                "in {suite}, the reference kernels lack an op, so the {kernels} kernels stand in for them"
            ));
            *lacking = other;
        }
        Ok(stood_in)
    }

    /// `None` when the run is over.
    fn next_batch(&mut self, jobs: usize) -> Option<Vec<usize>> {
        self.queue.put_back(self.scouting.take_held());
        if self.queue.is_empty() || !self.keep_going() {
            return None;
        }
        let (plan, announces) = (&self.session.plan, self.session.announces_starts());
        let Turn { slots, alone } = self.queue.take(|waiting| {
            if !self.needs_review {
                return waiting.len();
            }
            // The first batch of a suite is small, because its cases may be huge. Batches also stay small while
            // starts are announced, so that each result soon follows its `case_start`.
            let suite = plan.source(waiting[0]).0;
            let largest = self.largest.take().filter(|(last, _)| *last == suite && !announces);
            let room = largest.map_or(0, |(_, bytes)| (BATCH_BYTES / bytes.max(1)).min(LARGEST_BATCH));
            waiting.iter().take(room.max(jobs)).take_while(|slot| plan.source(**slot).0 == suite).count()
        })?;
        self.pace = match (alone, announces || self.needs_review) {
            (true, _) => Pace::Alone,
            (false, true) => Pace::Announced,
            (false, false) => Pace::Ahead,
        };
        Some(slots)
    }

    /// Returns the observations that were held.
    fn run_on(
        &mut self,
        side: &mut dyn Executor,
        slots: &[usize],
        task: Task,
    ) -> Result<Vec<(usize, Observation)>> {
        self.task = task;
        side.run(slots, self.pace, self)?;
        Ok(std::mem::take(&mut self.held))
    }

    /// Returns `None` if the case is to be tried again. Only a failure that may be flaky is retried. `job` is what
    /// a control run would repeat.
    fn judge(&mut self, slot: usize, mut seen: Observation, job: Option<Job>) -> Option<(CaseResult, bool)> {
        let as_it_ran = (!seen.passed()).then(|| seen.clone());
        let delegation_unmet = self.session.settle(slot, &mut seen);
        let mut control = None;
        if let Some(((side, job), as_it_ran)) = self.control.as_mut().zip(job).zip(as_it_ran)
            && self.session.needs_control(slot, &seen)
        {
            match side.repeat(job, &as_it_ran) {
                Ok(ended) => control = Some(ended),
                // The case gets no result, so a resumed run judges it with its control.
                Err(_) if interrupt::requested() => return None,
                Err(error) => self.control_error = Some(error),
            }
        }
        let attempts = self.attempts.remove(&slot).unwrap_or_default();
        let unjudged = CaseResult::unjudged(self.session.plan.id(slot), seen);
        let mut result = CaseResult { attempts, delegation_unmet, control, ..unjudged };
        let is_unexcused = self.session.give_verdict(slot, &mut result, 0);
        let has_tries_left = result.attempts.len() < self.session.config.exec.retries;
        if !(is_unexcused && result.outcome.may_be_flaky() && has_tries_left) {
            return Some((result, is_unexcused));
        }
        let also = result.baseline_entry().also;
        result.attempts.push(Attempt {
            outcome: result.outcome,
            also,
            message: result.message,
            duration_us: result.duration_us,
        });
        self.attempts.insert(slot, result.attempts);
        None
    }

    fn plain_job(&self, slot: usize) -> Job {
        let (suite, index) = self.session.plan.source(slot);
        let source = match self.from_source.get(&slot).and_then(|seen| seen.recorded.clone()) {
            Some(case) => Source::Inline(Box::new(case)),
            None => Source::Indexed { suite, index },
        };
        Job {
            source,
            rule: self.session.rule(slot),
            task: self.task,
            is_scouted: false,
            timed_runs: self.session.config.exec.timed_runs(),
            confirmed: self
                .session
                .probes
                .confirmed
                .clone()
                .filter(|_| catalogue::covers(&self.session.plan, slot)),
        }
    }

    fn end(&mut self, slot: usize, result: CaseResult) {
        self.in_flight.remove(&slot);
        self.session.case_ended(slot, result, 0);
    }
}

impl Schedule for RunLoop<'_, '_> {
    fn job(&mut self, slot: usize) -> Job {
        Job { is_scouted: self.scouting.begins(slot), ..self.plain_job(slot) }
    }

    fn started(&mut self, slot: usize) {
        if self.in_flight.insert(slot) {
            self.session.case_started(slot, self.pace == Pace::Alone, 0);
        }
    }

    fn finished(&mut self, slot: usize, mut seen: Observation) -> Next {
        if self.needs_review {
            self.session.warn_of_case(slot, std::mem::take(&mut seen.warnings));
            let size =
                seen.recorded.as_ref().map(Case::size).map(|bytes| (self.session.plan.source(slot).0, bytes));
            self.largest = self.largest.max(size);
            self.held.push((slot, seen));
            return Next::Done;
        }
        match self.scouting.has_seen(slot, &seen) {
            Use::Judge => {}
            Use::RunAgain => return Next::Again,
            Use::RunLater => return Next::Done,
        }
        let job = (!seen.passed()).then(|| self.plain_job(slot));
        let Some((result, _)) = self.judge(slot, seen, job) else { return Next::Again };
        self.end(slot, result);
        Next::Done
    }

    fn keep_going(&mut self) -> bool {
        self.session.keep_going() && self.control_error.is_none()
    }
}
