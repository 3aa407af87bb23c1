//! Turns zips, tars and folders into lazily read cases. Knows nothing of runtimes.

pub(crate) mod archive;
mod bare;
mod budget;
mod case;
mod discover;
mod drawing;
mod edge;
pub(crate) mod editable;
mod edited;
pub(crate) mod generated;
pub(crate) mod label;
pub(crate) mod manifest;
pub(crate) mod onnx;
mod op_suite;
mod opened_archive;
pub(crate) mod select;
pub(crate) mod spec;
mod unreadable;
pub(crate) mod write;

use std::path::Path;
use std::sync::Arc;

#[cfg(fuzzing)]
pub use bare::read_as_every_input;
pub(crate) use bare::{
    EDGE_TRIALS, InputOptions, Named, Role, Roles, are_models, is_model, model_files, open_with_models,
    read_models,
};
pub(crate) use budget::tensor_bytes;
pub(crate) use case::by_position;
pub use case::{Case, Data, Invoke, Port, Step};
pub(crate) use discover::open_all;
pub use drawing::Drawing;
pub(crate) use drawing::{Classes, SharedClasses};
pub(crate) use edge::Edge;
pub(crate) use edited::{Edit, edited};
pub(crate) use op_suite::read_op_case;
use tflite_model::{Graph, ModelFile, Selection};

use crate::outcome::Fault;

/// A named list of cases. Only the names are held: a case is read by the worker that runs it.
pub trait Suite: Send + Sync {
    /// The name that results carry as `suite`.
    fn name(&self) -> &str;

    /// How many cases there are.
    fn case_count(&self) -> usize;

    /// The name of a case, for an `index` below [`case_count`](Self::case_count).
    fn case_name(&self, index: usize) -> &str;

    /// Reads a case. A fault becomes that case's outcome.
    fn load(&self, index: usize) -> Result<Case, Fault>;

    /// The case with other inputs, to try in turn if the runtime refuses its own. Each has a warning that says so.
    #[doc(hidden)]
    fn with_other_inputs(&self, _index: usize) -> Box<dyn Iterator<Item = Case> + '_> {
        Box::new(std::iter::empty())
    }

    /// What the user can do if the runtime refuses those too.
    #[doc(hidden)]
    fn advice_on_inputs(&self, _index: usize) -> Option<String> {
        None
    }

    /// Downloads what a case needs. A failure is kept, for [`load`](Self::load) to tell.
    fn prepare(&self, _index: usize, _download: &dyn onnx::Download) {}

    /// Whether `prepare` failed for a case. A worker that opens the suite for itself would not know why.
    #[doc(hidden)]
    fn failed_to_prepare(&self, _index: usize) -> bool {
        false
    }

    /// The folder that `prepare` has put a case's model in.
    #[doc(hidden)]
    fn downloaded(&self, _index: usize) -> Option<std::path::PathBuf> {
        None
    }

    /// The format of the models, which picks the default backend. `None` if there are no models.
    fn model_kind(&self) -> Option<ModelKind> {
        Some(ModelKind::Tflite)
    }

    /// The path that reruns this suite on the command line.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// A checksum of the content, by which a resumed run tells that the suite has changed.
    fn fingerprint(&self) -> u32 {
        0
    }

    /// How a generated case was drawn. `None` for any other case.
    #[doc(hidden)]
    fn drawing(&self, index: usize) -> Option<Drawing> {
        label::drawing(self.case_name(index))
    }

    /// Cases run in the order of this, and otherwise in that of their suites.
    #[doc(hidden)]
    fn depth(&self, _index: usize) -> usize {
        0
    }

    /// The ops of a case's model. Its constants may be left out.
    #[doc(hidden)]
    fn graph(&self, index: usize) -> Option<Graph> {
        Graph::read(&self.load(index).ok()?.model).ok()
    }

    /// Some ops of a bare model, as a model of their own.
    #[doc(hidden)]
    fn part(&self, _selection: &Selection) -> Result<ModelFile, Fault> {
        Err(Fault::invalid("only a bare model has parts"))
    }

    /// The version of the generator that draws its cases, if one does.
    #[doc(hidden)]
    fn generator(&self) -> Option<u32> {
        None
    }
}

/// The suites of one run, shared with its workers.
pub(crate) type Suites = Arc<[Arc<dyn Suite>]>;

pub(crate) fn case_names(suites: &Suites) -> impl Iterator<Item = &str> {
    suites.iter().flat_map(|suite| (0..suite.case_count()).map(|index| suite.case_name(index)))
}

/// The fault of a case that cannot be read from the suite at `path`.
fn unreadable_case(path: &Path, why: anyhow::Error) -> Fault {
    Fault::invalid(format!("{}: {why:#}", shown(path)))
}

/// A path for a message. Its line breaks are spelt out here, since later they cannot be told from the message's.
fn shown(path: &Path) -> String {
    crate::util::text::printable(&path.to_string_lossy()).into()
}

/// A model file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelKind {
    /// A TFLite flatbuffer.
    Tflite,
    /// An ONNX protobuf.
    Onnx,
}

/// Sizes past which a case is refused, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub entry_size: u64,
    pub tensor_size: u64,
    /// How much more memory than its own size a file may ask for, in all.
    pub total_size: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { entry_size: 1 << 30, tensor_size: 1 << 30, total_size: 256 << 20 }
    }
}

impl Limits {
    /// How much of one file may be inflated up front: a gzipped tar, or the archives inside an archive.
    fn inflate_limit(&self) -> u64 {
        self.entry_size.max(Self::default().entry_size)
    }
}
