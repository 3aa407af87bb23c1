//! Tells what ONNX Runtime lacks from what it refuses.

use ort::ErrorCode;

use crate::outcome::Fault;

/// How it says that it lacks an op, a version or a type, under a status that has other meanings too.
const LACKS: &[&str] = &[
    "No Op registered for",
    "is not a registered function/op",
    "Unsupported model IR version",
    "support for models stamped with",
    "is not currently registered or supported",
    "fallback to CPU EP has been explicitly disabled",
];

impl From<ort::Error> for Fault {
    fn from(error: ort::Error) -> Self {
        let words = error.message().trim_end();
        if error.code() == ErrorCode::NotImplemented || LACKS.iter().any(|phrase| words.contains(phrase)) {
            Self::unsupported(words)
        } else {
            Self::error(words)
        }
    }
}
