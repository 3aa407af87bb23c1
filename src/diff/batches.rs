//! Records a run's cases a few at a time, so that workers are kept busy and memory stays bounded.

use std::collections::VecDeque;

use anyhow::Result;

use super::Side;
use crate::compare::Rule;
use crate::exec::{Job, Observation, Source, Task};
use crate::run::{Judge, Session};
use crate::suite::{Case, Data};

/// About how many bytes of recorded cases are held at once.
const HELD: usize = 64 << 20;
const LARGEST_BATCH: usize = 64;

pub struct Batches {
    /// Cases that were in flight when an earlier try ended. Each runs alone.
    suspects: VecDeque<usize>,
    waiting: VecDeque<usize>,
    jobs: usize,
    /// The suite of the last batch, and how many of its cases can be held.
    room: Option<(usize, usize)>,
}

impl Batches {
    /// First ends the cases that are not to be run.
    pub fn new(session: &mut Session, judge: &Judge, jobs: usize) -> Self {
        for slot in session.pending() {
            let lost = || Some(judge.conclude(slot, session.lost_twice(slot)?, Vec::new()));
            if let Some(result) = judge.skipped(slot).or_else(lost) {
                session.case_ended(slot, result);
            }
        }
        let suspects = VecDeque::from(session.suspects());
        let waiting = session.pending().into_iter().filter(|slot| !suspects.contains(slot)).collect();
        Self { suspects, waiting, jobs, room: None }
    }

    /// The next slots, each with what `side` saw. None once the run is over.
    pub fn next(&mut self, session: &mut Session, side: &mut Side) -> Result<Vec<(usize, Observation)>> {
        let plan = session.plan;
        let alone = !self.suspects.is_empty();
        let Some(&first) = self.suspects.front().or(self.waiting.front()) else { return Ok(Vec::new()) };
        let suite = plan.source(first).0;
        let slots: Vec<usize> = if alone {
            self.suspects.drain(..1).collect()
        } else {
            // Whoever acts on `case_start` should soon hear the result, and a new suite's cases may be huge.
            let room = self.room.filter(|(last, _)| *last == suite && !session.announces_starts());
            let of_suite = self.waiting.iter().take_while(|slot| plan.source(**slot).0 == suite);
            let count = of_suite.take(room.map_or(self.jobs, |(_, room)| room.max(self.jobs))).count();
            self.waiting.drain(..count).collect()
        };
        let job = |slot: &usize| {
            let source = Source::Indexed { suite, index: plan.source(*slot).1 };
            Job { source, rule: Rule::default(), task: Task::Record }
        };
        let jobs: Vec<Job> = slots.iter().map(job).collect();
        let seen = side.run_all(&jobs, &mut |started| {
            started.inspect(|ticket| session.case_started(slots[*ticket], alone, None));
            session.keep_going()
        })?;
        let largest = seen.iter().flatten().filter_map(|seen| seen.recorded.as_ref()).map(size).max();
        self.room = largest.map(|largest| (suite, (HELD / largest.max(1)).min(LARGEST_BATCH)));
        Ok(slots.into_iter().zip(seen).filter_map(|(slot, seen)| Some((slot, seen?))).collect())
    }
}

fn size(case: &Case) -> usize {
    let bytes = |data: &Data| match data {
        Data::Value(value) => value.as_tensor().map_or(0, |tensor| tensor.bytes().len()),
        Data::Text(text) => text.len(),
    };
    let ports = case.invokes().flat_map(|invoke| invoke.inputs.iter().chain(&invoke.outputs));
    case.model.len() + ports.map(|(_, data)| bytes(data)).sum::<usize>()
}
