//! The parent's loop. It assigns jobs, collects results, and replaces workers that die or time out.

mod batch;
mod worker;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use self::batch::Batch;
use self::worker::Worker;
use super::death::Death;
use super::launcher::{Launcher, Process, TICK};
use super::memory;
use super::protocol::{Reply, Request};
use crate::backend::RuntimeInfo;
use crate::outcome::{Outcome, Phase};
use crate::worker::{ExecOptions, Executor, Incident, Observation, Pace, Schedule};

/// Workers are given about this much work ahead, so that they never wait for the parent.
const WORK_AHEAD: Duration = Duration::from_millis(8);
const MAX_JOBS_AHEAD: usize = 128;
/// While workers have work queued, the parent sleeps this long and takes their results in batches. That
/// leaves the cores to the workers.
const BATCHING_SLEEP: Duration = Duration::from_millis(1);
/// Loading a large library under an emulator can take longer than a case is allowed.
const MIN_START_TIMEOUT: Duration = Duration::from_secs(15);
/// What a slow line, a board's reset or an adapter's imports may add to a case's time.
const REMOTE_ALLOWANCE: Duration = Duration::from_secs(3600);
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);
/// The run gives up after this many restarts of all workers with no result between them.
const MAX_RESTARTS: usize = 10;
/// A job that is next in line at this many deaths is blamed for the last, so that the run always ends.
const MAX_REQUEUES: usize = 10;
/// A worker whose heap may be damaged could hang as it exits.
const TIME_TO_RETIRE: Duration = Duration::from_secs(1);

pub struct Pool<L: Launcher> {
    // This field is dropped first, which ends forked workers.
    launcher: L,
    workers: Vec<Option<Worker<L::Process>>>,
    options: ExecOptions,
    /// The runtime computes outside the workers, and keeps deadlines itself.
    is_remote: bool,
    info: RuntimeInfo,
    restarts: usize,
    incidents: Vec<Incident>,
}

/// Why a worker has to be replaced.
enum StopReason {
    Died,
    Garbled,
    TimedOut,
    /// It held more than this many bytes.
    OverMemoryLimit(u64),
}

impl StopReason {
    fn describe(&self) -> &'static str {
        match self {
            Self::Died => "its connection closed",
            Self::Garbled => "its reply could not be read",
            Self::TimedOut => "it timed out",
            Self::OverMemoryLimit(_) => "it held too much memory",
        }
    }
}

impl<L: Launcher> Pool<L> {
    pub fn start(launcher: L, jobs: usize, mut options: ExecOptions, is_remote: bool) -> Result<Self> {
        options.max_memory = options.max_memory.or_else(|| Some(memory::machine_memory()? / 4 * 3));
        let (workers, info) = ((0..jobs).map(|_| None).collect(), RuntimeInfo::default());
        let mut pool =
            Self { launcher, workers, options, is_remote, info, restarts: 0, incidents: Vec::new() };
        pool.start_worker(0)?;
        Ok(pool)
    }

    /// How long a worker may take over one job.
    fn deadline(&self) -> Duration {
        self.options.timeout.saturating_add(if self.is_remote { REMOTE_ALLOWANCE } else { Duration::ZERO })
    }

    fn start_worker(&mut self, index: usize) -> Result<()> {
        let timeout = self.deadline().max(MIN_START_TIMEOUT);
        let mut process = self.launcher.launch(index, timeout)?;
        let refusal = match self.launcher.await_reply(&mut process, timeout) {
            Ok(Reply::Started(Ok(info))) => {
                process.queue(&Request::SetTimeout(self.options.timeout))?;
                (self.info, self.workers[index]) = (info, Some(Worker::new(process)));
                return Ok(());
            }
            Ok(Reply::Started(Err(fault))) => Ok(fault),
            Ok(_) => Err(std::io::ErrorKind::InvalidData.into()),
            Err(error) => Err(error),
        };
        let death = self.launcher.end(&mut process).unwrap_or(Death::Unknown);
        Err(death.failed_start(refusal, &process.last_output(), "starting a worker"))
    }

    /// Starts over with new workers. The cases in flight did nothing wrong, so they run again.
    fn restart(&mut self, batch: &mut Batch, error: anyhow::Error) -> Result<()> {
        self.launcher.reset();
        self.workers.iter_mut().filter_map(Option::take).for_each(|worker| batch.requeue(worker.job_ids));
        self.restarts += 1;
        ensure!(self.restarts < MAX_RESTARTS, "workers can no longer be started: {error:#}");
        self.incidents.push(Incident::Warning(format!("the workers had to be restarted: {error:#}")));
        Ok(())
    }

