//! Describes this device, and drives runners on others through adb or ssh. Knows nothing of tensors.

mod abi;
mod local;
pub mod remote;

pub use local::{describe, log_to_system, resolve_path, system_log};
