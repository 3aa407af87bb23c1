//! A runtime that is linked into the binary.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::Backend;
use super::tflite::Kernels;

/// The backend for `--backend=tflitec`.
pub fn backend(_kernels: Kernels, _num_threads: usize) -> Result<Arc<dyn Backend>> {
    bail!("this runner was built without the tflitec feature")
}
