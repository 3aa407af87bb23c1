//! What was seen when a case ran, before anything is made of it.

use serde::{Deserialize, Serialize};

use crate::backend::Delegation;
use crate::compare::{Difference, LargestError};
use crate::outcome::{Outcome, Phase};
use crate::suite::Case;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub outcome: Outcome,
    /// Where it stopped, if it did not run to its end.
    pub phase: Option<Phase>,
    /// What went wrong; empty on a pass.
    pub message: String,
    /// The signal that ended the worker.
    pub signal: Option<String>,
    /// The end of what the runtime printed during a case that did not pass.
    pub output: String,
    pub duration_us: u64,
    pub largest: LargestError,
    pub differences: Vec<Difference>,
    pub delegation: Option<Delegation>,
    pub timing: Option<Timing>,
    /// For [`Task::Record`](super::Task::Record): the case, expecting what this side computed.
    pub recorded: Option<Case>,
}

/// The time of an invoke alone, after warming up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub runs: usize,
    pub min_us: f64,
    pub median_us: f64,
    pub p90_us: f64,
}

impl Observation {
    pub fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self {
            outcome,
            phase: None,
            message: message.into(),
            signal: None,
            output: String::new(),
            duration_us: 0,
            largest: LargestError::default(),
            differences: Vec::new(),
            delegation: None,
            timing: None,
            recorded: None,
        }
    }
}
