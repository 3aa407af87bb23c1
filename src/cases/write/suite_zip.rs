//! Writes a zip of cases. The file at its path is always a whole zip, and the same cases give the same bytes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tflite_model::ModelFile;
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipArchive, ZipWriter};

use super::spec_text::spec_text;
use crate::cases::Case;
use crate::cases::op_suite::{MANIFEST, SPEC_SUFFIX};
use crate::util::files::{folder_of, write_atomically};
use crate::util::text::{self, counted, printable};

const FOLDER: &str = "cases";
const REPORTS: &str = "reports";
/// Leaves room for a suffix within the 255 bytes that a file's name may have.
const LONGEST_FILE_NAME: usize = 160;
/// Cases share one copy of a model that is larger than this.
const SHARED_MODEL_SIZE: usize = 1 << 20;

pub struct SuiteZip {
    path: PathBuf,
    /// Holds every entry but the manifest.
    draft: File,
    writer: Option<ZipWriter<File>>,
    manifest: Vec<String>,
    /// The labels of the cases that an earlier try at this run saved.
    earlier: HashSet<String>,
    /// In lower case, since some file systems cannot tell more apart.
    stems: HashSet<String>,
    /// The names of the folders of bug reports.
    reports: HashSet<String>,
    shared_models: HashMap<[u8; 32], String>,
    /// Cases that are saved with the others unless they are withdrawn, by the caller's key.
    provisional: BTreeMap<String, Provisional>,
}

struct Provisional {
    label: String,
    stem: String,
    model: ModelFile,
    spec: String,
}

impl SuiteZip {
    /// With `keep`, the cases that are at `path` already stay.
    pub fn create(path: &Path, keep: bool) -> Result<Self> {
        let create = || {
            ensure!(!path.is_dir(), "it is a folder; name a zip");
            // Beside the zip, since a phone has no folder for temporary files.
            std::fs::create_dir_all(folder_of(path))?;
            let draft = tempfile::tempfile_in(folder_of(path))?;
            let mut zip = Self {
                path: path.into(),
                writer: Some(ZipWriter::new(draft.try_clone()?)),
                draft,
                earlier: HashSet::new(),
                manifest: Vec::new(),
                stems: HashSet::new(),
                reports: HashSet::new(),
                shared_models: HashMap::new(),
                provisional: BTreeMap::new(),
            };
            if keep && path.exists() {
                zip.copy_existing_cases()?;
            }
            Ok(zip)
        };
        create().with_context(|| format!("cannot write {}", path.display()))
    }

    fn copy_existing_cases(&mut self) -> Result<()> {
        let mut earlier = ZipArchive::new(File::open(&self.path)?)?;
        for index in 0..earlier.len() {
            let mut entry = earlier.by_index(index)?;
            let name = entry.name()?.into_owned();
            if name == MANIFEST {
                let mut bytes = Vec::new();
                std::io::copy(&mut entry, &mut bytes)?;
                self.manifest.extend(text::decode(&bytes).lines().map(String::from));
                let label = |line: &String| line.rsplit('/').next().map(String::from);
                self.earlier.extend(self.manifest.iter().filter_map(label));
                continue;
            }
            let stem =
                name.strip_prefix(&format!("{FOLDER}/")).and_then(|file| file.strip_suffix(SPEC_SUFFIX));
            self.stems.extend(stem.map(str::to_lowercase));
            let report = name.strip_prefix(&format!("{REPORTS}/")).and_then(|path| path.split_once('/'));
            self.reports.extend(report.map(|(folder, _)| folder.to_owned()));
            self.writer()?.raw_copy_file(entry)?;
        }
        Ok(())
    }

    fn writer(&mut self) -> Result<&mut ZipWriter<File>> {
        let writer = self.writer.take().map_or_else(|| ZipWriter::new_append(self.draft.try_clone()?), Ok)?;
        Ok(self.writer.insert(writer))
    }

