//! `runner coverage`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::cli::command::Tool;
use crate::config::values::{Switch, heading};
use crate::config::{CasesConfig, FetchConfig, Flag, InputPath, LimitsConfig, Side, flags_of};
use crate::coverage::{Coverage, probe};
use crate::outcome::ExitStatus;
use crate::report::{Joined, Repeats};
use crate::runtime::{Product, TFLITE};
use crate::suite::generated::{Wanted, generated_suites};
use crate::suite::{ModelKind, model_files, open_all};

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
    /// A device's results, to say which of a model's ops failed there or were never tested; may be repeated
    #[arg(long, value_name = "FILE", help_heading = heading::CASES)]
    results: Vec<InputPath>,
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
        (self.probes() && self.side.uses_default_runtime()).then_some((&TFLITE, self.fetch.offline))
    }

    fn execute(&self) -> Result<ExitStatus> {
        let (drawn, stored): (Vec<_>, Vec<_>) =
            self.cases.paths()?.into_iter().partition(|path| path.as_os_str() == GENERATED && !path.exists());
        let drawn = (!drawn.is_empty()).then(|| generated_suites(&Wanted::default())).transpose()?;
        let limits = self.limits.limits();
        let holds_suites =
            |path: &PathBuf| path.is_dir() && open_all(std::slice::from_ref(path), limits).is_ok();
        let (bare, stored): (Vec<_>, Vec<_>) =
            stored.into_iter().partition(|path| !model_files(path).is_empty() && !holds_suites(path));
        let files = Vec::from_iter(bare.iter().flat_map(|path| model_files(path)));
        let stored = (!stored.is_empty()).then(|| open_all(&stored, limits)).transpose()?;
        let suites = [drawn, stored].iter().flatten().flat_map(|suites| suites.iter().cloned()).collect();
        let mut coverage = Coverage::of(&suites, &files, limits)?;
        if !self.results.is_empty() {
            ensure!(!files.is_empty(), "--results says how a model's ops have fared; name a model");
            let joined = Joined::read(&super::resolved(&self.results), Repeats::SideBySide)?;
            joined.problems.iter().for_each(|problem| log::warn!("{}", problem.text));
            coverage.model_ops.compare_with(&Vec::from_iter(joined.rows.iter().map(|row| &row.case)))?;
        }
        if self.probes() {
            let found = self.side.backend(ModelKind::Tflite, self.fetch.offline).and_then(probe);
            coverage.compare_with(
                found.context("cannot ask the runtime for its ops (--probe=false does without)")?,
            );
        }
        let printed = crate::cli::print(&match self.format {
            Format::Text => coverage.to_text(),
            Format::Json => coverage.to_json()?,
        })?;
        Ok(match coverage.model_ops.status() {
            ExitStatus::Green if coverage.read_every_case() => printed,
            ExitStatus::Green => ExitStatus::Incomplete,
            other => other,
        })
    }
}

impl CoverageArgs {
    /// With a device's results, this machine's runtime does not matter.
    fn probes(&self) -> bool {
        self.probe && self.results.is_empty()
    }
}
