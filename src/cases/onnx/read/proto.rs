//! The fields of ONNX's protobuf messages that cases need. `prost` refuses nesting past 100 levels.

use anyhow::{Result, anyhow};
use bytes::Bytes;
use prost::Message;

#[derive(Message)]
pub struct Model {
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "5")]
    pub initializers: Vec<Initializer>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "15")]
    pub sparse_initializers: Vec<SparseInitializer>,
}

/// A [`Tensor`] whose data is skipped.
#[derive(Message)]
pub struct Initializer {
    #[prost(bytes = "bytes", tag = "8")]
    pub name: Bytes,
}

#[derive(Message)]
pub struct SparseInitializer {
    #[prost(message, optional, tag = "1")]
    pub values: Option<Initializer>,
}

#[derive(Message)]
pub struct ValueInfo {
    #[prost(bytes = "bytes", tag = "1")]
    pub name: Bytes,
    #[prost(message, required, tag = "2")]
    pub kind: Type,
}

#[derive(Message)]
pub struct Type {
    #[prost(message, optional, tag = "1")]
    pub tensor: Option<TensorType>,
    #[prost(message, optional, tag = "4")]
    pub sequence: Option<()>,
    #[prost(message, optional, tag = "5")]
    pub map: Option<()>,
    #[prost(message, optional, tag = "8")]
    pub sparse_tensor: Option<()>,
    #[prost(message, optional, tag = "9")]
    pub optional: Option<()>,
}

#[derive(Message)]
pub struct TensorType {
    #[prost(int32, tag = "1")]
    pub data_type: i32,
    #[prost(message, required, tag = "2")]
    pub shape: Shape,
}

#[derive(Message)]
pub struct Shape {
    #[prost(message, repeated, tag = "1")]
    pub dimensions: Vec<Dimension>,
}

#[derive(Message)]
pub struct Dimension {
    #[prost(int64, optional, tag = "1")]
    pub size: Option<i64>,
}

#[derive(Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub dimensions: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(float, repeated, tag = "4")]
    pub floats: Vec<f32>,
    #[prost(int32, repeated, tag = "5")]
    pub int32s: Vec<i32>,
    #[prost(bytes = "bytes", repeated, tag = "6")]
    pub strings: Vec<Bytes>,
    #[prost(int64, repeated, tag = "7")]
    pub int64s: Vec<i64>,
    #[prost(bytes = "bytes", optional, tag = "9")]
    pub raw: Option<Bytes>,
    #[prost(double, repeated, tag = "10")]
    pub doubles: Vec<f64>,
    #[prost(uint64, repeated, tag = "11")]
    pub uint64s: Vec<u64>,
    #[prost(message, repeated, tag = "13")]
    pub external_data: Vec<Entry>,
    #[prost(bool, tag = "14")]
    pub is_external: bool,
}

#[derive(Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

/// A `SequenceProto` or an `OptionalProto`, which is the same with at most one item.
#[derive(Message)]
pub struct Container {
    #[prost(message, repeated, tag = "3")]
    pub tensors: Vec<Tensor>,
    #[prost(message, repeated, tag = "4")]
    pub sparse_tensors: Vec<()>,
    #[prost(message, repeated, tag = "5")]
    pub sequences: Vec<Container>,
    #[prost(message, repeated, tag = "6")]
    pub maps: Vec<()>,
    #[prost(message, repeated, tag = "7")]
    pub optionals: Vec<Container>,
}

/// An error is written to follow the file's name.
pub fn decode<M: Message + Default>(bytes: Bytes, what: &str) -> Result<M> {
    M::decode(bytes).map_err(|error| anyhow!("is not a whole {what} ({error}); save or copy it again"))
}
