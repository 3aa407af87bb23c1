//! What a call's status and printed words mean for the case.

use super::api::{INVALID_FLATBUFFER, Status, UNSUPPORTED, describe};
use crate::backend::capture::capture;
use crate::backend::diagnosis::{Cause, GPU_ERRORS, gpu_error, litert_cause, npu_compiler_error};
use crate::backend::exceptions::uncaught;
use crate::outcome::{Fault, ProblemKind};

pub const NO_DYNAMIC_TENSORS: &str = "CompiledModel needs every shape to be known before the invoke";

/// Makes the calls that do `action`.
pub fn attempt<T>(action: &str, calls: impl FnOnce() -> Result<T, Status>) -> Result<T, Fault> {
    attempt_or_explain(action, calls, || None).map(|(result, _)| result)
}

/// As [`attempt`], but `explain` is asked for the fault if neither the status nor the runtime's words give a cause.
/// It also returns what was printed.
pub fn attempt_or_explain<T>(
    action: &str,
    calls: impl FnOnce() -> Result<T, Status>,
    explain: impl FnOnce() -> Option<Fault>,
) -> Result<(T, String), Fault> {
    let (result, printed) = capture(&GPU_ERRORS, || uncaught(calls))
        .map_err(|error| Fault::error(format!("cannot read the runtime's messages: {error}")))?;
    let result = result.map_err(|status| {
        let (cause, words) = litert_cause(&printed);
        let message = format!("the runtime failed to {action} ({}){words}", describe(status));
        let fault = match (status, cause) {
            (_, Cause::MissingOpOrType(kind @ Some(_))) => Fault { kind, ..Fault::unsupported(message) },
            (INVALID_FLATBUFFER, _) => Fault::invalid(message),
            (UNSUPPORTED, _) | (_, Cause::MissingOpOrType(_)) => Fault::unsupported(message),
            (_, Cause::DynamicOutput) => Fault::api_limit(format!("{NO_DYNAMIC_TENSORS}: {message}")),
            (_, Cause::Other) => Fault::error(message),
            (_, Cause::Unexplained) => explain().unwrap_or(Fault::error(message)),
        };
        fault.quoting(&words)
    })?;
    if let Some(words) = npu_compiler_error(&printed) {
        let fault =
            Fault::error(format!("the NPU's compiler failed, and the runtime fell back to the CPU:{words}"));
        return Err(Fault { kind: Some(ProblemKind::NpuCompiler), ..fault.quoting(&words) });
    }
    let Some(words) = gpu_error(&printed) else { return Ok((result, printed)) };
    Err(Fault::error(format!("the GPU failed to {action}, though the runtime reported success:{words}"))
        .quoting(&words))
}
