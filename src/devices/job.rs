//! A command to run on devices, in the host's terms, and the host files that it needs for one ABI.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, bail};

use super::abi::Abi;
use crate::backend::library::{Product, fetch};
use crate::config::{DevicesConfig, Flag, FlagValue, InputPath};
use crate::util::files::folder_of;

/// A path is the host's unless it begins with `device:`, and may hold `{abi}`.
pub struct RemoteJob {
    pub subcommands: Vec<&'static str>,
    /// The paths of the suites. One that is missing is not an error here, since the run reports it as a case.
    pub cases: Vec<Flag>,
    pub flags: Vec<Flag>,
    pub binary: Option<InputPath>,
    /// Files for the working folder and the library path.
    pub extras: Vec<InputPath>,
    pub variables: Vec<(String, String)>,
    /// The runtime to push, since the command names none.
    pub default_runtime: Option<&'static Product>,
    offline: bool,
    /// Every device runs the whole job.
    pub each_device: bool,
}

impl RemoteJob {
    /// If no flag names a library, `default_runtime` is the runtime to push, and whether downloads are
    /// forbidden.
    pub fn new(
        subcommands: &[&'static str],
        cases: Vec<Flag>,
        flags: Vec<Flag>,
        devices: &DevicesConfig,
        default_runtime: Option<(&'static Product, bool)>,
    ) -> Self {
        let variables = Vec::from_iter(devices.environment.env.iter().map(|variable| variable.value.clone()));
        let (product, offline) = default_runtime.unzip();
        Self {
            subcommands: subcommands.into(),
            cases,
            flags,
            binary: devices.install.device_binary.clone(),
            extras: devices.environment.push.clone(),
            default_runtime: product
                .filter(|product| variables.iter().all(|(name, _)| name != product.variable)),
            variables,
            offline: offline == Some(true),
            each_device: devices.each_device,
        }
    }

    pub fn saves_files(&self) -> bool {
        self.flags.iter().any(|flag| matches!(flag.value, FlagValue::Output(_)))
    }

    /// The library beside the device's binary, or else the pinned one.
    pub(super) fn library_for(&self, product: &Product, binary: &Path, abi: &Abi) -> Result<PathBuf> {
        if let Some(path) = product.library_in_folder(folder_of(binary), &abi.platform()) {
            return Ok(path);
        }
        // Devices are set up in parallel, and the lock lets those of one ABI share one download.
        static FETCHING: Mutex<()> = Mutex::new(());
        let _guard = FETCHING.lock();
        let pin = product.pin_for(&abi.platform())?;
        match pin.cached() {
            Some(path) => Ok(path),
            None if self.offline => bail!(
                "there is no {} library beside {}, and --offline forbids fetching one; run `runner runtime fetch --platform={}`, or name one with --runtime",
                product.title,
                binary.display(),
                pin.platform
            ),
            None => fetch(product, pin),
        }
    }
}
