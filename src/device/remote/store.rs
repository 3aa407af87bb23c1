//! The device's copies of host files, pushed only when they have changed.
//!
//! A copy is `files/PLACE-CONTENT/NAME`, from checksums of its host path and of its bytes. So it keeps
//! its name, runs that overlap cannot get each other's version, and a new version replaces the old.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::link::Link;
use crate::util::files::folder_of;
use crate::util::text::{counted, shell_word};

/// A file or folder on the host.
pub struct Parcel {
    place: String,
    id: String,
    name: String,
    /// Each file, and where it goes below the parcel's own folder.
    files: Vec<(PathBuf, PathBuf)>,
    size: u64,
}

impl Parcel {
    pub fn read(path: &Path) -> Result<Self> {
        Self::list(path).with_context(|| format!("cannot push {}", path.display()))
    }

    fn list(path: &Path) -> Result<Self> {
        let real_path = path.canonicalize()?;
        ensure!(path.is_file() || path.is_dir(), "it is not a regular file; save it to one first");
        let name = path.file_name().or(real_path.file_name()).context("it has no name")?.to_string_lossy();
        let (mut files, mut size, mut checksum) = (Vec::new(), 0, crc32fast::Hasher::new());
        let mut block = vec![0; 1 << 16];
        let is_hidden = |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let walk = WalkDir::new(&real_path).follow_links(true).sort_by_file_name().into_iter();
        // What cannot be listed here is missing there, and whatever needs it says so.
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)).flatten() {
            let source = entry.path().canonicalize()?;
            let is_archive = crate::suite::archive::stem(&entry.file_name().to_string_lossy()).is_some();
            // As in a local run, a link may lead out of a folder only to an archive.
            if !entry.file_type().is_file() || !(is_archive || source.starts_with(&real_path)) {
                continue;
            }
            let mut target = PathBuf::from(&*name);
            target.extend(entry.path().strip_prefix(&real_path)?);
            let mut file = File::open(&source).with_context(|| entry.path().display().to_string())?;
            checksum.update(target.as_os_str().as_encoded_bytes());
            while let length @ 1.. = file.read(&mut block)? {
                checksum.update(&block[..length]);
                size += length as u64;
            }
            files.push((source, target));
        }
        let place =
            hex::encode(&Sha256::digest(std::path::absolute(path)?.as_os_str().as_encoded_bytes())[..6]);
        let id = format!("{place}-{:08x}{size:x}", checksum.finalize());
        Ok(Self { place, id, name: name.into(), files, size })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn path_on(&self, link: &Link) -> String {
        format!("{}/files/{}/{}", link.home, self.id, self.name)
    }

    /// A shell test that the copy in the current folder is there, and was not cut short by a power loss.
    fn is_whole(&self) -> String {
        let (id, size) = (&self.id, self.size);
        match self.files.as_slice() {
            [(_, only)] if only.iter().count() == 1 => {
                format!(
                    "[ -f {0} ] && [ $(wc -c <{0}) = {size} ]",
                    format_args!("{id}/{}", shell_word(&self.name))
                )
            }
            _ => format!("[ -d {id} ] && [ $(find {id} -type f -exec cat {{}} + | wc -c) = {size} ]"),
        }
    }

    fn stage(&self, staging: &Path) -> Result<()> {
        for (source, target) in &self.files {
            let target = staging.join(&self.id).join(target);
            std::fs::create_dir_all(folder_of(&target))?;
            std::fs::hard_link(source, &target).or_else(|_| std::fs::copy(source, &target).map(drop))?;
        }
        Ok(())
    }
}

/// Makes sure that the device has every parcel, in one transfer.
pub fn deliver(link: &Link, parcels: &[Parcel]) -> Result<()> {
    let store = shell_word(&link.home).into_owned() + "/files";
    let mut parcels: Vec<&Parcel> = parcels.iter().filter(|parcel| !parcel.files.is_empty()).collect();
    parcels.sort_by_key(|parcel| &parcel.id);
    parcels.dedup_by_key(|parcel| &parcel.id);
    // The dots keep a slow device from seeming frozen.
    let check = |parcel: &&Parcel| {
        let (id, is_whole) = (&parcel.id, parcel.is_whole());
        format!(
            "if [ ! -d {id} ]; then echo {id}; elif {is_whole}; then echo .; else rm -rf {id}; echo {id}; fi; "
        )
    };
    let checks: String = parcels.iter().map(check).collect();
    let absent = link.ask(&format!("mkdir -p {store} && cd {store} || exit; {checks}"))?;
    parcels.retain(|parcel| absent.contains(&parcel.id));
    if parcels.is_empty() {
        return Ok(());
    }

    let size: u64 = parcels.iter().map(|parcel| parcel.size).sum();
    let what = match parcels.len() {
        ..=4 => parcels.iter().map(|parcel| parcel.name()).collect::<Vec<_>>().join(", "),
        many => counted(many, "path"),
    };
    log::info!("pushing {what} ({:.1} MB) to {}", size as f64 / 1e6, link.transport.address());
    let (staging, arrivals) = (tempfile::tempdir()?, link.fresh_path());
    parcels.iter().try_for_each(|parcel| parcel.stage(staging.path())).context("cannot gather the files")?;
    let commit = |parcel: &&Parcel| {
        let (place, id, is_whole) = (&parcel.place, &parcel.id, parcel.is_whole());
        format!(
            "{is_whole} || {{ echo a copy is incomplete; exit 1; }}; \
             for old in {store}/{place}-*; do [ \"$old\" = {store}/{id} ] || rm -rf \"$old\"; done; \
             [ -d {store}/{id} ] || mv {id} {store}/ || [ -d {store}/{id} ] || exit; echo; "
        )
    };
    let commits: String = parcels.iter().map(commit).collect();
    link.upload(staging.path(), &arrivals, size)
        .and_then(|()| link.ask(&format!("cd {} || exit; {commits}", shell_word(&arrivals))))
        .with_context(|| format!("cannot push {what} into {}", link.home))?;
    Ok(())
}
