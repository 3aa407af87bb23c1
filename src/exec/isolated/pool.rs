//! The parent's loop. It assigns jobs, collects results, and replaces workers that die or time out.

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
use super::worker::{Reply, Request, SharedPhases};
use crate::backend::{Backend, RuntimeInfo};
use crate::exec::{ExecOptions, Executor, Next, Observation, Pace, Schedule, Workload};
use crate::outcome::{Outcome, Phase};
use crate::util::threads::is_only_thread;

/// Deadlines and memory are checked this often. Until a case is this old, its worker collects its own output.
const TICK: Duration = Duration::from_millis(20);
/// Workers are given about this much work ahead, so that they never wait for the parent.
const WORK_AHEAD: Duration = Duration::from_millis(8);
const MAX_JOBS_AHEAD: usize = 128;
/// While workers have work queued, the parent sleeps this long and takes their results in batches. That
/// leaves the cores to the workers.
const BATCHING_SLEEP: Duration = Duration::from_millis(1);
/// Loading a large library under an emulator can take longer than a case is allowed.
const MIN_START_TIMEOUT: Duration = Duration::from_secs(15);
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);
/// The run gives up after this many restarts of the fork server with no result between them.
const MAX_RESTARTS: usize = 10;
/// A job that is next in line at this many deaths is blamed for the last, so that the run always ends.
const MAX_REQUEUES: usize = 10;

pub struct Pool {
    // This field is dropped first, which ends the workers.
    server: Option<Server>,
    workers: Vec<Option<Worker>>,
    phases: SharedPhases,
    backend: Arc<dyn Backend>,
    workload: Workload,
    options: ExecOptions,
    info: RuntimeInfo,
    restarts: usize,
    warnings: Vec<String>,
}

struct Worker {
    pid: Pid,
    channel: Channel,
    capture: Capture,
    /// The jobs that it was given. It is running the first of them.
    job_ids: VecDeque<usize>,
    /// What each interpreter has reported of the running job. It is used if the worker dies before the job
    /// ends.
    partial_results: BTreeMap<usize, Observation>,
    /// How long the running job had taken at `last_seen`.
    elapsed: Duration,
    last_seen: Instant,
    /// A running mean of its cases' durations.
    mean_duration: Duration,
    next_memory_check: Duration,
}

/// The state of one call of [`Executor::run`].
struct Batch<'a> {
    waiting: VecDeque<usize>,
    /// For each job, how often a worker died while that job was first in its queue.
    requeues: HashMap<usize, usize>,
    pace: Pace,
    schedule: &'a mut dyn Schedule,
}

/// Why a worker has to be replaced.
enum StopReason {
    Died,
    TimedOut,
    /// It held more than this many bytes.
    OverMemoryLimit(u64),
}

impl StopReason {
    fn describe(&self) -> &'static str {
        match self {
            Self::Died => "its connection closed",
            Self::TimedOut => "it timed out",
            Self::OverMemoryLimit(_) => "it held too much memory",
        }
    }
}

