//! Reads a `.tflite` flatbuffer, and cuts smaller models out of it. Knows nothing of runtimes.

mod cut;
mod graph;
mod op_names;
mod options;
mod rebuild;
mod table;
#[cfg(test)]
mod tests;

pub use cut::{Cut, Cutter, Expose};
pub(crate) use graph::GraphPort;
pub use graph::{Graph, TensorInfo};
pub use op_names::builtin_name;
pub use options::op_options;
pub use rebuild::port_key;
