//! Reads a `.tflite` flatbuffer: signatures, ops, versions and quantization. Knows nothing of runtimes.

mod graph;
mod op_names;
mod table;

pub(crate) use graph::GraphPort;
pub use graph::{Graph, TensorInfo};
pub use op_names::builtin_name;
