//! What a worker is asked to do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tflite_model::Selection;

use crate::backend::Capabilities;
use crate::cases::{Case, Step, Suites};
use crate::catalogue::Confirmed;
use crate::compare::{Comparator, Rule, Tolerance};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub source: Source,
    pub rule: Rule,
    pub task: Task,
    /// How many times to time the last invoke.
    pub timed_runs: Option<usize>,
    /// The known faults that may explain what goes wrong.
    pub confirmed: Option<Arc<Confirmed>>,
    /// It runs on the CPU, and the delegate is only asked whether it would take an op.
    pub is_scouted: bool,
}

impl Job {
    /// An untimed job for a case that was made during the run.
    pub fn inline(case: Case, rule: Rule, task: Task) -> Self {
        Self::untimed(Source::Inline(Box::new(case)), rule, task)
    }

    pub fn untimed(source: Source, rule: Rule, task: Task) -> Self {
        Self { source, rule, task, timed_runs: None, confirmed: None, is_scouted: false }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Source {
    /// A case of [`Workload::suites`], which the worker reads itself.
    Indexed { suite: usize, index: usize },
    /// A case that was made during the run.
    Inline(Box<Case>),
    /// A case whose model is some ops of a suite's bare model. The worker cuts them out, since weights may be huge.
    Part { suite: usize, selection: Box<Selection>, tolerance: Tolerance, steps: Vec<Step> },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    /// Compare outputs with the case's expectations.
    Check,
    /// Ignore the expectations, and hand back the case with typed inputs and every output.
    Record,
    /// The same, but leave the model out of what is handed back.
    Compute,
    /// For the exact evaluator: take the case's expectations for another side's outputs, and judge those.
    Referee,
}

impl Task {
    pub fn records(self) -> bool {
        matches!(self, Self::Record | Self::Compute)
    }
}

/// What every job of a run shares. Each worker has a copy.
#[derive(Clone)]
pub struct Workload {
    pub suites: Suites,
    pub comparator: Option<Arc<dyn Comparator>>,
    /// How many interpreters of one model run each case at once.
    pub concurrency: usize,
    pub capabilities: Capabilities,
}
