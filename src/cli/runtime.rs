//! `runner runtime fetch` and `runner runtime info`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use super::flags::SideFlags;
use crate::exec::{self, ExecOptions, Workload};
use crate::outcome::ExitStatus;
use crate::runtime::{TFLITE, fetch, host_platform};
use crate::util::files::write_atomically;
use crate::util::text::printable;

#[derive(Subcommand)]
pub enum RuntimeCommand {
    /// Download the default library, check its SHA-256, and print its path
    Fetch {
        /// linux-x86_64, linux-arm64, android-arm64, android-x86_64, macos-arm64 or windows-x86_64 [default: this one]
        #[arg(long)]
        platform: Option<String>,
        /// Also copy it into this folder, and print that path
        #[arg(long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
    /// Load the library that a run would use, and describe it
    Info(SideFlags),
}

impl RuntimeCommand {
    pub fn execute(self, _given: &super::Given) -> Result<ExitStatus> {
        match self {
            Self::Fetch { platform, output } => {
                let mut path = fetch(&TFLITE, &platform.unwrap_or_else(host_platform))?;
                if let Some(folder) = output {
                    let mut cached = std::fs::File::open(&path)?;
                    path = folder.join(path.file_name().unwrap_or_default());
                    write_atomically(&path, |copy| Ok(std::io::copy(&mut cached, copy).map(drop)?))?;
                }
                super::print(&format!("{}\n", path.display()))
            }
            Self::Info(side) => {
                let options = ExecOptions {
                    isolate: true,
                    timeout: std::time::Duration::from_secs(30),
                    ..ExecOptions::IN_PROCESS
                };
                let executor = exec::start(side.backend()?, Workload::new([].into()), options)?;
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
