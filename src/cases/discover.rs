//! Finds the suites in the paths that the user gave, through folders and archives within archives.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::archive::{self, Archive};
use super::opened_archive::OpenedArchive;
use super::unreadable::UnreadableSuite;
use super::{Limits, Suite, Suites, op_suite};
use crate::util::text::printable;

/// Each format picks its own suites out of an archive or folder.
type Format = fn(&OpenedArchive) -> Vec<Box<dyn Suite>>;
const FORMATS: &[Format] = &[op_suite::find, super::onnx::find];

/// An op zip in a CI artifact in a tar is three.
const MAX_NESTING: usize = 4;

/// Opens every path. One that cannot be read becomes one `invalid` case, unless nothing can be read.
pub fn open_all(paths: &[PathBuf], limits: Limits) -> Result<Suites> {
    let mut search = Search { limits, suites: Vec::new(), held: 0 };
    paths.iter().for_each(|path| search.open_path(path));
    ensure_any_readable(search.suites.into_iter().map(Arc::from).collect())
}

/// If no suite can be read, the error says why for each of them.
pub(super) fn ensure_any_readable(suites: Suites) -> Result<Suites> {
    if suites.iter().all(|suite| suite.model_kind().is_none()) {
        let reasons = suites.iter().filter_map(|suite| suite.load(0).err()).map(|fault| fault.message);
        bail!(Vec::from_iter(reasons).join("\n"));
    }
    Ok(suites)
}

struct Search {
    limits: Limits,
    suites: Vec<Box<dyn Suite>>,
    /// The bytes of inner archives that were inflated for the file at hand.
    held: u64,
}

impl Search {
    fn open_path(&mut self, path: &Path) {
        self.held = 0;
        let absolute = path.file_name().is_none().then(|| path.canonicalize().ok()).flatten();
        let file_name = absolute.as_deref().unwrap_or(path).file_name().unwrap_or_default().to_string_lossy();
        let name = archive::stem(&file_name).filter(|_| !path.is_dir()).unwrap_or(&file_name);
        let opened = match super::is_model(path) {
            true => Err(anyhow!(archive::IS_A_MODEL)),
            false => archive::open(path, self.limits),
        };
        self.search(opened, name, path, &super::shown(path), 1);
    }

    fn search(
        &mut self,
        opened: Result<Arc<dyn Archive>>,
        name: &str,
        path: &Path,
        shown: &str,
        depth: usize,
    ) {
        let before = self.suites.len();
        let searched = opened.and_then(|archive| {
            let entries = archive.entries()?;
            let found = OpenedArchive {
                archive: &archive,
                entries: &entries,
                name,
                path,
                shown,
                limits: self.limits,
            };
            self.suites.extend(FORMATS.iter().flat_map(|format| format(&found)));
            self.open_inner_archives(&found, depth);
            Ok(())
        });
        let why = match searched {
            Err(why) => why,
            Ok(()) if self.suites.len() > before => return,
            Ok(()) => {
                anyhow!("holds no cases: there is no manifest.txt or model.onnx in it, and no zip or tar")
            }
        };
        self.suites.push(Box::new(UnreadableSuite {
            name: name.into(),
            path: path.into(),
            why: format!("{shown} {why:#}"),
        }));
    }

    fn open_inner_archives(&mut self, outer: &OpenedArchive, depth: usize) {
        for entry in outer.entries {
            let Some(stem) = archive::stem(entry) else { continue };
            if let Some(path) = outer.archive.path_of(entry) {
                self.open_path(&path);
                continue;
            }
            let opened = if depth >= MAX_NESTING {
                Err(anyhow!(
                    "is nested deeper than the limit of {MAX_NESTING} archives; unpack the outer ones"
                ))
            } else if self.held > self.limits.inflate_limit() {
                Err(anyhow!("does not fit in memory beside the archives before it; unpack the outer one"))
            } else {
                outer.archive.read(entry).context("cannot be read").and_then(|bytes| {
                    self.held += bytes.len() as u64;
                    archive::open_bytes(bytes, None, self.limits)
                })
            };
            let name = stem.rsplit('/').next().unwrap_or(stem);
            self.search(
                opened,
                name,
                outer.path,
                &format!("{}/{}", outer.shown, printable(entry)),
                depth + 1,
            );
        }
    }
}
