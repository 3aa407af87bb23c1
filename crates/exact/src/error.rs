//! Why a model has no answer.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// Why a model has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The model or its inputs break a rule of an op, as an index out of range does.
    Invalid(String),
    /// The model may be sound, but it has something that is not covered, or it is over the limits.
    Unsupported(String),
}

impl Error {
    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::Invalid(message.to_string())
    }

    pub(crate) fn unsupported(message: impl ToString) -> Self {
        Self::Unsupported(message.to_string())
    }

    /// Says in which op it happened.
    pub(crate) fn in_op(mut self, number: usize, name: &str) -> Self {
        let (Self::Invalid(message) | Self::Unsupported(message)) = &mut self;
        *message = format!("op {number} ({name}): {message}");
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Invalid(message) | Self::Unsupported(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}

/// Refuses a model that breaks a rule of its op.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::Error::Invalid(format!($($message)+))),
        }
    };
}
pub(crate) use require;
