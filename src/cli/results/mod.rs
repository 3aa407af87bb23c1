//! The results subcommands.

use anyhow::Result;
use clap::Subcommand;

use super::Given;
use crate::outcome::ExitStatus;

#[derive(Subcommand)]
pub enum ResultsCommand {}

impl ResultsCommand {
    pub fn execute(self, _given: &Given) -> Result<ExitStatus> {
        match self {}
    }
}
