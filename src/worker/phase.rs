//! The phase that a case is in, kept where it can still be read after a crash.

use std::sync::atomic::{AtomicU8, Ordering};

use crate::outcome::Phase;

/// A phase in one byte, which threads or processes can share.
#[derive(Default)]
#[repr(transparent)]
pub struct AtomicPhase(AtomicU8);

/// The phase under way. Each change is told at once, so that a crash can be placed.
pub struct PhaseCell<'a> {
    now: AtomicPhase,
    tell: &'a (dyn Fn(Option<Phase>) + Sync),
}

impl<'a> PhaseCell<'a> {
    pub fn new(tell: &'a (dyn Fn(Option<Phase>) + Sync)) -> Self {
        Self { now: AtomicPhase::default(), tell }
    }

    pub fn set(&self, phase: Option<Phase>) {
        self.now.set(phase);
        (self.tell)(phase);
    }

    pub fn get(&self) -> Option<Phase> {
        self.now.get()
    }
}

impl AtomicPhase {
    pub fn set(&self, phase: Option<Phase>) {
        self.0.store(phase.map_or(0, |phase| phase as u8 + 1), Ordering::Relaxed);
    }

    pub fn get(&self) -> Option<Phase> {
        Phase::ALL.get(usize::from(self.0.load(Ordering::Relaxed)).checked_sub(1)?).copied()
    }
}
