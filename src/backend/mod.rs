//! A runtime under test, behind four traits, and all the FFI. Knows nothing of archives or verdicts.
//!
//! A [`Backend`] is plain configuration. It opens a [`Runtime`], which loads a [`Model`] that threads
//! can share, which yields [`Interpreter`]s.

pub(crate) mod adapter;
mod aligned;
mod capabilities;
#[cfg_attr(not(unix), path = "capture_unsupported.rs")]
mod capture;
mod checked;
#[cfg_attr(any(not(feature = "micro"), target_os = "android", target_os = "ios"), allow(dead_code))]
mod child;
pub(crate) mod compiled;
mod diagnosis;
pub(crate) mod exact;
mod exceptions;
mod held_inputs;
pub(crate) mod library;
pub(crate) mod linked;
mod loaded;
#[cfg_attr(any(not(feature = "micro"), target_os = "android", target_os = "ios"), path = "micro_left_out.rs")]
pub(crate) mod micro;
mod micro_backend;
mod microcontroller;
#[cfg(feature = "onnx")]
pub(crate) mod onnx;
mod onnx_provider;
mod outline;
mod settings;
#[cfg_attr(any(not(feature = "micro"), target_os = "android", target_os = "ios"), allow(dead_code))]
pub(crate) mod static_shapes;
mod tensor_io;
pub(crate) mod tflite;
mod transcript;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tflite_model::ModelFile;

pub use self::capabilities::{Capabilities, Machine};
pub(crate) use self::diagnosis::{gist, last_words};
pub(crate) use self::loaded::{LibraryFile, loaded_libraries};
pub use self::microcontroller::BoardUsage;
pub(crate) use self::microcontroller::{BoardInfo, MicroBackend, Wire};
pub(crate) use self::onnx_provider::Provider;
pub(crate) use self::outline::{Outline, check_signature_is_main};
pub use self::settings::BackendSettings;
use self::settings::StockBackend;
pub(crate) use self::tensor_io::outputs_to_poison;
use crate::outcome::{Fault, Outcome};
use crate::tensor::{ElementType, Quantization, Value};
use crate::util::text::printable;

/// The settings of a runtime under test.
pub trait Backend: Send + Sync {
    /// Loads the runtime. With isolation this runs in the fork server, so it must start no thread.
    fn open(&self) -> anyhow::Result<Box<dyn Runtime>>;

    /// What it can do. By default that is everything, on this machine's CPU.
    #[doc(hidden)]
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// The same library with no delegate or accelerator, for the control run. `None` if it has no such form.
    #[doc(hidden)]
    fn without_delegate(&self) -> Option<Arc<dyn Backend>> {
        None
    }

    /// What a worker that is started by exec needs to make the same backend.
    #[doc(hidden)]
    fn settings(&self) -> Option<BackendSettings> {
        None
    }
}

/// A loaded runtime.
pub trait Runtime: Send + Sync {
    /// What is being tested, for the results.
    fn info(&self) -> RuntimeInfo;

    /// Runs in each worker before its first case: the place for threads, devices and delegates.
    /// An error stops the run from starting.
    fn start(&mut self) -> anyhow::Result<()> {
        Ok(())
    }

    /// Loads a model file's bytes.
    fn load<'a>(&'a self, model: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault>;

    /// Loads a case's model, whose outline may have been parsed already.
    #[doc(hidden)]
    fn load_file<'a>(&'a self, model: &'a ModelFile) -> Result<Box<dyn Model + 'a>, Fault> {
        self.load(model)
    }

    /// Tells a runtime that computes in another process, or on a board, how long a kernel may take.
    #[doc(hidden)]
    fn set_timeout(&mut self, _timeout: std::time::Duration) {}

    /// Runs after each case on such a runtime, and makes it ready for the next. Returns whether the case should
    /// run again, because it may not be to blame. An error means that the runtime is gone for good.
    #[doc(hidden)]
    fn recover(&self, _case: Aftermath) -> anyhow::Result<bool> {
        Ok(false)
    }
}

/// What a runtime is told of a case that has ended.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Aftermath {
    pub outcome: Outcome,
    /// It has the trigger of a known fault that writes to stray memory.
    pub may_have_strayed: bool,
}

/// A loaded model.
pub trait Model: Sync {
    /// Its inputs; interpreters refer to them by position.
    fn inputs(&self) -> &[PortInfo];

    /// Its outputs; interpreters refer to them by position.
    fn outputs(&self) -> &[PortInfo];

    /// A new interpreter, with its own state.
    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault>;

    /// One that computes on the CPU, and whose delegation only says whether the delegate would take any op.
    #[doc(hidden)]
    fn scouting_interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        self.interpreter()
    }
}

/// One instance of a model.
///
/// The calls come in this order: `resize` if needed, `allocate`, `set_input`, `invoke`, `output`. This crate's
/// backends return a [`Fault`] for a call that is too early, an index out of range, or a value that does not
/// fit. They take an input that was not set to be zeros.
pub trait Interpreter {
    /// An input's type and present shape. `None` if it takes whatever value it is given.
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault>;

    /// Changes an input's shape. [`allocate`](Self::allocate) follows before any data does.
    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault>;

