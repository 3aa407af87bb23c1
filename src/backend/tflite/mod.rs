//! Any library with the TFLite C API, loaded at run time.

mod api;
mod delegate;
mod delegating;
mod guard;
mod interpreter;
mod messages;
mod plan;
mod resolver;
mod scout;
mod tensor;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use tflite_model::{Graph, ModelFile};

pub(super) use self::api::type_code;
use self::api::{Api, Handle};
use self::delegate::DelegateFactory;
pub use self::delegate::{DelegateChoice, GPU_LIBRARIES};
use self::interpreter::TfliteInterpreter;
pub(super) use self::plan::PlanWatcher;
use self::resolver::Resolver;
use self::scout::Scout;
use super::aligned::Aligned;
use super::checked::Checked;
use super::compiled::{Accelerator, CompiledBackend};
use super::library::Library;
use super::{
    Backend, BackendSettings, Capabilities, Interpreter, Machine, Model, Outline, PortInfo, Precision,
    Runtime, RuntimeApi, RuntimeInfo, StockBackend,
};
use crate::outcome::{Fault, named_enum};

named_enum! {
    /// The CPU kernels that compute.
    Kernels {
        /// The optimized kernels, with no delegate.
        Builtin = "builtin",
        /// The plain kernels that define each op.
        Reference = "reference",
        /// XNNPACK, and the builtin kernels for what it leaves.
        Xnnpack = "xnnpack",
        /// This crate's own evaluator, which computes the right answer and needs no library.
        Exact = "exact",
    }
}

impl Kernels {
    /// XNNPACK is a delegate, and leaves its ops to the builtin kernels.
    pub(crate) fn without_delegate(self) -> Self {
        if self == Self::Xnnpack { Self::Builtin } else { self }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TfliteBackend {
    pub library: PathBuf,
    pub kernels: Kernels,
    pub delegate: Option<DelegateChoice>,
    /// What the user says that the delegate computes in. The classic API cannot be asked.
    pub precision: Precision,
    pub num_threads: usize,
}

struct TfliteRuntime {
    settings: TfliteBackend,
    library: Library,
    api: Api,
    resolver: Option<Resolver>,
    delegate: Option<DelegateFactory>,
    /// It is made when it is first asked for.
    scout: std::sync::OnceLock<Option<Box<Scout>>>,
}

impl Backend for TfliteBackend {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        let library = Library::open(&self.library)?;
        // New LiteRT releases have only the CompiledModel API.
        match !library.exports("TfLiteInterpreterCreate") && library.exports("LiteRtCreateCompiledModel") {
            true => self.as_compiled_model()?.open(),
            false => self.open_on(library),
        }
    }

    fn capabilities(&self) -> Capabilities {
        let machine = if self.delegate.is_some() { Machine::Accelerator } else { Machine::Cpu };
        Capabilities { signatures: false, machine, ..Capabilities::default() }
    }

    fn without_delegate(&self) -> Option<Arc<dyn Backend>> {
        Some(Arc::new(self.on_cpu()))
    }

    fn settings(&self) -> Option<BackendSettings> {
        Some(BackendSettings(StockBackend::Tflite(self.clone())))
    }
}

impl TfliteBackend {
    /// Takes its functions from `library`. The path in the settings only names it.
    pub fn open_on(&self, library: Library) -> Result<Box<dyn Runtime>> {
        let api = Api::load(library).map_err(|function| {
            let path = self.library.display();
            anyhow!(
                "{path} lacks {function}, so it has no TFLite C API; use a libtensorflowlite_c or a libLiteRt"
            )
        })?;
        let resolver = Resolver::choose(self, library, &api)?;
        Ok(Box::new(TfliteRuntime {
            settings: self.clone(),
            library,
            api,
            resolver,
            delegate: None,
            scout: Default::default(),
        }))
    }