    /// Queues jobs for the workers.
    fn assign_jobs(&mut self, batch: &mut Batch) -> Result<()> {
        let worker_count = if batch.pace == Pace::Alone { 1 } else { self.workers.len() };
        for index in 0..worker_count {
            if self.workers[index].is_none()
                && !batch.waiting.is_empty()
                && let Err(error) = self.start_worker(index)
            {
                return self.restart(batch, error);
            }
            let Some(worker) = self.workers[index].as_mut().filter(|worker| !worker.has_retired) else {
                continue;
            };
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
                worker.process.queue(&Request::Run(batch.schedule.job(job_id)))?;
            }
        }
        Ok(())
    }

    /// Waits up to a tick.
    fn wait(&mut self) {
        let has_work_ahead = |worker: &Worker<_>| {
            let queued = worker.job_ids.len() as u32;
            queued > 3 && worker.mean_duration * queued > BATCHING_SLEEP * 3
        };
        if self.workers.iter().flatten().all(has_work_ahead) {
            std::thread::sleep(BATCHING_SLEEP);
        }
        let processes = self.workers.iter_mut().flatten().map(|worker| &mut worker.process);
        self.launcher.wait(&mut Vec::from_iter(processes));
    }

    /// Collects a worker's results, and checks its deadline and its memory.
    fn check_worker(&mut self, index: usize, batch: &mut Batch) -> Option<StopReason> {
        let deadline = self.deadline();
        let worker = self.workers[index].as_mut()?;
        let last_seen = std::mem::replace(&mut worker.last_seen, Instant::now());
        if worker.is_busy() {
            // A long gap means that this process was suspended or blocked on its output, which is not the
            // case's fault.
            worker.elapsed += (worker.last_seen - last_seen).min(TICK * 10);
        }
        match worker.collect(batch) {
            Ok(_) if worker.has_retired => {
                return (worker.elapsed > TIME_TO_RETIRE).then_some(StopReason::Died);
            }
            Ok(0) if worker.elapsed >= TICK => worker.process.drain_output(),
            Ok(0) => {}
            Ok(_) => self.restarts = 0,
            Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                return Some(StopReason::Garbled);
            }
            Err(_) => return Some(StopReason::Died),
        }
        if worker.elapsed >= worker.next_memory_check {
            worker.next_memory_check = worker.elapsed + TICK;
            let limit = self
                .options
                .max_memory
                .filter(|limit| memory::private_memory(worker.process.id()) > Some(*limit));
            if let Some(limit) = limit {
                return Some(StopReason::OverMemoryLimit(limit));
            }
        }
        (worker.elapsed > deadline).then_some(StopReason::TimedOut)
    }

    /// Ends a worker. The case that it was running fails if it is to blame, and its other jobs are queued again.
    fn remove_worker(&mut self, index: usize, reason: StopReason, batch: &mut Batch) -> Result<()> {
        let Some(worker) = &mut self.workers[index] else { return Ok(()) };
        let running = worker.job_ids.front().copied();
        let death = match self.launcher.end(&mut worker.process) {
            Ok(death) => death,
            Err(error) => return self.restart(batch, error),
        };
        // It may have finished its case, and even begun the next, just before it was killed.
        let _ = worker.collect(batch);
        let phase = worker.process.last_phase();
        let Some(mut worker) = self.workers[index].take() else { return Ok(()) };
        if worker.has_retired {
            batch.requeue(worker.job_ids);
            return Ok(());
        }
        let killed_by_us = !matches!(reason, StopReason::Died) && !death.ended_by_itself();
        let when = phase.map_or("between cases".into(), |phase| format!("in the {phase} phase"));
        log::debug!(
            "replacing worker {} because {}; it {death} {when}",
            worker.process.id(),
            reason.describe()
        );
        if phase.is_none() && !killed_by_us {
            self.incidents.push(worker.died_between_cases(&death));
        }
        if let Some(&job_id) = worker.job_ids.front() {
            let is_blameless = phase.is_none() || (killed_by_us && running != Some(job_id));
            let requeues = batch.requeues.entry(job_id).and_modify(|count| *count += 1).or_insert(1);
            if !is_blameless || *requeues >= MAX_REQUEUES {
                worker.job_ids.pop_front();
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
                    StopReason::Garbled if killed_by_us => Observation::new(
                        Outcome::Crash,
                        "the worker's reply could not be read, so something has overwritten its memory",
                    ),
                    _ => death.observation(phase),
                };
                observation.problems[0].phase = Some(phase);
                observation.output = worker.process.last_output();
                observation.duration_us = worker.elapsed.as_micros() as u64;
                let seen = std::mem::take(&mut worker.partial_results).into_values().chain([observation]);
                batch.finish(job_id, seen.reduce(Observation::and).unwrap_or_default().excuse_crash());
            }
        }
        batch.requeue(worker.job_ids);
        Ok(())
    }

    fn is_busy(&self) -> bool {
        self.workers.iter().flatten().any(Worker::is_busy)
    }
}

