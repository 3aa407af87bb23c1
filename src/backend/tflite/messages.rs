//! Collects what the runtime reports through an interpreter's error reporter.

use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, PoisonError};

use super::api::Handle;
use crate::backend::transcript::Transcript;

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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::diagnosis::tflite_fault;

    #[test]
    fn the_last_reason_survives_many_earlier_messages() {
        let messages = Messages::default();
        let mut no_arguments = [0u64; 8];
        for format in [c"a warning"; 9000].into_iter().chain([c"Type BOOL is not supported"]) {
            let messages = std::ptr::from_ref(&messages).cast_mut().cast();
            // SAFETY: the formats take no argument, and the block is as large as any `va_list`.
            unsafe { report(messages, format.as_ptr(), no_arguments.as_mut_ptr().cast()) };
        }
        assert_eq!(tflite_fault("invoke", &messages.take()).outcome, crate::outcome::Outcome::Unsupported);
    }
}
