//! The flags of a side, and how they resolve into the [`Engine`] that computes.
//!
//! A flag that is added here gets its `--baseline_` twin, reaches devices, appears in rerun lines and is
//! checked by `--resume`, with no other edit.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Serialize;

use super::adapter::{self, Adapter};
use super::engine::{Delegate, Engine, Library};
use super::micro::MicroSide;
use super::values::{KeyValues, Switch, count_up_to, heading, one_of};
use super::{Flag, InputPath, defaults, flags_of};
use crate::backend::compiled::{Accelerator, AcceleratorOption};
use crate::backend::tflite::Kernels;
use crate::backend::{Backend, Precision, Provider};
use crate::cases::ModelKind;
use crate::explain::bug_report::SideSettings;

#[derive(Args, Clone, Debug, PartialEq, Serialize)]
#[command(next_help_heading = heading::SIDE)]
pub struct Side {
    /// The library under test, or an .aar or .apk that holds it [default: $TFLITE_RUNTIME, one beside the binary, or the cached default]
    #[arg(long, value_name = "LIB")]
    pub runtime: Option<InputPath>,
    /// Compute in Python, with the function `load` of this file; `litert` is built in, and uses TFLite's Python package
    #[arg(long, value_name = "FILE.py")]
    pub adapter: Option<Adapter>,
    /// Threads for each interpreter
    #[arg(long = "num_threads", value_name = "N", default_value = "1", value_parser = count_up_to(1024))]
    pub num_threads: usize,
    #[command(flatten)]
    #[serde(flatten)]
    pub tflite: TfliteSide,
    #[command(flatten)]
    #[serde(flatten)]
    pub onnx: OnnxSide,
    #[command(flatten)]
    #[serde(flatten)]
    pub micro: MicroSide,
}

#[derive(Args, Clone, Debug, PartialEq, Serialize)]
pub struct TfliteSide {
    /// `tflitec` uses the runtime that was linked in, in builds with that feature
    #[arg(long, default_value = "dynamic", value_parser = ["dynamic", "tflitec"], hide_short_help = true)]
    backend: String,
    /// The CPU kernels; `exact` is this program's own evaluator, and needs no library [default: builtin]
    #[arg(long, value_parser = one_of(Kernels::ALL))]
    pub kernels: Option<Kernels>,
    /// Run through LiteRT's CompiledModel API, on this hardware
    #[arg(long, value_parser = one_of(Accelerator::ALL))]
    pub accelerator: Option<Accelerator>,
    /// The floats that the GPU, NPU or delegate computes in; fp16 loosens float tolerances
    #[arg(long, default_value = "fp32", value_parser = one_of(Precision::ALL))]
    precision: Precision,
    /// The folder with the accelerator's or its vendor's libraries [default: the runtime's]
    #[arg(long = "plugin_dir", value_name = "DIR", hide_short_help = true)]
    plugin_dir: Option<InputPath>,
    /// A line of a vendor's options for the accelerator; may be repeated
    #[arg(long = "accelerator_options", value_name = "GROUP:KEY=VALUE", hide_short_help = true)]
    pub accelerator_options: Vec<AcceleratorOption>,
    /// A delegate plug-in to test
    #[arg(long = "external_delegate_path", value_name = "LIB")]
    pub external_delegate_path: Option<InputPath>,
    /// Its options
    #[arg(long = "external_delegate_options", value_name = "K:V;K:V")]
    pub external_delegate_options: Option<KeyValues>,
    /// The same as --kernels=xnnpack
    #[arg(long = "use_xnnpack", switch = false, hide_short_help = true)]
    use_xnnpack: bool,
    /// Apply the NNAPI delegate
    #[arg(long = "use_nnapi", switch = false, hide_short_help = true)]
    pub use_nnapi: bool,
    /// Apply the classic GPU delegate
    #[arg(long = "use_gpu", switch = false, hide_short_help = true)]
    use_gpu: bool,
    /// Its library or .aar, where that is neither the runtime nor beside it
    #[arg(long = "gpu_delegate_path", value_name = "LIB", hide_short_help = true)]
    gpu_delegate_path: Option<InputPath>,
}

#[derive(Args, Clone, Debug, PartialEq, Serialize)]
pub struct OnnxSide {
    /// For ONNX cases: cpu, xnnpack, cuda, or any other that the library has
    #[arg(long = "execution_provider", value_name = "NAME", default_value = "cpu")]
    execution_provider: String,
    /// Its options
    #[arg(long = "execution_provider_options", value_name = "K:V;K:V", hide_short_help = true)]
    execution_provider_options: Option<KeyValues>,
    /// Run on the CPU the nodes that the provider does not take, instead of calling the case unsupported
    #[arg(long = "cpu_fallback", switch = false, hide_short_help = true)]
    cpu_fallback: bool,
}

impl Side {
    /// Fetches the default library or greets the board, and loads nothing.
    pub fn backend(&self, kind: ModelKind, offline: bool) -> Result<Arc<dyn Backend>> {
        self.engine(kind)?.backend(offline)
    }

