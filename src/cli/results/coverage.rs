//! `runner coverage`.

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::cli::command::Tool;
use crate::config::values::{Switch, heading};
use crate::config::{CasesConfig, FetchConfig, Flag, LimitsConfig, Side, flags_of};
use crate::coverage::{Coverage, probe};
use crate::outcome::ExitStatus;
use crate::runtime::{Product, TFLITE};
use crate::suite::{ModelKind, open_all};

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
        let suites = open_all(&self.cases.paths()?, self.limits.limits())?;
        let mut coverage = Coverage::of(&suites)?;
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