impl<L: Launcher> Executor for Pool<L> {
    fn info(&self) -> &RuntimeInfo {
        &self.info
    }

    fn jobs(&self) -> usize {
        self.workers.len()
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.options.timeout = timeout;
        for worker in self.workers.iter_mut().flatten().filter(|_| self.is_remote) {
            let _ = worker.process.queue(&Request::SetTimeout(timeout));
        }
    }

    fn run(&mut self, job_ids: &[usize], pace: Pace, schedule: &mut dyn Schedule) -> Result<()> {
        let waiting = job_ids.iter().copied().collect();
        let mut batch = Batch {
            waiting,
            requeues: HashMap::new(),
            lost_delegate: HashSet::new(),
            pace,
            schedule,
            stranded: None,
        };
        while (self.is_busy() || !batch.waiting.is_empty())
            && batch.stranded.is_none()
            && batch.schedule.keep_going()
        {
            self.assign_jobs(&mut batch)?;
            if !batch.schedule.keep_going() {
                break;
            }
            let unreachable: Vec<bool> = self
                .workers
                .iter_mut()
                .map(|worker| worker.as_mut().is_some_and(|worker| worker.send_jobs().is_err()))
                .collect();
            self.wait();
            for (index, unreachable) in unreachable.into_iter().enumerate() {
                let reason = self.check_worker(index, &mut batch);
                if batch.stranded.is_some() {
                    break;
                }
                if let Some(reason) = reason.or(unreachable.then_some(StopReason::Died)) {
                    self.remove_worker(index, reason, &mut batch)?;
                }
            }
        }
        if self.is_busy() {
            self.launcher.reset();
            self.workers.fill_with(|| None);
        }
        batch.stranded.map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// A library that crashes as it unloads would crash its users' programs too, so workers unload theirs.
    fn shut_down(&mut self) -> Vec<Incident> {
        let mut workers = Vec::from_iter(self.workers.iter_mut().filter_map(Option::take));
        if self.options.owns_process {
            let ask = |worker: &mut Worker<L::Process>| {
                worker.process.queue(&Request::Exit).and_then(|()| worker.process.send()).is_ok()
            };
            let asked = Vec::from_iter(workers.iter_mut().map(ask));
            let deadline = Instant::now() + self.options.timeout.min(EXIT_TIMEOUT);
            for (worker, was_alive) in workers.iter_mut().zip(asked) {
                let timeout = deadline.saturating_duration_since(Instant::now()).max(TICK);
                // It sends nothing more, so this returns when its end of the link closes.
                let closed = self.launcher.await_reply(&mut worker.process, timeout);
                let incident = match (closed, self.launcher.end(&mut worker.process)) {
                    (Ok(_), _) | (_, Err(_)) => continue,
                    (_, Ok(death)) if !was_alive => worker.died_between_cases(&death),
                    (Err(error), _) if error.kind() == std::io::ErrorKind::TimedOut => {
                        let message = "a worker hung while its libraries unloaded".into();
                        Incident::Unloading(worker.failure_outside_cases(Outcome::Timeout, message, None))
                    }
                    (_, Ok(Death::Exit(0))) => continue,
                    (_, Ok(death)) => {
                        let message = format!("a worker {death} while its libraries unloaded");
                        match death.ended_by_itself() {
                            true => Incident::Unloading(worker.failure_outside_cases(
                                Outcome::Crash,
                                message,
                                death.signal(),
                            )),
                            false => Incident::Warning(message),
                        }
                    }
                };
                self.incidents.push(incident);
            }
        }
        std::mem::take(&mut self.incidents)
    }
}
