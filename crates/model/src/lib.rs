#![doc = include_str!("../README.md")]

mod attributes;
mod builder;
mod cut;
mod error;
mod extract;
mod file;
mod flatbuffer;
mod graph;
mod graph_tensor;
pub mod litertlm;
mod numbering;
mod op;
mod op_kind;
mod operands;
mod options;
mod ports;
mod read;
mod schema;
mod signatures;
pub mod tensor;
mod tensor_type;
#[cfg(test)]
mod tests;
mod threads;
mod verbatim;
mod write;

pub use attributes::Attribute;
pub use builder::Constant;
pub use cut::{Cut, Cutter, Expose, Selection};
pub use error::{Loss, ReadError, WriteError};
pub use extract::port_key;
pub use file::ModelFile;
pub use graph::{Graph, Metadata, Signature, Subgraph};
pub use graph_tensor::GraphTensor;
pub use op::Op;
pub use op_kind::OpKind;
pub use operands::{OperandRole, Operands};
pub use options::{Options, OptionsTable};
pub use ports::GraphPort;
pub use schema::enums::*;
pub use schema::ops::BuiltinOp;
pub use schema::options::*;
pub use schema::tensors::*;
pub use signatures::file_with_only_signature;
pub use write::{DataPlacement, model_listing};