    /// What the flags choose. It refuses those that contradict each other, or that would be ignored.
    pub fn engine(&self, kind: ModelKind) -> Result<Engine> {
        let library = Library { path: self.runtime.clone(), num_threads: self.num_threads };
        if kind == ModelKind::Onnx {
            let of_tflite = Self { runtime: None, num_threads: 1, onnx: defaults(), ..self.clone() };
            refuse_ignored(flags_of(&of_tflite), "ONNX models")?;
            return Ok(Engine::Onnx { library, provider: self.onnx.provider()? });
        }
        refuse_ignored(flags_of(&self.onnx), "TFLite models")?;
        if let Some(board) = self.micro.backend()? {
            let of_library = flags_of(&Self { micro: defaults(), ..self.clone() });
            refuse_ignored(of_library, "a microcontroller, whose firmware has its own kernels")?;
            return Ok(Engine::Board(board));
        }
        match &self.adapter {
            None => self.tflite.engine(library),
            Some(Adapter::Litert) => adapter::litert_like(self.tflite.engine(library)?),
            Some(Adapter::File(path)) => {
                let tflite = TfliteSide { precision: Precision::Fp32, ..self.tflite.clone() };
                let of_library = flags_of(&Self { adapter: None, tflite, ..self.clone() });
                refuse_ignored(of_library, "an adapter, which sets up its own engine")?;
                adapter::from_file(path, self.tflite.precision)
            }
        }
    }

    /// A host asks this for its devices, which check the flags themselves.
    pub fn uses_default_runtime(&self) -> bool {
        !self.names_library() && !self.tflite.is_linked() && !self.is_exact()
    }

    /// Whether a flag says where the kernels come from.
    pub(super) fn names_library(&self) -> bool {
        self.runtime.is_some() || self.adapter.is_some() || self.micro.is_chosen()
    }

    /// Whether the kernels are TFLite's own, which the catalogue of faults is about.
    pub fn is_tflite(&self) -> bool {
        !self.micro.is_chosen() && !matches!(self.adapter, Some(Adapter::File(_)))
    }

    /// The flags that name a build of TFLite, and no others.
    pub(super) fn library_alone(&self) -> Self {
        let adapter = self.adapter.clone().filter(|adapter| *adapter == Adapter::Litert);
        Self { runtime: self.runtime.clone(), adapter, ..defaults() }
    }

    /// What the script of a bug report needs, to compute as this side does.
    pub fn for_scripts(&self) -> SideSettings {
        let adapter = if let Some(Adapter::File(path)) = &self.adapter { Some(path) } else { None };
        let plugin = adapter.or(self.tflite.external_delegate_path.as_ref()).map(InputPath::resolved);
        SideSettings {
            // A bare name that is no file is the system's to look for.
            plugin: plugin.map(|path| path.canonicalize().unwrap_or(path)),
            delegate_options: self.tflite.external_delegate_options.clone().unwrap_or_default().0,
            threads: self.num_threads,
        }
    }

    pub fn is_exact(&self) -> bool {
        self.tflite.kernels == Some(Kernels::Exact)
    }

    /// The same library's reference kernels, if no flag has chosen what computes.
    pub fn reference_unless_chosen(&self) -> Option<Self> {
        let mut plain = self.library_alone();
        (*self == plain).then(|| {
            plain.tflite.kernels = Some(Kernels::Reference);
            plain
        })
    }

    /// The same library with one thread, and with each other set of CPU kernels. Each comes with the flag that differs.
    pub fn other_ways(&self) -> Vec<(String, Self)> {
        let on_cpu = |kernels: Kernels| {
            let tflite =
                TfliteSide { backend: self.tflite.backend.clone(), kernels: Some(kernels), ..defaults() };
            (format!("--kernels={kernels}"), Self { tflite, ..self.clone() })
        };
        let own = self
            .tflite
            .kernels()
            .ok()
            .filter(|own| matches!(self.tflite.offload(*own), Ok(None | Some(Offload::Xnnpack))));
        let kernels = [Kernels::Builtin, Kernels::Xnnpack, Kernels::Reference]
            .into_iter()
            .filter(|kernels| own != Some(*kernels));
        let one_thread = (self.num_threads > 1)
            .then(|| ("--num_threads=1".into(), Self { num_threads: 1, ..self.clone() }));
        one_thread.into_iter().chain(kernels.map(on_cpu)).collect()
    }
}

fn refuse_ignored(flags: Vec<Flag>, target: &str) -> Result<()> {
    match flags.into_iter().find_map(|flag| flag.name) {
        Some(name) => bail!("--{name} has no effect on {target}; leave it out"),
        None => Ok(()),
    }
}

/// What is offered the graph before the CPU kernels. A side has at most one.
enum Offload {
    Xnnpack,
    Delegate(Delegate),
    Accelerator(Accelerator),
}

