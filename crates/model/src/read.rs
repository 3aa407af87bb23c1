//! Turns a file into a [`Graph`].
//!
//! Damage to the structure (ops, tensors, buffers and signatures) makes the file unreadable. Trouble with a
//! detail, such as an op's options, is only noted as a [`Loss`], and the runtime gets to judge the file.

use std::sync::Arc;

use bytes::Bytes;

use super::flatbuffer::{Field, File, Slot, Table};
use super::schema::file::{
    BUFFER, IDENTIFIER, METADATA, MODEL, OPERATOR, OPERATOR_CODE, SIGNATURE, SUBGRAPH, TENSOR, TENSOR_MAP,
};
use super::{BuiltinOp, Graph, GraphTensor, Loss, Metadata, Op, ReadError, Signature, Subgraph, threads};

/// The index that stands for a tensor which is left out.
const OMITTED: i32 = -1;

impl Graph {
    /// Reads a model. Its constants are slices of `file`, so nothing large is copied.
    pub fn read(file: &Bytes) -> Result<Self, ReadError> {
        read_file(&File::new(file, Some(file)))
    }

    /// Reads only what it takes to drive a model on a runtime. This is faster, and needs no `Bytes`.
    ///
    /// An outline has the signatures, each op's code, operands and called subgraphs, and each tensor's name,
    /// type, shape and quantization, and whether it is a variable. Constants are empty, and all else is at its default. So an outline must not be
    /// evaluated, and cutting or writing it is refused.
    pub fn read_outline(file: &[u8]) -> Result<Self, ReadError> {
        Ok(Self { loss: Some(Loss::OnlyOutline), ..read_file(&File::new(file, None))? })
    }
}

fn read_file(file: &File) -> Result<Graph, ReadError> {
    if file.bytes.get(4..8).is_some_and(|mark| mark != IDENTIFIER.as_bytes()) {
        return Err(ReadError::NotTflite);
    }
    file.root().and_then(read_model).ok_or(ReadError::Damaged { file_size: file.bytes.len() })
}

fn is_outline(table: &Table) -> bool {
    !table.file.can_share()
}

/// Reads the details of one table, and remembers the first that could not be kept.
struct Details<'a> {
    table: Table<'a>,
    loss: Option<Loss>,
}

impl<'a> Details<'a> {
    fn of(table: Table<'a>) -> Self {
        Self { table: table.for_details(), loss: None }
    }

    #[inline]
    fn get<T: Field>(&mut self, slot: Slot<T>) -> T {
        let mut value = (slot.default)();
        if self.table.position(slot.number).is_some() {
            let result = value.read(&self.table, slot.number);
            self.note(result.err());
        }
        value
    }

    fn or_damaged<T: Default>(&mut self, value: Option<T>) -> T {
        self.note(value.is_none().then_some(Loss::Damaged));
        value.unwrap_or_default()
    }

    fn note(&mut self, loss: Option<Loss>) {
        self.loss = self.loss.or(loss);
    }

    fn finish(self, declared_slots: usize) -> Option<Loss> {
        self.loss.or_else(|| self.table.check_nothing_newer(declared_slots).err())
    }
}

struct OpCode {
    code: BuiltinOp,
    version: i32,
    custom_name: Option<Arc<str>>,
    loss: Option<Loss>,
}

struct Buffer<'a> {
    data: &'a [u8],
    loss: Option<Loss>,
}

fn read_model(model: Table) -> Option<Graph> {
    let op_codes = model.list(MODEL.operator_codes, read_op_code)?;
    let buffers = model.list(MODEL.buffers, read_buffer)?;
    let subgraphs = model.list(MODEL.subgraphs, |subgraph| read_subgraph(subgraph, &op_codes, &buffers))?;
    let mut signatures = model.list(MODEL.signature_defs, read_signature)?;

    let mut details = Details::of(model);
    if drop_dangling_indices(&mut signatures, &subgraphs) {
        details.note(Some(Loss::Damaged));
    }
    let entries = details.table.list(MODEL.metadata, |entry| read_metadata(entry, &buffers));
    let metadata = details.or_damaged(entries);
    let loss = details.finish(MODEL.slot_count);
    (!subgraphs.is_empty()).then_some(Graph { subgraphs, signatures, metadata, loss })
}

