//! Limits on totals. A small file may ask for many things, each of which is within its own limit.

use std::io::{Read, Seek};

use anyhow::{Result, ensure};
use tflite_model::{Graph, GraphTensor};
use zip::read::ZipFile;
use zip::{CompressionMethod, ZipArchive};

use super::Limits;
use crate::tensor::element_count;

/// The memory that is left for what some files ask for. A large file may ask for more than a small one.
#[derive(Clone, Copy)]
pub struct Budget {
    limits: Limits,
    allowed: u64,
    spent: u64,
}

impl Budget {
    pub fn for_files_of(size: usize, limits: Limits) -> Self {
        Self { limits, allowed: limits.total_size.saturating_add(size as u64), spent: 0 }
    }

    /// Called before the memory is taken. `what` is the plural subject of the error.
    pub fn spend(&mut self, bytes: u64, what: &str) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        let Self { spent, allowed, .. } = *self;
        ensure!(
            spent <= allowed,
            "{what} need at least {spent} bytes in all, over the limit of {allowed}; --max_total_size raises it"
        );
        Ok(())
    }

    /// Pays for all the compressed entries of a zip, before any is inflated.
    pub fn spend_on_entries(&mut self, zip: &mut ZipArchive<impl Read + Seek>, what: &str) -> Result<()> {
        ensure!(!zip.has_overlapping_files()?, "its entries overlap; pack it again");
        let mut inflated = 0u64;
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index)?;
            if entry.compression() != CompressionMethod::Stored {
                inflated = inflated.saturating_add(entry.size());
            }
        }
        self.spend(inflated, what)
    }

    /// Reads an entry that has been paid for, and no more of it than its header claims.
    pub fn inflate(&self, entry: ZipFile<impl Read>) -> Result<Vec<u8>> {
        let (size, limit) = (entry.size(), self.limits.entry_size);
        ensure!(size <= limit, "it is over the limit of {limit} bytes; --max_entry_size raises it");
        let mut content = Vec::new();
        entry.take(size.saturating_add(1)).read_to_end(&mut content)?;
        ensure!(content.len() as u64 == size, "it has another size than its header claims; copy it again");
        Ok(content)
    }
}

/// The bytes of these tensors together, each in the shape that goes with it.
pub fn tensor_bytes<'a>(tensors: impl IntoIterator<Item = (&'a GraphTensor, &'a [usize])>) -> u64 {
    let bytes = |(tensor, shape): (&GraphTensor, &[usize])| {
        let width = tensor.element_type().and_then(|element_type| element_type.byte_size(1)).unwrap_or(4);
        element_count(shape).map_or(u64::MAX, |count| (count as u64).saturating_mul(width as u64))
    };
    tensors.into_iter().map(bytes).fold(0, u64::saturating_add)
}

/// The bytes of a model's outputs in one invoke, as it declares them.
pub fn output_bytes(graph: &Graph) -> u64 {
    let main = graph.main();
    tensor_bytes(main.outputs.iter().map(|output| (&main.tensors[*output], &main.tensors[*output].shape[..])))
}
