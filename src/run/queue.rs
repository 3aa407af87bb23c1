//! The cases that wait to run, whether for local workers or for devices.
//!
//! A case can take its whole machine down. So one that was in flight at such a loss becomes a suspect: it runs
//! first and alone, and gets the blame only if that happens again.

use std::collections::VecDeque;

use super::session::Session;
use crate::outcome::Outcome;
use crate::worker::Observation;

/// It holds the [`Session`]'s slots.
#[derive(Default)]
pub struct Queue {
    suspects: VecDeque<usize>,
    waiting: VecDeque<usize>,
}

/// The slots to run next.
pub struct Turn {
    pub slots: Vec<usize>,
    /// It is a single suspect.
    pub alone: bool,
}

/// Something that went away with cases in flight.
pub struct Loss<'a> {
    /// Such as "device".
    pub what: &'a str,
    pub why: Option<&'a str>,
    /// The outcome of a case that gets the blame.
    pub outcome: Outcome,
    pub device: usize,
    /// Only one suspect was running.
    pub alone: bool,
}

impl Queue {
    /// Queues the cases that have no result yet, and ends those that are not to be run. If every device runs every
    /// case, `copy` is the device's number. Otherwise it is 0.
    pub fn new(session: &mut Session, copy: usize) -> Self {
        let mut queue = Self::default();
        for slot in session.open_slots(copy) {
            if let Some(seen) = reason_not_to_run(session, slot) {
                session.judge_and_end(slot, seen, copy);
            } else if let Some(&alone) = session.previous.in_flight.get(&slot) {
                let loss =
                    Loss { what: "whole run", why: None, outcome: Outcome::Crash, device: copy, alone };
                queue.lost_in_flight(session, slot, &loss);
            } else {
                queue.waiting.push_back(slot);
            }
        }
        queue
    }

    pub fn is_empty(&self) -> bool {
        self.suspects.is_empty() && self.waiting.is_empty()
    }

    /// Takes one suspect or, if there is none, as many of the waiting slots as `count` asks for.
    pub fn take(&mut self, count: impl FnOnce(&[usize]) -> usize) -> Option<Turn> {
        if let Some(suspect) = self.suspects.pop_front() {
            return Some(Turn { slots: vec![suspect], alone: true });
        } else if self.waiting.is_empty() {
            return None;
        }
        let count = count(self.waiting.make_contiguous()).min(self.waiting.len());
        Some(Turn { slots: self.waiting.drain(..count).collect(), alone: false })
    }

    /// They go before the other waiting slots, in the order given.
    pub fn put_back(&mut self, slots: impl IntoIterator<Item = usize, IntoIter: DoubleEndedIterator>) {
        slots.into_iter().rev().for_each(|slot| self.waiting.push_front(slot));
    }

    /// Takes back suspects that never began.
    pub fn put_back_suspects(&mut self, slots: impl IntoIterator<Item = usize>) {
        self.suspects.extend(slots);
    }

    /// Makes the case a suspect or, if it was one already, gives it the blame.
    pub fn lost_in_flight(&mut self, session: &mut Session, slot: usize, loss: &Loss) {
        if !loss.alone {
            return self.suspects.push_back(slot);
        }
        let (what, why) = (loss.what, loss.why.map(|why| format!(": {why}")).unwrap_or_default());
        let message = format!(
            "the {what} was lost twice with this case in flight, the second time while it ran alone{why}"
        );
        session.judge_and_end(slot, Observation::new(loss.outcome, message), loss.device);
    }
}

fn reason_not_to_run(session: &Session, slot: usize) -> Option<Observation> {
    let position = session.position(slot);
    let (suite, index) = (session.plan.suite(position), session.plan.source(position).1);
    let unreadable = || suite.load(index).err().map(|fault| Observation::new(fault.outcome, fault.message));
    if suite.model_kind().is_none() {
        return unreadable();
    }
    session.skipped(slot).or_else(|| suite.failed_to_prepare(index).then(unreadable)?)
}
