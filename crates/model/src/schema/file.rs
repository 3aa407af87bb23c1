//! The tables that give the file its structure. `read` and `write` translate them to and from a `Graph`.

// Fields that change no result, such as descriptions, are declared so that they do not count as newer ones.
#![allow(dead_code)]

use super::enums::{CustomOptionsFormat, TensorType};
use super::macros::layouts;
use super::ops::BuiltinOp;
use super::options::BuiltinOptions;
use super::tensors::{QuantizationParameters, SparsityParameters, VariantSubType};

pub const IDENTIFIER: &str = "TFL3";
pub const VERSION: u32 = 3;

layouts! {
    MODEL = Model {
        0 version: u32, 1 operator_codes: Vec<OperatorCode>, 2 subgraphs: Vec<SubGraph>,
        3 description: String, 4 buffers: Vec<Buffer>, 5 metadata_buffer: Vec<i32>, 6 metadata: Vec<Metadata>,
        7 signature_defs: Vec<SignatureDef>, 8 external_buffer_groups: Vec<ExternalBufferGroup>,
        9 external_buffers: Vec<ExternalBuffer>,
    }
    OPERATOR_CODE = OperatorCode {
        0 deprecated_builtin_code: i8, 1 custom_code: String, 2 version: i32 = 1, 3 builtin_code: BuiltinOp,
    }
    SUBGRAPH = SubGraph {
        0 tensors: Vec<Tensor>, 1 inputs: Vec<i32>, 2 outputs: Vec<i32>, 3 operators: Vec<Operator>,
        4 name: String, 5 debug_metadata_index: i32 = -1,
    }
    TENSOR = Tensor {
        0 shape: Vec<i32>, 1 r#type: TensorType, 2 buffer: u32, 3 name: String,
        4 quantization: Option<Box<QuantizationParameters>>, 5 is_variable: bool,
        6 sparsity: Option<Box<SparsityParameters>>, 7 shape_signature: Vec<i32>, 8 has_rank: bool,
        9 variant_tensors: Vec<VariantSubType>, 10 external_buffer: u32,
    }
    OPERATOR = Operator {
        0 opcode_index: u32, 1 inputs: Vec<i32>, 2 outputs: Vec<i32>, 4 builtin_options: BuiltinOptions,
        5 custom_options: Vec<u8>, 6 custom_options_format: CustomOptionsFormat,
        7 mutating_variable_inputs: Vec<bool>, 8 intermediates: Vec<i32>, 9 large_custom_options_offset: u64,
        10 large_custom_options_size: u64, 12 builtin_options_2: BuiltinOptions,
        13 debug_metadata_index: i32 = -1,
    }
    /// The bytes are either in `data`, or after the flatbuffer at `offset` from the start of the file.
    BUFFER = Buffer { 0 data: Vec<u8>, 1 offset: u64, 2 size: u64 }
    METADATA = Metadata { 0 name: String, 1 buffer: u32 }
    SIGNATURE = SignatureDef {
        0 inputs: Vec<TensorMap>, 1 outputs: Vec<TensorMap>, 2 signature_key: String, 4 subgraph_index: u32,
    }
    TENSOR_MAP = TensorMap { 0 name: String, 1 tensor_index: u32 }
    EXTERNAL_BUFFER_GROUP = ExternalBufferGroup { 0 name: String }
    EXTERNAL_BUFFER = ExternalBuffer {
        0 id: u32, 1 group: u32, 2 offset: u64, 3 length: u64, 4 packing: String,
    }
}
