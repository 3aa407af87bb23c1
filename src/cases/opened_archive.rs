//! An open archive or folder, as the formats of suites see it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Limits;
use super::archive::Archive;

pub(super) struct OpenedArchive<'a> {
    pub archive: &'a Arc<dyn Archive>,
    /// The names of its files, sorted.
    pub entries: &'a [String],
    /// Its own name, with no extension.
    pub name: &'a str,
    /// The file or folder on disk that it is, or is inside.
    pub path: &'a Path,
    /// How messages refer to it.
    pub shown: &'a str,
    pub limits: Limits,
}

impl OpenedArchive<'_> {
    pub fn has(&self, entry: &str) -> bool {
        self.entries.binary_search_by(|other| other.as_str().cmp(entry)).is_ok()
    }

    /// The name and rerun path of the suite in the folder `root`. An archive's only suite has the
    /// archive's name, whatever top folder it was given.
    pub fn identify(&self, root: &str, is_only_suite: bool) -> (String, PathBuf) {
        let root = root.trim_end_matches('/');
        let on_disk = self.archive.path_of(root).filter(|_| !root.is_empty());
        let has_archive_name = root.is_empty() || (is_only_suite && on_disk.is_none());
        let name = if has_archive_name { self.name } else { root.rsplit('/').next().unwrap_or(root) };
        (name.into(), on_disk.unwrap_or_else(|| self.path.into()))
    }
}
