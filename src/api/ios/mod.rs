//! The C entry point that `ios/include/tflite_op_runner.h` declares: cases in process, on the runtime
//! that the app links.

mod command;
mod runtime;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, ensure};

use crate::outcome::ExitStatus;
use crate::report::{Event, Reporter};

type OnEvent = unsafe extern "C" fn(context: *mut c_void, json: *const c_char);

/// Runs the cases that `arguments` name, and returns the exit status.
///
/// # Safety
/// `arguments` is null or points to `count` pointers, each null or a C string. `on_event` is null, or
/// may be called with `context` and does not unwind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tflite_op_runner_run(
    count: c_int,
    arguments: *const *const c_char,
    on_event: Option<OnEvent>,
    context: *mut c_void,
) -> c_int {
    let Some(on_event) = on_event else { return ExitStatus::NotStarted.code().into() };
    let callback = Callback { on_event, context };
    // SAFETY: as the caller vouches.
    let run = || command::run(unsafe { read_arguments(count, arguments) }?, Box::new(callback));
    contain(callback, run).code().into()
}

/// Turns an error or a panic into a last note and a status.
fn contain(mut callback: Callback, run: impl FnOnce() -> Result<ExitStatus>) -> ExitStatus {
    let (status, text) = match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => (ExitStatus::NotStarted, format!("the run could not start: {error:#}")),
        Err(panic) => {
            // Dropping it could panic again.
            std::mem::forget(panic);
            (ExitStatus::Incomplete, "the runner panicked; standard error has the details".into())
        }
    };
    // A note always serializes, and there is nowhere else to tell it.
    let _ = callback.report(&Event::Note { text, warning: false });
    status
}

/// # Safety
/// As for [`tflite_op_runner_run`].
unsafe fn read_arguments(count: c_int, arguments: *const *const c_char) -> Result<Vec<String>> {
    let count = usize::try_from(count).map_err(|_| anyhow!("the count of arguments is {count}"))?;
    ensure!(count == 0 || !arguments.is_null(), "the array of arguments is null");
    let read = |index| {
        // SAFETY: the index is below the array's length.
        let argument = unsafe { *arguments.add(index) };
        ensure!(!argument.is_null(), "argument {index} is null");
        // SAFETY: it is a C string.
        let argument = unsafe { CStr::from_ptr(argument) };
        Ok(argument.to_str().with_context(|| format!("argument {index} is not UTF-8"))?.to_owned())
    };
    (0..count).map(read).collect()
}

#[derive(Clone, Copy)]
struct Callback {
    on_event: OnEvent,
    context: *mut c_void,
}

impl Reporter for Callback {
    fn report(&mut self, event: &Event) -> io::Result<()> {
        let json = CString::new(serde_json::to_vec(event)?)?;
        // SAFETY: the entry point's caller vouches for the pair, and the text outlives the call.
        unsafe { (self.on_event)(self.context, json.as_ptr()) };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    unsafe extern "C" fn keep(lines: *mut c_void, json: *const c_char) {
        // SAFETY: the test passes its own vector, and the reporter a C string.
        unsafe { (*lines.cast::<Vec<String>>()).push(CStr::from_ptr(json).to_string_lossy().into()) }
    }

    struct PanicsAgain;

    impl Drop for PanicsAgain {
        fn drop(&mut self) {
            panic!("again");
        }
    }

    #[test]
    fn a_panic_becomes_an_incomplete_run() {
        let mut lines: Vec<String> = Vec::new();
        let callback = Callback { on_event: keep, context: (&raw mut lines).cast() };
        assert_eq!(contain(callback, || std::panic::panic_any(PanicsAgain)), ExitStatus::Incomplete);
        assert!(matches!(&lines[..], [note] if note.contains("the runner panicked")), "{lines:?}");
    }
}
