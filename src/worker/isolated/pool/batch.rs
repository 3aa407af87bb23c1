//! The jobs that a pool has been asked to run.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::outcome::Fault;
use crate::worker::{Next, Observation, Pace, Schedule};

/// The state of one call of [`Executor::run`](crate::worker::Executor::run).
pub struct Batch<'a> {
    pub waiting: VecDeque<usize>,
    /// For each job, how often a worker died while that job was first in its queue.
    pub requeues: HashMap<usize, usize>,
    pub pace: Pace,
    pub schedule: &'a mut dyn Schedule,
    /// The jobs for which a delegate could not be created once.
    pub lost_delegate: HashSet<usize>,
    /// Why no more cases can run.
    pub stranded: Option<Fault>,
}

impl Batch<'_> {
    pub fn finish(&mut self, job_id: usize, observation: Observation) {
        if self.schedule.finished(job_id, observation) == Next::Again {
            self.waiting.push_front(job_id);
        }
    }

    pub fn requeue(&mut self, job_ids: VecDeque<usize>) {
        job_ids.into_iter().rev().for_each(|job_id| self.waiting.push_front(job_id));
    }
}
