//! Shares a plan out among devices, and keeps its books on the host.

use std::collections::{BTreeSet, HashSet};
use std::sync::mpsc::{Sender, channel};
use std::thread::Scope;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::batch::{Batch, Queue};
use super::errand::Errand;
use super::fleet::{Fleet, on_each};
use super::link::{Broken, is_lost};
use super::station::{Ending, Launch, Station};
use super::watch::TICK;
use crate::exec::Observation;
use crate::outcome::{ExitStatus, Outcome, Verdict};
use crate::report::{CaseResult, Event, RunEnd, RunStart};
use crate::run::{Expectations, Judge, Rerun, Session, SessionOptions};
use crate::select::Plan;
use crate::util::interrupt;
use crate::util::text::counted;

const EVENT_FLAGS: [&str; 2] = ["--format=jsonl", "--announce_starts"];
/// A shard with no cases makes a runner load its runtime, describe it and leave.
const EMPTY_SHARD: [&str; 2] = ["--total_shards=2000000000", "--shard_index=1999999999"];

/// A runner that prints nothing for `stall` is given up. An error means that the run could not start.
pub fn run_cases(
    fleet: Fleet,
    errand: &Errand,
    plan: &Plan,
    expectations: &Expectations,
    mut options: SessionOptions,
    stall: Duration,
) -> Result<ExitStatus> {
    let get_ready = |link| {
        let station = Station::set_up(link, errand)?;
        Ok((introduce(&station, stall)?, station))
    };
    let (mut starts, stations): (Vec<RunStart>, Vec<Station>) =
        on_each(fleet.links, |link| &*link.transport, fleet.needs_all, get_ready)?.into_iter().unzip();
    tell_apart(&mut starts, &stations, &mut options.notes);

    let mut flags = Vec::from(EVENT_FLAGS.map(String::from));
    if let Some(seed) = options.settings.get("gtest_random_seed") {
        flags.extend(["--gtest_shuffle".into(), format!("--gtest_random_seed={seed}")]);
    }
    // A runner that is stopped from here could not save its failures, so it has to stop by itself.
    let limit = options.max_failures.filter(|_| errand.saves_files());
    flags.extend(limit.map(|limit| format!("--max_failures={limit}")));
    let seats = stations.iter().zip(&starts).map(|(station, start)| Seat {
        station,
        name: start.device.name.clone(),
        judge: Judge::new(plan, expectations, &start.runtime, &start.device),
        rerun: options.rerun.clone().map(|rerun| on_one_device(rerun, station)),
        work: None,
        is_retired: false,
    });
    let seats: Vec<Seat> = seats.collect();
    let start = RunStart {
        runtime: starts[0].runtime.clone(),
        baseline_side: starts[0].baseline_side.clone(),
        device: starts[0].device.clone(),
        devices: starts.iter().map(|start| start.device.clone()).collect(),
        ..RunStart::default()
    };
    options.each_device = errand.each_device;
    let lanes = if errand.each_device { seats.len() } else { 1 };
    let mut driver = Driver {
        session: Session::start(plan, options, start)?,
        seats,
        lanes: (0..lanes).map(|_| Lane::default()).collect(),
        flags,
        stall,
        saves_files: errand.saves_files(),
        told: HashSet::new(),
        troubles: Vec::new(),
    };
    let driven = driver.drive();
    Ok(driver.session.finish(driven).1)
}

fn introduce(station: &Station, stall: Duration) -> Result<RunStart> {
    let flags = EVENT_FLAGS.iter().chain(&EMPTY_SHARD).map(|flag| flag.to_string()).collect();
    let (mut start, mut words) = (None, Vec::new());
    let launch = Launch { flags, stall: Some(stall), ..Launch::default() };
    let Ending { status, .. } = station.run(&launch, &mut |_, line| match serde_json::from_str(line) {
        Ok(Event::RunStart(event)) => start = Some(*event),
        Ok(_) => {}
        Err(_) => words.push(line.strip_prefix("error: ").unwrap_or(line).to_owned()),
    })?;
    let words = words.join("\n");
    match start {
        Some(start) => Ok(start),
        None if status == i32::from(ExitStatus::NotStarted.code()) => bail!("{}", words.trim()),
        None => bail!(
            "the runner did not start (status {status}); check that it was built for this device, and that programs may run in {}\n{}",
            station.link.home,
            words.trim()
        ),
    }
}

/// Gives twins their addresses for surnames, and notes what one `run_start` cannot say.
fn tell_apart(starts: &mut [RunStart], stations: &[Station], notes: &mut Vec<String>) {
    let names: Vec<String> = starts.iter().map(|start| start.device.name.clone()).collect();
    let first_runtime = starts[0].runtime.to_string();
    for (start, station) in starts.iter_mut().zip(stations) {
        if names.iter().filter(|name| **name == start.device.name).count() > 1 {
            start.device.name += &format!("@{}", station.address());
        }
        let name = &start.device.name;
        if start.runtime.to_string() != first_runtime {
            notes.push(format!("{name} tests another runtime: {}", start.runtime));
        }
        if start.runner != env!("CARGO_PKG_VERSION") {
            notes.push(format!("{name} has runner {}, which is not this one's version", start.runner));
        }
    }
}

fn on_one_device(mut rerun: Rerun, station: &Station) -> Rerun {
    let selector = station.link.transport.selector();
    let flag = selector.split_inclusive('=').next().unwrap_or_default();
    rerun.flags.retain(|other| !other.starts_with(flag) && !other.starts_with("--each_device"));
    rerun.command.insert(rerun.command.len().min(2), selector);
    rerun
}