    /// Removes an older zip, which would otherwise pass for this run's if the run adds no case.
    pub fn remove_old(&self) -> Result<()> {
        if self.manifest.is_empty() && self.path.is_file() {
            std::fs::remove_file(&self.path)
                .with_context(|| format!("cannot replace {}", self.path.display()))?;
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.manifest.is_empty() && self.provisional.is_empty()
    }

    /// A note for the end of the run.
    pub fn summary(&self) -> String {
        match self.manifest.len() + self.provisional.len() {
            0 => format!("there was no case to save, so there is no {}", self.path.display()),
            count => {
                let reports = counted(self.reports.len(), "bug report");
                let beside = if self.reports.is_empty() {
                    String::new()
                } else {
                    format!(", with {reports} in its folder {REPORTS}")
                };
                format!("saved {} in {}{beside}", counted(count, "case"), self.path.display())
            }
        }
    }

    /// The inner error says why a spec cannot hold the case.
    pub fn add(&mut self, name: &str, case: &Case) -> Result<Result<()>> {
        let label = label_of(name);
        // The earlier try was killed after it saved this case, and before it recorded the result.
        if self.earlier.contains(&label) {
            return Ok(Ok(()));
        }
        let stem = self.free_stem(&label);
        let model_file = format!("{stem}.bin");
        let digest = (case.model.len() > SHARED_MODEL_SIZE).then(|| Sha256::digest(&*case.model).into());
        let shared = digest.and_then(|digest| self.shared_models.get(&digest)).cloned();
        let spec = match spec_text(case, shared.as_ref().unwrap_or(&model_file)) {
            Ok(spec) => spec,
            Err(why) => return Ok(Err(why)),
        };
        if shared.is_none() {
            self.write(&format!("{FOLDER}/{model_file}"), &case.model)?;
            self.shared_models.extend(digest.map(|digest| (digest, model_file)));
        }
        self.write(&format!("{FOLDER}/{stem}{SPEC_SUFFIX}"), spec.as_bytes())?;
        self.manifest.push(manifest_line(&stem, &label));
        Ok(Ok(()))
    }

    /// Adds the folder of a bug report, unless the zip has one of that name. `files` gives their names and contents.
    pub fn add_report(
        &mut self,
        name: &str,
        files: impl FnOnce() -> Vec<(&'static str, Vec<u8>)>,
    ) -> Result<()> {
        // People type this name into a shell.
        let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
        let unwanted = name.chars().count().saturating_sub(LONGEST_FILE_NAME);
        let folder = String::from_iter(name.chars().skip(unwanted).map(plain));
        if !self.reports.insert(folder.clone()) {
            return Ok(());
        }
        files()
            .iter()
            .try_for_each(|(file, content)| self.write(&format!("{REPORTS}/{folder}/{file}"), content))
    }

    /// Adds a case that a better one may replace. It takes the place of an earlier one with the same `key`. The error
    /// says why a spec cannot hold it.
    pub fn add_provisional(&mut self, key: &str, name: &str, case: &Case) -> Result<()> {
        self.withdraw(key);
        let label = label_of(name);
        if !self.earlier.contains(&label) {
            let stem = self.free_stem(&label);
            let spec = spec_text(case, &format!("{stem}.bin"))?;
            self.provisional.insert(key.into(), Provisional { label, stem, model: case.model.clone(), spec });
        }
        Ok(())
    }

    pub fn withdraw(&mut self, key: &str) {
        if let Some(case) = self.provisional.remove(key) {
            self.stems.remove(&case.stem.to_lowercase());
        }
    }

    fn free_stem(&mut self, label: &str) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() || "_-=,.[]".contains(c) { c } else { '_' };
        let base: String = label.chars().map(plain).take(LONGEST_FILE_NAME).collect();
        let mut stem = base.clone();
        for twin in 2.. {
            if self.stems.insert(stem.to_lowercase()) {
                break;
            }
            stem = format!("{base}_{twin}");
        }
        stem
    }

    fn write(&mut self, name: &str, content: &[u8]) -> Result<()> {
        let written = self.writer().and_then(|writer| write_entry(writer, name, content));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Puts the cases so far at the zip's path. More may be added afterwards.
    pub fn save(&mut self) -> Result<()> {
        let provisional = self.provisional.values().map(|case| manifest_line(&case.stem, &case.label));
        let manifest: String =
            self.manifest.iter().cloned().chain(provisional).map(|line| line + "\n").collect();
        write_atomically(&self.path, |file| {
            self.writer.take().map(ZipWriter::finish).transpose()?;
            let mut whole = ZipWriter::new(file);
            whole.merge_archive(ZipArchive::new(&self.draft)?)?;
            for Provisional { stem, model, spec, .. } in self.provisional.values() {
                write_entry(&mut whole, &format!("{FOLDER}/{stem}.bin"), model)?;
                write_entry(&mut whole, &format!("{FOLDER}/{stem}{SPEC_SUFFIX}"), spec.as_bytes())?;
            }
            write_entry(&mut whole, MANIFEST, manifest.as_bytes())?;
            Ok(whole.finish().map(drop)?)
        })
    }
}

fn label_of(name: &str) -> String {
    printable(name).replace(['/', '\\'], "_")
}

fn manifest_line(stem: &str, label: &str) -> String {
    if label == stem { format!("{FOLDER}/{stem}") } else { format!("{FOLDER}/{stem} {FOLDER}/{label}") }
}

fn write_entry(zip: &mut ZipWriter<impl Write + std::io::Seek>, name: &str, content: &[u8]) -> Result<()> {
    // Random digits gain little from a harder search, which takes three times as long.
    let options =
        SimpleFileOptions::default().last_modified_time(DateTime::default()).compression_level(Some(2));
    zip.start_file(name, options)?;
    Ok(zip.write_all(content)?)
}
