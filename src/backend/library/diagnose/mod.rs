//! Why a library will not load.

pub mod cpu;
pub mod elf;

use std::env::consts::{ARCH, OS};
use std::path::Path;

use anyhow::{Result, anyhow, bail};

use self::elf::Target;

/// Refuses a file that the loader would crash or hang on.
pub fn check_whole(path: &Path) -> Result<()> {
    // A name that is no file is the loader's to look for.
    let Ok(metadata) = path.metadata() else { return Ok(()) };
    let (shown, size) = (path.display(), metadata.len());
    if !metadata.is_file() {
        bail!("cannot load {shown}: it is not a regular file; name the library itself");
    }
    if size == 0 || elf::least_size(path).is_some_and(|least| size < least) {
        bail!(
            "cannot load {shown}: it ends after {size} bytes; the copy was cut short, so download or push it again"
        );
    }
    Ok(())
}

pub fn explain_refusal(path: &Path, loader_error: &anyhow::Error) -> anyhow::Error {
    let (shown, said) = (path.display(), loader_error.root_cause().to_string());
    let cause = match std::fs::read(path) {
        Ok(bytes) => wrong_kind(&bytes).or_else(|| unmet_need(&said)),
        // The system may have found a bare name, and then missed something else.
        Err(_) if missing_library(&said).is_some_and(|name| Path::new(name) != path) => unmet_need(&said),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            return anyhow!("cannot load {shown}: it does not exist; check the path");
        }
        Err(error) => Some(error.to_string()),
    };
    match cause {
        Some(cause) => anyhow!("cannot load {shown}: {cause}\nthe loader said: {said}"),
        None => anyhow!("cannot load {shown}: {said}"),
    }
}

fn wrong_kind(bytes: &[u8]) -> Option<String> {
    let built_for = match bytes {
        [0x7f, b'E', b'L', b'F', ..] => {
            let target = Target::of(bytes)?;
            (!target.suits(OS, ARCH)).then(|| target.to_string())?
        }
        [0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => {
            (!cfg!(target_vendor = "apple")).then_some("macOS or iOS")?.into()
        }
        [b'M', b'Z', ..] => (!cfg!(windows)).then_some("Windows")?.into(),
        _ => return Some(format!("it is not a shared library{}", what_else(bytes))),
    };
    Some(format!(
        "it has the wrong ABI: it was built for {built_for}, and this runner for {OS} {ARCH}; use the library for this device"
    ))
}

fn what_else(bytes: &[u8]) -> &'static str {
    match bytes {
        [b'P', b'K', ..] => " but a zip; name the library inside it",
        _ if bytes.starts_with(b"!<arch>") => " but a static one; build it as a shared library",
        _ if bytes.starts_with(b"version https://git-lfs") => " but a Git LFS pointer; run `git lfs pull`",
        _ => "; name a .so, .dylib or .dll file",
    }
}

fn unmet_need(said: &str) -> Option<String> {
    if let Some(name) = missing_library(said) {
        return Some(format!(
            "it needs {name}, which was not found; put its folder in LD_LIBRARY_PATH, or give `runner adb` or `runner ssh` --push={name}"
        ));
    }
    let version = between(said, "version `", "' not found")?;
    Some(format!("it needs {version}, which is newer than this system; use a build for an older one"))
}

/// Only the loader knows where it looked, and what the dependencies need in turn.
fn missing_library(said: &str) -> Option<&str> {
    let glibc = || Some(said.split_once(": cannot open shared object file: No such")?.0);
    let bionic = || between(said, "library \"", "\" not found");
    let musl = || between(said, "Error loading shared library ", ": No such");
    glibc().or_else(bionic).or_else(musl)
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_loader_is_understood() {
        for said in [
            "libgpu.so: cannot open shared object file: No such file or directory",
            "dlopen failed: library \"libgpu.so\" not found: needed by /data/local/tmp/a.so in namespace (default)",
            "Error loading shared library libgpu.so: No such file or directory (needed by a.so)",
        ] {
            assert_eq!(missing_library(said), Some("libgpu.so"));
        }
        let too_new = unmet_need("/lib/libm.so.6: version `GLIBC_2.38' not found (required by a.so)");
        assert!(too_new.unwrap().starts_with("it needs GLIBC_2.38,"));
        assert_eq!(unmet_need("a.so: undefined symbol: f"), None);
    }
}
