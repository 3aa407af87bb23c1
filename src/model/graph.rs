//! The parts of TFLite's schema that the runner needs. Slot numbers are the schema's field order.

use std::borrow::Cow;

use super::builtin_name;
use super::table::{Buffer, Table};
use crate::tensor::{ElementType, Quantization, element_count, shape_text};

const DEQUANTIZE: i32 = 6;
const CUSTOM: i32 = 32;
pub(super) const DEFAULT_SIGNATURE: &str = "serving_default";

/// A model's structure. Every index in it has been checked, and there is at least one subgraph.
pub struct Graph {
    pub op_codes: Vec<OpCode>,
    pub subgraphs: Vec<Subgraph>,
    signatures: Vec<Signature>,
}

pub struct OpCode {
    pub builtin: i32,
    pub custom: String,
    pub version: i32,
}

pub struct Subgraph {
    pub tensors: Vec<TensorInfo>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub ops: Vec<Op>,
}

pub struct TensorInfo {
    pub name: String,
    /// `None` for resources, variants and packed types, which cases cannot hold.
    pub element_type: Option<ElementType>,
    pub shape: Vec<usize>,
    /// Only where one scale serves the whole tensor.
    pub quantization: Option<Quantization>,
    pub is_constant: bool,
}

pub struct Op {
    /// An index into [`Graph::op_codes`].
    pub code: usize,
    /// Optional inputs that are left out are not listed.
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

struct Signature {
    key: String,
    subgraph: usize,
    inputs: Vec<(String, usize)>,
    outputs: Vec<(String, usize)>,
}

/// An input or output of the main subgraph.
pub(crate) struct GraphPort {
    /// Its keys in the signature or, where there is none, its tensor's name.
    pub names: Vec<String>,
    pub tensor: usize,
    /// The tensor's own, or that of the tensor which a DEQUANTIZE made it from.
    pub quantization: Option<Quantization>,
}

impl OpCode {
    pub fn name(&self) -> Cow<'_, str> {
        if self.builtin == CUSTOM { Cow::Borrowed(&self.custom) } else { builtin_name(self.builtin) }
    }
}

impl Graph {
    /// The error reads on from the model's name.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() >= 8 && &bytes[4..8] != b"TFL3" {
            return Err("is not a TFLite model: it lacks the TFL3 mark".into());
        }
        let buffer = Buffer::new(bytes);
        buffer.root().and_then(|root| read_model(root, bytes.len())).ok_or_else(|| {
            format!("is cut short or damaged ({} bytes); convert or copy the model again", bytes.len())
        })
    }

    pub fn main(&self) -> &Subgraph {
        &self.subgraphs[0]
    }

    /// The signature that specs refer to: `serving_default`, or else the main subgraph's.
    fn signature(&self) -> Option<&Signature> {
        let default = self.signatures.iter().find(|signature| signature.key == DEFAULT_SIGNATURE);
        default.or_else(|| self.signatures.iter().find(|signature| signature.subgraph == 0))
    }

    pub fn has_signature(&self) -> bool {
        self.signature().is_some()
    }

    /// Driving a model by tensor index reaches only its main subgraph.
    pub fn signature_is_main(&self) -> bool {
        self.signature().is_none_or(|signature| signature.subgraph == 0)
    }

    pub fn inputs(&self) -> Vec<GraphPort> {
        self.ports(&self.main().inputs, self.signature().map(|signature| signature.inputs.as_slice()))
    }

    pub fn outputs(&self) -> Vec<GraphPort> {
        self.ports(&self.main().outputs, self.signature().map(|signature| signature.outputs.as_slice()))
    }

    fn ports(&self, tensors: &[usize], keys: Option<&[(String, usize)]>) -> Vec<GraphPort> {
        let port = |&tensor: &usize| {
            let names = match keys {
                Some(keys) => keys.iter().filter(|key| key.1 == tensor).map(|key| key.0.clone()).collect(),
                None => vec![self.main().tensors[tensor].name.clone()],
            };
            let source = self.dequantized_from(tensor).unwrap_or(tensor);
            GraphPort { names, tensor, quantization: self.main().tensors[source].quantization }
        };
        tensors.iter().map(port).collect()
    }

    /// The tensor that a DEQUANTIZE turns into `tensor`.
    pub fn dequantized_from(&self, tensor: usize) -> Option<usize> {
        let producer = self.main().ops.iter().find(|op| op.outputs.contains(&tensor))?;
        producer.inputs.first().copied().filter(|_| self.op_codes[producer.code].builtin == DEQUANTIZE)
    }

    pub fn op_name(&self, op: &Op) -> Cow<'_, str> {
        self.op_codes[op.code].name()
    }

    /// Refuses a shape that would make the runtime allocate more than `limit` bytes for one tensor.
    pub fn check_sizes<'a>(
        &'a self,
        input_shapes: impl Iterator<Item = &'a Vec<usize>>,
        limit: u64,
    ) -> Result<(), String> {
        let main = self.main();
        let width = |tensor: &TensorInfo| tensor.element_type.and_then(|own| own.byte_size(1)).unwrap_or(4);
        let tensors = self.subgraphs.iter().flat_map(|subgraph| &subgraph.tensors);
        let declared = tensors.map(|tensor| (&tensor.shape, width(tensor)));
        let widest_input = main.inputs.iter().map(|input| width(&main.tensors[*input])).max().unwrap_or(1);
        for (shape, width) in declared.chain(input_shapes.map(|shape| (shape, widest_input))) {
            if element_count(shape)
                .and_then(|count| count.checked_mul(width))
                .is_none_or(|size| size as u64 > limit)
            {
                let shape = shape_text(shape);
                return Err(format!(
                    "a tensor of {shape} is over the limit of {limit} bytes; --max_tensor_size raises it"
                ));
            }
        }
        Ok(())
    }

    /// The ops of every subgraph.
    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.subgraphs.iter().flat_map(|subgraph| &subgraph.ops)
    }
}