fn read_metadata(table: Table, buffers: &[Buffer]) -> Option<Metadata> {
    let buffer = buffers.get(table.scalar(METADATA.buffer)? as usize)?;
    let name = table.text(METADATA.name)?;
    // An outline shares no bytes, and driving a model takes this one.
    let data = match name == threads::METADATA_NAME {
        true => buffer.data.iter().take(1).copied().collect(),
        false => table.file.share(buffer.data),
    };
    Some(Metadata { name, data })
}

fn read_op_code(table: Table) -> Option<OpCode> {
    // Codes up to 127 may be in the old one-byte field alone.
    let old_code = table.scalar(OPERATOR_CODE.deprecated_builtin_code)?;
    let code = table.scalar(OPERATOR_CODE.builtin_code)?.number().max(old_code.into());
    let custom_name = table.text(OPERATOR_CODE.custom_code)?;
    Some(OpCode {
        code: BuiltinOp::from_number(code),
        version: table.scalar(OPERATOR_CODE.version)?.max(1),
        custom_name: (!custom_name.is_empty()).then(|| custom_name.into()),
        loss: Details::of(table).finish(OPERATOR_CODE.slot_count),
    })
}

fn read_buffer(table: Table) -> Option<Buffer> {
    let (offset, size) = (table.scalar(BUFFER.offset)?, table.scalar(BUFFER.size)?);
    // A file that is cut short mostly ends inside its weights, so they are always checked.
    table.file.range(offset, size)?;
    let data = inline_or_appended(&table, BUFFER.data, offset, size);
    if data.is_none() && size == 0 {
        return None;
    }
    let mut details = Details::of(table);
    Some(Buffer { data: details.or_damaged(data), loss: details.finish(BUFFER.slot_count) })
}

/// Bytes that are in a vector or, in a large model, after the flatbuffer.
fn inline_or_appended<'a>(
    table: &Table<'a>,
    slot: Slot<Vec<u8>>,
    offset: u64,
    size: u64,
) -> Option<&'a [u8]> {
    match table.bytes(slot)? {
        // The offset 1 is the converter's placeholder.
        [] if offset > 1 => table.file.range(offset, size),
        inline => Some(inline),
    }
}

fn read_subgraph(table: Table, op_codes: &[OpCode], buffers: &[Buffer]) -> Option<Subgraph> {
    let mut tensors = table.list(SUBGRAPH.tensors, |tensor| read_tensor(tensor, buffers))?;
    let count = tensors.len();
    for tensor in &mut tensors {
        if tensor.referenced_tensors_mut().any(|index| *index >= count) {
            (tensor.quantization, tensor.loss) = (None, Some(Loss::Damaged));
        }
    }
    let mut details = Details::of(table);
    let name = if is_outline(&table) { None } else { details.table.text(SUBGRAPH.name) };
    Some(Subgraph {
        name: name.unwrap_or_default(),
        tensors,
        inputs: required_tensors(table, SUBGRAPH.inputs, count, &mut details)?,
        outputs: required_tensors(table, SUBGRAPH.outputs, count, &mut details)?,
        ops: table.list(SUBGRAPH.operators, |op| read_op(op, op_codes, count))?,
        loss: details.finish(SUBGRAPH.slot_count),
    })
}

