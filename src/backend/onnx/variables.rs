//! The environment variables that ONNX Runtime reads.

use std::io::Write;
use std::sync::Once;

use crate::util::threads::is_only_thread;

/// Without it, official builds send an event to Microsoft as they start, before any call can stop them.
const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";
/// A conformance suite is often newer than the runtime, whose kernels may be right all the same.
const RELEASED_OPSETS_ONLY: &str = "ALLOW_RELEASED_ONNX_OPSET_ONLY";

/// Sets the variables that the user has not set, if that is safe. It is not safe beside other threads, whose
/// C code may be reading the environment.
pub fn set_defaults() {
    let is_unset = |name: &str| std::env::var_os(name).is_none();
    let mut defaults = vec![(NO_TELEMETRY, "1"), (RELEASED_OPSETS_ONLY, "0")];
    defaults.retain(|(name, _)| is_unset(name));
    if defaults.is_empty() || cfg!(windows) || is_only_thread() {
        for (name, value) in defaults {
            // SAFETY: there is no other thread, or this is Windows, which locks the environment.
            unsafe { std::env::set_var(name, value) };
        }
    } else if is_unset(NO_TELEMETRY) {
        static WARNING: Once = Once::new();
        // `cargo test` would hide the output of `eprintln!` in a test that passes.
        let text = format!(
            "warning: ONNX Runtime may send a start-up event to Microsoft. The runner cannot prevent that in a \
             process with several threads; set {NO_TELEMETRY}=1 before the program starts.\n"
        );
        WARNING.call_once(|| drop(std::io::stderr().write_all(text.as_bytes())));
    }
}

/// Whether the user has forbidden opsets that are newer than the runtime.
pub fn released_opsets_only() -> bool {
    std::env::var_os(RELEASED_OPSETS_ONLY).is_some_and(|value| value == "1")
}
