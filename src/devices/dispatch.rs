//! Hands batches to idle devices, relays their events, and decides what follows when a runner is lost.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::mpsc::{Sender, channel};
use std::thread::Scope;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::batch::Batch;
use super::link::{DeviceError, is_lost};
use super::output::OutputMode;
use super::prepared::{Launch, PreparedDevice, RunnerExit};
use super::watch::TICK;
use crate::outcome::{Outcome, Verdict};
use crate::report::{Event, RunEnd, Untested};
use crate::run::{Loss, Queue, Session};
use crate::util::interrupt;
use crate::util::text::counted;

pub struct DispatchOptions {
    /// The flags that every runner is given.
    pub flags: Vec<String>,
    pub stall_timeout: Duration,
    pub each_device: bool,
    pub saves_files: bool,
    /// The saved files hold cases from an earlier try at the run, or from an earlier seed.
    pub extends_files: bool,
}

/// An error says why the run is incomplete.
pub fn dispatch<'a>(
    session: &mut Session<'a>,
    devices: &'a [PreparedDevice],
    names: Vec<String>,
    options: DispatchOptions,
) -> Result<()> {
    let state = |(device, name)| DeviceState { device, name, work: None, is_dropped: false };
    let states: Vec<DeviceState> = devices.iter().zip(names).map(state).collect();
    let backlog = |copy| Backlog {
        queue: Queue::new(session, copy),
        extends_files: options.extends_files,
        lost_files: false,
    };
    let backlogs = (0..if options.each_device { states.len() } else { 1 }).map(backlog).collect();
    Dispatcher { session, states, backlogs, options, logged: HashSet::new(), errors: Vec::new() }.run()
}

struct Dispatcher<'s, 'a> {
    session: &'s mut Session<'a>,
    states: Vec<DeviceState<'a>>,
    /// The devices share one backlog. With `--each_device`, each has its own.
    backlogs: Vec<Backlog>,
    options: DispatchOptions,
    /// The lines other than events that have been logged. Every batch prints them again, and they are logged
    /// once.
    logged: HashSet<String>,
    /// What makes the run incomplete, even if every case has a result.
    errors: Vec<String>,
}

struct Backlog {
    queue: Queue,
    /// The saved files hold cases of this run already.
    extends_files: bool,
    /// Some cases wait for a second run, because what the first saved was lost.
    lost_files: bool,
}

struct DeviceState<'a> {
    device: &'a PreparedDevice,
    name: String,
    work: Option<Work>,
    /// It was lost, and gets no more work.
    is_dropped: bool,
}

struct Work {
    batch: Batch,
    /// The device's shell has started on it.
    has_begun: bool,
    end: Option<RunEnd>,
    /// The slot of each red case, by its index in the device's own run.
    red_slots: HashMap<usize, usize>,
    /// What was printed besides events.
    other_lines: Vec<String>,
}

enum Message {
    Line(String),
    Ended(Result<RunnerExit>),
}

