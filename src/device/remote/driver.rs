//! Hands batches to idle devices, relays their events, and decides what follows when a runner is lost.

use std::collections::{BTreeSet, HashSet};
use std::sync::mpsc::{Sender, channel};
use std::thread::Scope;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::batch::{Batch, Queue};
use super::link::{Broken, is_lost};
use super::output::Saving;
use super::station::{Ending, Launch, Station};
use super::watch::TICK;
use crate::exec::Observation;
use crate::outcome::{Outcome, Verdict};
use crate::report::{CaseResult, Event, RunEnd};
use crate::run::{Judge, Rerun, Session};
use crate::util::interrupt;
use crate::util::text::counted;

pub struct Orders {
    /// For every runner.
    pub flags: Vec<String>,
    pub stall: Duration,
    pub each_device: bool,
    pub saves_files: bool,
    pub resume: bool,
}

/// An error says why the run is incomplete.
pub fn drive<'a>(session: &mut Session<'a>, seats: Vec<Seat<'a>>, orders: Orders) -> Result<()> {
    let lane = |_| Lane { extends_files: orders.resume, ..Lane::default() };
    let lanes = (0..if orders.each_device { seats.len() } else { 1 }).map(lane).collect();
    Driver { session, seats, lanes, orders, told: HashSet::new(), troubles: Vec::new() }.drive()
}

struct Driver<'s, 'a> {
    session: &'s mut Session<'a>,
    seats: Vec<Seat<'a>>,
    /// One that all the devices share, or one for each.
    lanes: Vec<Lane>,
    orders: Orders,
    /// Every batch repeats its runner's notes and warnings.
    told: HashSet<String>,
    /// What makes the run incomplete, even if every case has a result.
    troubles: Vec<String>,
}

#[derive(Default)]
struct Lane {
    queue: Queue,
    /// The saved files hold cases of this run already.
    extends_files: bool,
    /// Some cases wait for a second run, because what the first saved was lost.
    owes_files: bool,
}

pub struct Seat<'a> {
    station: &'a Station,
    name: String,
    judge: Judge<'a>,
    rerun: Option<Rerun>,
    work: Option<Work>,
    is_retired: bool,
}

impl<'a> Seat<'a> {
    pub fn new(station: &'a Station, name: String, judge: Judge<'a>, rerun: Option<Rerun>) -> Self {
        Self { station, name, judge, rerun, work: None, is_retired: false }
    }
}

struct Work {
    batch: Batch,
    /// The device's shell has started on it.
    has_begun: bool,
    end: Option<RunEnd>,
    /// What was printed besides events.
    words: Vec<String>,
}

enum Message {
    Line(String),
    Ended(Result<Ending>),
}

