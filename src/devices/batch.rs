//! Which cases a device gets next, and which of those it has begun and finished.

use std::collections::{BTreeSet, HashMap, VecDeque};

use crate::cases::select::Plan;
use crate::run::{Queue, Turn};

/// Starting a runner for a batch takes time, so a device gets about this many batches at most.
const MAX_BATCHES_PER_DEVICE: usize = 8;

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

impl Batch {
    /// Batches shrink as the queue does, so that `devices` of unequal speed end together.
    pub fn take(queue: &mut Queue, plan: &Plan, devices: usize) -> Option<Self> {
        let Turn { slots, alone } = queue.take(|waiting| match devices {
            ..=1 => waiting.len(),
            _ => (waiting.len() / (2 * devices)).max(plan.len().div_ceil(MAX_BATCHES_PER_DEVICE * devices)),
        })?;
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
        queue.put_back(BTreeSet::from_iter(open.values_mut().flat_map(|copies| copies.split_off(rounds))));
        Some(Self { alone, rounds, open, started: BTreeSet::new(), finished: BTreeSet::new(), tests })
    }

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
