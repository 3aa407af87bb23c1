//! The order in which a library is looked for.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{Product, fetch, host_platform};
use crate::util::files::binary_folder;

/// `given`, then the product's variable, then beside the binary, then the cache, and then a download.
pub fn locate(product: &Product, given: Option<&Path>, offline: bool) -> Result<PathBuf> {
    let from_variable =
        || std::env::var_os(product.variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(path) = given.map(Path::to_owned).or_else(from_variable) {
        return super::library_in(&path, product.file_names);
    }
    let beside = |name: &&str| Some(binary_folder()?.join(name)).filter(|path| path.is_file());
    if let Some(path) = product.file_names.iter().find_map(beside) {
        return Ok(path);
    }
    let pin = product.pin(&host_platform())?;
    if let Some(path) = product.cache_path(pin).filter(|path| pin.has_size_of(path)) {
        return Ok(path);
    }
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
    fetch(product, pin.platform)
}
