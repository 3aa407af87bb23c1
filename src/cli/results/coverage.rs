use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use crate::cli::flags::{CaseFlags, SideFlags, Switch, heading};
use crate::coverage::{Coverage, probe};
use crate::outcome::ExitStatus;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Args)]
pub struct CoverageArgs {
    #[command(flatten)]
    cases: CaseFlags,
    #[command(flatten)]
    side: SideFlags,
    /// Ask the runtime which ops it has; `=false` needs no runtime
    #[arg(long, switch = true, help_heading = heading::OUTPUT)]
    probe: bool,
    /// Standard output's format
    #[arg(long, default_value = "text", help_heading = heading::OUTPUT)]
    format: Format,
}

impl CoverageArgs {
    pub fn execute(&self) -> Result<ExitStatus> {
        let suites = self.cases.open()?;
        let mut coverage = Coverage::of(&suites)?;
        if self.probe {
            let found = self.side.backend().and_then(probe);
            coverage.compare_with(
                found.context("cannot ask the runtime for its ops (--probe=false does without)")?,
            );
        }
        let printed = crate::cli::print(&match self.format {
            Format::Text => coverage.to_text(),
            Format::Json => coverage.to_json()?,
        })?;
        Ok(if coverage.is_whole() { printed } else { ExitStatus::Incomplete })
    }
}
