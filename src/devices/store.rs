//! The device's copies of host files, pushed only when they have changed.
//!
//! A copy is stored as `files/PATH-CONTENT/NAME`, where `PATH` and `CONTENT` are checksums of its host path
//! and of its bytes. So a file keeps its name, two runs at once cannot get each other's version, and a new
//! version replaces the old one.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::link::Link;
use super::neighbours::neighbours_of;
use crate::util::files::folder_of;
use crate::util::text::{counted, shell_word};

/// A file or folder on the host.
pub struct FileToPush {
    path_hash: String,
    /// The name of its folder in the store, `PATH-CONTENT`.
    id: String,
    /// Its path in its own folder of the store. A folder keeps its parent, which may name its suite.
    inner_path: String,
    files: Vec<HostFile>,
}

struct HostFile {
    source: PathBuf,
    target: PathBuf,
    size: u64,
    checksum: u32,
}

impl FileToPush {
    /// A library brings the libraries beside it that it needs, and those of `companions` that are there.
    pub fn read(path: &Path, companions: &[&str]) -> Result<Self> {
        Self::list(path, companions).with_context(|| format!("cannot push {}", path.display()))
    }

    fn list(path: &Path, companions: &[&str]) -> Result<Self> {
        let real_path = path.canonicalize()?;
        ensure!(path.is_file() || path.is_dir(), "it is not a regular file; save it to one first");
        let name = path.file_name().or(real_path.file_name()).context("it has no name")?.display();
        let parent = folder_of(&real_path).file_name().filter(|_| path.is_dir());
        let inner_path = parent.map_or(name.to_string(), |parent| format!("{}/{name}", parent.display()));
        let mut files = list_files(&real_path, &inner_path)?;
        for name in neighbours_of(path, companions) {
            files.extend(list_files(&path.with_file_name(&name).canonicalize()?, &name)?);
        }
        // ONNX's suite `real` takes its models from the folder `light` beside it.
        for (real, beside) in real_path.ancestors().zip(Path::new(&inner_path).ancestors().skip(1)) {
            let light = real.with_file_name("light");
            if real.ends_with("real") && light.is_dir() {
                files.extend(list_files(&light, &beside.join("light").to_string_lossy())?);
            }
        }
        let mut content = Sha256::new();
        for HostFile { target, size, checksum, .. } in &files {
            content.update(format!("{target:?} {size} {checksum}"));
        }
        let path_hash = hex::encode(&Sha256::digest(format!("{real_path:?} {inner_path}"))[..6]);
        let id = format!("{path_hash}-{}", hex::encode(&content.finalize()[..6]));
        Ok(Self { path_hash, id, inner_path, files })
    }

    fn name(&self) -> &str {
        self.inner_path.rsplit('/').next().unwrap_or_default()
    }

    fn size(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    pub fn path_on(&self, link: &Link) -> String {
        format!("{}/files/{}/{}", link.home, self.id, self.inner_path)
    }

    /// A shell test that the copy in the current folder was not cut short, as by a power loss.
    fn completeness_test(&self) -> String {
        let id = &self.id;
        if self.inner_path.contains('/') {
            let count = self.files.iter().filter(|file| file.size > 0).count();
            return format!("[ $(find {id} -type f -size +0 | wc -l) -ge {count} ]");
        }
        let has_its_size = |HostFile { target, size, .. }: &HostFile| {
            format!(
                "[ -f {id}/{0} ] && [ $(wc -c <{id}/{0}) = {size} ]",
                shell_word(&target.to_string_lossy())
            )
        };
        Vec::from_iter(self.files.iter().map(has_its_size)).join(" && ")
    }

    fn stage(&self, staging: &Path) -> Result<()> {
        for HostFile { source, target, .. } in &self.files {
            let target = staging.join(&self.id).join(target);
            std::fs::create_dir_all(folder_of(&target))?;
            std::fs::hard_link(source, &target).or_else(|_| std::fs::copy(source, &target).map(drop))?;
        }
        Ok(())
    }
}

/// Lists a file, or the files in a folder that a local run could read.
fn list_files(real_path: &Path, inner_path: &str) -> Result<Vec<HostFile>> {
    let (mut files, mut block) = (Vec::new(), vec![0; 1 << 16]);
    let is_hidden = |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(real_path).follow_links(true).sort_by_file_name().into_iter();
    // A file that cannot be listed is left out. The case that needs it will report that it is missing.
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)).flatten() {
        let source = entry.path().canonicalize()?;
        let is_archive = crate::cases::archive::stem(&entry.file_name().to_string_lossy()).is_some();
        if !entry.file_type().is_file() || !(is_archive || source.starts_with(real_path)) {
            continue;
        }
        let mut target = PathBuf::from(inner_path);
        target.extend(entry.path().strip_prefix(real_path)?);
        let mut file = File::open(&source).with_context(|| entry.path().display().to_string())?;
        let (mut size, mut checksum) = (0, crc32fast::Hasher::new());
        while let length @ 1.. = file.read(&mut block)? {
            checksum.update(&block[..length]);
            size += length as u64;
        }
        files.push(HostFile { source, target, size, checksum: checksum.finalize() });
    }
    Ok(files)
}

/// Pushes the files and folders that the device does not have yet, in one transfer.
pub fn push_missing(link: &Link, entries: &[FileToPush]) -> Result<()> {
    let store = shell_word(&link.home).into_owned() + "/files";
    let mut entries: Vec<&FileToPush> = entries.iter().filter(|entry| !entry.files.is_empty()).collect();
    entries.sort_by_key(|entry| &entry.id);
    entries.dedup_by_key(|entry| &entry.id);
    // The dots keep a slow device from seeming frozen.
    let check = |entry: &&FileToPush| {
        let (id, is_complete) = (&entry.id, entry.completeness_test());
        format!(
            "if [ ! -d {id} ]; then echo {id}; elif {is_complete}; then echo .; else rm -rf {id}; echo {id}; fi; "
        )
    };
    let checks: String = entries.iter().map(check).collect();
    let absent = link.run_checked(&format!("mkdir -p {store} && cd {store} || exit; {checks}"))?;
    entries.retain(|entry| absent.contains(&entry.id));
    if entries.is_empty() {
        return Ok(());
    }

    let size: u64 = entries.iter().map(|entry| entry.size()).sum();
    let what = match entries.len() {
        ..=4 => entries.iter().map(|entry| entry.name()).collect::<Vec<_>>().join(", "),
        many => counted(many, "path"),
    };
    log::info!("pushing {what} ({:.1} MB) to {}", size as f64 / 1e6, link.transport.address());
    let (staging, incoming) = (tempfile::tempdir()?, link.fresh_path());
    entries.iter().try_for_each(|entry| entry.stage(staging.path())).context("cannot gather the files")?;
    let commit = |entry: &&FileToPush| {
        let (path_hash, id, is_complete) = (&entry.path_hash, &entry.id, entry.completeness_test());
        format!(
            "{is_complete} || {{ echo a copy is incomplete; exit 1; }}; \
             for old in {store}/{path_hash}-*; do [ \"$old\" = {store}/{id} ] || rm -rf \"$old\"; done; \
             [ -d {store}/{id} ] || mv {id} {store}/ || [ -d {store}/{id} ] || exit; echo; "
        )
    };
    let commits: String = entries.iter().map(commit).collect();
    link.upload(staging.path(), &incoming, size)
        .and_then(|()| link.run_checked(&format!("cd {} || exit; {commits}", shell_word(&incoming))))
        .with_context(|| format!("cannot push {what} into {}", link.home))?;
    Ok(())
}
