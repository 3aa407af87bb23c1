//! Zips, tars and folders behind one interface, read in place.

mod folder;
mod names;
mod tar;
mod zip;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use bytes::Bytes;
pub use names::{entry_name, stem};

use super::Limits;
use crate::outcome::Fault;

pub const IS_A_MODEL: &str = "is a model, and not a suite; `runner MODEL` judges it in a run of its own";

/// Files by name. Names are as [`entry_name`] leaves them.
pub trait Archive: Send + Sync {
    /// The files that a case could need, sorted. An error is written to follow the archive's name.
    fn entries(&self) -> Result<Vec<String>>;

    /// A whole file, with its checksum verified where it has one. The error names the entry.
    fn read(&self, name: &str) -> Result<Bytes>;

    /// Where an entry is on disk, if this is a folder.
    fn path_of(&self, _name: &str) -> Option<PathBuf> {
        None
    }

    /// An entry's CRC-32.
    fn checksum(&self, name: &str) -> Option<u32> {
        self.read(name).ok().map(|bytes| crc32fast::hash(&bytes))
    }

    /// A checksum over the entries in the folder `root`, the same for any kind of archive.
    fn fingerprint(&self, root: &str) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        for name in self.entries().unwrap_or_default().iter().filter(|name| name.starts_with(root)) {
            hasher.update(&self.checksum(name).unwrap_or_default().to_le_bytes());
        }
        hasher.finalize()
    }
}

/// An error is written to follow the path.
pub fn open(path: &Path, limits: Limits) -> Result<Arc<dyn Archive>> {
    if path.is_dir() {
        return Ok(Arc::new(folder::Folder::open(path, limits)?));
    }
    open_bytes(map(path)?, Some(path), limits)
}

/// Goes by the content rather than the extension. `path` is where the bytes can be mapped from again.
pub fn open_bytes(bytes: Bytes, path: Option<&Path>, limits: Limits) -> Result<Arc<dyn Archive>> {
    match bytes.as_ref() {
        [b'P', b'K', 1..=7, ..] => Ok(Arc::new(zip::Zip::open(bytes, path, limits)?)),
        [0x1f, 0x8b, ..] => Ok(Arc::new(tar::Tar::inflate(&bytes, limits)?)),
        start if start.get(257..262) == Some(b"ustar") => Ok(Arc::new(tar::Tar::in_place(&bytes, limits)?)),
        [] => bail!("is empty; the copy was cut short, so download or push it again"),
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => bail!(IS_A_MODEL),
        start if start.starts_with(b"version https://git-lfs") => {
            bail!("is a Git LFS pointer, not the file itself; run `git lfs pull`")
        }
        _ => bail!("is not a zip, a tar or a gzipped tar; give one of those, or a folder"),
    }
}

/// Memory-maps a file. An error is written to follow its name.
pub fn map(path: &Path) -> Result<Bytes> {
    let refused = |error: std::io::Error| match error.kind() {
        std::io::ErrorKind::NotFound => anyhow!("does not exist"),
        _ => anyhow!("cannot be read: {error}"),
    };
    // Opening a pipe could block for ever.
    ensure!(
        path.metadata().map_err(refused)?.is_file(),
        "is not a regular file, so it cannot be mapped; save it to one first"
    );
    // SAFETY: another process could change the file under the map. Every read is bounds-checked, zip
    // entries are checksummed, and a SIGBUS from truncation ends one worker, whose case is reported.
    let map = unsafe { memmap2::Mmap::map(&File::open(path).map_err(refused)?) };
    Ok(Bytes::from_owner(map.map_err(refused)?))
}

// These give a `Fault`, because a tar stores it for each entry that cannot be read.

fn missing(name: &str) -> Fault {
    Fault::invalid(format!("{name} is missing; generate or copy the suite again"))
}

fn ambiguous(name: &str) -> Fault {
    Fault::invalid(format!("{name} is in the archive twice, with different content; pack the suite again"))
}

fn check_size(name: &str, size: u64, limits: Limits) -> Result<(), Fault> {
    let limit = limits.entry_size;
    if size > limit {
        let why = format!("{name} is {size} bytes, over the limit of {limit}; --max_entry_size raises it");
        return Err(Fault::invalid(why));
    }
    Ok(())
}

/// Room for an entry. Untouched pages cost nothing, so a header that overstates the size does no harm.
fn reserve(name: &str, size: u64) -> Result<Vec<u8>, Fault> {
    let mut buffer = Vec::new();
    let reserved = usize::try_from(size).ok().and_then(|size| buffer.try_reserve_exact(size).ok());
    reserved
        .map(|()| buffer)
        .ok_or_else(|| Fault::invalid(format!("{name} is {size} bytes, more than the memory that is free")))
}
