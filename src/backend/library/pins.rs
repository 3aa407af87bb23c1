//! The default libraries: which wheel holds each, and its checksum.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::Platform;
use crate::util::files::cache_folder;

/// A runtime that can be found or fetched.
pub struct Product {
    pub title: &'static str,
    /// The environment variable that names a library.
    pub variable: &'static str,
    /// The file names that are looked for beside the binary, in order.
    pub file_names: &'static [&'static str],
    /// The best for each platform comes first.
    pub pins: &'static [Pin],
}

/// One platform's library inside a wheel.
pub struct Pin {
    /// That of a library for older CPUs has a suffix.
    pub platform: &'static str,
    /// It dies of SIGILL on a CPU that lacks one of these features.
    pub needs: &'static [&'static str],
    pub release: Release,
    pub wheel_tag: &'static str,
    pub entry: &'static str,
    pub size: u64,
    pub sha256: &'static str,
}

#[derive(Clone, Copy)]
pub struct Release {
    pub package: &'static str,
    pub version: &'static str,
}

const LITERT_LM: Release = Release { package: "litert-lm-api", version: "0.18.1" };
/// Later releases need a newer glibc, and soon drop the TFLite C API.
const LITERT: Release = Release { package: "ai-edge-litert", version: "2.1.0" };
const ONNXRUNTIME: Release = Release { package: "onnxruntime", version: "1.32.0" };

pub const TFLITE: Product = Product {
    title: "TFLite",
    variable: "TFLITE_RUNTIME",
    file_names: &[
        "libtensorflowlite_c.so",
        "libtensorflowlite_c.dylib",
        "tensorflowlite_c.dll",
        "libtensorflowlite_jni.so",
        "libLiteRt.so",
        "liblitert-lm.so",
        "liblitert-lm.dylib",
        "litert-lm.dll",
    ],
    pins: &[
        Pin {
            platform: "linux-x86_64",
            needs: &[],
            release: LITERT_LM,
            wheel_tag: "manylinux_2_27_x86_64",
            entry: "litert_lm/liblitert-lm.so",
            size: 131_785_976,
            sha256: "b837c18cc98920ea0f979c454795dcabb6c1f132b9b4a4a309243e67d62e94b9",
        },
        Pin {
            platform: "linux-arm64",
            needs: &["lse", "dotprod"],
            release: LITERT_LM,
            wheel_tag: "manylinux_2_27_aarch64",
            entry: "litert_lm/liblitert-lm.so",
            size: 133_496_240,
            sha256: "9a2ad189678a4c2148eb498ac4785272cb37f96dc07a3a6019553963b363c00c",
        },
        Pin {
            platform: "linux-arm64-v8.0",
            needs: &[],
            release: LITERT,
            wheel_tag: "manylinux_2_27_aarch64",
            entry: "ai_edge_litert/libLiteRt.so",
            size: 9_210_912,
            sha256: "5851ef6be3be03ece706c00a5cc728a9e3450f352c56302254bfb4e8fa5d4f78",
        },
        Pin {
            platform: "android-arm64",
            needs: &[],
            release: LITERT_LM,
            wheel_tag: "android_23_arm64_v8a",
            entry: "litert_lm/liblitert-lm.so",
            size: 39_860_448,
            sha256: "704b891fe25e9a526af717682e33b8f6310355be9e566821e2530499bffb1cc9",
        },
        Pin {
            platform: "android-x86_64",
            needs: &[],
            release: LITERT_LM,
            wheel_tag: "android_23_x86_64",
            entry: "litert_lm/liblitert-lm.so",
            size: 44_419_920,
            sha256: "0ee82be5fa62e57975f4ab974cce24d7b5a8b8fcaf820ee040ed93c667a72479",
        },
        Pin {
            platform: "macos-arm64",
            needs: &[],
            release: LITERT_LM,
            wheel_tag: "macosx_12_0_arm64",
            entry: "litert_lm/liblitert-lm.dylib",
            size: 65_705_728,
            sha256: "0fe24cbfedaac826116b7ddfd8cfa0d523bcd4044fe1a4828c245b5c3f4eadaf",
        },
        Pin {
            platform: "windows-x86_64",
            needs: &[],
            release: LITERT_LM,
            wheel_tag: "win_amd64",
            entry: "litert_lm/litert-lm.dll",
            size: 50_051_584,
            sha256: "a226cbead46a2eef152f3009aa0a83262f1c2123f108aa3385bbdba07d427bd3",
        },
    ],
};

pub const ONNX_RUNTIME: Product = Product {
    title: "ONNX Runtime",
    variable: "ONNX_RUNTIME",
    file_names: &[
        "libonnxruntime.so",
        "libonnxruntime.dylib",
        "onnxruntime.dll",
        "libonnxruntime.so.1.32.0",
        "libonnxruntime.1.32.0.dylib",
    ],
    pins: &[
        Pin {
            platform: "linux-x86_64",
            needs: &[],
            release: ONNXRUNTIME,
            wheel_tag: "manylinux_2_28_x86_64",
            entry: "onnxruntime/capi/libonnxruntime.so.1.32.0",
            size: 34_824_680,
            sha256: "6c1585d1bbf45b0712ea4a21b705c5fcb4ba04ff2e30f1fbf81a49faf658638f",
        },
        Pin {
            platform: "linux-arm64",
            needs: &[],
            release: ONNXRUNTIME,
            wheel_tag: "manylinux_2_28_aarch64",
            entry: "onnxruntime/capi/libonnxruntime.so.1.32.0",
            size: 27_165_936,
            sha256: "49852228a93995158b2a813d4df487d47a1b76b0eaa894507ef49e91b6d7954a",
        },
        Pin {
            platform: "macos-arm64",
            needs: &[],
            release: ONNXRUNTIME,
            wheel_tag: "macosx_14_0_arm64",
            entry: "onnxruntime/capi/libonnxruntime.1.32.0.dylib",
            size: 35_272_344,
            sha256: "fa585fabbea65b823b9a8f7e27d46aee3989d1be7e36b528203d3a1fd613aae7",
        },
        Pin {
            platform: "windows-x86_64",
            needs: &[],
            release: ONNXRUNTIME,
            wheel_tag: "win_amd64",
            entry: "onnxruntime/capi/onnxruntime.dll",
            size: 22_668_640,
            sha256: "443c0065fcdba17618ddef05050308f4b471893c5c7da0337d6957c9073ad8a7",
        },
    ],
};

