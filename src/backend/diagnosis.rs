//! Tells from a runtime's own words what kind of failure it had. No other file matches those words.

use crate::outcome::{Fault, Outcome, ProblemKind};

/// The fault for a TFLite call that failed to do `action`, and reported `words`.
pub fn tflite_fault(action: &str, words: &str) -> Fault {
    let message = match words.trim_end() {
        "" => format!("the runtime failed to {action}, and gave no reason"),
        words => format!("the runtime failed to {action}: {words}"),
    };
    let fault = match lacks_op_or_type(words) {
        true => Fault { kind: missing_op(words), ..Fault::unsupported(message) },
        false => Fault::error(message),
    };
    fault.quoting(words)
}

/// The same for the text of an exception from TFLite's Python package, whose wrapper has limits of its own.
pub fn python_tflite_fault(action: &str, words: &str) -> Fault {
    if words.starts_with("Invalid data-type for array") || words.contains("Got value of type NOTYPE") {
        Fault::api_limit("the Python package cannot hold the type of one of the tensors")
    } else if words.starts_with("Invalid tensor size") {
        Fault::mismatch("an output is malformed: it has no bytes".into())
    } else {
        // The package joins the runtime's lines with nothing between them.
        tflite_fault(action, &words.replace("Node number", "\nNode number"))
    }
}

/// The same for TFLite Micro. Its kernels take only some of what the format allows, and often refuse a type
/// with a bare assertion.
#[cfg_attr(any(not(feature = "micro"), target_os = "android", target_os = "ios"), allow(dead_code))]
pub fn micro_fault(action: &str, words: &str) -> Fault {
    const REFUSALS: [&str; 4] = ["not support", "unsupported", "only support", "currently support"];
    // The last is what TFLM says of a tensor whose type has no size in whole bytes.
    const TYPE_CHECKS: [&str; 5] = ["->type", "_type", ".type", "type is ", "failed to populate a temp"];
    let states_limit = words.lines().map(str::to_lowercase).any(|line| {
        let line = line.split_once(".cc:").map_or(&*line, |(_, rest)| rest);
        REFUSALS.iter().chain(&TYPE_CHECKS).any(|phrase| line.contains(phrase))
    });
    let fault = tflite_fault(action, &words.trim().replace("\n\n", "\n"));
    if states_limit { Fault { outcome: Outcome::Unsupported, ..fault } } else { fault }
}

/// How many more bytes of arena TFLite Micro says that it needs, at least.
#[cfg_attr(any(not(feature = "micro"), target_os = "android", target_os = "ios"), allow(dead_code))]
pub fn micro_shortfall(words: &str) -> Option<usize> {
    let number_after = |phrase: &str| {
        words.split_once(phrase)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
    };
    let lacking = || number_after("activation buffers. Needed ")?.checked_sub(number_after(" but only ")?);
    number_after("missing: ").or_else(lacking).or_else(|| words.contains("Too many buffers").then_some(1))
}

/// Whether the runtime says that it lacks an op or a type. The match is narrow on purpose, because
/// `--ignore_unsupported` turns whatever matches green.
fn lacks_op_or_type(words: &str) -> bool {
    const REFUSALS: [&str; 4] = ["unsupported", "not currently supported", "not support", "n't support"];
    const TYPE_WORDS: [&str; 7] = ["type", "float", "int8", "int16", "int32", "int64", "complex"];
    let (has_notice, others) = split_off_gpu_notice(words);
    if has_notice && others.iter().all(|line| only_passes_failure_on(line)) {
        return true;
    }
    others.iter().map(|line| line.to_lowercase()).any(|line| {
        // Failed assertions start with their source file, whose path says nothing of the failure.
        let line = line.split_once(".cc:").map_or(&*line, |(_, rest)| rest);
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        let refuses = has(&REFUSALS) || (has(&["only"]) && has(&["support"]));
        missing_op(line).is_some() || (refuses && (has(&TYPE_WORDS) || has(&["tflitegpudelegate init"])))
    })
}

/// Whether the GPU listed ops that it leaves to the CPU, and all other lines. It prints that list whether or not it
/// then fails, so it explains a failure only if nothing else does.
fn split_off_gpu_notice(words: &str) -> (bool, Vec<&str>) {
    let mut is_inside = false;
    let is_notice = |line: &&str| {
        let belongs = is_inside || line.contains("not supported by GPU delegate");
        is_inside = belongs && !line.contains("will run on the");
        belongs
    };
    let (notice, others): (Vec<_>, _) = words.lines().partition(is_notice);
    (!notice.is_empty(), others)
}