impl<'a> Driver<'_, 'a> {
    fn drive(&mut self) -> Result<()> {
        self.fill_lanes();
        std::thread::scope(|scope| {
            let (sender, messages) = channel();
            loop {
                if self.session.keep_going() {
                    (0..self.seats.len()).for_each(|seat| self.hand_out(seat, scope, &sender));
                } else if !self.orders.saves_files {
                    self.seats.iter().for_each(|seat| seat.station.link.stop());
                }
                if self.seats.iter().all(|seat| seat.work.is_none()) {
                    break;
                }
                for (seat, message) in messages.recv_timeout(TICK).into_iter().chain(messages.try_iter()) {
                    match message {
                        Message::Line(line) => self.hear(seat, line),
                        Message::Ended(ending) => self.settle(seat, ending),
                    }
                }
            }
        });
        let left = self.session.pending().len();
        if left > 0 && self.session.keep_going() {
            let way_out = "with --results=FILE, --resume continues a run";
            self.troubles.push(format!("no device was left to run {}; {way_out}", counted(left, "case")));
        }
        if self.lanes.iter().any(|lane| lane.owes_files && !lane.queue.is_empty()) {
            self.troubles
                .push("some cases have a result, but what was saved of them did not come back".into());
        }
        if self.troubles.is_empty() { Ok(()) } else { Err(anyhow!(self.troubles.join("\n"))) }
    }

    fn fill_lanes(&mut self) {
        let (plan, suspects) = (self.session.plan, BTreeSet::from_iter(self.session.suspects()));
        for slot in self.session.pending() {
            let (lane, position) = (slot / plan.len(), self.session.position(slot));
            let suite = plan.suite(position);
            let unreadable = suite.model_kind().is_none().then(|| suite.load(0).err()).flatten();
            let unreadable = unreadable.map(|fault| Observation::new(fault.outcome, fault.message));
            match unreadable.or_else(|| self.session.lost_twice(slot)) {
                Some(observation) => self.conclude(lane, slot, observation),
                None if suspects.contains(&slot) => self.lanes[lane].queue.suspects.push_back(slot),
                None => self.lanes[lane].queue.waiting.push_back(slot),
            }
        }
    }

    fn lane_of(&self, seat: usize) -> usize {
        seat % self.lanes.len()
    }

    fn hand_out<'scope>(
        &mut self,
        seat: usize,
        scope: &'scope Scope<'scope, 'a>,
        sender: &Sender<(usize, Message)>,
    ) {
        let (lane, is_shared) = (self.lane_of(seat), self.lanes.len() == 1);
        let is_busy = |seat: &Seat| seat.work.is_some();
        // A file comes whole from one runner, so then the devices only stand in for each other.
        let must_wait = self.orders.saves_files && is_shared && self.seats.iter().any(is_busy);
        if must_wait || is_busy(&self.seats[seat]) || self.seats[seat].is_retired {
            return;
        }
        let alive = self.seats.iter().filter(|seat| !seat.is_retired).count();
        let sharers = if is_shared && !self.orders.saves_files { alive } else { 1 };
        let Lane { queue, extends_files, .. } = &mut self.lanes[lane];
        let Some(batch) = queue.take(self.session.plan, sharers) else { return };
        let Seat { station, name, work, .. } = &mut self.seats[seat];
        if batch.alone {
            // On the host's disk before the device hears of it.
            batch.unfinished().into_iter().for_each(|slot| self.session.case_started(slot, true, Some(name)));
        }
        let launch = Launch {
            flags: [&self.orders.flags[..], &[format!("--gtest_repeat={}", batch.rounds)]].concat(),
            flagfile: Some(batch.filter()),
            stall: Some(self.orders.stall),
            saving: if *extends_files && self.orders.saves_files { Saving::Extend } else { Saving::Replace },
            output_suffix: if is_shared { String::new() } else { format!("-{}", station.address()) },
        };
        *work = Some(Work { batch, has_begun: false, end: None, words: Vec::new() });
        let (station, sender) = (*station, sender.clone());
        scope.spawn(move || {
            let ending =
                station.run(&launch, &mut |_, line| _ = sender.send((seat, Message::Line(line.into()))));
            let _ = sender.send((seat, Message::Ended(ending)));
        });
    }

    /// Old adb merges the two streams, so an event is known by its form.
    fn hear(&mut self, seat: usize, line: String) {
        let Seat { name, work: Some(work), .. } = &mut self.seats[seat] else { return };
        match serde_json::from_str(&line) {
            Ok(Event::CaseStart(case)) => {
                if let Some(slot) = work.batch.start(case.suite, case.name).filter(|_| !work.batch.alone) {
                    self.session.case_started(slot, false, Some(name));
                }
            }
            Ok(Event::Case(case)) => {
                if let Some(slot) = work.batch.finish(case.suite.clone(), case.name.clone()) {
                    self.report(seat, slot, *case);
                }
            }
            Ok(Event::Note { text })
                if !text.contains("--gtest_random_seed") && self.told.insert(text.clone()) =>
            {
                self.session.note(text)
            }
            Ok(Event::RunEnd(end)) => work.end = Some(end),
            Ok(_) => {}
            Err(_) if line.is_empty() => work.has_begun = true,
            Err(_) => work.words.push(line),
        }
    }

    fn report(&mut self, seat: usize, slot: usize, mut case: CaseResult) {
        let Seat { name, rerun, .. } = &self.seats[seat];
        let rerun = rerun.as_ref().filter(|_| case.is_red() || case.outcome != Outcome::Pass);
        case.rerun = rerun.map(|rerun| rerun.line(self.session.plan, self.session.position(slot)));
        case.device = Some(name.clone());
        self.session.case_ended(slot, case);
    }

    /// For a case that no device gave a result for.
    fn conclude(&mut self, seat: usize, slot: usize, observation: Observation) {
        let case = self.seats[seat].judge.conclude(self.session.position(slot), observation, Vec::new());
        self.report(seat, slot, case);
    }

    /// Decides what the end of a runner means for its device, and for the cases that it left.
    fn settle(&mut self, seat: usize, ending: Result<Ending>) {
        let Some(work) = self.seats[seat].work.take() else { return };
        let (lane, name) = (self.lane_of(seat), self.seats[seat].name.clone());
        let has_ended_well = ending.is_ok() && work.end.is_some();
        let has_results = !work.batch.finished().is_empty();
        let must_redo = self.orders.saves_files && has_results && !has_ended_well;
        self.lanes[lane].extends_files |= ending.as_ref().is_ok_and(|ending| ending.saved);
        if must_redo {
            // Only for the files' sake: the session keeps each case's first result.
            self.lanes[lane].queue.put_back(work.batch.finished().clone());
            self.lanes[lane].owes_files = true;
        }
        if interrupt::requested() {
            return;
        }
        for line in work.words.iter().filter(|line| self.told.insert(line.to_string())) {
            log::info!("{name}: {line}");
        }
        let trouble = work.end.as_ref().and_then(own_trouble);
        self.troubles.extend(trouble.map(|trouble| format!("{name}: {trouble}")));
        if !self.session.keep_going() || (has_ended_well && work.batch.unfinished().is_empty()) {
            return;
        }

        let is_lost = ending.as_ref().is_err_and(is_lost);
        let mut suspects = work.batch.in_flight().clone();
        // A case that takes a device down may do so before the news of its start has left.
        if suspects.is_empty() && is_lost && work.has_begun {
            suspects.extend(work.batch.unfinished().first());
        }
        // Each further try must bring the end nearer.
        self.seats[seat].is_retired = is_lost || (suspects.is_empty() && (must_redo || !has_results));
        let why = match &ending {
            Ok(_) if has_ended_well => "its runner left cases out".to_owned(),
            Ok(Ending { status, .. }) => format!("its runner died with status {status}"),
            Err(error) => format!("{error:#}"),
        };
        self.note_loss(seat, &why, &suspects);

        let (queue, innocent) = (&mut self.lanes[lane].queue, &work.batch.unfinished() - &suspects);
        if !work.batch.alone {
            queue.put_back(innocent);
            return queue.suspects.extend(suspects);
        }
        queue.suspects.extend(innocent);
        let has_stalled = ending.is_err_and(|error| matches!(error.downcast_ref(), Some(Broken::Stalled(_))));
        let outcome = if has_stalled { Outcome::Timeout } else { Outcome::Crash };
        let victim = if is_lost { "device" } else { "runner" };
        let message = format!(
            "the {victim} was lost twice with this case in flight, the second time while it ran alone: {why}"
        );
        suspects.into_iter().for_each(|slot| self.conclude(seat, slot, Observation::new(outcome, &message)));
    }

    fn note_loss(&mut self, seat: usize, why: &str, suspects: &BTreeSet<usize>) {
        let Seat { name, is_retired, .. } = &self.seats[seat];
        let mut note = format!("lost {}{name}: {why}", if *is_retired { "" } else { "a runner on " });
        let case_name = |slot: &usize| self.session.plan.id(self.session.position(*slot)).name;
        if !suspects.is_empty() {
            note +=
                &format!("; it was running {}", Vec::from_iter(suspects.iter().map(case_name)).join(", "));
        }
        self.session.note(note);
    }
}

/// Why a runner that gave every result is still not content, as when it could not save a file.
fn own_trouble(end: &RunEnd) -> Option<&str> {
    let has_tested = end.counts.keys().any(|verdict| *verdict != Verdict::Skipped);
    end.reason.as_deref().filter(|_| end.missing == 0 && has_tested)
}