struct Driver<'a> {
    session: Session<'a>,
    seats: Vec<Seat<'a>>,
    /// One that all the devices share, or one for each.
    lanes: Vec<Lane>,
    flags: Vec<String>,
    stall: Duration,
    saves_files: bool,
    /// Every batch repeats its runner's notes and warnings.
    told: HashSet<String>,
    /// What makes the run incomplete, even if every case has a result.
    troubles: Vec<String>,
}

#[derive(Default)]
struct Lane {
    queue: Queue,
    /// How many batches have brought files back.
    saves: usize,
}

struct Seat<'a> {
    station: &'a Station,
    name: String,
    judge: Judge<'a>,
    rerun: Option<Rerun>,
    work: Option<Work>,
    is_retired: bool,
}

struct Work {
    batch: Batch,
    /// The device's shell has started on it.
    has_begun: bool,
    has_failures: bool,
    end: Option<RunEnd>,
    /// What was printed besides events.
    words: Vec<String>,
}

enum Message {
    Line(String),
    Ended(Result<Ending>),
}

impl<'a> Driver<'a> {
    fn drive(&mut self) -> Result<()> {
        self.fill_lanes();
        std::thread::scope(|scope| {
            let (sender, messages) = channel();
            loop {
                if self.session.keep_going() {
                    (0..self.seats.len()).for_each(|seat| self.hand_out(seat, scope, &sender));
                } else if !self.saves_files {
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
        let must_wait = self.saves_files && is_shared && self.seats.iter().any(is_busy);
        if must_wait || is_busy(&self.seats[seat]) || self.seats[seat].is_retired {
            return;
        }
        let alive = self.seats.iter().filter(|seat| !seat.is_retired).count();
        let sharers = if is_shared && !self.saves_files { alive } else { 1 };
        let Lane { queue, saves } = &mut self.lanes[lane];
        let Some(batch) = queue.take(self.session.plan, sharers) else { return };
        let Seat { station, name, work, .. } = &mut self.seats[seat];
        if batch.alone {
            // On the host's disk before the device hears of it.
            batch.unfinished().into_iter().for_each(|slot| self.session.case_started(slot, true, Some(name)));
        }
        let device = if is_shared { String::new() } else { format!("-{}", station.address()) };
        let number = if *saves == 0 { String::new() } else { format!("-{}", *saves + 1) };
        let launch = Launch {
            flags: [&self.flags[..], &[format!("--gtest_repeat={}", batch.rounds)]].concat(),
            flagfile: Some(batch.filter()),
            stall: Some(self.stall),
            output_suffix: Some(device + &number),
        };
        *work = Some(Work { batch, has_begun: false, has_failures: false, end: None, words: Vec::new() });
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
                    work.has_failures |= case.is_red();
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
        self.lanes[lane].saves += usize::from(ending.as_ref().is_ok_and(|ending| ending.saved));
        let has_ended_well = ending.is_ok() && work.end.is_some();
        let why = match &ending {
            Ok(_) if has_ended_well => "its runner ended".to_owned(),
            Ok(Ending { status, .. }) => format!("its runner died with status {status}"),
            Err(error) => format!("{error:#}"),
        };
        if interrupt::requested() {
            return;
        }
        for line in work.words.iter().filter(|line| self.told.insert(line.to_string())) {
            log::info!("{name}: {line}");
        }
        if self.saves_files && work.has_failures && !has_ended_well {
            self.troubles.push(format!("the failures on {name} were not saved: {why}"));
        }
        self.troubles
            .extend(work.end.as_ref().and_then(own_trouble).map(|trouble| format!("{name}: {trouble}")));
        let (is_lost, mut unfinished) = (ending.as_ref().is_err_and(is_lost), work.batch.unfinished());
        if !self.session.keep_going() || (unfinished.is_empty() && !is_lost) {
            return;
        }

        let mut suspects = work.batch.in_flight().clone();
        // A case that takes a device down may do so before the news of its start has left.
        if suspects.is_empty() && is_lost && work.has_begun {
            suspects.extend(unfinished.first());
        }
        unfinished.retain(|slot| !suspects.contains(slot));
        let is_of_no_use = suspects.is_empty() && !work.batch.has_results();
        self.seats[seat].is_retired = is_lost || is_of_no_use;
        let running: Vec<String> =
            suspects.iter().map(|slot| self.session.plan.id(self.session.position(*slot)).name).collect();
        let running = if running.is_empty() {
            String::new()
        } else {
            format!("; it was running {}", running.join(", "))
        };
        if is_lost {
            self.session.note(format!("lost {name}: {why}{running}"));
        } else if is_of_no_use {
            self.session
                .note(format!("gave up on {name}: {why} with no result for any case that it was given"));
        } else if !has_ended_well {
            self.session.note(format!("{name}: {why}{running}"));
        }

        let queue = &mut self.lanes[lane].queue;
        if !work.batch.alone {
            queue.put_back(unfinished);
            return queue.suspects.extend(suspects);
        }
        queue.suspects.extend(unfinished);
        let has_stalled = ending.is_err_and(|error| matches!(error.downcast_ref(), Some(Broken::Stalled(_))));
        let outcome = if has_stalled { Outcome::Timeout } else { Outcome::Crash };
        let victim = if is_lost { "device" } else { "runner" };
        for slot in suspects {
            let message = format!(
                "the {victim} was lost twice with this case in flight, the second time while it ran alone: {why}"
            );
            self.conclude(seat, slot, Observation::new(outcome, message));
        }
    }
}

/// Why a runner that gave every result is still not content, as when it could not save a file.
fn own_trouble(end: &RunEnd) -> Option<&str> {
    let has_tested = end.counts.keys().any(|verdict| *verdict != Verdict::Skipped);
    end.reason.as_deref().filter(|_| end.missing == 0 && has_tested)
}