fn only_passes_failure_on(line: &str) -> bool {
    const PHRASES: [&str; 4] =
        ["Restored original execution plan", "not accelerated", "not fully delegated", "failed to prepare"];
    // LiteRT lists the source lines through which an error has passed.
    let is_place = line.trim_end().ends_with(']') && line.contains(".cc:");
    line.trim().is_empty() || is_place || PHRASES.iter().any(|phrase| line.contains(phrase))
}

/// What is worth keeping of all that was said while a delegate was applied.
pub fn delegate_notes(said: &str) -> String {
    const KEPT_LINES: usize = 24;
    const ROUTINE: [&str; 5] = ["VERBOSE", "I0000", "INFO: [", "INFO: Created", "INFO: Initialized"];
    let is_news =
        |line: &&str| !line.trim().is_empty() && !ROUTINE.iter().any(|start| line.starts_with(start));
    Vec::from_iter(said.lines().filter(is_news).take(KEPT_LINES).map(|line| format!("{line:.300}")))
        .join("\n")
}

/// The kind of op for which the runtime says that it has no kernel, if it says so.
fn missing_op(words: &str) -> Option<ProblemKind> {
    const BUILTIN: [&str; 4] = [
        "failed to get registration from op code",
        "didn't find op for builtin opcode",
        "op builtin_code out of range",
        // LiteRT's loader says this of an op that it cannot represent.
        "invalid operator code",
    ];
    const CUSTOM: [&str; 2] = ["unresolved custom op", "select tensorflow op"];
    let words = words.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    says(&BUILTIN).then_some(ProblemKind::MissingOp).or(says(&CUSTOM).then_some(ProblemKind::MissingCustomOp))
}

/// How TFLite marks an error when it has no reporter, and prints to standard error instead.
#[cfg(feature = "tflitec")]
pub const TFLITE_ERROR_PREFIX: &str = "ERROR: ";

/// As [`tflite_fault`], for words that were printed to standard error.
#[cfg(feature = "tflitec")]
pub fn printed_tflite_fault(action: &str, printed: &str) -> Fault {
    let lines = printed.lines().filter(|line| !line.starts_with("INFO: "));
    let words: Vec<&str> = lines.map(|line| line.strip_prefix(TFLITE_ERROR_PREFIX).unwrap_or(line)).collect();
    tflite_fault(action, &words.join("\n"))
}

/// WebGPU reports these on standard error, and the call that caused them succeeds.
pub const GPU_ERRORS: [&str; 4] =
    ["Validation error", "Out of memory error", "Internal error", "Device lost"];

/// The start of the first GPU error in what LiteRT printed.
pub fn gpu_error(printed: &str) -> Option<String> {
    let start = GPU_ERRORS.iter().filter_map(|error| printed.find(error)).min()?;
    Some(first_lines(printed[start..].lines()))
}

/// What LiteRT printed about an NPU's compiler that failed. It then runs the model on the CPU, and reports success.
pub fn npu_compiler_error(printed: &str) -> Option<String> {
    const FAILURES: [&str; 2] = ["Plugin errs:", "Failed to apply compiler plugins"];
    let has_failed = FAILURES.iter().any(|phrase| printed.contains(phrase));
    has_failed.then(|| litert_cause(printed).1)
}

/// Why a call of LiteRT's CompiledModel API failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// An output's shape is only found during the invoke.
    DynamicOutput,
    /// It lacks an op of this kind, or else a type.
    MissingOpOrType(Option<ProblemKind>),
    Other,
    /// It printed nothing but routine log lines.
    Unexplained,
}

/// The cause of a failed LiteRT call, and the lines of `printed` that are worth showing.
pub fn litert_cause(printed: &str) -> (Cause, String) {
    let is_routine =
        |line: &&str| ["INFO", "VERBOSE", "I0000", "WARNING"].iter().any(|start| line.starts_with(start));
    let unusual = Vec::from_iter(printed.lines().filter(|line| !is_routine(line))).join("\n");
    let words = first_lines(unusual.lines());
    let cause = if printed.contains("Failed to set custom allocation for output") {
        Cause::DynamicOutput
    } else if lacks_op_or_type(&unusual) {
        Cause::MissingOpOrType(missing_op(&unusual))
    } else if words.is_empty() {
        Cause::Unexplained
    } else {
        Cause::Other
    };
    (cause, words)
}

/// Each line comes after a line break, so that the result can be appended to a message.
fn first_lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    const KEPT_LINES: usize = 8;
    lines.filter(|line| !line.trim().is_empty()).take(KEPT_LINES).flat_map(|line| ["\n", line]).collect()
}

