//! Where a case's expected values come from, and what is done with a case once it has run.
//!
//! A normal run, a model, `diff` and `record` share one loop, and differ only in their [`Oracle`].

mod exact_values;
mod findings_zip;
mod model_failure;
mod recording;
mod reference_failure;
mod saved_findings;
mod second_side;

use std::sync::Arc;

pub use self::findings_zip::FindingsZip;
pub use self::model_failure::Explainer;
use anyhow::Result;
pub use exact_values::ExactValues;
pub use recording::Recording;
pub use second_side::SecondSide;

use crate::cases::{Case, Suite};
use crate::compare::Rule;
use crate::report::CaseResult;
use crate::worker::{Executor, Observation, Task};

/// The default methods suit a case that brings its own expected values.
pub trait Oracle {
    /// The side that computes each case's expected values before the side under test runs it.
    fn source(&mut self) -> Option<&mut dyn Executor> {
        None
    }

    /// The side that computes expected values where the reference kernels lack an op.
    fn stand_in(&mut self) -> Option<&mut dyn Executor> {
        None
    }

    /// What the side under test does with a case.
    fn task(&self) -> Task {
        Task::Check
    }

    /// Whether cases need [`review`](Self::review). Without it, results are judged as they arrive.
    fn reviews(&self) -> bool {
        false
    }

    /// Called once the run has started, before its first case.
    fn begin(&mut self) -> Result<()> {
        Ok(())
    }

    /// Looks further into a case that has run, and has it judged. `None` if it is to be tried again.
    fn review(
        &mut self,
        _tested: &mut dyn Executor,
        trial: Trial,
        judge: Judge,
    ) -> Result<Option<CaseResult>> {
        Ok(judge(trial.seen).map(|(result, _)| result))
    }

    /// Called when no case is left. It may return a note for the user.
    fn finish(&mut self) -> Result<Option<String>> {
        Ok(None)
    }
}

/// One run of a case on the side under test.
pub struct Trial {
    pub name: String,
    pub rule: Rule,
    /// The case, expecting what the oracle's source computed. If the source could not run the case, this is
    /// `None`, and `seen` is from the source.
    pub expected: Option<Case>,
    pub seen: Observation,
    /// The oracle's stand-in has computed the expected values, or has failed to.
    pub by_stand_in: bool,
    /// Where the case can be read: its suite, and its index in that.
    pub origin: (Arc<dyn Suite>, usize),
    /// Where that suite is among those of the run.
    pub suite_number: usize,
}

/// Gives an observation its verdict, and tells whether it is a failure that no known bug excuses. It gives
/// `None` if the case is to be tried again.
pub type Judge<'a> = &'a mut dyn FnMut(Observation) -> Option<(CaseResult, bool)>;

/// The oracle of a normal run.
pub struct StoredValues;

impl Oracle for StoredValues {}
