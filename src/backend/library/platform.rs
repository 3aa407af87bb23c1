//! The kind of machine that a library must suit.

use std::env::consts::{ARCH, OS};

use super::diagnose::cpu;

pub struct Platform {
    /// As `--platform` spells it.
    pub name: String,
    cpu_features: Vec<String>,
}

impl Platform {
    /// `os` and `arch` are spelt as in `std::env::consts`.
    pub fn new(os: &str, arch: &str, cpu_features: Vec<String>) -> Self {
        let arch = match arch {
            "aarch64" => "arm64",
            "arm" => "armv7",
            other => other,
        };
        Self { name: format!("{os}-{arch}"), cpu_features }
    }

    /// The one that this binary runs on.
    pub fn here() -> Self {
        Self::new(OS, ARCH, cpu::features())
    }

    pub(super) fn has_all(&self, features: &[&str]) -> bool {
        features.iter().all(|wanted| self.cpu_features.iter().any(|feature| feature == wanted))
    }
}
