//! Makes a signature's subgraph the first, which is the one that the backends drive.

use super::flatbuffer::{File, Table};
use super::schema::file::{METADATA, MODEL, SIGNATURE};
use super::{Graph, Signature};

/// This metadata goes by the order of the subgraphs. Without it, the runtime keeps ops with effects in order.
const CONTROL_DEPENDENCIES: &str = "model_control_dependencies";

impl Graph {
    /// What [`file_with_only_signature`] does to the file. `None` if an op calls one of the two subgraphs.
    pub fn with_only_signature(&self, signature: &Signature) -> Option<Self> {
        let mut called = self.ops().flat_map(|op| op.builtin_options.called_subgraphs());
        if signature.subgraph != 0 && called.any(|callee| callee == 0 || callee == signature.subgraph) {
            return None;
        }
        let mut graph =
            Self { signatures: vec![Signature { subgraph: 0, ..signature.clone() }], ..self.clone() };
        graph.subgraphs.swap(0, signature.subgraph);
        Some(graph)
    }
}

/// A copy in which the signature's subgraph and the first have changed places, and the other signatures are gone.
/// Only a few offsets change, so all else is as it was shipped, even what this program cannot read.
pub fn file_with_only_signature(bytes: &[u8], key: &str) -> Option<Vec<u8>> {
    let file = File::new(bytes, None);
    let model = file.root()?;
    let is_wanted =
        |signature: &Table| signature.text(SIGNATURE.signature_key).is_some_and(|found| found == key);
    let signature = model.list(MODEL.signature_defs, Some)?.into_iter().find(is_wanted)?;
    let subgraphs = model.list(MODEL.subgraphs, Some)?;
    let number = signature.scalar(SIGNATURE.subgraph_index)? as usize;

    let vector = |table: &Table, slot: usize| file.follow(table.position(slot)?);
    let (signatures_at, subgraphs_at) =
        (vector(&model, MODEL.signature_defs.number)?, vector(&model, MODEL.subgraphs.number)?);
    // A vector is its length, and then the distance from each entry to its table.
    let entry = |vector: usize, index: usize, table: &Table| {
        let at = vector + 4 + 4 * index;
        Some((at, table.start.checked_sub(at)?))
    };
    let mut words = vec![
        entry(subgraphs_at, 0, subgraphs.get(number)?)?,
        entry(subgraphs_at, number, subgraphs.first()?)?,
        entry(signatures_at, 0, &signature)?,
        (signatures_at, 1),
    ];
    words.extend(signature.position(SIGNATURE.subgraph_index.number).map(|at| (at, 0)));
    for entry in model.list(MODEL.metadata, Some)? {
        if number != 0 && entry.text(METADATA.name)? == CONTROL_DEPENDENCIES {
            // Under another name, nothing reads it.
            words.push((vector(&entry, METADATA.name.number)? + 4, u32::from_le_bytes(*b"old_") as usize));
        }
    }
    let mut copy = bytes.to_vec();
    for (at, word) in words {
        copy.get_mut(at..at + 4)?.copy_from_slice(&u32::try_from(word).ok()?.to_le_bytes());
    }
    Some(copy)
}