#[cfg(feature = "onnx")]
impl From<ort::Error> for Fault {
    fn from(error: ort::Error) -> Self {
        /// How ONNX Runtime says that it lacks an op, a version or a type, under a status with other meanings too.
        const LACKS: &[&str] = &[
            "No Op registered for",
            "is not a registered function/op",
            "Unsupported model IR version",
            "support for models stamped with",
            "is not currently registered or supported",
            "fallback to CPU EP has been explicitly disabled",
        ];
        let words = error.message().trim_end();
        if error.code() == ort::ErrorCode::NotImplemented || LACKS.iter().any(|phrase| words.contains(phrase))
        {
            Self::unsupported(words).quoting(words)
        } else {
            Self::error(words).quoting(words)
        }
    }
}

/// What a process said of the exception or the assertion that ended it, without the words that hold numbers.
pub fn last_words(output: &str) -> Option<String> {
    const LONGEST: usize = 16;
    let signs =
        ["terminate called after", "terminating due to", "terminating with", "ssertion", "Check failed"];
    let mut lines = output.lines().rev().take(4).filter(|line| !line.trim().is_empty()).peekable();
    let last = gist(lines.peek()?);
    let words = Vec::from_iter(last.split_whitespace().filter(|word| *word != "what():"));
    let cut = if words.len() > LONGEST { "…" } else { "" };
    lines
        .any(|line| signs.iter().any(|sign| line.contains(sign)))
        .then(|| format!("{cut}{}", words[words.len().saturating_sub(LONGEST)..].join(" ")))
}

/// The first line of what a runtime said, without the words that hold numbers. Those change with a model's sizes.
pub fn gist(runtime_said: &str) -> String {
    let words = runtime_said.lines().next().unwrap_or_default().split(' ');
    Vec::from_iter(words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()))).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_op_or_type_is_unsupported() {
        assert!(lacks_op_or_type("Didn't find op for builtin opcode 'ARG_MAX' version '3'."));
        assert!(lacks_op_or_type("Type 'BOOL' is not supported by gather."));
        assert!(lacks_op_or_type("Neg only currently supports int64, int32, and float32, got 6."));
        assert!(!lacks_op_or_type("gather index out of bounds\nNode number 0 (GATHER) failed to invoke."));
        assert!(!lacks_op_or_type("add.cc:112 input1->type != input2->type (FLOAT32 != INT32)"));
        assert!(!lacks_op_or_type("Transpose op only supports 1D-6D input arrays."));
    }

    #[test]
    fn tflms_limits_are_unsupported_and_its_other_refusals_are_errors() {
        use Outcome::{Error, Unsupported};
        for (words, outcome) in [
            ("Only 1 subgraph is currently supported.", Unsupported),
            ("add.cc:45 input->type == kTfLiteFloat32 was not true.", Unsupported),
            ("Output type is 7, requires float or int8.", Unsupported),
            ("/my_types/pad_common.cc:79 output_dim != expected_dim (3 != 5)", Error),
            ("Node MIRROR_PAD (number 0) failed to invoke with status 1", Error),
        ] {
            assert_eq!(micro_fault("invoke", words).outcome, outcome, "{words}");
        }
    }

    #[test]
    fn tflms_want_of_memory_is_read_in_its_old_and_new_words() {
        assert_eq!(
            micro_shortfall("Failed to resize buffer. Requested: 900, available 800, missing: 100"),
            Some(100)
        );
        let old = "Arena size is too small for activation buffers. Needed 900 but only 800 was available.";
        assert_eq!([micro_shortfall(old), micro_shortfall("Node 3 failed")], [Some(100), None]);
    }

    #[test]
    fn the_gpus_notice_explains_a_failure_only_if_nothing_else_does() {
        let notice = "Following operations are not supported by GPU delegate:\nGATHER: Tensor type(INT4) is not supported.\n\
            No operations will run on the GPU, and all 1 operations will run on the CPU.\n";
        assert!(lacks_op_or_type(notice));
        assert!(lacks_op_or_type(&format!(
            "{notice}Restored original execution plan after delegate application failure."
        )));
        assert!(!lacks_op_or_type(&format!("{notice}Validation error: Unknown texture format")));
        assert!(lacks_op_or_type("TfLiteGpuDelegate Init: CUMSUM: Operation is not supported."));
        assert!(!lacks_op_or_type("TfLiteGpuDelegate Init: Failed to build program executable"));
    }

    #[test]
    fn routine_log_lines_explain_nothing() {
        assert_eq!(
            litert_cause("INFO: type not supported\n\nWARNING: slow"),
            (Cause::Unexplained, "".into())
        );
        assert_eq!(
            litert_cause("INFO: start\nERROR: no memory"),
            (Cause::Other, "\nERROR: no memory".into())
        );
        assert_eq!(litert_cause("Type BOOL is not supported").0, Cause::MissingOpOrType(None));
    }
}
