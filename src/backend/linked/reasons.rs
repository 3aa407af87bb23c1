//! Why a call failed. The crate has no error reporter, so the runtime prints its reasons to standard error.

use crate::backend::compiled::capture::capture;
use crate::backend::tflite::messages::fault_from_words;
use crate::outcome::Fault;

/// Makes a call and, only if it fails, makes it again with standard error captured. Capturing the first try
/// would keep concurrent interpreters from overlapping.
pub fn explained<T>(action: &str, call: impl Fn() -> tflitec::Result<T>) -> Result<T, Fault> {
    call().map_err(|_| {
        // Calls take turns here, so that each gets only its own reasons.
        let _turn = std::io::stderr().lock();
        let ((), printed) = capture(&["ERROR: "], || drop(call())).unwrap_or_default();
        let lines = printed.lines().filter(|line| !line.starts_with("INFO: "));
        let words: Vec<&str> = lines.map(|line| line.strip_prefix("ERROR: ").unwrap_or(line)).collect();
        fault_from_words(action, &words.join("\n"))
    })
}
