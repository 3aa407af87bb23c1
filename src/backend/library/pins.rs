//! The default libraries: which wheel holds each, and its checksum.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

/// A runtime that can be found or fetched.
pub struct Product {
    pub title: &'static str,
    /// The environment variable that names a library.
    pub variable: &'static str,
    /// The file names that are looked for beside the binary, in order.
    pub file_names: &'static [&'static str],
    pub package: &'static str,
    pub version: &'static str,
    pub pins: &'static [Pin],
}

/// One platform's library inside a wheel.
pub struct Pin {
    pub platform: &'static str,
    pub wheel_tag: &'static str,
    pub entry: &'static str,
    pub size: u64,
    pub sha256: &'static str,
}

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
    package: "litert-lm-api",
    version: "0.18.1",
    pins: &[
        Pin {
            platform: "linux-x86_64",
            wheel_tag: "manylinux_2_27_x86_64",
            entry: "litert_lm/liblitert-lm.so",
            size: 131_785_976,
            sha256: "b837c18cc98920ea0f979c454795dcabb6c1f132b9b4a4a309243e67d62e94b9",
        },
        Pin {
            platform: "linux-arm64",
            wheel_tag: "manylinux_2_27_aarch64",
            entry: "litert_lm/liblitert-lm.so",
            size: 133_496_240,
            sha256: "9a2ad189678a4c2148eb498ac4785272cb37f96dc07a3a6019553963b363c00c",
        },
        Pin {
            platform: "android-arm64",
            wheel_tag: "android_23_arm64_v8a",
            entry: "litert_lm/liblitert-lm.so",
            size: 39_860_448,
            sha256: "704b891fe25e9a526af717682e33b8f6310355be9e566821e2530499bffb1cc9",
        },
        Pin {
            platform: "android-x86_64",
            wheel_tag: "android_23_x86_64",
            entry: "litert_lm/liblitert-lm.so",
            size: 44_419_920,
            sha256: "0ee82be5fa62e57975f4ab974cce24d7b5a8b8fcaf820ee040ed93c667a72479",
        },
        Pin {
            platform: "macos-arm64",
            wheel_tag: "macosx_12_0_arm64",
            entry: "litert_lm/liblitert-lm.dylib",
            size: 65_705_728,
            sha256: "0fe24cbfedaac826116b7ddfd8cfa0d523bcd4044fe1a4828c245b5c3f4eadaf",
        },
        Pin {
            platform: "windows-x86_64",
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
    package: "onnxruntime",
    version: "1.32.0",
    pins: &[
        Pin {
            platform: "linux-x86_64",
            wheel_tag: "manylinux_2_28_x86_64",
            entry: "onnxruntime/capi/libonnxruntime.so.1.32.0",
            size: 34_824_680,
            sha256: "6c1585d1bbf45b0712ea4a21b705c5fcb4ba04ff2e30f1fbf81a49faf658638f",
        },
        Pin {
            platform: "linux-arm64",
            wheel_tag: "manylinux_2_28_aarch64",
            entry: "onnxruntime/capi/libonnxruntime.so.1.32.0",
            size: 27_165_936,
            sha256: "49852228a93995158b2a813d4df487d47a1b76b0eaa894507ef49e91b6d7954a",
        },
        Pin {
            platform: "macos-arm64",
            wheel_tag: "macosx_14_0_arm64",
            entry: "onnxruntime/capi/libonnxruntime.1.32.0.dylib",
            size: 35_272_344,
            sha256: "fa585fabbea65b823b9a8f7e27d46aee3989d1be7e36b528203d3a1fd613aae7",
        },
        Pin {
            platform: "windows-x86_64",
            wheel_tag: "win_amd64",
            entry: "onnxruntime/capi/onnxruntime.dll",
            size: 22_668_640,
            sha256: "443c0065fcdba17618ddef05050308f4b471893c5c7da0337d6957c9073ad8a7",
        },
    ],
};

/// This binary's platform, as `--platform` spells it.
pub fn host_platform() -> String {
    platform_name(std::env::consts::OS, std::env::consts::ARCH)
}

/// How `--platform` spells a system and an architecture, which are given as `std::env::consts` spells them.
pub fn platform_name(os: &str, arch: &str) -> String {
    let arch = match arch {
        "aarch64" => "arm64",
        "arm" => "armv7",
        other => other,
    };
    format!("{os}-{arch}")
}

/// Whether a file is one of the pinned TFLite libraries, going by its name and size.
pub fn is_default_library(path: &Path) -> bool {
    TFLITE.pins.iter().any(|pin| path.ends_with(pin.file_name()) && pin.has_size_of(path))
}

impl Product {
    /// The runtime that runs this kind of model.
    pub fn of(kind: crate::cases::ModelKind) -> &'static Self {
        if kind == crate::cases::ModelKind::Onnx { &ONNX_RUNTIME } else { &TFLITE }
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

    pub fn cache_path(&self, pin: &Pin) -> Option<PathBuf> {
        let release = format!("{}-{}", self.package, self.version);
        Some(crate::util::files::cache_folder()?.join(release).join(pin.platform).join(pin.file_name()))
    }

    /// The library's path in the cache, if it has been fetched.
    pub fn cached(&self, pin: &Pin) -> Option<PathBuf> {
        self.cache_path(pin).filter(|path| pin.has_size_of(path))
    }
}

impl Pin {
    pub fn file_name(&self) -> &'static str {
        self.entry.rsplit('/').next().unwrap_or(self.entry)
    }

    /// Only the size is compared, because hashing the library on every run would take longer than most suites do.
    pub fn has_size_of(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|metadata| metadata.len() == self.size)
    }
}
