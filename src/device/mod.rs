//! Describes this device, and drives runners on others through adb or ssh. Knows nothing of tensors.

mod local;

pub use local::{describe, resolve_path, system_log};