impl<'a> Dispatcher<'_, 'a> {
    fn run(&mut self) -> Result<()> {
        std::thread::scope(|scope| {
            let (sender, messages) = channel();
            loop {
                if self.session.keep_going() {
                    (0..self.states.len()).for_each(|index| self.assign_batch(index, scope, &sender));
                } else if !self.options.saves_files {
                    self.states.iter().for_each(|state| state.device.link.stop());
                }
                if self.states.iter().all(|state| state.work.is_none()) {
                    break;
                }
                for (index, message) in messages.recv_timeout(TICK).into_iter().chain(messages.try_iter()) {
                    match message {
                        Message::Line(line) => self.on_line(index, line),
                        Message::Ended(exit) => self.on_runner_ended(index, exit),
                    }
                }
            }
        });
        let left = self.session.cases_left();
        if left > 0 && self.session.keep_going() {
            let way_out = "with --results=FILE, --resume continues a run";
            self.errors.push(format!("no device was left to run {}; {way_out}", counted(left, "case")));
        }
        if self.backlogs.iter().any(|backlog| backlog.lost_files && !backlog.queue.is_empty()) {
            self.errors.push("some cases have a result, but what was saved of them did not come back".into());
        }
        if self.errors.is_empty() { Ok(()) } else { Err(anyhow!(self.errors.join("\n"))) }
    }

    fn backlog_of(&self, index: usize) -> usize {
        index % self.backlogs.len()
    }

    fn assign_batch<'scope>(
        &mut self,
        index: usize,
        scope: &'scope Scope<'scope, 'a>,
        sender: &Sender<(usize, Message)>,
    ) {
        let (backlog, is_shared) = (self.backlog_of(index), self.backlogs.len() == 1);
        let is_busy = |state: &DeviceState| state.work.is_some();
        // An output file must come from one runner, so only one device runs at a time, and the others are
        // spares.
        let must_wait = self.options.saves_files && is_shared && self.states.iter().any(is_busy);
        if must_wait || is_busy(&self.states[index]) || self.states[index].is_dropped {
            return;
        }
        let alive = self.states.iter().filter(|state| !state.is_dropped).count();
        let device_count = if is_shared && !self.options.saves_files { alive } else { 1 };
        let Backlog { queue, extends_files, .. } = &mut self.backlogs[backlog];
        let Some(batch) = Batch::take(queue, &self.session.plan, device_count) else { return };
        let DeviceState { device, work, .. } = &mut self.states[index];
        if batch.alone {
            // The start is synced to the host's disk before the device is given the case.
            batch.unfinished().into_iter().for_each(|slot| self.session.case_started(slot, true, index));
        }
        let launch = Launch {
            flags: [&self.options.flags[..], &[format!("--gtest_repeat={}", batch.rounds)]].concat(),
            flagfile: Some(batch.filter()),
            stall_timeout: Some(self.options.stall_timeout),
            output_mode: if *extends_files && self.options.saves_files {
                OutputMode::Extend
            } else {
                OutputMode::Replace
            },
            output_suffix: if is_shared { String::new() } else { format!("-{}", device.address()) },
        };
        *work = Some(Work {
            batch,
            has_begun: false,
            end: None,
            red_slots: HashMap::new(),
            other_lines: Vec::new(),
        });
        let (device, sender) = (*device, sender.clone());
        scope.spawn(move || {
            let exit =
                device.run(&launch, &mut |_, line| _ = sender.send((index, Message::Line(line.into()))));
            let _ = sender.send((index, Message::Ended(exit)));
        });
    }

    /// An old adb merges the two streams, so any line that parses as an event is taken for one.
    fn on_line(&mut self, index: usize, line: String) {
        let DeviceState { work: Some(work), .. } = &mut self.states[index] else { return };
        match serde_json::from_str(&line) {
            Ok(Event::CaseStart(case)) => {
                if let Some(slot) = work.batch.start(case.suite, case.name).filter(|_| !work.batch.alone) {
                    self.session.case_started(slot, false, index);
                }
            }
            Ok(Event::Case(case)) if case.is_outside_cases() => {
                self.session.add_result_outside_cases(*case, index)
            }
            Ok(Event::Case(mut case)) => {
                if let Some(slot) = work.batch.finish(case.suite.clone(), case.name.clone()) {
                    work.red_slots.extend(case.is_red().then_some((case.index, slot)));
                    self.session.give_verdict(slot, &mut case, index);
                    self.session.case_ended(slot, *case, index);
                }
            }
            Ok(Event::Note { text, warning: true }) => self.session.warn(text),
            Ok(Event::Note { text, warning: false }) => self.session.note(text),
            Ok(Event::RunEnd(mut end)) => {
                for mut cause in std::mem::take(&mut end.causes) {
                    cause.cases =
                        cause.cases.iter().filter_map(|case| work.red_slots.get(case).copied()).collect();
                    self.session.cause_found(cause);
                }
                self.session.faults_found(std::mem::take(&mut end.faults));
                if end.untested.contains(&Untested::SameSides) {
                    self.session.leave_untested(Untested::SameSides);
                }
                work.end = Some(end);
            }
            Ok(_) => {}
            Err(_) if line.is_empty() => work.has_begun = true,
            Err(_) => work.other_lines.push(line),
        }
    }

    /// Decides what the end of a runner means for its device, and for the cases that it left.
    fn on_runner_ended(&mut self, index: usize, exit: Result<RunnerExit>) {
        let Some(work) = self.states[index].work.take() else { return };
        let (backlog, name) = (self.backlog_of(index), self.states[index].name.clone());
        let has_ended_well = exit.is_ok() && work.end.is_some();
        let has_results = !work.batch.finished().is_empty();
        let must_redo = self.options.saves_files && has_results && !has_ended_well;
        self.backlogs[backlog].extends_files |= exit.as_ref().is_ok_and(|exit| exit.saved);
        if must_redo {
            // The cases run again only to save their files. The session keeps each case's first result.
            self.backlogs[backlog].queue.put_back(work.batch.finished().clone());
            self.backlogs[backlog].lost_files = true;
        }
        if interrupt::requested() {
            return;
        }
        for line in work.other_lines.iter().filter(|line| self.logged.insert(line.to_string())) {
            log::info!("{name}: {line}");
        }
        let error = work.end.as_ref().and_then(runner_error);
        self.errors.extend(error.map(|error| format!("{name}: {error}")));
        if !self.session.keep_going() || (has_ended_well && work.batch.unfinished().is_empty()) {
            return;
        }
        self.handle_unfinished(index, &work, &exit, has_results && !must_redo);
    }

    /// Gives back to the queue what a runner left undone, and tells it which cases were in flight.
    fn handle_unfinished(
        &mut self,
        index: usize,
        work: &Work,
        exit: &Result<RunnerExit>,
        made_progress: bool,
    ) {
        let is_lost = exit.as_ref().is_err_and(is_lost);
        let mut suspects = work.batch.in_flight().clone();
        // A case may take its device down before its `case_start` has reached the host.
        if suspects.is_empty() && is_lost && work.has_begun {
            suspects.extend(work.batch.unfinished().first());
        }
        // A device that has made no progress and has no case to blame is dropped, or it would be retried
        // forever.
        self.states[index].is_dropped = is_lost || (suspects.is_empty() && !made_progress);
        let why = match exit {
            Ok(_) if work.end.is_some() => "its runner left cases out".to_owned(),
            Ok(RunnerExit { status, .. }) => format!("its runner died with status {status}"),
            Err(error) => format!("{error:#}"),
        };
        self.note_loss(index, &why, &suspects);

        let backlog = self.backlog_of(index);
        let (queue, not_started) = (&mut self.backlogs[backlog].queue, &work.batch.unfinished() - &suspects);
        let alone = work.batch.alone;
        if alone {
            queue.put_back_suspects(not_started)
        } else {
            queue.put_back(not_started)
        }
        let has_stalled =
            exit.as_ref().is_err_and(|error| matches!(error.downcast_ref(), Some(DeviceError::Stalled(_))));
        let outcome = if has_stalled { Outcome::Timeout } else { Outcome::Crash };
        let what = if is_lost { "device" } else { "runner" };
        let loss = Loss { what, why: Some(&why), outcome, device: index, alone };
        suspects.into_iter().for_each(|slot| queue.lost_in_flight(self.session, slot, &loss));
    }

    fn note_loss(&mut self, index: usize, why: &str, suspects: &BTreeSet<usize>) {
        let DeviceState { name, is_dropped, .. } = &self.states[index];
        let mut note = format!("lost {}{name}: {why}", if *is_dropped { "" } else { "a runner on " });
        let case_name = |slot: &usize| self.session.plan.id(self.session.position(*slot)).name;
        if !suspects.is_empty() {
            note +=
                &format!("; it was running {}", Vec::from_iter(suspects.iter().map(case_name)).join(", "));
        }
        self.session.note(note);
    }
}

/// Why a runner failed although it gave every result, for example because it could not save a file. Reasons
/// about untested cases are ignored, because the runner sees only one batch and the host sees them all.
fn runner_error(end: &RunEnd) -> Option<&str> {
    let has_tested = end.counts.keys().any(|verdict| *verdict != Verdict::Skipped);
    end.reason.as_deref().filter(|_| end.missing == 0 && has_tested && end.untested.is_empty())
}
