//! Sends a run's events to its results file and its reporters.

use super::journal::Journal;
use crate::report::{Event, Reporter};

pub struct Writers {
    journal: Option<Journal>,
    reporters: Vec<Box<dyn Reporter>>,
    /// The first reason why the run cannot be complete, such as a writer that failed.
    pub error: Option<String>,
}

impl Writers {
    pub fn new(journal: Option<Journal>, reporters: Vec<Box<dyn Reporter>>) -> Self {
        Self { journal, reporters, error: None }
    }

    pub fn has_journal(&self) -> bool {
        self.journal.is_some()
    }

    /// With `sync`, the event is on the disk when this returns.
    pub fn emit(&mut self, event: &Event, sync: bool) {
        self.record(event, sync);
        self.show(event);
    }

    /// Writes only to the results file.
    pub fn record(&mut self, event: &Event, sync: bool) {
        if let Some(Err(error)) = self.journal.as_mut().map(|journal| journal.write(event, sync)) {
            // Nothing may follow a torn line, or the file could not be resumed.
            self.journal = None;
            self.fail(format!("{error:#}"));
        }
    }

    /// Writes only to the reporters.
    pub fn show(&mut self, event: &Event) {
        self.tell_reporters(|reporter| reporter.report(event));
    }

    pub fn flush(&mut self) {
        self.tell_reporters(|reporter| reporter.flush());
    }

    /// Makes the run incomplete.
    pub fn fail(&mut self, error: String) {
        log::error!("{error}");
        self.error.get_or_insert(error);
    }

    /// A reporter that fails is dropped, and the others still get the summary.
    fn tell_reporters(&mut self, mut tell: impl FnMut(&mut dyn Reporter) -> std::io::Result<()>) {
        let mut errors = Vec::new();
        self.reporters
            .retain_mut(|reporter| tell(&mut **reporter).map_err(|error| errors.push(error)).is_ok());
        errors.into_iter().for_each(|error| self.fail(format!("cannot write the output: {error}")));
    }
}
