//! The runtime's own words, and what kind of failure they describe.

use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, PoisonError};

use super::api::Handle;
use crate::backend::transcript::Transcript;
use crate::outcome::Fault;

#[cfg_attr(target_env = "msvc", link(name = "legacy_stdio_definitions"))]
unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: Handle) -> c_int;
}

/// What one interpreter has reported. Delegates may report from their own threads.
#[derive(Default)]
pub struct Messages(Mutex<Transcript>);

/// # Safety
/// `messages` points to a live [`Messages`], and `arguments` is the `va_list` that goes with `format`.
pub unsafe extern "C" fn report(messages: Handle, format: *const c_char, arguments: Handle) {
    let mut line = [0u8; 2048];
    // SAFETY: as the caller vouches; the last byte of `line` stays NUL.
    let messages = unsafe {
        vsnprintf(line.as_mut_ptr().cast(), line.len() - 1, format, arguments);
        &*messages.cast::<Messages>()
    };
    let line = CStr::from_bytes_until_nul(&line).unwrap_or_default().to_bytes().trim_ascii_end();
    messages.0.lock().unwrap_or_else(PoisonError::into_inner).push(&[line, b"\n"].concat());
}

impl Messages {
    pub fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)).text()
    }

    /// The fault for a call that failed to do `action`.
    pub fn fault(&self, action: &str) -> Fault {
        fault_from_words(action, &self.take())
    }
}

/// The fault for a call that failed to do `action`, and reported `words`.
pub fn fault_from_words(action: &str, words: &str) -> Fault {
    let message = match words.trim_end() {
        "" => format!("the runtime failed to {action}, and gave no reason"),
        words => format!("the runtime failed to {action}: {words}"),
    };
    if lacks_op_or_type(words) { Fault::unsupported(message) } else { Fault::error(message) }
}

/// Narrow on purpose: `--ignore_unsupported` turns whatever matches green.
pub fn lacks_op_or_type(words: &str) -> bool {
    const NO_SUCH_OP: [&str; 4] = [
        "didn't find op for builtin opcode",
        "unresolved custom op",
        "op builtin_code out of range",
        "select tensorflow op",
    ];
    const REFUSALS: [&str; 4] = ["unsupported", "not currently supported", "not support", "n't support"];
    const TYPE_WORDS: [&str; 7] = ["type", "float", "int8", "int16", "int32", "int64", "complex"];
    words.to_lowercase().lines().any(|line| {
        // Failed assertions start with their source file, whose path says nothing of the failure.
        let line = line.split_once(".cc:").map_or(line, |(_, rest)| rest);
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        let refuses = has(&REFUSALS) || (has(&["only"]) && has(&["support"]));
        has(&NO_SUCH_OP) || (refuses && has(&TYPE_WORDS))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_reason_survives_many_earlier_messages() {
        let messages = Messages::default();
        let mut no_arguments = [0u64; 8];
        for format in [c"a warning"; 9000].into_iter().chain([c"Type BOOL is not supported"]) {
            let messages = std::ptr::from_ref(&messages).cast_mut().cast();
            // SAFETY: the formats take no argument, and the block is as large as any `va_list`.
            unsafe { report(messages, format.as_ptr(), no_arguments.as_mut_ptr().cast()) };
        }
        assert_eq!(messages.fault("invoke").outcome, crate::outcome::Outcome::Unsupported);
    }

    #[test]
    fn only_a_missing_op_or_type_is_unsupported() {
        assert!(lacks_op_or_type("Didn't find op for builtin opcode 'ARG_MAX' version '3'."));
        assert!(lacks_op_or_type("Type 'BOOL' is not supported by gather."));
        assert!(lacks_op_or_type("Neg only currently supports int64, int32, and float32, got 6."));
        assert!(!lacks_op_or_type("gather index out of bounds\nNode number 0 (GATHER) failed to invoke."));
        assert!(!lacks_op_or_type("add.cc:112 input1->type != input2->type (FLOAT32 != INT32)"));
        assert!(!lacks_op_or_type("Transpose op only supports 1D-6D input arrays."));
    }
}
