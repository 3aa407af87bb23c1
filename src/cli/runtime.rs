//! `runner runtime fetch` and `runner runtime info`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Subcommand, ValueEnum};

use super::Given;
use super::flags::{OnnxFlags, SideFlags};
use crate::exec::{self, ExecOptions, Workload};
use crate::outcome::ExitStatus;
use crate::runtime::{ONNX_RUNTIME, TFLITE, fetch, host_platform};
use crate::suite::ModelKind;
use crate::util::files::write_atomically;
use crate::util::text::printable;

#[derive(Subcommand)]
pub enum RuntimeCommand {
    /// Download the default library, check its SHA-256, and print its path
    Fetch {
        /// Which runtime
        #[arg(default_value = "tflite")]
        which: Which,
        /// linux-x86_64, linux-arm64, android-arm64, android-x86_64, macos-arm64 or windows-x86_64 [default: this one]
        #[arg(long)]
        platform: Option<String>,
        /// Also copy it into this folder, and print that path
        #[arg(long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
    /// Load the library that a run would use, and describe it
    Info {
        /// Which runtime
        #[arg(default_value = "tflite")]
        which: Which,
        #[command(flatten)]
        side: Box<SideFlags>,
        #[command(flatten)]
        onnx: OnnxFlags,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Which {
    Tflite,
    Onnx,
}

impl RuntimeCommand {
    pub fn execute(self, given: &Given) -> Result<ExitStatus> {
        match self {
            Self::Fetch { which, platform, output } => {
                let product = if which == Which::Onnx { &ONNX_RUNTIME } else { &TFLITE };
                let mut path = fetch(product, &platform.unwrap_or_else(host_platform))?;
                if let Some(folder) = output {
                    let mut cached = std::fs::File::open(&path)?;
                    path = folder.join(path.file_name().unwrap_or_default());
                    write_atomically(&path, |copy| Ok(std::io::copy(&mut cached, copy).map(drop)?))?;
                }
                super::print(&format!("{}\n", path.display()))
            }
            Self::Info { which, side, onnx } => {
                let kind = if which == Which::Onnx { ModelKind::Onnx } else { ModelKind::Tflite };
                let options = ExecOptions {
                    isolate: true,
                    timeout: std::time::Duration::from_secs(30),
                    ..ExecOptions::IN_PROCESS
                };
                let executor =
                    exec::start(onnx.backend_for(kind, &side, given)?, Workload::new([].into()), options)?;
                let info = executor.info();
                let delegate = info.delegate.as_deref().unwrap_or("none");
                let fields = [
                    ("path", info.path.as_str()),
                    ("version", &info.version),
                    ("kernels", &info.kernels),
                    ("delegate", delegate),
                ];
                super::print(&fields.map(|(name, value)| format!("{name}: {}\n", printable(value))).concat())
            }
        }
    }
}
