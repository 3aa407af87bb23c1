//! What the parent knows of one worker.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::WORK_AHEAD;
use super::batch::Batch;
use crate::outcome::{Fault, Outcome, ProblemKind};
use crate::worker::isolated::death::Death;
use crate::worker::isolated::launcher::{Process, TICK};
use crate::worker::isolated::protocol::Reply;
use crate::worker::{Incident, Observation, Problem};

pub struct Worker<P> {
    pub process: P,
    /// The jobs that it was given. It is running the first of them.
    pub job_ids: VecDeque<usize>,
    /// What each interpreter has reported of the running job. It is used if the worker dies before the job
    /// ends.
    pub partial_results: BTreeMap<usize, Observation>,
    /// How long the running job had taken at `last_seen`.
    pub elapsed: Duration,
    pub last_seen: Instant,
    /// A running mean of its cases' durations.
    pub mean_duration: Duration,
    pub next_memory_check: Duration,
    /// Its last case may have damaged its memory, so it takes no other.
    pub has_retired: bool,
}

impl<P: Process> Worker<P> {
    pub fn new(process: P) -> Self {
        Self {
            process,
            job_ids: VecDeque::new(),
            partial_results: BTreeMap::new(),
            elapsed: Duration::ZERO,
            last_seen: Instant::now(),
            mean_duration: WORK_AHEAD,
            next_memory_check: TICK,
            has_retired: false,
        }
    }

    pub fn died_between_cases(&mut self, death: &Death) -> Incident {
        let message = format!("a worker {death} between cases");
        match death.ended_by_itself() {
            true => {
                Incident::BetweenCases(self.failure_outside_cases(Outcome::Crash, message, death.signal()))
            }
            false => Incident::Warning(message),
        }
    }

    pub fn failure_outside_cases(
        &mut self,
        outcome: Outcome,
        message: String,
        signal: Option<&str>,
    ) -> Observation {
        let problem = Problem::new(outcome, message).of_kind(ProblemKind::OutsideCases);
        Observation { signal: signal.map(String::from), output: self.process.last_output(), ..problem.into() }
    }

    pub fn send_jobs(&mut self) -> std::io::Result<()> {
        // The time that a large job takes to arrive does not count against it.
        if self.process.send()? && self.job_ids.len() == 1 {
            self.elapsed = Duration::ZERO;
        }
        if self.elapsed.is_zero() {
            self.last_seen = Instant::now();
        }
        Ok(())
    }

    pub fn is_busy(&self) -> bool {
        self.has_retired || !self.job_ids.is_empty()
    }

    /// Passes on the results that have fully arrived. Returns how many there were.
    pub fn collect(&mut self, batch: &mut Batch) -> std::io::Result<usize> {
        let mut count = 0;
        while let Some(reply) = self.process.next_reply()? {
            let observation = match reply {
                Reply::Partial(interpreter, seen) => {
                    self.partial_results.insert(interpreter, seen);
                    continue;
                }
                Reply::Done(observation) => observation,
                Reply::Last(observation) => {
                    self.has_retired = true;
                    observation
                }
                // Delegates leak descriptors, which a new worker has again.
                Reply::Stranded(Fault { kind: Some(ProblemKind::NoDelegate), .. })
                    if self.job_ids.front().is_some_and(|job_id| batch.lost_delegate.insert(*job_id)) =>
                {
                    self.has_retired = true;
                    return Ok(count + 1);
                }
                Reply::Stranded(fault) => {
                    batch.stranded = Some(fault);
                    break;
                }
                Reply::Started(_) | Reply::Phase(_) => return Err(std::io::ErrorKind::InvalidData.into()),
            };
            self.partial_results.clear();
            let job_id = self.job_ids.pop_front().ok_or(std::io::ErrorKind::InvalidData)?;
            self.mean_duration =
                (self.mean_duration * 3 + Duration::from_micros(observation.duration_us)) / 4;
            (self.elapsed, self.next_memory_check) = (Duration::ZERO, TICK);
            batch.finish(job_id, observation);
            if let Some(next) = self.job_ids.front().filter(|_| !self.has_retired) {
                batch.schedule.started(*next);
            }
            count += 1;
        }
        Ok(count)
    }
}
