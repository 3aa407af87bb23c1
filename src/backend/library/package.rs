//! Libraries that come inside an Android package: an `.aar` or an `.apk`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use sha2::{Digest, Sha256};

use crate::util::files::{binary_folder, cache_folder, write_atomically};

const LARGEST_LIBRARY: u64 = 2 << 30;

type Archive = zip::ZipArchive<BufReader<File>>;

struct Entry {
    index: usize,
    name: String,
    size: u64,
    checksum: u32,
}

/// `path` itself, unless it is a package. Then all its libraries for this CPU are unpacked side by side, and the
/// result is the first of `names` among them, or the only one.
pub fn library_in(path: &Path, names: &[&str]) -> Result<PathBuf> {
    let is_package =
        |ending| ["aar", "apk"].iter().any(|known| std::ffi::OsStr::eq_ignore_ascii_case(ending, known));
    if !path.extension().is_some_and(is_package) {
        return Ok(path.into());
    }
    unpack(path, names).with_context(|| format!("cannot take a library from {}", path.display()))
}

fn unpack(path: &Path, names: &[&str]) -> Result<PathBuf> {
    let mut archive = Archive::new(BufReader::new(File::open(path)?))
        .map_err(|error| anyhow!("it is not a whole zip file ({error}); download or push it again"))?;
    let entries = libraries(&mut archive)?;
    let present: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
    let only = present.first().filter(|_| present.len() == 1);
    let chosen = names.iter().find(|name| present.contains(name)).or(only).with_context(|| {
        format!(
            "none of its libraries has a known name ({}); unzip it and name the right one",
            present.join(", ")
        )
    })?;
    let folder = writable_folder(&fingerprint(&entries))?;
    for entry in &entries {
        let target = folder.join(&entry.name);
        if target.metadata().is_ok_and(|unpacked| unpacked.len() == entry.size) {
            continue;
        }
        write_atomically(&target, |file| {
            // Reading to the end makes the zip reader verify the checksum.
            let copied = std::io::copy(&mut archive.by_index(entry.index)?.take(entry.size + 1), file)?;
            ensure!(copied == entry.size, "its size is not the one that the package declares");
            Ok(())
        })?;
    }
    for other in names.iter().filter(|name| *name != chosen && present.contains(name)) {
        let (package, unpacked) = (path.display(), folder.join(other));
        log::warn!(
            "{package} holds both {chosen} and {other}, and the first is used; for the other, name {}",
            unpacked.display()
        );
    }
    Ok(folder.join(chosen))
}

/// The Android ABIs whose libraries this binary can load, best first.
fn own_abis() -> &'static [&'static str] {
    match std::env::consts::ARCH {
        "aarch64" => &["arm64-v8a"],
        "arm" => &["armeabi-v7a", "armeabi"],
        _ => &[std::env::consts::ARCH],
    }
}

/// The ABI and file name of a library. Any other shape of path is not unpacked, so none can leave the folder.
fn parse(entry: &str) -> Option<(&str, &str)> {
    let (abi, name) = entry.strip_prefix("jni/").or(entry.strip_prefix("lib/"))?.split_once('/')?;
    (name.ends_with(".so") && !name.contains(['/', '\\', ':', '\0'])).then_some((abi, name))
}

fn libraries(archive: &mut Archive) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index)?;
        if let Some((abi, name)) = parse(&String::from_utf8_lossy(file.name_raw())) {
            ensure!(
                file.size() <= LARGEST_LIBRARY,
                "{name:?} claims {} bytes, too many for a library",
                file.size()
            );
            all.push((
                abi.to_owned(),
                Entry { index, name: name.into(), size: file.size(), checksum: file.crc32() },
            ));
        }
    }
    ensure!(
        !all.is_empty(),
        "it has no native library under jni/ or lib/; for an app that is split by ABI, name the split's APK"
    );
    let Some(suitable) = own_abis().iter().find(|suitable| all.iter().any(|(abi, _)| abi == *suitable))
    else {
        let others: BTreeSet<&String> = all.iter().map(|(abi, _)| abi).collect();
        bail!(
            "it has libraries for {others:?}, and this runner needs {}; use the runner for one of those",
            own_abis()[0]
        );
    };
    Ok(all.into_iter().filter(|(abi, _)| abi == suitable).map(|(_, entry)| entry).collect())
}

/// A folder name that depends on the content, so that a rebuilt package never gets the libraries of the last one.
fn fingerprint(entries: &[Entry]) -> String {
    let list: String =
        entries.iter().map(|entry| format!("{}/{}/{}/", entry.name, entry.size, entry.checksum)).collect();
    hex::encode(&Sha256::digest(list)[..8])
}

/// A device has no home and no `/tmp`, but code can be loaded from where the binary is. A Bazel test has neither.
fn writable_folder(name: &str) -> Result<PathBuf> {
    let named_by = |variable| std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    // An app's TMPDIR is its own. Elsewhere it may be shared, and others could plant a library there.
    let private_temporary = named_by("TMPDIR").filter(|_| cfg!(target_os = "android"));
    let bases = [named_by("TEST_TMPDIR"), cache_folder(), binary_folder(), private_temporary];
    let mut folders = bases.into_iter().flatten().map(|base| base.join("unpacked").join(name));
    folders
        .find(|folder| std::fs::create_dir_all(folder).is_ok())
        .context("there is nowhere to unpack it; set XDG_CACHE_HOME to a folder that can be written")
}
