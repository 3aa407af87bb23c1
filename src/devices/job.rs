//! A command to run on devices, in the host's terms, and the host files that it needs for one ABI.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};

use super::abi::{Abi, fill_in};
use crate::backend::library::diagnose::elf::Target;
use crate::backend::library::{Product, fetch};
use crate::config::{DevicesConfig, Flag, FlagValue, InputPath};
use crate::util::files::{binary_folder, folder_of};

/// Every path is a host path, and may hold `{abi}`.
pub struct RemoteJob {
    pub subcommands: Vec<&'static str>,
    /// The paths of the suites. One that is missing is not an error here, since the run reports it as a case.
    pub cases: Vec<Flag>,
    pub flags: Vec<Flag>,
    binary: Option<InputPath>,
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

    /// The runner for the first of a device's ABIs that has one.
    pub(super) fn binary_for<'a>(&self, abis: &'a [Abi]) -> Result<(PathBuf, &'a Abi)> {
        let mut wrong_target = None;
        for abi in abis {
            for path in self.binary_candidates(abi).into_iter().filter(|path| path.is_file()) {
                let bytes =
                    std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
                // What is not ELF may be a script that wraps the runner.
                match Target::of(&bytes).filter(|target| !target.suits(abi.os, abi.arch())) {
                    None => return Ok((path, abi)),
                    Some(target) => {
                        _ = wrong_target.get_or_insert(format!("{} is for {target}", path.display()))
                    }
                }
            }
        }
        let abi = abis.first().context("it names no ABI")?.name();
        let why = wrong_target.unwrap_or_else(|| {
            let looked_for =
                self.binary.as_ref().map_or("dist/{abi}/runner".into(), |path| path.0.to_string_lossy());
            format!("{} does not exist", looked_for.replace("{abi}", &abi))
        });
        bail!(
            "there is no runner for {abi}: {why}; build one with `android/build.sh {abi}`, or name one with --device_binary"
        )
    }

    fn binary_candidates(&self, abi: &Abi) -> Vec<PathBuf> {
        if let Some(pattern) = &self.binary {
            return vec![fill_in(&pattern.0, std::slice::from_ref(abi))];
        }
        // Look in the working folder, beside this binary, and at the top of the checkout that built it.
        let near_binary = binary_folder().into_iter().flat_map(|folder| [folder.join("../.."), folder]);
        let places = [PathBuf::new()].into_iter().chain(near_binary);
        places
            .flat_map(|place| abi.spellings().map(|name| place.join("dist").join(name).join("runner")))
            .collect()
    }

    /// The library beside the device's binary, or else the pinned one.
    pub(super) fn library_for(&self, product: &Product, binary: &Path, abi: &Abi) -> Result<PathBuf> {
        let mut beside = product.file_names.iter().map(|name| folder_of(binary).join(name));
        if let Some(path) = beside.find(|path| path.is_file()) {
            return Ok(path);
        }
        // Devices are set up in parallel, and the lock lets those of one ABI share one download.
        static FETCHING: Mutex<()> = Mutex::new(());
        let _guard = FETCHING.lock();
        let pin = product.pin(&abi.platform())?;
        match product.cached(pin) {
            Some(path) => Ok(path),
            None if self.offline => bail!(
                "there is no {} library beside {}, and --offline forbids fetching one; run `runner runtime fetch --platform={}`, or name one with --runtime",
                product.title,
                binary.display(),
                pin.platform
            ),
            None => fetch(product, pin.platform),
        }
    }
}
