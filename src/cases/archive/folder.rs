//! An unzipped suite, or a folder of archives.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail, ensure};
use bytes::Bytes;
use unicode_normalization::UnicodeNormalization;
use walkdir::WalkDir;

use super::names::is_ignored;
use super::{Archive, Limits, check_size, entry_name, map, missing};

pub struct Folder {
    /// As the user wrote it.
    path: PathBuf,
    /// With links resolved, to tell whether a file is inside.
    real_path: PathBuf,
    /// The entries whose names differ from their paths, such as those that are not UTF-8. Listing finds them.
    renamed: OnceLock<HashMap<String, PathBuf>>,
    limits: Limits,
}

impl Folder {
    pub fn open(path: &Path, limits: Limits) -> Result<Self> {
        let real_path = path.canonicalize().map_err(|error| anyhow!("cannot be read: {error}"))?;
        Ok(Self { path: path.into(), real_path, renamed: OnceLock::new(), limits })
    }

    /// Names are composed, while a folder that came from a Mac may hold them decomposed.
    fn locate(&self, name: &str) -> PathBuf {
        if let Some(path) = self.renamed.get().and_then(|renamed| renamed.get(name)) {
            return path.clone();
        }
        let composed = self.path.join(name);
        if name.is_ascii() || composed.exists() {
            composed
        } else {
            self.path.join(name.nfd().collect::<String>())
        }
    }
}

impl Archive for Folder {
    fn entries(&self) -> Result<Vec<String>> {
        let hidden = |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let walk = WalkDir::new(&self.path).min_depth(1).follow_links(true).sort_by_file_name();
        let mut folders = HashMap::from([(self.path.clone(), String::new())]);
        let (mut names, mut taken, mut renamed) = (Vec::new(), HashSet::new(), HashMap::new());
        for entry in walk.into_iter().filter_entry(|entry| !hidden(entry)) {
            let (is_folder, path) = match entry {
                Ok(entry) => (entry.file_type().is_dir(), entry.into_path()),
                Err(error) if error.loop_ancestor().is_some() => continue,
                // A dangling link is listed, so that whatever needs it says that it is missing.
                Err(error) => match error.path().filter(|path| !path.is_dir()) {
                    Some(path) => (false, path.into()),
                    None => bail!("cannot be searched: {error}"),
                },
            };
            let folder = path.parent().and_then(|parent| folders.get(parent)).map_or("", String::as_str);
            let mut file_name =
                entry_name(&path.file_name().unwrap_or_default().to_string_lossy()).into_owned();
            // Two names may be spelt alike once they are text, and neither file may be lost.
            while !taken.insert(format!("{folder}{file_name}")) {
                file_name.insert(0, '_');
            }
            let name = format!("{folder}{file_name}");
            if self.path.join(&name) != path {
                renamed.insert(name.clone(), path.clone());
            }
            if is_folder {
                folders.insert(path, name + "/");
            } else if !is_ignored(&name) {
                names.push(name);
            }
        }
        self.renamed.get_or_init(|| renamed);
        names.sort_unstable();
        Ok(names)
    }

    fn read(&self, name: &str) -> Result<Bytes> {
        let path = self.locate(name).canonicalize().map_err(|_| missing(name))?;
        ensure!(
            path.starts_with(&self.real_path),
            "{name} leads outside the suite, where a case may not read; copy the file in"
        );
        let bytes = map(&path).map_err(|why| anyhow!("{name} {why:#}"))?;
        check_size(name, bytes.len() as u64, self.limits)?;
        Ok(bytes)
    }

    fn path_of(&self, name: &str) -> Option<PathBuf> {
        Some(self.locate(name))
    }
}
