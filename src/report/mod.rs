//! The event stream and its writers. Knows nothing of how cases run.

mod case_result;
mod cause;
mod computed_by;
mod diff_details;
pub(crate) mod documents;
mod event;
mod found_fault;
mod gtest;
mod joined;
mod jsonl;
pub(crate) mod localized;
mod model_check;
mod ordered;
mod pretty;
mod progress;
mod reach;
pub(crate) mod summary;
pub(crate) mod system;
mod tally;
pub(crate) mod text;
mod untested;

use std::io;

pub use case_result::{Attempt, CaseResult};
pub use cause::{Cause, needs_sentence};
pub(crate) use computed_by::ComputedBy;
pub use diff_details::{DiffDetails, OpByOp, SavedFinding, Secret, ShrunkFinding, WrongSide};
pub use event::{
    BaselineUse, CaseStart, Device, Event, FORMAT_VERSION, Part, RunEnd, RunStart, SUITES_CHECKSUM,
};
pub use found_fault::FoundFault;
pub use gtest::{Gtest, GtestStyle};
pub use joined::{Joined, Repeats, Row};
pub use jsonl::{Jsonl, parse_results, write_json};
pub use localized::Localized;
pub use model_check::{ModelCheck, ModelVerdict, OtherWay, UnjudgedOp, secrets_sentence};
pub use ordered::Ordered;
pub use pretty::Pretty;
pub use progress::Progress;
pub use reach::Reach;
pub use tally::Tally;
pub use untested::Untested;

/// Receives a run's events as they happen. An error stops the run, as incomplete.
pub trait Reporter {
    /// Takes one event.
    fn report(&mut self, event: &Event) -> io::Result<()>;

    /// Called at every pause: whatever was buffered should go out.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