fn read_model(model: Table, file_size: usize) -> Option<Graph> {
    let op_codes = model.list(1, read_op_code)?;
    // The runner needs no weights, but a file that is cut short mostly ends inside them.
    let filled_buffers = model.list(4, |buffer| {
        let (offset, size) = (u64::from_le_bytes(buffer.scalar(1)?), u64::from_le_bytes(buffer.scalar(2)?));
        (offset.checked_add(size)? <= file_size as u64).then_some(size > 0 || !buffer.bytes(0)?.is_empty())
    })?;
    let subgraphs = model.list(2, |subgraph| read_subgraph(subgraph, op_codes.len(), &filled_buffers))?;
    let keys = |signature: Table, slot| signature.list(slot, |key| Some((key.text(0)?, key.index(1)?)));
    let signatures = model.list(7, |signature| {
        let (inputs, outputs) = (keys(signature, 0)?, keys(signature, 1)?);
        Some(Signature { key: signature.text(2)?, subgraph: signature.index(4)?, inputs, outputs })
    })?;
    (!subgraphs.is_empty()).then_some(Graph { op_codes, subgraphs, signatures })
}

fn read_op_code(code: Table) -> Option<OpCode> {
    // Codes up to 127 may be in the old one-byte field alone.
    let builtin = i32::from_le_bytes(code.scalar(3)?).max(i8::from_le_bytes(code.scalar(0)?).into());
    Some(OpCode { builtin, custom: code.text(1)?, version: i32::from_le_bytes(code.scalar(2)?).max(1) })
}

fn read_subgraph(subgraph: Table, op_codes: usize, filled_buffers: &[bool]) -> Option<Subgraph> {
    let tensors = subgraph.list(0, |tensor| read_tensor(tensor, filled_buffers))?;
    let indices = |table: Table, slot| -> Option<Vec<usize>> {
        let present = table.integers(slot)?.into_iter().filter(|index| *index != -1);
        present.map(|index| usize::try_from(index).ok().filter(|index| *index < tensors.len())).collect()
    };
    let ops = subgraph.list(3, |op| {
        let code = op.index(0).filter(|code| *code < op_codes)?;
        Some(Op { code, inputs: indices(op, 1)?, outputs: indices(op, 2)? })
    })?;
    Some(Subgraph { inputs: indices(subgraph, 1)?, outputs: indices(subgraph, 2)?, ops, tensors })
}

fn read_tensor(tensor: Table, filled_buffers: &[bool]) -> Option<TensorInfo> {
    let element_type = element_type(tensor.scalar::<1>(1)?[0]);
    let mut quantization = None;
    if let Some(parameters) = tensor.child(4)?
        && let (&[scale], &[zero_point]) = (parameters.vector(2)?, parameters.vector(3)?)
        && let Some(storage @ (ElementType::I8 | ElementType::I16 | ElementType::U8)) = element_type
    {
        let (scale, zero_point) = (f32::from_le_bytes(scale), i64::from_le_bytes(zero_point));
        // With a scale of zero or infinity, every value would pass.
        quantization =
            (scale > 0.0 && scale.is_finite()).then_some(Quantization { storage, scale, zero_point });
    }
    let shape = tensor.integers(0)?.into_iter().map(|size| usize::try_from(size).unwrap_or(1)).collect();
    let is_constant = filled_buffers.get(tensor.index(2)?) == Some(&true);
    Some(TensorInfo { name: tensor.text(3)?, element_type, shape, quantization, is_constant })
}

fn element_type(code: u8) -> Option<ElementType> {
    use ElementType::*;
    Some(match code {
        0 => F32,
        1 => F16,
        2 => I32,
        3 => U8,
        4 => I64,
        5 => String,
        6 => Bool,
        7 => I16,
        8 => Complex64,
        9 => I8,
        10 => F64,
        11 => Complex128,
        12 => U64,
        15 => U32,
        16 => U16,
        18 => BF16,
        _ => return None,
    })
}
