//! Which cases a device gets next, and which of those it has begun and finished.

use std::collections::{BTreeSet, HashMap, VecDeque};

use crate::select::Plan;

/// Starting a runner for a batch takes time, so a device gets about this many batches at most.
const MAX_BATCHES_PER_DEVICE: usize = 8;

/// Slots that wait for a device. A slot is the `Session`'s place for one result.
#[derive(Default)]
pub struct Queue {
    /// They were in flight when a runner was lost. They go first, one at a time.
    pub suspects: VecDeque<usize>,
    pub waiting: VecDeque<usize>,
}

/// The cases of one run of a device's runner.
pub struct Batch {
    /// It is a single suspect, so it gets the blame if the runner is lost again.
    pub alone: bool,
    /// How many times each test is in it.
    pub rounds: usize,
    /// The slots with no result yet, by suite and name.
    open: HashMap<(String, String), VecDeque<usize>>,
    started: BTreeSet<usize>,
    finished: BTreeSet<usize>,
    tests: Vec<String>,
}

impl Queue {
    /// Batches shrink as the queue does, so that `devices` of unequal speed end together.
    pub fn take(&mut self, plan: &Plan, devices: usize) -> Option<Batch> {
        let suspect = self.suspects.pop_front();
        let size = match devices {
            ..=1 => self.waiting.len(),
            _ => (self.waiting.len() / (2 * devices))
                .max(plan.len().div_ceil(MAX_BATCHES_PER_DEVICE * devices)),
        };
        let slots: Vec<usize> = match suspect {
            Some(slot) => vec![slot],
            None => self.waiting.drain(..size.min(self.waiting.len())).collect(),
        };
        let (mut open, mut tests) = (HashMap::<_, VecDeque<usize>>::new(), Vec::new());
        for slot in slots {
            let id = plan.id(slot % plan.len());
            let copies = open.entry((id.suite, id.name)).or_default();
            tests.extend(copies.is_empty().then_some(id.test));
            copies.push_back(slot);
        }
        // A runner repeats all of its tests equally often, so any further copies of a test wait for another
        // batch.
        let rounds = open.values().map(VecDeque::len).min()?;
        self.requeue(open.values_mut().flat_map(|copies| copies.split_off(rounds)).collect());
        Some(Batch {
            alone: suspect.is_some(),
            rounds,
            open,
            started: BTreeSet::new(),
            finished: BTreeSet::new(),
            tests,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.suspects.is_empty() && self.waiting.is_empty()
    }

    pub fn requeue(&mut self, slots: BTreeSet<usize>) {
        slots.into_iter().rev().for_each(|slot| self.waiting.push_front(slot));
    }
}

impl Batch {
    pub fn filter(&self) -> String {
        format!("--gtest_filter={}", self.tests.join(":"))
    }

    /// The slot of a case that the device has begun.
    pub fn start(&mut self, suite: String, name: String) -> Option<usize> {
        self.open.get(&(suite, name))?.iter().copied().find(|slot| self.started.insert(*slot))
    }

    /// The slot for a result. It is `None` if that case was not asked for, or already has a result.
    pub fn finish(&mut self, suite: String, name: String) -> Option<usize> {
        let slot = self.open.get_mut(&(suite, name))?.pop_front()?;
        self.started.remove(&slot);
        self.finished.insert(slot);
        Some(slot)
    }

    pub fn in_flight(&self) -> &BTreeSet<usize> {
        &self.started
    }

    pub fn unfinished(&self) -> BTreeSet<usize> {
        self.open.values().flatten().copied().collect()
    }

    pub fn finished(&self) -> &BTreeSet<usize> {
        &self.finished
    }
}
