//! The kinds of binary that devices run, by the names of their folders in `dist`.

use std::path::{Path, PathBuf};

use crate::backend::library::Platform;

/// A script whose `KEY=VALUE` lines are what [`Abi::all_of`] asks for.
pub const PROBE_SCRIPT: &str = "{ echo abilist=$(getprop ro.product.cpu.abilist); echo abi=$(getprop ro.product.cpu.abi); \
     echo machine=$(uname -m); echo bits=$(getconf LONG_BIT); \
     echo cpu=$(grep '^Features' /proc/cpuinfo | head -n 1); } 2>/dev/null";

/// The features that decide which library a board gets, as the kernel calls them and as the runner does.
const CPU_FEATURES: [(&str, &str); 2] = [("atomics", "lse"), ("asimddp", "dotprod")];

pub struct Abi {
    /// As Android or `uname -m` gives it.
    reported: String,
    /// `android` or `linux`.
    pub os: &'static str,
    cpu_features: Vec<String>,
}

impl Abi {
    /// What a device can run, best first.
    pub fn all_of<'a>(answer: impl Fn(&str) -> &'a str) -> Vec<Self> {
        let is_listed = |(word, _): &&(&str, &str)| answer("cpu").split(' ').any(|listed| listed == *word);
        let features = || CPU_FEATURES.iter().filter(is_listed).map(|(_, name)| name.to_string()).collect();
        let abi = |reported: &str, os| Self { reported: reported.into(), os, cpu_features: features() };
        if let Some(list) = [answer("abilist"), answer("abi")].into_iter().find(|list| !list.is_empty()) {
            return list.split(',').map(|name| abi(name, "android")).collect();
        }
        // Raspberry Pi OS runs 32-bit programs on a 64-bit kernel.
        let runs_32_bit = answer("machine") == "aarch64" && answer("bits") == "32";
        vec![abi(if runs_32_bit { "armv7l" } else { answer("machine") }, "linux")]
    }

    /// As `std::env::consts::ARCH` spells it.
    pub fn arch(&self) -> &str {
        match self.reported.as_str() {
            "arm64-v8a" | "arm64" => "aarch64",
            "i386" | "i586" | "i686" => "x86",
            arm if arm.starts_with("arm") => "arm",
            other => other,
        }
    }

    pub fn platform(&self) -> Platform {
        Platform::new(self.os, self.arch(), self.cpu_features.clone())
    }

    pub fn rust_target(&self) -> String {
        match (self.os, self.arch()) {
            ("android", "arm") => "armv7-linux-androideabi".into(),
            ("android", "x86") => "i686-linux-android".into(),
            ("android", arch) => format!("{arch}-linux-android"),
            (_, "arm") => "armv7-unknown-linux-gnueabihf".into(),
            (_, "x86") => "i686-unknown-linux-gnu".into(),
            (_, "riscv64") => "riscv64gc-unknown-linux-gnu".into(),
            (_, arch) => format!("{arch}-unknown-linux-gnu"),
        }
    }

    pub fn name(&self) -> String {
        if self.os == "android" { self.reported.clone() } else { self.platform().name }
    }

    /// Fills in `{abi}` in a path that is on the device.
    pub fn put_into(&self, pattern: &str) -> String {
        pattern.replace("{abi}", &self.name())
    }

    /// What `{abi}` may stand for.
    pub fn spellings(&self) -> [String; 2] {
        [self.name(), self.reported.clone()]
    }
}

/// Replaces `{abi}` with the first name for which the path exists, or with the first name if none does.
pub fn fill_in(pattern: &Path, abis: &[Abi]) -> PathBuf {
    let filled = |name: String| Some(PathBuf::from(pattern.to_str()?.replace("{abi}", &name)));
    let paths = || abis.iter().flat_map(Abi::spellings).filter_map(filled);
    paths().find(|path| path.exists()).or_else(|| paths().next()).unwrap_or(pattern.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn platforms(answers: &[(&str, &'static str)]) -> Vec<String> {
        let answer =
            |key: &str| answers.iter().find(|(known, _)| *known == key).map_or("", |(_, value)| *value);
        Abi::all_of(answer).iter().map(|abi| format!("{} {}", abi.name(), abi.platform().name)).collect()
    }

    #[test]
    fn each_abi_that_can_be_built_has_the_rust_target_of_its_build() {
        let settings: toml::Table = toml::from_str(include_str!("../../ndk-build.toml")).unwrap();
        for (name, build) in settings["abi"].as_table().unwrap() {
            let (os, reported) =
                name.strip_prefix("linux-").map_or(("android", &name[..]), |arch| ("linux", arch));
            let abi = Abi { reported: reported.into(), os, cpu_features: Vec::new() };
            assert_eq!([abi.name(), abi.rust_target()], [name, build["target"].as_str().unwrap()]);
        }
    }

    #[test]
    fn a_boards_cpu_decides_its_library() {
        let library = |features: &'static str| {
            let abis = Abi::all_of(|key| {
                if key == "cpu" {
                    features
                } else if key == "machine" {
                    "aarch64"
                } else {
                    ""
                }
            });
            crate::backend::library::TFLITE.pin_for(&abis[0].platform()).unwrap().platform
        };
        assert_eq!(library("Features : fp asimd atomics asimdhp asimddp"), "linux-arm64");
        assert_eq!(["Features : fp asimd evtstrm crc32 cpuid", ""].map(library), ["linux-arm64-v8.0"; 2]);
    }

    #[test]
    fn phones_and_boards_get_the_names_of_their_bundles() {
        let phone = platforms(&[("abilist", "arm64-v8a,armeabi-v7a"), ("machine", "aarch64")]);
        assert_eq!(phone, ["arm64-v8a android-arm64", "armeabi-v7a android-armv7"]);
        assert_eq!(platforms(&[("abi", "x86_64")]), ["x86_64 android-x86_64"]);
        assert_eq!(platforms(&[("machine", "aarch64"), ("bits", "64")]), ["linux-arm64 linux-arm64"]);
        assert_eq!(platforms(&[("machine", "aarch64"), ("bits", "32")]), ["linux-armv7 linux-armv7"]);
    }
}
