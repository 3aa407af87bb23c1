//! The words that every stage shares: what happened to a case, and what that means.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Declares an enum whose variants have one fixed spelling in files, messages and flags.
/// Serde and strum each need to be told the spelling, and this tells both.
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::VariantArray, strum::VariantNames)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] #[strum(serialize = $word)] $variant,)*
        }

        #[allow(dead_code, reason = "not every enum needs both")]
        impl $name {
            pub(crate) const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

            /// The spelling used in files and messages.
            pub fn as_str(self) -> &'static str {
                <Self as strum::VariantNames>::VARIANTS[self as usize]
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// What was observed when a case ran.
    Outcome {
        /// Every expectation held, and there was at least one.
        Pass = "pass",
        /// It ran, and a value, element count, shape or type differs.
        Mismatch = "mismatch",
        /// The runtime refused to load, prepare or invoke.
        Error = "error",
        /// The runtime lacks the op or type, or a required delegate did not take the graph.
        Unsupported = "unsupported",
        /// The case itself is at fault.
        Invalid = "invalid",
        /// The worker died.
        Crash = "crash",
        /// It ran past its deadline and was killed.
        Timeout = "timeout",
        /// It was not run.
        Skipped = "skipped",
    }
}

named_enum! {
    /// What an outcome means, given the known bugs and the baseline.
    Verdict {
        /// Passed, as expected.
        Ok = "ok",
        /// Failed in a way that a known bug or the baseline lists.
        KnownBug = "known_bug",
        /// Failed, then passed on a retry.
        Flaky = "flaky",
        /// Not run, or unsupported and ignored.
        Skipped = "skipped",
        /// Failed, and nothing lists that outcome.
        Failed = "failed",
        /// Listed as failing, and passed.
        UnexpectedPass = "unexpected_pass",
    }
}

named_enum! {
    /// How much a fault matters. The worst comes first.
    Severity {
        /// A wrong value or shape, or overwritten memory, on an ordinary model and ordinary data.
        Wrong = "wrong",
        /// A crash or a hang on such a model.
        Crash = "crash",
        /// Any of those that needs a NaN, an infinity, an extreme value or scale, an empty tensor or an unusual form.
        Edge = "edge",
        /// A clean error, so nothing wrong was computed.
        Refusal = "refusal",
    }
}

impl Outcome {
    /// Whether something went wrong in a kernel, which a clean refusal does not show.
    pub(crate) fn is_malfunction(self) -> bool {
        matches!(self, Self::Mismatch | Self::Crash | Self::Timeout)
    }

    /// Whether a second try could end in another way.
    pub(crate) fn may_be_flaky(self) -> bool {
        self.is_malfunction() || self == Self::Error
    }
}

impl Severity {
    /// For a failure with this outcome, which may need something that is not ordinary.
    pub(crate) fn of(outcome: Outcome, is_edge: bool) -> Self {
        match outcome {
            _ if is_edge && outcome.is_malfunction() => Self::Edge,
            Outcome::Mismatch => Self::Wrong,
            Outcome::Crash | Outcome::Timeout => Self::Crash,
            _ => Self::Refusal,
        }
    }
}

named_enum! {
    /// The part of a case that was under way.
    Phase {
        /// Reading the case from its suite.
        Read = "read",
        /// Loading the model, building the interpreter and applying delegates.
        Load = "load",
        /// Resizing, allocating and filling tensors.
        Prepare = "prepare",
        /// Running the kernels.
        Invoke = "invoke",
        /// Reading and checking outputs.
        Compare = "compare",
        /// Freeing the interpreter and the model.
        Release = "release",
    }
}

/// What a problem is, where its outcome does not say enough. Code branches on this, and never on a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// The library has no kernel for a builtin op, or for that version of it.
    MissingOp,
    /// The library has no kernel for a custom or Flex op.
    MissingCustomOp,
    /// The API that drives the library cannot hold one of the case's tensors, whatever kernels there are.
    ApiLimit,
    /// The case was drawn beyond a limit of its op, and was refused with a clean error.
    BeyondLimits,
    /// The delegate allows only static shapes, and the model has others.
    DynamicShapes,
    /// The delegate could not be created any more. No result has this kind, since the run stops instead.
    NoDelegate,
    /// The case was skipped because the delegate took no op of it, or the adapter declined it.
    Undelegated,
    /// A worker crashed or hung while it had no case, as when its libraries unload.
    OutsideCases,
    /// An NPU's compiler failed, and the runtime fell back to the CPU.
    NpuCompiler,
    /// The GPU accelerator cannot compile even the simplest model.
    NoGpuDriver,
    /// An adapter returned something other than its contract asks for.
    AdapterMistake,
    /// A kind from a newer runner.
    #[serde(other)]
    Unknown,
}

/// How a run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExitStatus {
    /// No verdict fails the run.
    Green = 0,
    /// A verdict fails the run.
    Red = 1,
    /// The run could not start.
    NotStarted = 2,
    /// Nothing failed, but something that the user asked for was not tested.
    Incomplete = 3,
}

impl ExitStatus {
    /// The process's exit status.
    pub fn code(self) -> u8 {
        self as u8
    }
}

/// Why a case could not go on, classified by whoever knows best: its suite or the backend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub(crate) outcome: Outcome,
    pub(crate) kind: Option<ProblemKind>,
    pub(crate) message: String,
    /// The part of the message that the runtime wrote.
    pub(crate) runtime_said: String,
    /// The signal that ended the process which computed, if that is not the worker.
    pub(crate) signal: Option<String>,
}

impl Fault {
    pub(crate) fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self { outcome, kind: None, message: message.into(), runtime_said: String::new(), signal: None }
    }

    /// The runtime refused; `message` should keep its own words.
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Outcome::Error, message)
    }

    /// The runtime lacks an op, an op version or a type.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Outcome::Unsupported, message)
    }

    pub(crate) fn api_limit(message: impl Into<String>) -> Self {
        Self { kind: Some(ProblemKind::ApiLimit), ..Self::unsupported(message) }
    }

    /// The case is at fault. Nothing excuses this outcome.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Outcome::Invalid, message)
    }

    pub(crate) fn mismatch(message: String) -> Self {
        Self::new(Outcome::Mismatch, message)
    }

    /// The same fault, in which the runtime has said `words`.
    pub(crate) fn quoting(self, words: &str) -> Self {
        Self { runtime_said: words.trim().into(), ..self }
    }

    /// An error's whole text. It keeps its kind if it was a fault, and is an `error` otherwise.
    pub(crate) fn from_error(error: anyhow::Error) -> Self {
        let fault = error.downcast_ref().cloned().unwrap_or_else(|| Self::error(""));
        Self { message: format!("{error:#}"), ..fault }
    }

    /// The outcome that the case gets.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}
