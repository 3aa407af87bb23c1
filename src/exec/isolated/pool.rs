//! The parent's loop: hands out jobs, collects results, and replaces workers that die or overstay.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::Pid;

use super::capture::Capture;
use super::channel::Channel;
use super::child;
use super::death::Death;
use super::server::{Server, await_reply, failed_start};
use super::worker::{Board, Reply, Request};
use crate::backend::{Backend, RuntimeInfo};
use crate::exec::{ExecOptions, Executor, Next, Observation, Pace, Schedule, Workload};
use crate::outcome::{Outcome, Phase};
use crate::util::threads::is_only_thread;

/// How often deadlines and memory are looked at. Until a case is this old, its worker collects its own output.
const TICK: Duration = Duration::from_millis(20);
/// Workers are given about this much work ahead, so that they never wait for the parent...
const WORK_AHEAD: Duration = Duration::from_millis(8);
const MOST_JOBS_AHEAD: usize = 128;
/// ...which can then sleep this long and take results in batches, leaving the cores to the workers.
const NAP: Duration = Duration::from_millis(1);
/// Loading a large library under an emulator can take longer than a case is allowed.
const LEAST_TIME_TO_START: Duration = Duration::from_secs(15);
const TIME_TO_EXIT: Duration = Duration::from_secs(10);
/// How many times in a row the machinery may fail, through no case's fault, before the run gives up.
const MOST_MISHAPS: usize = 10;

pub struct Pool {
    // Dropped first, which ends the workers.
    server: Option<Server>,
    workers: Vec<Option<Worker>>,
    board: Board,
    backend: Arc<dyn Backend>,
    workload: Workload,
    options: ExecOptions,
    info: RuntimeInfo,
    mishaps: usize,
    warnings: Vec<String>,
}

struct Worker {
    pid: Pid,
    channel: Channel,
    capture: Capture,
    /// The tickets that it was given; it is running the first.
    tickets: VecDeque<usize>,
    /// What each interpreter has seen of the first so far, in case the worker dies before it is done.
    so_far: BTreeMap<usize, Observation>,
    /// How long the first has run, as of `last_seen`.
    elapsed: Duration,
    last_seen: Instant,
    /// A running mean of its cases' durations.
    typical: Duration,
    next_memory_check: Duration,
}

/// The state of one call of [`Executor::run`].
struct Batch<'a> {
    waiting: VecDeque<usize>,

    /// How often a worker died with this ticket next in line, before it had begun it or after it was done.
    near_misses: HashMap<usize, usize>,
    pace: Pace,
    schedule: &'a mut dyn Schedule,
}

#[derive(Debug)]
enum Ending {
    Died,
    Overdue,
    Greedy(u64),
}

impl Batch<'_> {
    fn finish(&mut self, ticket: usize, observation: Observation) {
        if self.schedule.finished(ticket, observation) == Next::Again {
            self.waiting.push_front(ticket);
        }
    }

    fn take_back(&mut self, tickets: VecDeque<usize>) {
        tickets.into_iter().rev().for_each(|ticket| self.waiting.push_front(ticket));
    }
}

impl Pool {
    pub fn start(
        backend: Arc<dyn Backend>,
        workload: Workload,
        jobs: usize,
        mut options: ExecOptions,
    ) -> Result<Self> {
        options.max_memory = options.max_memory.or_else(|| Some(child::machine_memory()? / 4 * 3));
        let mut pool = Self {
            server: None,
            workers: (0..jobs).map(|_| None).collect(),
            board: Board::new(jobs)?,
            backend,
            workload,
            options,
            info: RuntimeInfo::default(),
            mishaps: 0,
            warnings: Vec::new(),
        };
        pool.hire(0)?;
        Ok(pool)
    }