fn read_tensor(table: Table, buffers: &[Buffer]) -> Option<GraphTensor> {
    let buffer = match table.scalar(TENSOR.buffer)? as usize {
        // Buffer 0 stands for no data.
        0 => &Buffer { data: &[], loss: None },
        index => buffers.get(index).unwrap_or(&Buffer { data: &[], loss: Some(Loss::Damaged) }),
    };
    let mut details = Details::of(table);
    let mut tensor = GraphTensor {
        name: table.text(TENSOR.name)?,
        tensor_type: table.scalar(TENSOR.r#type)?,
        shape: table.scalars(TENSOR.shape)?.map(|size| usize::try_from(size).unwrap_or(1)).collect(),
        data: (!buffer.data.is_empty()).then(|| table.file.share(buffer.data)),
        quantization: details.get(TENSOR.quantization),
        ..GraphTensor::default()
    };
    tensor.is_variable = details.get(TENSOR.is_variable);
    if is_outline(&table) {
        return Some(tensor);
    }

    if details.get(TENSOR.external_buffer) != 0 {
        details.note(Some(Loss::ExternalWeights));
    }
    details.note(buffer.loss);
    tensor.shape_signature = details.get(TENSOR.shape_signature);
    tensor.has_rank = details.get(TENSOR.has_rank);
    tensor.sparsity = details.get(TENSOR.sparsity);
    tensor.variant_tensors = details.get(TENSOR.variant_tensors);
    tensor.loss = details.finish(TENSOR.slot_count);
    Some(tensor)
}

fn read_op(table: Table, op_codes: &[OpCode], tensor_count: usize) -> Option<Op> {
    let op_code = op_codes.get(table.scalar(OPERATOR.opcode_index)? as usize)?;
    let mut details = Details::of(table);
    details.note(op_code.loss);
    let mut op = Op {
        version: op_code.version,
        custom_name: op_code.custom_name.clone(),
        inputs: optional_tensors(&table, OPERATOR.inputs, tensor_count)?,
        outputs: required_tensors(table, OPERATOR.outputs, tensor_count, &mut details)?,
        ..Op::new(op_code.code)
    };
    let may_call = matches!(op.code, BuiltinOp::While | BuiltinOp::If | BuiltinOp::CallOnce)
        || op.code.name().starts_with("STABLEHLO");
    if may_call || !is_outline(&table) {
        details.note(op.builtin_options.read(&table.for_details()).err());
    }
    if is_outline(&table) {
        return Some(op);
    }

    let offset = details.get(OPERATOR.large_custom_options_offset);
    let size = details.get(OPERATOR.large_custom_options_size);
    let custom_options = inline_or_appended(&table, OPERATOR.custom_options, offset, size);
    op.custom_options = table.file.share(details.or_damaged(custom_options));
    op.custom_options_format = details.get(OPERATOR.custom_options_format);
    let intermediates = required_tensors(details.table, OPERATOR.intermediates, tensor_count, &mut details);
    op.intermediates = details.or_damaged(intermediates);
    op.mutating_variable_inputs = details.get(OPERATOR.mutating_variable_inputs);
    op.loss = details.finish(OPERATOR.slot_count);
    Some(op)
}

/// Reads tensor indices, each of which must be left out or be below `count`.
fn optional_tensors(table: &Table, slot: Slot<Vec<i32>>, count: usize) -> Option<Vec<Option<usize>>> {
    let indices = table.scalars(slot)?;
    let mut tensors = Vec::with_capacity(indices.len());
    for index in indices {
        tensors.push(if index == OMITTED { None } else { Some(index_below(count, index)?) });
    }
    Some(tensors)
}

/// Reads tensor indices where a `Graph` has no way to say that one is left out.
fn required_tensors(
    table: Table,
    slot: Slot<Vec<i32>>,
    count: usize,
    details: &mut Details,
) -> Option<Vec<usize>> {
    let indices = table.scalars(slot)?;
    let mut tensors = Vec::with_capacity(indices.len());
    for index in indices {
        match index {
            OMITTED => details.note(Some(Loss::OmittedTensor)),
            _ => tensors.push(index_below(count, index)?),
        }
    }
    Some(tensors)
}

fn index_below(count: usize, index: i32) -> Option<usize> {
    usize::try_from(index).ok().filter(|index| *index < count)
}

fn read_signature(table: Table) -> Option<Signature> {
    let port = |map: Table| Some((map.text(TENSOR_MAP.name)?, map.scalar(TENSOR_MAP.tensor_index)? as usize));
    Some(Signature {
        key: table.text(SIGNATURE.signature_key)?,
        subgraph: table.scalar(SIGNATURE.subgraph_index)? as usize,
        inputs: table.list(SIGNATURE.inputs, port)?,
        outputs: table.list(SIGNATURE.outputs, port)?,
    })
}

/// Removes the signatures and keys that name a missing subgraph or tensor. Returns whether there were any.
fn drop_dangling_indices(signatures: &mut Vec<Signature>, subgraphs: &[Subgraph]) -> bool {
    let mut dropped = false;
    let mut exists = |index: usize, count: usize| {
        dropped |= index >= count;
        index < count
    };
    signatures.retain(|signature| exists(signature.subgraph, subgraphs.len()));
    for signature in signatures {
        for ports in [&mut signature.inputs, &mut signature.outputs] {
            ports.retain(|(_, tensor)| exists(*tensor, subgraphs[signature.subgraph].tensors.len()));
        }
    }
    dropped
}
