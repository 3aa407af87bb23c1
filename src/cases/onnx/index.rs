//! Which folders are cases. Those with the same parent make a suite.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::folder::Folder;
use super::settings::{MODEL, ModelSource, SETTINGS, Settings, is_data_set};
use super::{Download, cache};
use crate::cases::opened_archive::OpenedArchive;
use crate::cases::{Case, ModelKind, Suite, unreadable_case};
use crate::outcome::Fault;

struct OnnxSuite {
    name: String,
    path: PathBuf,
    cases: Vec<OnnxCase>,
}

struct OnnxCase {
    name: String,
    folder: Folder,
    download: OnceLock<Result<(), Fault>>,
}

pub fn find(found: &OpenedArchive) -> Vec<Box<dyn Suite>> {
    let roots: BTreeSet<&str> = found.entries.iter().filter_map(|entry| case_root(found, entry)).collect();
    if roots.is_empty() {
        return Vec::new();
    }
    let top = Folder::new(Arc::clone(found.archive), found.entries.into(), found.limits);
    let mut suites: BTreeMap<Option<&str>, Vec<OnnxCase>> = BTreeMap::new();
    for root in roots {
        let (parent, name) = match root.strip_suffix('/').map(split_last) {
            Some((parent, name)) => (Some(parent), name),
            None => (None, found.name),
        };
        let case = OnnxCase { name: name.into(), folder: top.inner(root), download: OnceLock::new() };
        suites.entry(parent).or_default().push(case);
    }
    let suite = |(parent, cases): (Option<&str>, Vec<OnnxCase>)| -> Box<dyn Suite> {
        let (name, path) = found.identify(parent.unwrap_or_default(), false);
        let name = parent.is_none().then(|| name_of_parent(found)).flatten().unwrap_or(name);
        Box::new(OnnxSuite { name, path, cases })
    };
    suites.into_iter().map(suite).collect()
}

/// The folder, with its slash, and the name in it.
fn split_last(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// The case that a file shows there to be. Any one of its parts will do, so that a case which has lost
/// the others is reported.
fn case_root<'a>(found: &OpenedArchive, entry: &'a str) -> Option<&'a str> {
    let (folder, file) = split_last(entry);
    let (parent, folder_name) = split_last(folder.strip_suffix('/').unwrap_or_default());
    // Other programs write a data.json too.
    let names_a_model = || {
        let text = found.archive.read(entry).unwrap_or_default();
        crate::util::text::decode(&text).contains("\"model_name\"")
    };
    if file == MODEL || (file == SETTINGS && (folder_name.starts_with("test_") || names_a_model())) {
        return Some(folder);
    }
    Some(parent).filter(|_| is_data_set(folder_name) && file.ends_with(".pb"))
}

/// A case that is named by itself keeps the suite that it has when its parent is named.
fn name_of_parent(found: &OpenedArchive) -> Option<String> {
    let path = found.archive.path_of("")?.canonicalize().ok()?;
    Some(path.parent()?.file_name()?.to_string_lossy().into_owned())
}

impl Suite for OnnxSuite {
    fn name(&self) -> &str {
        &self.name
    }

    fn case_count(&self) -> usize {
        self.cases.len()
    }

    fn case_name(&self, index: usize) -> &str {
        &self.cases[index].name
    }

    fn prepare(&self, index: usize, download: &dyn Download) {
        let OnnxCase { folder, download: result, .. } = &self.cases[index];
        if !folder.has(MODEL)
            && let Ok(Settings { source: ModelSource::Url { model_name, url }, .. }) = Settings::read(folder)
        {
            let fetch = || cache::fill(&model_name, &url, download, folder.limits);
            result.get_or_init(|| fetch().map_err(Fault::from_error));
        }
    }

    fn failed_to_prepare(&self, index: usize) -> bool {
        self.cases[index].download.get().is_some_and(Result::is_err)
    }

    fn downloaded(&self, index: usize) -> Option<PathBuf> {
        self.cases[index].download.get()?.as_ref().ok()?;
        match Settings::read(&self.cases[index].folder).ok()?.source {
            ModelSource::Url { model_name, .. } => cache::entry(&model_name).ok(),
            _ => None,
        }
    }

    fn load(&self, index: usize) -> Result<Case, Fault> {
        let case = &self.cases[index];
        let read = match case.download.get() {
            Some(Err(why)) => Err(why.clone().into()),
            #[cfg(feature = "onnx")]
            _ => super::read::case(&case.folder),
            #[cfg(not(feature = "onnx"))]
            _ => Err(anyhow::anyhow!(super::LEFT_OUT)),
        };
        read.map_err(|why| unreadable_case(&self.path, why))
    }

    fn model_kind(&self) -> Option<ModelKind> {
        Some(ModelKind::Onnx)
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn fingerprint(&self) -> u32 {
        let checksums = self.cases.iter().flat_map(|case| case.folder.fingerprint().to_le_bytes());
        crc32fast::hash(&checksums.collect::<Vec<u8>>())
    }
}