    /// The same kernels, reached through the CompiledModel API.
    fn as_compiled_model(&self) -> Result<CompiledBackend> {
        let path = self.library.display();
        ensure!(
            self.delegate.is_none(),
            "{path} has only the CompiledModel API, which takes no delegate; use --accelerator, or a libtensorflowlite_c"
        );
        if self.kernels == Kernels::Reference {
            let why = format!(
                "{path} has only the CompiledModel API, which has no reference kernels; leave --kernels out"
            );
            return Err(Fault::unsupported(why).into());
        }
        Ok(CompiledBackend {
            library: self.library.clone(),
            accelerator: (self.kernels == Kernels::Xnnpack).then_some(Accelerator::Cpu),
            precision: self.precision,
            plugin_dir: None,
            options: Vec::new(),
            num_threads: self.num_threads,
        })
    }

    /// The kernels that get what the delegate leaves.
    pub fn on_cpu(&self) -> Self {
        Self { kernels: self.kernels.without_delegate(), delegate: None, ..self.clone() }
    }

    fn delegate(&self) -> Option<DelegateChoice> {
        DelegateChoice::or_xnnpack(self.delegate.clone(), self.kernels)
    }
}

impl Runtime for TfliteRuntime {
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo {
            path: self.settings.library.display().to_string(),
            version: self.api.version(),
            kernels: self.settings.kernels.to_string(),
            delegate: self.settings.delegate().map(|delegate| delegate.name()),
            precision: self.settings.precision.to_string(),
            api: Some(RuntimeApi::Interpreter),
            ..RuntimeInfo::default()
        }
    }

    fn start(&mut self) -> Result<()> {
        let open = |choice| DelegateFactory::open(&choice, &self.settings, self.library);
        self.delegate = self.settings.delegate().map(open).transpose()?;
        Ok(())
    }

    fn load<'a>(&'a self, bytes: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        self.load_with(bytes, Outline::drivable(Graph::read_outline(bytes)?.into())?)
    }

    fn load_file<'a>(&'a self, model: &'a ModelFile) -> Result<Box<dyn Model + 'a>, Fault> {
        self.load_with(model, Outline::drivable(model.outline()?)?)
    }
}

impl TfliteRuntime {
    fn load_with<'a>(&'a self, bytes: &'a [u8], outline: Outline) -> Result<Box<dyn Model + 'a>, Fault> {
        if self.delegate.is_none() && self.settings.delegate().is_some() {
            return Err(Fault::error("the runtime was not started, so it has no delegate yet"));
        }
        let bytes = Aligned::new(bytes);
        // SAFETY: the model borrows `bytes`, which `TfliteModel` keeps until after it is deleted.
        let handle = unsafe { (self.api.TfLiteModelCreate)(bytes.get().as_ptr().cast(), bytes.get().len()) };
        if handle.is_null() {
            return Err(Fault::invalid(REFUSED_BY_VERIFIER));
        }
        Ok(Box::new(TfliteModel { runtime: self, handle, outline, _bytes: bytes }))
    }
}

pub(super) const REFUSED_BY_VERIFIER: &str =
    "the model is cut short or damaged: the runtime's verifier refused it";

struct TfliteModel<'a> {
    runtime: &'a TfliteRuntime,
    handle: Handle,
    outline: Outline,
    _bytes: Aligned<'a>,
}

// SAFETY: a TfLiteModel is never changed, and the C API lets interpreters on any thread share one.
unsafe impl Sync for TfliteModel<'_> {}

impl Model for TfliteModel<'_> {
    fn inputs(&self) -> &[PortInfo] {
        &self.outline.inputs
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outline.outputs
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        Ok(Box::new(Checked::new(TfliteInterpreter::new(self, None)?, self)))
    }

    fn scouting_interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        let create = || {
            self.runtime
                .delegate
                .as_ref()?
                .create_again(self.runtime.settings.num_threads)
                .ok()?
                .map(Scout::new)
        };
        let scout = self.runtime.scout.get_or_init(create).as_deref();
        Ok(Box::new(Checked::new(TfliteInterpreter::new(self, scout)?, self)))
    }
}

impl Drop for TfliteModel<'_> {
    fn drop(&mut self) {
        // SAFETY: interpreters borrow the model, so none is left.
        unsafe { (self.runtime.api.TfLiteModelDelete)(self.handle) }
    }
}
