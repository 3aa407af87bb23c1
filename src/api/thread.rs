//! Threads whose failures cannot go unnoticed.

use std::panic::{Location, resume_unwind};
use std::thread::JoinHandle;

/// A thread that fails its test if it panics, or if it is dropped without being joined.
#[derive(Debug)]
#[must_use = "a checked thread that is never joined fails the test"]
pub struct CheckedThread<T> {
    /// `None` once it is joined.
    handle: Option<JoinHandle<T>>,
    spawned_at: &'static Location<'static>,
}

impl<T: Send + 'static> CheckedThread<T> {
    /// Starts `body` on a new thread.
    #[track_caller]
    pub fn spawn(body: impl FnOnce() -> T + Send + 'static) -> Self {
        Self { handle: Some(std::thread::spawn(body)), spawned_at: Location::caller() }
    }

    /// Waits for its result. If it panicked, that panic goes on in this thread.
    pub fn join(mut self) -> T {
        let handle = self.handle.take().expect("only `join` takes the handle");
        handle.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl<T> Drop for CheckedThread<T> {
    fn drop(&mut self) {
        // A second panic would abort the process, and the test is failing already.
        if self.handle.is_some() && !std::thread::panicking() {
            panic!("the checked thread spawned at {} was never joined", self.spawned_at);
        }
    }
}
