//! An unzipped suite, or a folder of archives.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use unicode_normalization::UnicodeNormalization;
use walkdir::WalkDir;

use super::names::is_clutter;
use super::{Archive, Limits, check_size, entry_name, map, missing};

pub struct Folder {
    /// As the user wrote it.
    path: PathBuf,
    /// With links resolved, to tell whether a file is inside.
    real_path: PathBuf,
    limits: Limits,
}

impl Folder {
    pub fn open(path: &Path, limits: Limits) -> Result<Self, String> {
        let real_path = path.canonicalize().map_err(|error| format!("cannot be read: {error}"))?;
        Ok(Self { path: path.into(), real_path, limits })
    }

    /// Names are composed, while a folder that came from a Mac may hold them decomposed.
    fn locate(&self, name: &str) -> PathBuf {
        let composed = self.path.join(name);
        if name.is_ascii() || composed.exists() {
            composed
        } else {
            self.path.join(name.nfd().collect::<String>())
        }
    }
}

impl Archive for Folder {
    fn entries(&self) -> Result<Vec<String>, String> {
        let hidden = |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let walk = WalkDir::new(&self.path).min_depth(1).follow_links(true);
        let mut names = Vec::new();
        for entry in walk.into_iter().filter_entry(|entry| !hidden(entry)) {
            let path = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => entry.into_path(),
                Err(error) if error.loop_ancestor().is_some() => continue,
                // A dangling link is listed, so that whatever needs it says that it is missing.
                Err(error) => match error.path().filter(|path| !path.is_dir()) {
                    Some(path) => path.into(),
                    None => return Err(format!("cannot be searched: {error}")),
                },
            };
            names.push(
                entry_name(&path.strip_prefix(&self.path).unwrap_or(&path).to_string_lossy()).into_owned(),
            );
        }
        names.retain(|name| !is_clutter(name));
        names.sort_unstable();
        Ok(names)
    }

    fn read(&self, name: &str) -> Result<Bytes, String> {
        let path = self.locate(name).canonicalize().map_err(|_| missing(name))?;
        if !path.starts_with(&self.real_path) {
            return Err(format!(
                "{name} leads outside the suite, where a case may not read; copy the file in"
            ));
        }
        let bytes = map(&path).map_err(|why| format!("{name} {why}"))?;
        check_size(name, bytes.len() as u64, self.limits)?;
        Ok(bytes)
    }

    fn path_of(&self, name: &str) -> Option<PathBuf> {
        Some(self.locate(name))
    }
}
