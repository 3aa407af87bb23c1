//! Puts results back into the run's order, so that output does not depend on `--jobs`.

use std::collections::BTreeMap;
use std::io;

use super::{Event, Reporter};

pub struct Ordered<R> {
    inner: R,
    next: usize,
    early: BTreeMap<usize, Event>,
}

impl<R: Reporter> Ordered<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, next: 0, early: BTreeMap::new() }
    }
}

impl<R: Reporter> Reporter for Ordered<R> {
    fn report(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Case(case) if case.index > self.next => {
                self.early.insert(case.index, event.clone());
                Ok(())
            }
            Event::Case(_) => {
                self.inner.report(event)?;
                self.next += 1;
                while let Some(event) = self.early.remove(&self.next) {
                    self.inner.report(&event)?;
                    self.next += 1;
                }
                Ok(())
            }
            // Results that are still waiting for an unfinished case are reported before the end.
            Event::RunEnd(_) => std::mem::take(&mut self.early)
                .values()
                .chain([event])
                .try_for_each(|event| self.inner.report(event)),
            _ => self.inner.report(event),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
