//! The order in which a library is looked for.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{Platform, Product, fetch};
use crate::util::files::binary_folder;

/// `given`, then the product's variable, then beside the binary, then the cache, and then a download.
pub fn locate(product: &Product, given: Option<&Path>, offline: bool) -> Result<PathBuf> {
    given.inspect(|path| log::debug!("the {} library was named: {}", product.title, path.display()));
    if let Some(path) = given.map(Path::to_owned).or_else(|| find_default(product)) {
        return super::library_in(&path, product.file_names);
    }
    let pin = product.pin_for(&Platform::here())?;
    let (title, variable, platform) = (product.title, product.variable, pin.platform);
    if cfg!(target_os = "android") {
        bail!(
            "found no {title} library; push one beside the binary (`runner runtime fetch --platform={platform}` gets it), or name it with --runtime or {variable}"
        );
    }
    if offline {
        bail!(
            "found no {title} library, and --offline forbids fetching one; name one with --runtime or {variable}, or run `runner runtime fetch` first"
        );
    }
    fetch(product, pin)
}

/// The library that is used when no flag names one, if it needs no download.
pub fn find_default(product: &Product) -> Option<PathBuf> {
    let found = |place: &str, path: Option<PathBuf>| {
        path.inspect(|path| log::debug!("found the {} library {place}: {}", product.title, path.display()))
    };
    let from_variable = std::env::var_os(product.variable).filter(|value| !value.is_empty());
    let beside = || product.library_in_folder(&binary_folder()?, &Platform::here());
    let cached = || product.pin_for(&Platform::here()).ok()?.cached();
    found(&format!("through {}", product.variable), from_variable.map(PathBuf::from))
        .or_else(|| found("beside the binary", beside()))
        .or_else(|| found("in the cache", cached()))
}
