//! The flags of `runner coverage`.

use std::convert::Infallible;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::{Coverage, probe};
use crate::backend::library::{Product, TFLITE};
use crate::cases::generated::{Wanted, generated_suites};
use crate::cases::{ModelKind, model_files, open_all};
use crate::cli::tool::Tool;
use crate::config::values::{Switch, heading};
use crate::config::{CasesConfig, FetchConfig, Flag, LimitsConfig, Side, flags_of};
use crate::outcome::ExitStatus;

/// In place of a path, this word stands for the cases of `runner conformance`.
const GENERATED: &str = "conformance";

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Format {
    Text,
    Json,
}

#[derive(Args, Serialize)]
pub struct CoverageArgs {
    #[command(flatten)]
    #[serde(flatten)]
    cases: CasesConfig,
    #[command(flatten)]
    #[serde(flatten)]
    side: Side,
    #[command(flatten)]
    #[serde(flatten)]
    limits: LimitsConfig,
    #[command(flatten)]
    #[serde(flatten)]
    fetch: FetchConfig,
    /// Always refused, so that a script which still has it is told what to run.
    #[arg(long, value_name = "FILE", hide = true, value_parser = refuse_results)]
    #[serde(skip)]
    results: Option<Infallible>,
    /// Ask the runtime which ops it has; `=false` needs no runtime
    #[arg(long, switch = true, help_heading = heading::OUTPUT)]
    probe: bool,
    /// Standard output's format
    #[arg(long, default_value = "text", help_heading = heading::OUTPUT)]
    format: Format,
}

impl Tool for CoverageArgs {
    fn subcommands(&self) -> &'static [&'static str] {
        &["coverage"]
    }

    fn flags(&self) -> Vec<Flag> {
        flags_of(self)
    }

    fn default_runtime(&self) -> Option<(&'static Product, bool)> {
        (self.probe && self.side.uses_default_runtime()).then_some((&TFLITE, self.fetch.offline))
    }

    fn execute(&self) -> Result<ExitStatus> {
        let (drawn, stored): (Vec<_>, Vec<_>) =
            self.cases.paths()?.into_iter().partition(|path| path.as_os_str() == GENERATED && !path.exists());
        let drawn = (!drawn.is_empty()).then(|| generated_suites(&Wanted::default()));
        let limits = self.limits.limits();
        let holds_suites =
            |path: &PathBuf| path.is_dir() && open_all(std::slice::from_ref(path), limits).is_ok();
        let (bare, stored): (Vec<_>, Vec<_>) =
            stored.into_iter().partition(|path| !model_files(path).is_empty() && !holds_suites(path));
        let files = Vec::from_iter(bare.iter().flat_map(|path| model_files(path)));
        let stored = (!stored.is_empty()).then(|| open_all(&stored, limits)).transpose()?;
        let suites = [drawn, stored].iter().flatten().flat_map(|suites| suites.iter().cloned()).collect();
        let mut coverage = Coverage::of(&suites, &files, limits)?;
        if self.probe {
            let found = self.side.backend(ModelKind::Tflite, self.fetch.offline).and_then(probe);
            coverage.compare_with(
                found.context("cannot ask the runtime for its ops (--probe=false does without)")?,
            );
        }
        let printed = crate::cli::print(&match self.format {
            Format::Text => coverage.to_text(),
            Format::Json => coverage.to_json()?,
        })?;
        Ok(if coverage.read_every_case() { printed } else { ExitStatus::Incomplete })
    }
}

fn refuse_results(_file: &str) -> Result<Infallible> {
    bail!(
        "the results of other models cannot say whether this one is right; test the model itself with \
         `runner MODEL`, or on a phone with \
         `runner adb MODEL`"
    )
}
