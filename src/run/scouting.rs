//! Spares a slow delegate the cases that it declines.
//!
//! Every case is still shown to the delegate, but to one that each worker keeps for asking. Only a case that this
//! *scout* would take is run again, with a new delegate of its own.

use std::collections::HashSet;

use crate::backend::{Extent, RuntimeApi, RuntimeInfo};
use crate::outcome::Outcome;
use crate::worker::Observation;

/// A delegate is slow if it takes this long to create, for this many cases in a row that it declines.
const SLOW_CASES: usize = 4;
const SLOW_MICROSECONDS: u64 = 3_000;

pub struct Scouting {
    stage: Stage,
    /// The slots whose present job is scouted.
    scouted: HashSet<usize>,
    /// The slots that need a delegate of their own.
    wanted: HashSet<usize>,
    /// What the scout declined before it was trusted. These run again later.
    held: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Off,
    Timing {
        slow_cases: usize,
    },
    /// Some delegates work only once, and then decline everything. So the scout must first ask for some op.
    OnTrial,
    Trusted,
}

/// What becomes of an observation.
pub enum Use {
    Judge,
    RunAgain,
    RunLater,
}

impl Scouting {
    pub fn new(runtime: &RuntimeInfo, is_allowed: bool) -> Self {
        let has_own_handle = runtime.api == Some(RuntimeApi::Interpreter)
            && runtime.delegate.as_deref().is_some_and(|name| !["xnnpack", "nnapi"].contains(&name));
        let is_possible = is_allowed && has_own_handle && cfg!(target_pointer_width = "64");
        let stage = if is_possible { Stage::Timing { slow_cases: 0 } } else { Stage::Off };
        Self { stage, scouted: HashSet::new(), wanted: HashSet::new(), held: Vec::new() }
    }

    /// Decides whether the next job for this slot is scouted.
    pub fn begins(&mut self, slot: usize) -> bool {
        let is_scouted =
            matches!(self.stage, Stage::OnTrial | Stage::Trusted) && !self.wanted.contains(&slot);
        if is_scouted {
            self.scouted.insert(slot);
        }
        is_scouted
    }

    pub fn has_seen(&mut self, slot: usize, seen: &Observation) -> Use {
        let is_declined = seen.delegation.as_ref().map(|delegation| delegation.extent == Extent::None);
        if !self.scouted.remove(&slot) {
            if let (Stage::Timing { slow_cases }, Some(true)) = (self.stage, is_declined) {
                let slow_cases = if seen.creation_us >= SLOW_MICROSECONDS { slow_cases + 1 } else { 0 };
                self.stage =
                    if slow_cases < SLOW_CASES { Stage::Timing { slow_cases } } else { Stage::OnTrial };
            }
            return Use::Judge;
        }
        // An error or a crash may come of the delegate being kept, so it never counts.
        let has_computed = matches!(seen.outcome(), Outcome::Pass | Outcome::Mismatch);
        match is_declined {
            Some(true) if has_computed && self.stage == Stage::Trusted => return Use::Judge,
            Some(true) if has_computed => {
                self.held.push(slot);
                return Use::RunLater;
            }
            Some(false) => self.stage = Stage::Trusted,
            _ => {}
        }
        self.wanted.insert(slot);
        Use::RunAgain
    }

    /// The slots that are to run later. If the scout has not earned trust by now, they get delegates of their own.
    pub fn take_held(&mut self) -> Vec<usize> {
        if self.stage == Stage::OnTrial {
            self.stage = Stage::Off;
        }
        std::mem::take(&mut self.held)
    }
}
