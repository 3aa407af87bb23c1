//! The device that this process runs on.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use crate::report::Device;

pub fn describe() -> Device {
    Device { name: format!("{OS}-{ARCH}"), arch: ARCH.into(), os: OS.into(), ..Device::default() }
}

/// `adb shell` starts in `/`, so a relative path that is not here is also looked for beside the binary.
pub fn resolve_path(path: &Path) -> PathBuf {
    let beside = || Some(crate::util::files::binary_folder()?.join(path)).filter(|beside| beside.exists());
    if path.exists() { path.into() } else { beside().unwrap_or_else(|| path.into()) }
}

/// The writer to the system's log, on systems where results go there too.
pub fn system_log() -> Option<Box<dyn crate::report::Reporter>> {
    None
}
