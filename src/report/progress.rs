//! A line of progress every few seconds, for a log that cannot show a progress bar.

use std::io;
use std::time::{Duration, Instant};

use super::{Event, Reporter};

const INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress {
    cases: usize,
    done: usize,
    failed: usize,
    began: Instant,
    /// `None` once the run has ended.
    next_line: Option<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            cases: 0,
            done: 0,
            failed: 0,
            began: Instant::now(),
            next_line: Some(Instant::now() + INTERVAL),
        }
    }
}

impl Reporter for Progress {
    fn report(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::RunStart(start) => self.cases = start.cases,
            Event::MoreCases { cases } => self.cases = *cases,
            Event::Case(case) => {
                (self.done, self.failed) = (self.done + 1, self.failed + usize::from(case.is_red()))
            }
            Event::RunEnd(_) => self.next_line = None,
            _ => {}
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let Self { cases, done, failed, began, next_line } = *self;
        if next_line.is_some_and(|due| Instant::now() >= due) {
            let shrinking = if done == cases && failed > 0 { "; shrinking the failures" } else { "" };
            log::info!(
                "{done} of {cases} cases after {} s, {failed} failed{shrinking}",
                began.elapsed().as_secs()
            );
            self.next_line = Some(Instant::now() + INTERVAL);
        }
        Ok(())
    }
}
