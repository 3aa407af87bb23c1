//! What a call's status and printed words mean for the case.

use super::api::{INVALID_FLATBUFFER, Status, UNSUPPORTED, describe};
use super::capture::capture;
use crate::backend::tflite::messages::lacks_op_or_type;
use crate::outcome::{Fault, Outcome};

/// WebGPU reports these on standard error, and the call that caused them succeeds.
const DEVICE_ERRORS: [&str; 4] = ["Validation error", "Out of memory error", "Internal error", "Device lost"];
/// The runtime's words for an output whose shape is found during the invoke.
const DYNAMIC_OUTPUT: &str = "Failed to set custom allocation for output";
pub const NO_DYNAMIC_TENSORS: &str = "CompiledModel needs every shape to be known before the invoke";
const KEPT_LINES: usize = 8;

/// Makes the calls that do `action`.
pub fn attempt<T>(action: &str, calls: impl FnOnce() -> Result<T, Status>) -> Result<T, Fault> {
    let (result, printed) = capture(&DEVICE_ERRORS, calls)
        .map_err(|error| Fault::error(format!("cannot read the runtime's messages: {error}")))?;
    match result {
        Ok(result) => device_error(action, &printed).map_or(Ok(result), Err),
        Err(status) => Err(refusal(format!("{action} ({})", describe(status)), status, &printed)),
    }
}

pub fn gave_no_reason(fault: &Fault) -> bool {
    fault.outcome == Outcome::Error && !fault.message.contains('\n')
}

fn device_error(action: &str, printed: &str) -> Option<Fault> {
    let start = DEVICE_ERRORS.iter().filter_map(|error| printed.find(error)).min()?;
    let words = excerpt(printed[start..].lines());
    Some(Fault::error(format!("the GPU failed to {action}, though the runtime reported success:{words}")))
}

fn refusal(action: String, status: Status, printed: &str) -> Fault {
    let is_chatter =
        |line: &&str| ["INFO", "VERBOSE", "I0000", "WARNING"].iter().any(|start| line.starts_with(start));
    let words = excerpt(printed.lines().filter(|line| !is_chatter(line)));
    let message = format!("the runtime failed to {action}{words}");
    match status {
        INVALID_FLATBUFFER => Fault::invalid(message),
        UNSUPPORTED => Fault::unsupported(message),
        _ if printed.contains(DYNAMIC_OUTPUT) => {
            Fault::unsupported(format!("{NO_DYNAMIC_TENSORS}: {message}"))
        }
        _ if lacks_op_or_type(&words) => Fault::unsupported(message),
        _ => Fault::error(message),
    }
}

fn excerpt<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.filter(|line| !line.trim().is_empty()).take(KEPT_LINES).flat_map(|line| ["\n", line]).collect()
}