/// Whether a file is one of the pinned TFLite libraries.
pub fn is_default_library(path: &Path) -> bool {
    TFLITE.pins.iter().any(|pin| pin.is_at(path))
}

impl Product {
    /// The runtime that runs this kind of model.
    pub fn of(kind: crate::cases::ModelKind) -> &'static Self {
        if kind == crate::cases::ModelKind::Onnx { &ONNX_RUNTIME } else { &TFLITE }
    }

    /// The best library that a machine can run.
    pub fn pin_for(&self, machine: &Platform) -> Result<&Pin> {
        let suits = |pin: &&Pin| pin.platform.starts_with(&machine.name) && machine.has_all(pin.needs);
        self.pins.iter().find(suits).map_or_else(|| self.pin(&machine.name), Ok)
    }

    pub fn pin(&self, platform: &str) -> Result<&Pin> {
        self.pins.iter().find(|pin| pin.platform == platform).ok_or_else(|| {
            let known: Vec<&str> = self.pins.iter().map(|pin| pin.platform).collect();
            let on_a_mac = match platform {
                "macos-x86_64" => {
                    ". On Apple silicon, this runner is an Intel build: `rustup default stable-aarch64-apple-darwin`, \
                     and build it again. On an Intel Mac, `runner adb` and `runner ssh` need no library here"
                }
                _ => "",
            };
            anyhow!(
                "there is no default {} library for {platform}, only for {}; put your own beside the binary or name it with --runtime{on_a_mac}",
                self.title,
                known.join(", ")
            )
        })
    }

    /// The user's own library in a folder, or else the best of the pinned ones there that a machine can run.
    pub fn library_in_folder(&self, folder: &Path, machine: &Platform) -> Option<PathBuf> {
        let named = self.file_names.iter().map(|name| folder.join(name));
        let files = Vec::from_iter(named.filter(|path| path.is_file()));
        let own = files.iter().find(|file| !self.pins.iter().any(|pin| pin.is_at(file)));
        let mut runnable = self.pins.iter().filter(|pin| machine.has_all(pin.needs));
        own.or_else(|| runnable.find_map(|pin| files.iter().find(|file| pin.is_at(file)))).cloned()
    }
}

impl Pin {
    fn file_name(&self) -> &'static str {
        self.entry.rsplit('/').next().unwrap_or(self.entry)
    }

    pub fn cache_path(&self) -> Option<PathBuf> {
        let release = format!("{}-{}", self.release.package, self.release.version);
        Some(cache_folder()?.join(release).join(self.platform).join(self.file_name()))
    }

    /// The library's path in the cache, if it has been fetched.
    pub fn cached(&self) -> Option<PathBuf> {
        self.cache_path().filter(|path| self.is_at(path))
    }

    /// It goes by the name and the size, because hashing the library on every run would take longer than most suites do.
    fn is_at(&self, path: &Path) -> bool {
        path.ends_with(self.file_name()) && path.metadata().is_ok_and(|metadata| metadata.len() == self.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn board(features: &[&str]) -> Platform {
        Platform::new("linux", "aarch64", features.iter().map(|name| name.to_string()).collect())
    }

    #[test]
    fn a_board_gets_the_best_library_that_its_cpu_can_run() {
        let chosen = |product: &Product, features| product.pin_for(&board(features)).unwrap().platform;
        assert_eq!(chosen(&TFLITE, &["neon", "lse", "dotprod"]), "linux-arm64");
        assert_eq!(chosen(&TFLITE, &["neon", "lse"]), "linux-arm64-v8.0");
        assert_eq!(chosen(&TFLITE, &["neon"]), "linux-arm64-v8.0");
        assert_eq!(chosen(&ONNX_RUNTIME, &["neon"]), "linux-arm64");
    }

    #[test]
    fn a_bundle_serves_both_kinds_of_board_and_a_users_library_comes_first() {
        let folder = tempfile::tempdir().unwrap();
        let create =
            |name, size| std::fs::File::create(folder.path().join(name)).unwrap().set_len(size).unwrap();
        let add = |platform| TFLITE.pin(platform).map(|pin| create(pin.file_name(), pin.size)).unwrap();
        let found = || {
            [board(&["lse", "dotprod"]), board(&[])].map(|board| {
                let path = TFLITE.library_in_folder(folder.path(), &board).unwrap_or_default();
                path.file_name().unwrap_or_default().display().to_string()
            })
        };
        add("linux-arm64");
        assert_eq!(found(), ["liblitert-lm.so", ""]);
        add("linux-arm64-v8.0");
        assert_eq!(found(), ["liblitert-lm.so", "libLiteRt.so"]);
        create("libLiteRt.so", 100);
        assert_eq!(found(), ["libLiteRt.so", "libLiteRt.so"]);
    }
}
