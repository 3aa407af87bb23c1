//! One folder of an archive, which a case may not read outside of.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;

use crate::cases::Limits;
use crate::cases::archive::{self, Archive, entry_name};

#[derive(Clone)]
pub struct Folder {
    archive: Arc<dyn Archive>,
    /// All of the archive's, sorted.
    entries: Arc<[String]>,
    /// Empty, or ending in a slash.
    root: String,
    pub limits: Limits,
}

impl Folder {
    pub fn new(archive: Arc<dyn Archive>, entries: Arc<[String]>, limits: Limits) -> Self {
        Self { archive, entries, root: String::new(), limits }
    }

    pub fn open(path: &Path, limits: Limits) -> Result<Self> {
        Self::open_as(path, &crate::cases::shown(path), limits)
    }

    /// `shown` is how an error refers to it.
    pub fn open_as(path: &Path, shown: &str, limits: Limits) -> Result<Self> {
        let opened = archive::open(path, limits).and_then(|archive| Ok((archive.entries()?, archive)));
        let (entries, archive) = opened.map_err(|why| anyhow!("{shown} {why:#}"))?;
        Ok(Self::new(archive, entries.into(), limits))
    }

    /// `path` is empty, or ends in a slash.
    pub fn inner(&self, path: &str) -> Self {
        Self { root: self.name_of(path), ..self.clone() }
    }

    /// The folder `name` beside this one's parent, even if the user named only that parent.
    pub fn beside_parent(&self, name: &str) -> Result<Self> {
        let root = entry_name(&format!("{}../../{name}", self.root)).into_owned();
        if !root.starts_with("../") {
            return Ok(Self { root: root + "/", ..self.clone() });
        }
        let missing = || format!("the folder {name} is missing; pack it beside the suite");
        Self::open(&self.archive.path_of(&root).with_context(missing)?, self.limits)
    }

    /// How messages refer to a file in it.
    pub fn name_of(&self, file: &str) -> String {
        format!("{}{file}", self.root)
    }

    /// The paths of its files, at any depth and in order.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let first = self.entries.partition_point(|entry| *entry < self.root);
        self.entries[first..].iter().map_while(|entry| entry.strip_prefix(&self.root))
    }

    pub fn has(&self, file: &str) -> bool {
        self.entries.binary_search(&self.name_of(file)).is_ok()
    }

    pub fn read(&self, file: &str) -> Result<Bytes> {
        let name = entry_name(file);
        if name.starts_with("../") || file.starts_with(['/', '\\']) {
            bail!("{file} is outside the case's folder, where it may not read");
        }
        self.archive.read(&self.name_of(&name))
    }

    /// A checksum over its files.
    pub fn fingerprint(&self) -> u32 {
        let checksum = |file| self.archive.checksum(&self.name_of(file)).unwrap_or_default().to_le_bytes();
        crc32fast::hash(&self.files().flat_map(checksum).collect::<Vec<u8>>())
    }
}
