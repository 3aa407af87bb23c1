//! A runtime that is linked into the binary, through the `tflitec` crate.

#[cfg(feature = "tflitec")]
mod interpreter;
#[cfg(feature = "tflitec")]
mod runtime;

use std::sync::Arc;

use anyhow::Result;

#[cfg(feature = "tflitec")]
pub use self::runtime::Tflitec;
use super::Backend;
use super::tflite::Kernels;

/// The backend for `--backend=tflitec`.
#[cfg(feature = "tflitec")]
pub fn backend(kernels: Kernels, num_threads: usize) -> Result<Arc<dyn Backend>> {
    anyhow::ensure!(
        kernels == Kernels::Builtin,
        "--backend=tflitec has only the builtin kernels; use the default backend for --kernels={kernels}"
    );
    Ok(Arc::new(Tflitec { num_threads }))
}

/// The backend for `--backend=tflitec`, which this build lacks.
#[cfg(not(feature = "tflitec"))]
pub fn backend(_kernels: Kernels, _num_threads: usize) -> Result<Arc<dyn Backend>> {
    anyhow::bail!(
        "this runner was built without the tflitec backend; leave --backend out, or build one that has it: \
         eval \"$(scripts/prepare-tflitec.sh)\" && cargo build --features tflitec"
    )
}