impl TfliteSide {
    /// Whether the runtime is the one that was linked into the binary.
    fn is_linked(&self) -> bool {
        self.backend == "tflitec"
    }

    fn engine(&self, library: Library) -> Result<Engine> {
        let (kernels, precision) = (self.kernels()?, self.precision);
        ensure!(
            !self.is_linked() || library.path.is_none(),
            "--backend=tflitec uses the runtime that was linked in; leave --runtime out"
        );
        let engine = match (self.offload(kernels)?, kernels) {
            (None, Kernels::Exact) => Engine::Exact,
            (None | Some(Offload::Xnnpack), _) if self.is_linked() => {
                Engine::Linked { kernels, num_threads: library.num_threads }
            }
            (None | Some(Offload::Xnnpack), _) => Engine::Cpu { library, kernels },
            (Some(Offload::Delegate(_)), Kernels::Exact) => bail!(
                "the exact evaluator takes no delegate; to judge one by it, use `diff --baseline_kernels=exact`"
            ),
            (Some(Offload::Accelerator(_)), _) if self.kernels.is_some() => bail!(
                "--accelerator cannot be used with --kernels, since it leaves ops only to the builtin kernels"
            ),
            _ if self.is_linked() => {
                bail!("--backend=tflitec cannot apply that delegate; use the default backend")
            }
            (Some(Offload::Delegate(delegate)), _) => {
                Engine::Delegate { library, delegate, kernels, precision }
            }
            (Some(Offload::Accelerator(accelerator)), _) => Engine::Accelerator {
                library,
                accelerator,
                precision,
                plugin_dir: self.plugin_folder()?,
                options: self.accelerator_options.clone(),
            },
        };
        self.refuse_options_without_effect(&engine).map(|()| engine)
    }

    fn kernels(&self) -> Result<Kernels> {
        match (self.kernels, self.use_xnnpack) {
            (kernels, false) => Ok(kernels.unwrap_or(Kernels::Builtin)),
            (None | Some(Kernels::Xnnpack), true) => Ok(Kernels::Xnnpack),
            (Some(kernels), true) => bail!("--use_xnnpack contradicts --kernels={kernels}; give one"),
        }
    }

    fn offload(&self, kernels: Kernels) -> Result<Option<Offload>> {
        let options = self.external_delegate_options.clone().unwrap_or_default();
        let delegates = [
            self.external_delegate_path.clone().map(|path| Delegate::External { path, options }),
            self.use_gpu.then(|| Delegate::Gpu { path: self.gpu_delegate_path.clone() }),
            self.use_nnapi.then_some(Delegate::Nnapi),
        ];
        let mut chosen = Vec::from_iter(delegates.into_iter().flatten().map(Offload::Delegate));
        chosen.extend(self.accelerator.map(Offload::Accelerator));
        chosen.extend((kernels == Kernels::Xnnpack).then_some(Offload::Xnnpack));
        ensure!(
            chosen.len() <= 1,
            "two delegates were chosen, and results could not tell which one computed; test one at a time"
        );
        Ok(chosen.pop())
    }

    fn plugin_folder(&self) -> Result<Option<PathBuf>> {
        match self.plugin_dir.as_ref().map(InputPath::resolved) {
            Some(folder) if !folder.is_dir() => bail!("--plugin_dir={} is not a folder", folder.display()),
            folder => Ok(folder),
        }
    }

    /// Each of these flags is an option of one choice, and would be ignored beside any other.
    fn refuse_options_without_effect(&self, engine: &Engine) -> Result<()> {
        ensure!(
            self.precision == Precision::Fp32 || engine.may_compute_in_fp16(),
            "--precision=fp16 would only loosen tolerances, since the CPU kernels compute in fp32; choose a GPU, NPU or delegate too"
        );
        ensure!(
            self.external_delegate_options.is_none() || self.external_delegate_path.is_some(),
            "--external_delegate_options needs --external_delegate_path"
        );
        ensure!(self.gpu_delegate_path.is_none() || self.use_gpu, "--gpu_delegate_path needs --use_gpu");
        ensure!(self.plugin_dir.is_none() || self.accelerator.is_some(), "--plugin_dir needs --accelerator");
        ensure!(
            self.accelerator_options.is_empty() || self.accelerator.is_some(),
            "--accelerator_options needs --accelerator"
        );
        Ok(())
    }
}

impl OnnxSide {
    /// `None` for the CPU.
    fn provider(&self) -> Result<Option<Provider>> {
        let (name, options) = (self.execution_provider.clone(), self.execution_provider_options.clone());
        if ["cpu", "cpuexecutionprovider"].contains(&name.to_lowercase().as_str()) {
            ensure!(
                options.is_none(),
                "the cpu provider takes no options; name another with --execution_provider"
            );
            return Ok(None);
        }
        Ok(Some(Provider { name, options: options.unwrap_or_default().0, cpu_fallback: self.cpu_fallback }))
    }
}
