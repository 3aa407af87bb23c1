//! Tensors, sequences and optionals from their protobufs. Errors are written to follow the file's name.

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;

use super::{external, proto};
use crate::cases::Limits;
use crate::cases::onnx::folder::Folder;
use crate::tensor::{ElementType, Tensor, Value, element_count, onnx_codes, packed, shape_text};

const UNREAD_KINDS: &str = "is or holds a map or a sparse tensor, which ONNX's backend tests cannot check";

/// The files say nothing of which message they hold, so the model's type for them does.
pub fn read(bytes: Bytes, kind: &proto::Type, folder: &Folder) -> Result<Value> {
    match kind {
        proto::Type { sequence: Some(()), .. } => sequence(proto::decode(bytes, "sequence")?, folder),
        proto::Type { optional: Some(()), .. } => optional(proto::decode(bytes, "optional")?, folder),
        proto::Type { map: None, sparse_tensor: None, .. } => tensor(proto::decode(bytes, "tensor")?, folder),
        _ => bail!(UNREAD_KINDS),
    }
}

fn sequence(container: proto::Container, folder: &Folder) -> Result<Value> {
    items(container, folder).map(Value::Sequence)
}

fn optional(container: proto::Container, folder: &Folder) -> Result<Value> {
    let mut items = items(container, folder)?;
    ensure!(items.len() <= 1, "holds {} values, and the model's type is an optional", items.len());
    Ok(Value::Optional(items.pop().map(Box::new)))
}

fn items(container: proto::Container, folder: &Folder) -> Result<Vec<Value>> {
    ensure!(container.maps.is_empty() && container.sparse_tensors.is_empty(), UNREAD_KINDS);
    let tensors = container.tensors.into_iter().map(|item| tensor(item, folder));
    let sequences = container.sequences.into_iter().map(|item| sequence(item, folder));
    let optionals = container.optionals.into_iter().map(|item| optional(item, folder));
    tensors.chain(sequences).chain(optionals).collect()
}

fn tensor(message: proto::Tensor, folder: &Folder) -> Result<Value> {
    let element_type = onnx_codes::element_type(message.data_type).with_context(|| {
        format!("has no known element type ({}); save or copy it again", message.data_type)
    })?;
    let shape = shape(element_type, message.dimensions.iter().copied(), folder.limits)?;
    let made = if element_type == ElementType::String {
        Tensor::new_strings(shape, &message.strings)
    } else {
        let raw = external::data(&message, folder)?.or_else(|| message.raw.clone());
        packed::unpack(element_type, shape, raw.unwrap_or_else(|| typed_data(&message, element_type).into()))
    };
    made.map(Value::Tensor).context("has the wrong length")
}

pub fn shape(
    element_type: ElementType,
    dimensions: impl Iterator<Item = i64>,
    limits: Limits,
) -> Result<Vec<usize>> {
    let dimension = |size| usize::try_from(size).map_err(|_| anyhow!("has the dimension {size}"));
    let shape = dimensions.map(dimension).collect::<Result<Vec<usize>>>()?;
    let size =
        element_count(&shape).and_then(|count| count.checked_mul(element_type.byte_size(1).unwrap_or(4)));
    if size.is_none_or(|size| size as u64 > limits.tensor_size) {
        let (shape, limit) = (shape_text(&shape), limits.tensor_size);
        bail!("is {shape}, over the limit of {limit} bytes; --max_tensor_size raises it");
    }
    Ok(shape)
}

/// The raw form of data that is in a typed field. Narrow types keep their bits in a wider integer.
fn typed_data(message: &proto::Tensor, element_type: ElementType) -> Vec<u8> {
    use ElementType::{Complex64, Complex128, F32, F64, I64, U32, U64};
    let width = element_type.byte_size(1).unwrap_or_default();
    match element_type {
        F32 | Complex64 => message.floats.iter().flat_map(|n| n.to_le_bytes()).collect(),
        F64 | Complex128 => message.doubles.iter().flat_map(|n| n.to_le_bytes()).collect(),
        I64 => message.int64s.iter().flat_map(|n| n.to_le_bytes()).collect(),
        U32 | U64 => message.uint64s.iter().flat_map(|n| n.to_le_bytes().into_iter().take(width)).collect(),
        _ => message.int32s.iter().flat_map(|n| n.to_le_bytes().into_iter().take(width)).collect(),
    }
}
