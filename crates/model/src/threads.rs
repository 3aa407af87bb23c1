//! How many threads a test model asks for. The number is in its metadata, so it stays with the model when that is cut or saved.

use super::{Graph, Metadata};

pub(super) const METADATA_NAME: &str = "op_runner_threads";

/// A damaged or hostile model must not start thousands of threads.
const MOST_THREADS: u8 = 16;

impl Graph {
    /// It is 1 for a model that does not ask. This works on an outline too.
    pub fn threads(&self) -> usize {
        let entry = self.metadata.iter().find(|entry| entry.name == METADATA_NAME);
        entry
            .and_then(|entry| entry.data.first())
            .map_or(1, |threads| (*threads).clamp(1, MOST_THREADS))
            .into()
    }

    pub fn set_threads(&mut self, threads: u8) {
        self.metadata.retain(|entry| entry.name != METADATA_NAME);
        if threads > 1 {
            self.metadata.push(Metadata { name: METADATA_NAME.into(), data: vec![threads].into() });
        }
    }
}