impl Batch<'_> {
    fn finish(&mut self, job_id: usize, observation: Observation) {
        if self.schedule.finished(job_id, observation) == Next::Again {
            self.waiting.push_front(job_id);
        }
    }

    fn requeue(&mut self, job_ids: VecDeque<usize>) {
        job_ids.into_iter().rev().for_each(|job_id| self.waiting.push_front(job_id));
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
            phases: SharedPhases::new(jobs)?,
            backend,
            workload,
            options,
            info: RuntimeInfo::default(),
            restarts: 0,
            warnings: Vec::new(),
        };
        pool.spawn_worker(0)?;
        Ok(pool)
    }

    fn spawn_worker(&mut self, index: usize) -> Result<()> {
        let timeout = self.options.timeout.max(MIN_START_TIMEOUT);
        ensure!(
            self.server.is_some() || self.options.owns_process || is_only_thread(),
            "`isolate` forks, which is unsafe beside other threads; call it from a `main` that has started none, \
             as in a test with `harness = false`"
        );
        let server = match &mut self.server {
            Some(server) => server,
            none => none.insert(Server::start(&*self.backend, &self.workload, &self.phases, timeout)?),
        };
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_write_timeout(Some(timeout))?;
        let (mut capture, output) = Capture::open()?;
        self.phases.of(index).set(None);
        let pid = server.spawn(index, theirs, output, &capture)?;
        let mut channel = Channel::new(ours);
        match await_reply(&mut channel, &mut capture, timeout) {
            Ok(Ok(info)) => self.info = info,
            answer => {
                let death = server.reap(pid).unwrap_or(Death::Unknown);
                return Err(failed_start(answer, death, &mut capture, "starting a worker"));
            }
        }
        capture.drain();
        capture.take();
        let (job_ids, elapsed) = (VecDeque::new(), Duration::ZERO);
        self.workers[index] = Some(Worker {
            pid,
            channel,
            capture,
            job_ids,
            partial_results: BTreeMap::new(),
            elapsed,
            last_seen: Instant::now(),
            mean_duration: WORK_AHEAD,
            next_memory_check: TICK,
        });
        Ok(())
    }

    /// Starts over with a new server. The cases in flight did nothing wrong, so they run again.
    fn restart_server(&mut self, batch: &mut Batch, error: anyhow::Error) -> Result<()> {
        self.server = None;
        self.workers.iter_mut().filter_map(Option::take).for_each(|worker| batch.requeue(worker.job_ids));
        self.restarts += 1;
        ensure!(self.restarts < MAX_RESTARTS, "workers can no longer be started: {error:#}");
        self.warnings.push(format!("the workers had to be restarted: {error:#}"));
        Ok(())
    }

    /// Queues jobs on the workers' channels.
    fn assign_jobs(&mut self, batch: &mut Batch) -> Result<()> {
        let worker_count = if batch.pace == Pace::Alone { 1 } else { self.workers.len() };
        for index in 0..worker_count {
            if self.workers[index].is_none()
                && !batch.waiting.is_empty()
                && let Err(error) = self.spawn_worker(index)
            {
                return self.restart_server(batch, error);
            }
            let Some(worker) = &mut self.workers[index] else { continue };
            let by_time = (WORK_AHEAD.as_micros() / worker.mean_duration.as_micros().max(1)) as usize;
            let fair_share = batch.waiting.len() / worker_count;
            let depth =
                if batch.pace == Pace::Ahead { by_time.min(fair_share).clamp(1, MAX_JOBS_AHEAD) } else { 1 };
            while worker.job_ids.len() < depth
                && let Some(job_id) = batch.waiting.pop_front()
            {
                if worker.job_ids.is_empty() {
                    batch.schedule.started(job_id);
                }
                worker.job_ids.push_back(job_id);
                worker.channel.queue(&Request::Run(batch.schedule.job(job_id)))?;
            }
        }
        Ok(())
    }

    /// Waits up to a tick. Returns the indices of the workers whose channels can be read.
    fn wait(&mut self) -> Vec<usize> {
        let busy =
            || self.workers.iter().enumerate().filter_map(|(index, worker)| Some((index, worker.as_ref()?)));
        if busy().all(|(_, worker)| {
            worker.mean_duration * worker.job_ids.len() as u32 > BATCHING_SLEEP * 3
                && worker.job_ids.len() > 3
        }) {
            std::thread::sleep(BATCHING_SLEEP);
        }
        let sockets = busy().map(|(_, worker)| worker.channel.socket.as_fd());
        let pipes = busy()
            .filter(|(_, worker)| worker.elapsed >= TICK)
            .map(|(_, worker)| worker.capture.pipe.as_fd());
        let mut watched: Vec<PollFd> =
            sockets.chain(pipes).map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        // If the poll fails, nothing is marked as ready, and the next tick tries again.
        let _ = poll(&mut watched, TICK.as_millis() as u8);
        busy().zip(&watched).filter(|(_, fd)| fd.any() != Some(false)).map(|((index, _), _)| index).collect()
    }

    /// Collects a worker's results, and checks its deadline and its memory.
    fn check_worker(&mut self, index: usize, readable: bool, batch: &mut Batch) -> Option<StopReason> {
        let worker = self.workers[index].as_mut()?;
        let last_seen = std::mem::replace(&mut worker.last_seen, Instant::now());
        if !worker.job_ids.is_empty() {
            // A long gap means that this process was suspended or blocked on its output, which is not the
            // case's fault.
            worker.elapsed += (worker.last_seen - last_seen).min(TICK * 10);
        }
        if readable {
            match worker.collect(batch) {
                Ok(0) => {}
                Ok(_) => self.restarts = 0,
                Err(_) => return Some(StopReason::Died),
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
                return Some(StopReason::OverMemoryLimit(limit));
            }
        }
        (worker.elapsed > self.options.timeout).then_some(StopReason::TimedOut)
    }

    /// Ends a worker. The case that it was running fails if it is to blame, and its other jobs are queued again.
    fn remove_worker(&mut self, index: usize, reason: StopReason, batch: &mut Batch) -> Result<()> {
        let (Some(server), Some(worker)) = (&mut self.server, &mut self.workers[index]) else {
            return Ok(());
        };
        let running = worker.job_ids.front().copied();
        let death = match server.reap(worker.pid).context("the fork server has gone") {
            Ok(death) => death,
            Err(error) => return self.restart_server(batch, error),
        };
        // It may have finished its case, and even begun the next, just before it was killed.
        if worker.channel.socket.set_nonblocking(true).is_ok() {
            while worker.collect(batch).is_ok() {}
        }
        let phase = self.phases.of(index).get();
        let Some(mut worker) = self.workers[index].take() else { return Ok(()) };
        let killed_by_us = !matches!(reason, StopReason::Died) && !death.ended_by_itself();
        let when = phase.map_or("between cases".into(), |phase| format!("in the {phase} phase"));
        log::debug!("replacing worker {} because {}; it {death} {when}", worker.pid, reason.describe());
        if phase.is_none() && !killed_by_us {
            self.warnings.push(worker.with_last_output(format!("a worker {death} between cases")));
        }
        if let Some(&job_id) = worker.job_ids.front() {
            let is_blameless = phase.is_none() || (killed_by_us && running != Some(job_id));
            let requeues = batch.requeues.entry(job_id).and_modify(|count| *count += 1).or_insert(1);
            if !is_blameless || *requeues >= MAX_REQUEUES {
                worker.job_ids.pop_front();
                worker.capture.drain();
                let phase = phase.unwrap_or(Phase::Read);
                let mut observation = match reason {
                    StopReason::TimedOut if killed_by_us => {
                        let seconds = self.options.timeout.as_secs_f64();
                        let message = format!(
                            "still in the {phase} phase after {seconds} s, and killed; --timeout allows more"
                        );
                        Observation::new(Outcome::Timeout, message)
                    }
                    StopReason::OverMemoryLimit(limit) if killed_by_us => {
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
                let seen = std::mem::take(&mut worker.partial_results).into_values().chain([observation]);
                batch.finish(job_id, seen.reduce(Observation::and).unwrap_or_default());
            }
        }
        batch.requeue(worker.job_ids);
        Ok(())
    }

    fn is_busy(&self) -> bool {
        self.workers.iter().flatten().any(|worker| !worker.job_ids.is_empty())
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

    /// Reads once and passes on the results that have fully arrived. Returns how many there were.
    fn collect(&mut self, batch: &mut Batch) -> std::io::Result<usize> {
        self.channel.fill()?;
        let mut count = 0;
        while let Some(reply) = self.channel.next()? {
            let mut observation = match reply {
                Reply::Partial(interpreter, seen) => {
                    self.partial_results.insert(interpreter, seen);
                    continue;
                }
                Reply::Done(observation) => observation,
            };
            self.partial_results.clear();
            let job_id = self.job_ids.pop_front().ok_or(std::io::ErrorKind::InvalidData)?;
            let printed_earlier = self.capture.take();
            if !observation.passed() {
                observation.output.insert_str(0, &printed_earlier);
            }
            self.mean_duration =
                (self.mean_duration * 3 + Duration::from_micros(observation.duration_us)) / 4;
            (self.elapsed, self.next_memory_check) = (Duration::ZERO, TICK);
            batch.finish(job_id, observation);
            if let Some(next) = self.job_ids.front() {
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

    fn set_timeout(&mut self, timeout: Duration) {
        self.options.timeout = timeout;
    }

    fn run(&mut self, job_ids: &[usize], pace: Pace, schedule: &mut dyn Schedule) -> Result<()> {
        let waiting = job_ids.iter().copied().collect();
        let mut batch = Batch { waiting, requeues: HashMap::new(), pace, schedule };
        while (self.is_busy() || !batch.waiting.is_empty()) && batch.schedule.keep_going() {
            self.assign_jobs(&mut batch)?;
            if !batch.schedule.keep_going() {
                break;
            }
            let unreachable: Vec<bool> = self
                .workers
                .iter_mut()
                .map(|worker| worker.as_mut().is_some_and(|worker| worker.send_jobs().is_err()))
                .collect();
            let readable = self.wait();
            for (index, unreachable) in unreachable.into_iter().enumerate() {
                let reason = self.check_worker(index, readable.contains(&index), &mut batch);
                if let Some(reason) = reason.or(unreachable.then_some(StopReason::Died)) {
                    self.remove_worker(index, reason, &mut batch)?;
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
            let deadline = Instant::now() + self.options.timeout.min(EXIT_TIMEOUT);
            for (worker, was_alive) in workers.iter_mut().zip(asked) {
                let timeout = deadline.saturating_duration_since(Instant::now()).max(TICK);
                // It sends nothing more, so this returns when its end of the channel closes.
                let closed = await_reply::<()>(&mut worker.channel, &mut worker.capture, timeout);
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
