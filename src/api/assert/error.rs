//! A failed assertion, and the layout of its text.

use std::fmt;

use crate::util::text::printable;

const DETAILS_SHOWN: usize = 10;

/// What a `check_…!` macro returns where its `assert_…!` twin would panic. It prints the same text.
#[derive(Clone, PartialEq, Eq)]
pub struct AssertionError {
    headline: String,
    details: Vec<String>,
}

pub type Checked = Result<(), AssertionError>;

impl AssertionError {
    pub(super) fn new(headline: impl Into<String>, details: impl IntoIterator<Item = String>) -> Self {
        let mut details: Vec<String> = details.into_iter().collect();
        if details.len() > DETAILS_SHOWN {
            let more = details.drain(DETAILS_SHOWN..).count();
            details.push(format!("and {more} more"));
        }
        Self { headline: headline.into(), details }
    }

    pub(super) fn with_advice(mut self, advice: String) -> Self {
        self.details.push(advice);
        self
    }
}

pub fn with_message(error: AssertionError, message: fmt::Arguments) -> AssertionError {
    AssertionError { headline: format!("{}: {message}", error.headline), ..error }
}

#[track_caller]
pub fn conclude(checked: Checked) {
    if let Err(error) = checked {
        panic!("{error}");
    }
}

impl fmt::Display for AssertionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline)?;
        let mut lines = self.details.iter().flat_map(|detail| detail.lines());
        lines.try_for_each(|line| write!(f, "\n  {}", printable(line)))
    }
}

/// A test that returns this error prints it with `Debug`.
impl fmt::Debug for AssertionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for AssertionError {}
