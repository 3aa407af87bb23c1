//! The event stream and its writers. Knows nothing of how cases run.

mod cause;
mod computed_by;
pub(crate) mod documents;
mod event;
mod gtest;
mod joined;
mod jsonl;
mod ordered;
mod pretty;
pub(crate) mod system;
mod tally;
pub(crate) mod text;
mod untested;

use std::io;

pub use cause::{Cause, needs_sentence};
pub(crate) use computed_by::ComputedBy;
pub use event::{
    Attempt, BaselineUse, CaseResult, CaseStart, Device, Event, FORMAT_VERSION, Part, RunEnd, RunStart,
    SUITES_CHECKSUM,
};
pub use gtest::{Gtest, GtestStyle};
pub use joined::{Joined, Repeats, Row};
pub use jsonl::{Jsonl, parse_results, write_json};
pub use ordered::Ordered;
pub use pretty::Pretty;
pub use tally::Tally;
pub use untested::{Reach, Untested};

/// Receives a run's events as they happen. An error stops the run, as incomplete.
pub trait Reporter {
    /// Takes one event.
    fn report(&mut self, event: &Event) -> io::Result<()>;

    /// Called at every pause: whatever was buffered should go out.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
