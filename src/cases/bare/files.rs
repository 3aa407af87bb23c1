//! The models in the files that people ship: a `.tflite`, a `.task` bundle or a `.litertlm`.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use tflite_model::litertlm;

use crate::cases::budget::Budget;
use crate::cases::{Limits, archive, shown};

const EXTENSIONS: [&str; 3] = ["tflite", "task", "litertlm"];
/// MediaPipe puts one bundle into another.
const MAX_NESTING: usize = 4;
/// Even the smallest model becomes a suite, with its cases and their results.
const COST_OF_A_MODEL: u64 = 64 << 10;
pub const TOO_LARGE: &str = "is too large";

pub struct NamedModel {
    /// The file's name and then those inside it, such as `gestures.hand_landmarker.detector`.
    pub name: String,
    pub bytes: Bytes,
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

pub fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|extension| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

fn is_tflite(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"TFL3")
}

pub fn is_model(path: &Path) -> bool {
    archive::map(path).is_ok_and(|bytes| {
        is_tflite(&bytes) || bytes.starts_with(litertlm::MARK) || has_extension(path, &EXTENSIONS)
    })
}

/// The file itself, or the files of models in a folder.
pub fn model_files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::from_iter(is_model(path).then(|| path.to_owned()));
    }
    files_in(path, &EXTENSIONS)
}

pub fn files_in(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    // macOS leaves a hidden twin of each file in archives and on foreign disks.
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    shown
        .map(walkdir::DirEntry::into_path)
        .filter(|path| has_extension(path, extensions) && path.is_file())
        .collect()
}

/// There is at least one. An error is written to follow the file's name.
pub fn read_models(path: &Path, limits: Limits) -> Result<Vec<NamedModel>> {
    let (name, bytes) = (stem(path), archive::map(path)?);
    let mut budget = Budget::for_files_of(bytes.len(), limits);
    let models = if bytes.starts_with(litertlm::MARK) {
        let named = |(number, (purpose, bytes)): (usize, (Option<String>, _))| {
            let part =
                purpose.map_or(number.to_string(), |purpose| purpose.to_lowercase().replace("tf_lite_", ""));
            NamedModel { name: format!("{name}.{part}"), bytes }
        };
        let sections = litertlm::models(&bytes)?;
        // Sections may overlap, so together they can be far larger than the file.
        let size = sections.iter().map(|(_, model)| model.len() as u64 + COST_OF_A_MODEL).sum();
        budget.spend(size, "its models").context(TOO_LARGE)?;
        sections.into_iter().enumerate().map(named).collect()
    } else if has_extension(path, &["task"]) && !is_tflite(&bytes) {
        in_bundle(&name, &bytes, &mut budget, MAX_NESTING)?
    } else {
        ensure!(!has_extension(path, &["litertlm"]), "lacks the mark LITERTLM; download or copy it again");
        vec![NamedModel { name, bytes }]
    };
    ensure!(!models.is_empty(), "holds no TFLite model");
    Ok(models)
}

/// A bundle is a zip. Its models need not have an extension.
fn in_bundle(name: &str, bundle: &Bytes, budget: &mut Budget, depth: usize) -> Result<Vec<NamedModel>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bundle))
        .map_err(|error| anyhow!("is not a whole bundle ({error}); download or copy it again"))?;
    budget.spend_on_entries(&mut zip, "its files").context("cannot be unpacked")?;
    let mut models = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index(index)?;
        let path = PathBuf::from(archive::entry_name(&entry.name()?).to_string());
        if path.iter().any(|part| part == "__MACOSX") {
            continue;
        }
        let bytes =
            content(entry, bundle, budget).with_context(|| format!("has an unreadable {}", shown(&path)))?;
        let name = format!("{name}.{}", stem(&path));
        if is_tflite(&bytes) || has_extension(&path, &["tflite"]) {
            budget.spend(COST_OF_A_MODEL, "its models").context(TOO_LARGE)?;
            models.push(NamedModel { name, bytes });
        } else if has_extension(&path, &["task"]) {
            ensure!(depth > 1, "has bundles nested more than {MAX_NESTING} deep");
            let inner = in_bundle(&name, &bytes, budget, depth - 1);
            models.extend(inner.map_err(|why| anyhow!("holds {}, which {why:#}", shown(&path)))?);
        }
    }
    Ok(models)
}

/// Bundles are not compressed, so that their models can be used in place.
fn content(entry: zip::read::ZipFile<impl Read>, bundle: &Bytes, budget: &Budget) -> Result<Bytes> {
    let start = entry.data_start().filter(|_| entry.compression() == zip::CompressionMethod::Stored);
    if let Some(start) = start {
        let stored = bundle.get(start as usize..).and_then(|rest| rest.get(..entry.size() as usize));
        let whole = stored.filter(|bytes| crc32fast::hash(bytes) == entry.crc32());
        return Ok(bundle.slice_ref(whole.context("its checksum is wrong; download or copy it again")?));
    }
    Ok(budget.inflate(entry)?.into())
}
