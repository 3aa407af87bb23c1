//! `runner runtime fetch` and `runner runtime info`.

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use serde::Serialize;

use super::tool::Tool;
use crate::backend::library::{Platform, Product, fetch};
use crate::cases::ModelKind;
use crate::config::{FetchConfig, Flag, OutputPath, Side, flags_of};
use crate::outcome::ExitStatus;
use crate::util::files::write_atomically;
use crate::util::text::printable;
use crate::worker::{self, ExecOptions};

#[derive(Subcommand)]
pub enum RuntimeCommand {
    /// Download the default library, check its SHA-256, and print its path
    Fetch(FetchArgs),
    /// Load the library that a run would use, and describe it
    Info(Box<InfoArgs>),
}

#[derive(Args, Serialize)]
pub struct FetchArgs {
    /// Which runtime
    #[arg(default_value = "tflite")]
    which: Which,
    /// linux-x86_64, linux-arm64, linux-arm64-v8.0 (a Cortex-A53 or A72), android-arm64, android-x86_64, macos-arm64 or windows-x86_64 [default: this one]
    #[arg(long)]
    platform: Option<String>,
    /// Also copy it into this folder, and print that path
    #[arg(long, value_name = "DIR")]
    output: Option<OutputPath>,
}

#[derive(Args, Serialize)]
pub struct InfoArgs {
    /// Which runtime
    #[arg(default_value = "tflite")]
    which: Which,
    #[command(flatten)]
    #[serde(flatten)]
    side: Side,
    #[command(flatten)]
    #[serde(flatten)]
    fetch: FetchConfig,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Which {
    Tflite,
    Onnx,
}

impl Which {
    fn kind(self) -> ModelKind {
        match self {
            Self::Tflite => ModelKind::Tflite,
            Self::Onnx => ModelKind::Onnx,
        }
    }
}

impl Tool for FetchArgs {
    fn subcommands(&self) -> &'static [&'static str] {
        &["runtime", "fetch"]
    }

    fn flags(&self) -> Vec<Flag> {
        flags_of(self)
    }

    fn execute(&self) -> Result<ExitStatus> {
        let product = Product::of(self.which.kind());
        let pin = match &self.platform {
            Some(platform) => product.pin(platform)?,
            None => product.pin_for(&Platform::here())?,
        };
        let mut path = fetch(product, pin)?;
        if let Some(folder) = &self.output {
            let mut cached = std::fs::File::open(&path)?;
            path = folder.0.join(path.file_name().unwrap_or_default());
            write_atomically(&path, |copy| Ok(std::io::copy(&mut cached, copy).map(drop)?))?;
        }
        super::print(&format!("{}\n", path.display()))
    }
}

impl Tool for InfoArgs {
    fn subcommands(&self) -> &'static [&'static str] {
        &["runtime", "info"]
    }

    fn flags(&self) -> Vec<Flag> {
        flags_of(self)
    }

    fn default_runtime(&self) -> Option<(&'static Product, bool)> {
        self.side.uses_default_runtime().then(|| (Product::of(self.which.kind()), self.fetch.offline))
    }

    fn execute(&self) -> Result<ExitStatus> {
        let backend = self.side.backend(self.which.kind(), self.fetch.offline)?;
        let executor = worker::start(backend, [].into(), &ExecOptions::default())?;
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
