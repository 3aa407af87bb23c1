//! A model's bytes, with an outline that is parsed at most once.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Graph, ReadError};

/// The bytes cannot be changed and the outline cannot be set, so the two always agree. Backends rely on that
/// when they pass the outline's indices to C.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ModelFile {
    bytes: Bytes,
    #[serde(skip)]
    outline: OnceLock<Result<Arc<Graph>, ReadError>>,
}

impl ModelFile {
    /// What [`Graph::read_outline`] gives for these bytes.
    pub fn outline(&self) -> Result<Arc<Graph>, ReadError> {
        self.outline.get_or_init(|| Graph::read_outline(&self.bytes).map(Arc::new)).clone()
    }
}

impl From<Bytes> for ModelFile {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, outline: OnceLock::new() }
    }
}

impl Deref for ModelFile {
    type Target = Bytes;

    fn deref(&self) -> &Bytes {
        &self.bytes
    }
}

impl PartialEq for ModelFile {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl fmt::Debug for ModelFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bytes.fmt(f)
    }
}