    /// Makes room for the tensors and resets variables.
    fn allocate(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    /// Sets an input to a value of its present type and shape.
    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault>;

    /// Runs the model.
    fn invoke(&mut self) -> Result<(), Fault>;

    /// An output of the last invoke.
    fn output(&mut self, output: usize) -> Result<Value, Fault>;

    /// The type and shape of an output whose values [`output`](Self::output) calls unsupported, if they are known.
    #[doc(hidden)]
    fn output_layout(&self, _output: usize) -> Option<(ElementType, Vec<usize>)> {
        None
    }

    /// Fills outputs with 0x6b bytes before an invoke, so that one which nothing writes cannot pass as zeros.
    fn poison_outputs(&mut self) {}

    /// Moves the outputs to buffers with spare bytes after them, where the runtime allows that.
    #[doc(hidden)]
    fn guard_outputs(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    /// Whether the last invoke wrote to the spare bytes after an output.
    #[doc(hidden)]
    fn overran(&mut self, _output: usize) -> bool {
        false
    }

    /// The bytes that an input holds now, where the runtime shows them.
    #[doc(hidden)]
    fn input_bytes(&mut self, _input: usize) -> Option<Vec<u8>> {
        None
    }

    /// Zeroes a tensor by its index in the model, as `init_state` does in the older spec form.
    fn zero_tensor(&mut self, index: usize) -> Result<(), Fault> {
        Err(Fault::unsupported(format!("this backend cannot reach tensor {index}, which init_state names")))
    }

    /// Frees the model where that can fail, as it can in another process.
    #[doc(hidden)]
    fn release(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    /// What the case has taken so far, if it runs on a microcontroller.
    #[doc(hidden)]
    fn board_usage(&self) -> Option<BoardUsage> {
        None
    }

    /// How much of the graph a delegate has taken. `None` if there is no delegate.
    fn delegation(&self) -> Option<Delegation> {
        None
    }
}

/// The byte that fills an output until a kernel writes it. Repeated, it is huge in every wide type.
pub const POISON: u8 = 0x6b;

/// What cases need to know of an input or output.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PortInfo {
    /// The names by which a case may refer to it.
    pub names: Vec<String>,
    /// The tensor's own or, for a float, that of the tensor which it is dequantized from.
    pub quantization: Option<Quantization>,
}

/// What was tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RuntimeInfo {
    /// The library's file.
    pub path: String,
    /// The version that it reports.
    pub version: String,
    /// `builtin`, `reference`, `xnnpack`, or a backend's own word.
    pub kernels: String,
    /// The delegate or accelerator: `xnnpack`, `nnapi`, `cpu`, `gpu`, `npu`, or an external one's file name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegate: Option<String>,
    /// `fp32` or `fp16`.
    pub precision: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) libraries: Vec<LibraryFile>,
    /// The microcontroller that computes, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) board: Option<BoardInfo>,
    /// Which of TFLite's APIs is driven, if the backend drives one. Results leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) api: Option<RuntimeApi>,
}

impl RuntimeInfo {
    /// Whether this is the exact evaluator, whose results carry their bounds.
    pub(crate) fn is_exact(&self) -> bool {
        self.kernels == tflite::Kernels::Exact.as_str()
    }

    pub(crate) fn is_half_precision(&self) -> bool {
        self.precision == Precision::Fp16.as_str()
    }

    pub(crate) fn is_npu(&self) -> bool {
        self.delegate.as_deref() == Some(compiled::Accelerator::Npu.as_str())
    }
}

impl std::fmt::Display for RuntimeInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let file = self.path.rsplit(['/', '\\']).next().unwrap_or_default();
        let library = format!("{file} {}", self.version);
        write!(f, "{}, {} kernels", printable(library.trim_end()), printable(&self.kernels))?;
        if let Some(delegate) = self.delegate.as_ref().filter(|delegate| **delegate != self.kernels) {
            write!(f, ", delegate {}", printable(delegate))?;
        }
        write!(f, ", {}", self.precision)
    }
}

/// Where a case's graph ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Delegation {
    /// How much the delegate took.
    pub extent: Extent,
    /// The ops in the model, without those of subgraphs that never run.
    pub ops: usize,
    /// How many of them it took, where the API tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegated_ops: Option<usize>,
    /// The kinds of op left on the CPU, where the API tells.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cpu_ops: Vec<String>,
    /// What was reported while the delegate was applied, such as its reasons for leaving ops.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) notes: String,
}

crate::outcome::named_enum! {
    /// The way in to a TFLite runtime, as a known bug's `api` condition names it.
    RuntimeApi {
        /// The classic C API.
        Interpreter = "interpreter",
        /// LiteRT's CompiledModel.
        CompiledModel = "compiled_model",
        /// TFLite Micro, on a board.
        Micro = "micro",
        /// An adapter, in a Python process.
        Python = "python",
    }
}

crate::outcome::named_enum! {
    /// The width of the floats that a delegate computes with.
    Precision {
        /// Single precision.
        Fp32 = "fp32",
        /// Half precision, for which float tolerances are looser.
        Fp16 = "fp16",
    }
}

crate::outcome::named_enum! {
    /// How much of a graph ran on a delegate, from least to most.
    Extent {
        /// Nothing.
        None = "none",
        /// Some ops.
        Partial = "partial",
        /// Every op.
        Full = "full",
    }
}

impl Extent {
    pub(crate) fn of(took_any: bool, cpu_ops: &[String]) -> Self {
        match (took_any, cpu_ops) {
            (false, _) => Self::None,
            (true, []) => Self::Full,
            (true, _) => Self::Partial,
        }
    }
}