    fn hire(&mut self, seat: usize) -> Result<()> {
        let patience = self.options.timeout.max(LEAST_TIME_TO_START);
        ensure!(
            self.server.is_some() || self.options.owns_process || is_only_thread(),
            "`isolate` forks, which is unsafe beside other threads; call it from a `main` that has started none, \
             as in a test with `harness = false`"
        );
        let server = match &mut self.server {
            Some(server) => server,
            none => none.insert(Server::start(&*self.backend, &self.workload, &self.board, patience)?),
        };
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_write_timeout(Some(patience))?;
        let (mut capture, output) = Capture::open()?;
        self.board.seat(seat).set(None);
        let pid = server.spawn(seat, theirs, output, &capture)?;
        let mut channel = Channel::new(ours);
        match await_reply(&mut channel, &mut capture, patience) {
            Ok(Ok(info)) => self.info = info,
            answer => {
                let death = server.reap(pid).unwrap_or(Death::Unknown);
                return Err(failed_start(answer, death, &mut capture, "starting a worker"));
            }
        }
        capture.drain();
        capture.take();
        let (tickets, elapsed) = (VecDeque::new(), Duration::ZERO);
        self.workers[seat] = Some(Worker {
            pid,
            channel,
            capture,
            tickets,
            so_far: BTreeMap::new(),
            elapsed,
            last_seen: Instant::now(),
            typical: WORK_AHEAD,
            next_memory_check: TICK,
        });
        Ok(())
    }

    /// Starts over with a new server. The cases in flight did nothing wrong, so they run again.
    fn recover(&mut self, batch: &mut Batch, mishap: anyhow::Error) -> Result<()> {
        self.server = None;
        self.workers.iter_mut().filter_map(Option::take).for_each(|worker| batch.take_back(worker.tickets));
        self.mishaps += 1;
        ensure!(self.mishaps < MOST_MISHAPS, "workers can no longer be started: {mishap:#}");
        self.warnings.push(format!("the workers had to be restarted: {mishap:#}"));
        Ok(())
    }

    /// Queues jobs on the workers' channels.
    fn hand_out(&mut self, batch: &mut Batch) -> Result<()> {
        let seats = if batch.pace == Pace::Alone { 1 } else { self.workers.len() };
        for seat in 0..seats {
            if self.workers[seat].is_none()
                && !batch.waiting.is_empty()
                && let Err(mishap) = self.hire(seat)
            {
                return self.recover(batch, mishap);
            }
            let Some(worker) = &mut self.workers[seat] else { continue };
            let by_time = (WORK_AHEAD.as_micros() / worker.typical.as_micros().max(1)) as usize;
            let fair_share = batch.waiting.len() / seats;
            let depth =
                if batch.pace == Pace::Ahead { by_time.min(fair_share).clamp(1, MOST_JOBS_AHEAD) } else { 1 };
            while worker.tickets.len() < depth
                && let Some(ticket) = batch.waiting.pop_front()
            {
                if worker.tickets.is_empty() {
                    batch.schedule.started(ticket);
                }
                worker.tickets.push_back(ticket);
                worker.channel.queue(&Request::Run(batch.schedule.job(ticket)))?;
            }
        }
        Ok(())
    }

    /// Waits up to a tick. Returns the seats whose channels can be read.
    fn wait(&mut self) -> Vec<usize> {
        let busy =
            || self.workers.iter().enumerate().filter_map(|(seat, worker)| Some((seat, worker.as_ref()?)));
        if busy().all(|(_, worker)| {
            worker.typical * worker.tickets.len() as u32 > NAP * 3 && worker.tickets.len() > 3
        }) {
            std::thread::sleep(NAP);
        }
        let sockets = busy().map(|(_, worker)| worker.channel.socket.as_fd());
        let pipes = busy()
            .filter(|(_, worker)| worker.elapsed >= TICK)
            .map(|(_, worker)| worker.capture.pipe.as_fd());
        let mut watched: Vec<PollFd> =
            sockets.chain(pipes).map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        // An interrupted poll reports nothing as ready, which is all that a failure needs.
        let _ = poll(&mut watched, TICK.as_millis() as u8);
        busy().zip(&watched).filter(|(_, fd)| fd.any() != Some(false)).map(|((seat, _), _)| seat).collect()
    }

