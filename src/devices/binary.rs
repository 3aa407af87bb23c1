//! Finds the runner that a device can run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::abi::{Abi, fill_in};
use crate::backend::library::diagnose::elf::Target;
use crate::config::on_device;
use crate::util::files::binary_folder;

/// The runner for the first of a device's ABIs that has one. `named` is the path that the user gave.
pub fn find_binary<'a>(named: Option<&Path>, abis: &'a [Abi]) -> Result<(PathBuf, &'a Abi)> {
    let best = abis.first().context("it names no ABI")?;
    if let Some(path) = named.filter(|path| on_device(path).is_some()) {
        return Ok((path.into(), best));
    }
    let mut wrong_target = None;
    for abi in abis {
        let candidates = named
            .map_or_else(|| usual_places(abi), |pattern| vec![fill_in(pattern, std::slice::from_ref(abi))]);
        for path in candidates.into_iter().filter(|path| path.is_file()) {
            let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            // What is not ELF may be a script that wraps the runner.
            match Target::of(&bytes).filter(|target| !target.suits(abi.os, abi.arch())) {
                None => return Ok((path, abi)),
                Some(target) => _ = wrong_target.get_or_insert(format!("{} is for {target}", path.display())),
            }
        }
    }
    let looked_for = best.put_into(&named.unwrap_or("dist/{abi}/runner".as_ref()).to_string_lossy());
    let (abi, why) = (best.name(), wrong_target.unwrap_or(format!("{looked_for} does not exist")));
    bail!(
        "there is no runner for {abi}: {why}; build one with `android/build.sh {abi}`, or name one with --device_binary"
    )
}

/// A wheel's own runners come first, since they are sure to be of this version. Then comes `dist` in the working
/// folder, at the top of the checkout that built this binary, and beside it.
fn usual_places(abi: &Abi) -> Vec<PathBuf> {
    let near_binary = binary_folder().into_iter().flat_map(|folder| [folder.join("../.."), folder]);
    let built = [PathBuf::new()].into_iter().chain(near_binary).map(|place| place.join("dist"));
    let folders = wheel_folder().into_iter().chain(built);
    folders.flat_map(|folder| abi.spellings().map(|name| folder.join(name).join("runner"))).collect()
}

/// The folder with the runners for devices, if this binary came in a wheel that has them.
pub fn wheel_folder() -> Option<PathBuf> {
    // Tools such as pipx start the binary through a link.
    let installed = std::env::current_exe().ok()?.canonicalize().ok()?;
    // It is in `bin` or `Scripts`, which on Windows may lie one folder deeper.
    let mut folders =
        installed.ancestors().skip(2).take(2).map(|prefix| prefix.join("share/tflite-op-runner"));
    folders.find(|folder| folder.is_dir())
}
