//! The little of ONNX's protobuf that the backend reads and writes itself.

use prost::Message;
use prost::encoding::{bytes, int32};

use crate::tensor::{ElementType, onnx_codes};

#[derive(Message)]
struct Model {
    #[prost(message, required, tag = "7")]
    graph: Graph,
}

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = "1")]
    nodes: Vec<()>,
}

pub fn node_count(model: &[u8]) -> Option<usize> {
    Some(Model::decode(model).ok()?.graph.nodes.len())
}

/// A model with no input, whose one output is an empty sequence of this type.
pub fn empty_sequence_model(element_type: ElementType) -> Vec<u8> {
    fn nested(tag: u32, fields: &[&[u8]]) -> Vec<u8> {
        let mut field = Vec::new();
        bytes::encode(tag, &fields.concat(), &mut field);
        field
    }
    fn number(tag: u32, value: i32) -> Vec<u8> {
        let mut field = Vec::new();
        int32::encode(tag, &value, &mut field);
        field
    }
    // The tags are the field numbers in onnx.proto. The model is one `SequenceEmpty` node, at IR 7 and opset 13.
    let (code, is_integer) = (onnx_codes::code(element_type), number(20, 2));
    let attribute = nested(5, &[&nested(1, &[b"dtype"]), &number(3, code), &is_integer]);
    let node = nested(1, &[&nested(2, &[b"empty"]), &nested(4, &[b"SequenceEmpty"]), &attribute]);
    let sequence_type = nested(4, &[&nested(1, &[&nested(1, &[&number(1, code)])])]);
    let output = nested(12, &[&nested(1, &[b"empty"]), &nested(2, &[&sequence_type])]);
    let (ir_version, opset) = (number(1, 7), nested(8, &[&number(2, 13)]));
    [ir_version, nested(7, &[&node, &output]), opset].concat()
}
