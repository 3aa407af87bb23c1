//! Downloads a pinned library through the user's own pip, which knows their index, proxy and certificates.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::pins::{Pin, Product, Release};
use crate::util::files::{binary_folder, folder_of, write_atomically};

/// The library's path in the cache, where it is put unless it is there already.
pub fn fetch(product: &Product, pin: &Pin) -> Result<PathBuf> {
    let Some(target) = pin.cache_path() else {
        bail!(
            "there is no cache folder to fetch {} into; set XDG_CACHE_HOME, or name a library with --runtime",
            product.title
        );
    };
    if File::open(&target).is_ok_and(|file| copy_verified(file, &mut std::io::sink(), pin).is_ok()) {
        return Ok(target);
    }
    let folder = folder_of(&target);
    let downloads =
        std::fs::create_dir_all(folder).and_then(|()| tempfile::tempdir_in(folder)).with_context(|| {
            format!(
                "cannot write to the cache {}; set XDG_CACHE_HOME to a folder that can be written",
                folder.display()
            )
        })?;
    let (title, platform, Release { package, version }) = (product.title, pin.platform, pin.release);
    log::info!("fetching the default {title} library for {platform} ({package} {version}) with pip");
    let wheel = download(pin, downloads.path())?;
    let mut archive =
        zip::ZipArchive::new(File::open(&wheel)?).context("the wheel that pip gave is not a zip")?;
    let entry = archive
        .by_name(pin.entry)
        .with_context(|| format!("the wheel that pip gave has no {}", pin.entry))?;
    write_atomically(&target, |file| copy_verified(entry, file, pin))?;
    log::info!("checked its SHA-256 and cached it as {}", target.display());
    Ok(target)
}

/// A command that starts pip. The Python that installed this binary comes first, since it need not be on `PATH`.
fn find_pip() -> Option<Command> {
    let pythons = binary_folder().map(|folder| folder.join("python")).into_iter();
    let pythons = pythons.chain(["python3", "python", "py"].map(PathBuf::from));
    let mut ways = pythons.map(|python| (python, &["-m", "pip"][..])).chain([("pip".into(), &[][..])]);
    let (program, words) = ways.find(|(program, words)| {
        Command::new(program)
            .args(*words)
            .arg("--version")
            .output()
            .is_ok_and(|output| output.status.success())
    })?;
    let mut pip = Command::new(program);
    pip.args(words);
    Some(pip)
}

fn download(pin: &Pin, folder: &Path) -> Result<PathBuf> {
    let Release { package, version } = pin.release;
    let mut pip = find_pip().context(
        "fetching the default library needs pip, and there is none on PATH; install it, or name a library with --runtime",
    )?;
    let output = pip
        .args(["download", "--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.12"])
        .args(["--platform", pin.wheel_tag, &format!("{package}=={version}"), "--dest"])
        .arg(folder)
        .output()?;
    ensure!(
        output.status.success(),
        "pip could not download {package}; check the network and pip's settings, or name a library with --runtime\n{}",
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(folder.read_dir()?.next().context("pip downloaded nothing")??.path())
}

fn copy_verified(source: impl Read, target: &mut impl Write, pin: &Pin) -> Result<()> {
    let (mut source, mut hasher, mut block) = (source.take(pin.size + 1), Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = source.read(&mut block)? {
        hasher.update(&block[..length]);
        target.write_all(&block[..length])?;
    }
    let found = hex::encode(hasher.finalize());
    ensure!(
        found == pin.sha256,
        "the download's SHA-256 is {found}, not the pinned {}; check which index pip uses",
        pin.sha256
    );
    Ok(())
}