    fn tend(&mut self, seat: usize, readable: bool, batch: &mut Batch) -> Option<Ending> {
        let worker = self.workers[seat].as_mut()?;
        let last_seen = std::mem::replace(&mut worker.last_seen, Instant::now());
        if !worker.tickets.is_empty() {
            // A long gap is a suspension or a slow reader of ours, which must not count against the case.
            worker.elapsed += (worker.last_seen - last_seen).min(TICK * 10);
        }
        if readable {
            match worker.collect(batch) {
                Ok(0) => {}
                Ok(_) => self.mishaps = 0,
                Err(_) => return Some(Ending::Died),
            }
        } else if worker.elapsed >= TICK {
            // Left full, the pipe would block a kernel that prints a lot.
            worker.capture.drain();
        }
        if worker.elapsed >= worker.next_memory_check {
            worker.next_memory_check = worker.elapsed + TICK;
            let limit =
                self.options.max_memory.filter(|limit| child::private_memory(worker.pid) > Some(*limit));
            if let Some(limit) = limit {
                return Some(Ending::Greedy(limit));
            }
        }
        (worker.elapsed > self.options.timeout).then_some(Ending::Overdue)
    }

    fn dismiss(&mut self, seat: usize, ending: Ending, batch: &mut Batch) -> Result<()> {
        let (Some(server), Some(worker)) = (&mut self.server, &mut self.workers[seat]) else { return Ok(()) };
        let running = worker.tickets.front().copied();
        let death = match server.reap(worker.pid).context("the fork server has gone") {
            Ok(death) => death,
            Err(mishap) => return self.recover(batch, mishap),
        };
        // It may have finished its case, and even begun the next, just before it was killed.
        if worker.channel.socket.set_nonblocking(true).is_ok() {
            while worker.collect(batch).is_ok() {}
        }
        let phase = self.board.seat(seat).get();
        let Some(mut worker) = self.workers[seat].take() else { return Ok(()) };
        let killed_by_us = !matches!(ending, Ending::Died) && !death.by_own_doing();
        log::debug!(
            "replacing worker {}: {ending:?}, and then it {death}; its phase was {phase:?}",
            worker.pid
        );
        if phase.is_none() && !killed_by_us {
            self.warnings.push(worker.with_last_output(format!("a worker {death} between cases")));
        }
        if let Some(&ticket) = worker.tickets.front() {
            let innocent = phase.is_none() || (killed_by_us && running != Some(ticket));
            let near_misses = batch.near_misses.entry(ticket).and_modify(|count| *count += 1).or_insert(1);
            if !innocent || *near_misses >= MOST_MISHAPS {
                worker.tickets.pop_front();
                worker.capture.drain();
                let phase = phase.unwrap_or(Phase::Read);
                let mut observation = match ending {
                    Ending::Overdue if killed_by_us => {
                        let seconds = self.options.timeout.as_secs_f64();
                        let message = format!(
                            "still in the {phase} phase after {seconds} s, and killed; --timeout allows more"
                        );
                        Observation::new(Outcome::Timeout, message)
                    }
                    Ending::Greedy(limit) if killed_by_us => {
                        let message = format!(
                            "held over {limit} bytes in the {phase} phase, and was killed; --max_memory allows more"
                        );
                        Observation::new(Outcome::Crash, message)
                    }
                    _ => death.observation(phase),
                };
                observation.problems[0].phase = Some(phase);
                observation.output = worker.capture.take();
                observation.duration_us = worker.elapsed.as_micros() as u64;
                let seen = std::mem::take(&mut worker.so_far).into_values().chain([observation]);
                batch.finish(ticket, seen.reduce(Observation::and).unwrap_or_default());
            }
        }
        batch.take_back(worker.tickets);
        Ok(())
    }

    fn is_busy(&self) -> bool {
        self.workers.iter().flatten().any(|worker| !worker.tickets.is_empty())
    }
}

