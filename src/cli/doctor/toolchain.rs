//! The checks of what `android/build.sh` needs.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Check;
use crate::devices::android_sdk_folders;

/// It looks where the script does.
pub fn check_ndk() -> Check {
    let named = ["ANDROID_NDK_HOME", "ANDROID_NDK_ROOT"].into_iter().filter_map(std::env::var_os);
    let in_sdk = || newest_in(&android_sdk_folders().into_iter().find(|sdk| sdk.is_dir())?.join("ndk"));
    let Some(ndk) = named.map(PathBuf::from).find(|path| path != Path::new("")).or_else(in_sdk) else {
        return Check::missing(
            "NDK",
            "none was found; a build for a phone needs it",
            "sdkmanager 'ndk;27.3.13750724'",
        );
    };
    if !ndk.join("toolchains/llvm/prebuilt").is_dir() {
        let found = format!("{} has no toolchains/llvm/prebuilt", ndk.display());
        return Check::problem("NDK", found, "export ANDROID_NDK_HOME=SDK/ndk/VERSION");
    }
    Check::ok("NDK", ndk.display().to_string())
}

fn newest_in(folder: &Path) -> Option<PathBuf> {
    let version = |entry: &std::fs::DirEntry| {
        Vec::from_iter(
            entry.file_name().to_string_lossy().split('.').map(|number| number.parse::<u64>().ok()),
        )
    };
    Some(folder.read_dir().ok()?.flatten().max_by_key(version)?.path())
}

pub fn check_rust_target(target: &str) -> Check {
    let Ok(answer) = Command::new("rustc").args(["--print", "target-libdir", "--target", target]).output()
    else {
        return Check::missing(
            "Rust",
            "rustc was not found; a build for a phone needs it",
            "install it from https://rustup.rs",
        );
    };
    match Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_dir() {
        true => Check::ok("Rust", format!("the target {target} is installed")),
        false => Check::missing(
            "Rust",
            format!("the target {target} is not installed"),
            format!("rustup target add {target}"),
        ),
    }
}
