//! Tensor data that is kept in another file. A model's is copied into it, so the runtime opens no file.

use anyhow::{Context, Result, anyhow, ensure};
use bytes::{Buf, Bytes};
use prost::encoding::{self, DecodeContext, WireType};

use super::proto;
use crate::cases::onnx::folder::Folder;

const MAX_NESTING: usize = 100;
const RAW_DATA: u32 = 9;
const EXTERNAL_DATA: u32 = 13;
const DATA_LOCATION: u32 = 14;

/// The bytes that a tensor has elsewhere, if it does. An error is written to follow its own file's name.
pub fn data(tensor: &proto::Tensor, folder: &Folder) -> Result<Option<Bytes>> {
    if !tensor.is_external {
        return Ok(None);
    }
    let entry = |key| tensor.external_data.iter().rfind(|entry| entry.key == key).map(|entry| &entry.value);
    let number = |key| {
        let parse = |text: &String| text.parse().map_err(|_| anyhow!("has the external data {key} {text:?}"));
        entry(key).map(parse).transpose()
    };
    let location = entry("location").context("has external data with no location")?;
    let file = folder.read(location).map_err(|why| anyhow!("has external data, but {why:#}"))?;
    let start: usize = number("offset")?.unwrap_or(0);
    let end = number("length")?.map_or(file.len(), |length| start.saturating_add(length));
    let part = file
        .get(start..end)
        .with_context(|| format!("has data past the end of {location}; copy that again"))?;
    Ok(Some(file.slice_ref(part)))
}

/// The model with all of its data inside it.
pub fn inline(model: Bytes, folder: &Folder) -> Result<Bytes> {
    if memchr::memmem::find(&model, b"location").is_none() {
        return Ok(model);
    }
    let mut inliner = Inliner { folder, room: folder.limits.entry_size };
    inliner.rewrite(model, Message::Model, 0).map(Bytes::from)
}

/// The messages through which a tensor can be reached.
#[derive(Clone, Copy, PartialEq)]
enum Message {
    Model,
    Training,
    Function,
    Graph,
    Node,
    Attribute,
    SparseTensor,
    Tensor,
}

impl Message {
    fn field(self, tag: u32) -> Option<Self> {
        use Message::*;
        Some(match (self, tag) {
            (Model, 20) => Training,
            (Model, 25) => Function,
            (Model, 7) | (Training, 1 | 2) | (Attribute, 6 | 11) => Graph,
            (Graph, 1) | (Function, 7) => Node,
            (Node, 5) | (Function, 11) => Attribute,
            (Graph, 15) | (Attribute, 22 | 23) => SparseTensor,
            (Graph, 5) | (Attribute, 5 | 10) | (SparseTensor, 1 | 2) => Tensor,
            _ => return None,
        })
    }
}

struct Inliner<'a> {
    folder: &'a Folder,
    /// How many more bytes may be copied in.
    room: u64,
}

impl Inliner<'_> {
    /// Works on the wire format, so that fields which are unknown here reach the runtime unchanged.
    fn rewrite(&mut self, bytes: Bytes, message: Message, depth: usize) -> Result<Vec<u8>> {
        ensure!(depth <= MAX_NESTING, "is nested deeper than the limit of {MAX_NESTING} messages");
        let damaged = |error| anyhow!("is not a whole model ({error}); save or copy it again");
        let (mut rest, mut written) = (bytes.clone(), Vec::new());
        while rest.has_remaining() {
            let start = bytes.len() - rest.len();
            let (tag, wire_type) = encoding::decode_key(&mut rest).map_err(damaged)?;
            if let Some(inner) = message.field(tag).filter(|_| wire_type == WireType::LengthDelimited) {
                let mut content = Bytes::new();
                encoding::bytes::merge(wire_type, &mut content, &mut rest, DecodeContext::default())
                    .map_err(damaged)?;
                encoding::bytes::encode(tag, &self.rewrite(content, inner, depth + 1)?, &mut written);
                continue;
            }
            encoding::skip_field(wire_type, tag, &mut rest, DecodeContext::default()).map_err(damaged)?;
            if message != Message::Tensor || ![EXTERNAL_DATA, DATA_LOCATION].contains(&tag) {
                written.extend(&bytes[start..bytes.len() - rest.len()]);
            }
        }
        if message == Message::Tensor
            && let Some(data) = data(&proto::decode(bytes, "model")?, self.folder)?
        {
            let too_large = "has more external data than the limit; --max_entry_size raises it";
            self.room = self.room.checked_sub(data.len() as u64).context(too_large)?;
            encoding::bytes::encode(RAW_DATA, &data, &mut written);
        }
        Ok(written)
    }
}