impl Worker {
    /// `event`, followed by the last line that the worker printed.
    fn with_last_output(&mut self, event: String) -> String {
        self.capture.drain();
        match self.capture.take().lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => format!("{event}; its last output was: {line}"),
            None => event,
        }
    }
    fn send_jobs(&mut self) -> std::io::Result<()> {
        let sent = self.channel.flush();
        if self.elapsed.is_zero() {
            self.last_seen = Instant::now();
        }
        sent
    }

    /// Reads once and passes on the results that are whole. Returns how many there were.
    fn collect(&mut self, batch: &mut Batch) -> std::io::Result<usize> {
        self.channel.fill()?;
        let mut count = 0;
        while let Some(reply) = self.channel.next()? {
            let mut observation = match reply {
                Reply::SoFar(interpreter, seen) => {
                    self.so_far.insert(interpreter, seen);
                    continue;
                }
                Reply::Done(observation) => observation,
            };
            self.so_far.clear();
            let ticket = self.tickets.pop_front().ok_or(std::io::ErrorKind::InvalidData)?;
            let printed_earlier = self.capture.take();
            if !observation.passed() {
                observation.output.insert_str(0, &printed_earlier);
            }
            self.typical = (self.typical * 3 + Duration::from_micros(observation.duration_us)) / 4;
            (self.elapsed, self.next_memory_check) = (Duration::ZERO, TICK);
            batch.finish(ticket, observation);
            if let Some(next) = self.tickets.front() {
                batch.schedule.started(*next);
            }
            count += 1;
        }
        Ok(count)
    }
}

impl Executor for Pool {
    fn info(&self) -> &RuntimeInfo {
        &self.info
    }

    fn jobs(&self) -> usize {
        self.workers.len()
    }

    fn run(&mut self, tickets: &[usize], pace: Pace, schedule: &mut dyn Schedule) -> Result<()> {
        let waiting = tickets.iter().copied().collect();
        let mut batch = Batch { waiting, near_misses: HashMap::new(), pace, schedule };
        while (self.is_busy() || !batch.waiting.is_empty()) && batch.schedule.keep_going() {
            self.hand_out(&mut batch)?;
            if !batch.schedule.keep_going() {
                break;
            }
            let unreachable: Vec<bool> = self
                .workers
                .iter_mut()
                .map(|seat| seat.as_mut().is_some_and(|worker| worker.send_jobs().is_err()))
                .collect();
            let readable = self.wait();
            for (seat, unreachable) in unreachable.into_iter().enumerate() {
                let ending = self.tend(seat, readable.contains(&seat), &mut batch);
                if let Some(ending) = ending.or(unreachable.then_some(Ending::Died)) {
                    self.dismiss(seat, ending, &mut batch)?;
                }
            }
        }
        if self.is_busy() {
            self.server = None;
            self.workers.fill_with(|| None);
        }
        Ok(())
    }

    /// A library that crashes as it unloads would crash its users' programs too, so workers unload theirs.
    fn shut_down(&mut self) -> Vec<String> {
        let mut workers = Vec::from_iter(self.workers.iter_mut().filter_map(Option::take));
        if let Some(server) = self.server.as_mut().filter(|_| self.options.owns_process) {
            let asked =
                Vec::from_iter(workers.iter_mut().map(|worker| worker.channel.send(&Request::Exit).is_ok()));
            let deadline = Instant::now() + self.options.timeout.min(TIME_TO_EXIT);
            for (worker, was_alive) in workers.iter_mut().zip(asked) {
                let patience = deadline.saturating_duration_since(Instant::now()).max(TICK);
                // It sends nothing more, so this returns when its end of the channel closes.
                let closed = await_reply::<()>(&mut worker.channel, &mut worker.capture, patience);
                let event = match (closed, server.reap(worker.pid)) {
                    (Ok(_), _) | (_, Err(_)) => continue,
                    (_, Ok(death)) if !was_alive => format!("a worker {death} between cases"),
                    (Err(error), _) if error.kind() == std::io::ErrorKind::TimedOut => {
                        "a worker hung while its libraries unloaded".into()
                    }
                    (_, Ok(Death::Exit(0))) => continue,
                    (_, Ok(death)) => format!("a worker {death} while its libraries unloaded"),
                };
                self.warnings.push(worker.with_last_output(event));
            }
        }
        std::mem::take(&mut self.warnings)
    }
}
