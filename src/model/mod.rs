//! A `.tflite` model as an owned value, [`Graph`], which is read, built, edited, cut and written.
//! This folder knows nothing of runtimes.

// Tests reach these items through `__model`, but they are no part of the documented library.
#![allow(missing_docs)]

mod builder;
mod cut;
mod error;
mod extract;
mod file;
mod flatbuffer;
mod graph;
pub(crate) mod litertlm;
mod numbering;
mod op;
mod operands;
mod options;
mod ports;
mod read;
mod schema;
mod signatures;
mod tensor;
#[cfg(test)]
mod tests;
mod verbatim;
mod write;

pub use builder::Constant;
pub use cut::{Cut, Cutter, Expose};
pub use error::{Loss, ReadError, WriteError};
pub use extract::port_key;
pub use file::ModelFile;
pub use graph::{Graph, Metadata, Signature, Subgraph};
pub use op::Op;
pub(crate) use operands::OpKind;
pub use options::{Options, OptionsTable};
pub(crate) use ports::GraphPort;
pub use schema::enums::*;
pub use schema::ops::BuiltinOp;
pub use schema::options::*;
pub use schema::tensors::*;
pub(crate) use signatures::file_with_only_signature;
pub use tensor::GraphTensor;
pub use write::{DataPlacement, model_listing};
