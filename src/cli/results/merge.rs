//! `runner merge`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::cli::tool::Tool;
use crate::config::{Flag, FlagValue, InputPath, OutputPath, flags_of};
use crate::outcome::ExitStatus;
use crate::report::{Event, Joined, Repeats, parse_results};
use crate::util::text;

#[derive(Args, Serialize)]
pub struct MergeArgs {
    /// Results files, merged ones too
    #[arg(value_name = "FILE", required = true)]
    files: Vec<InputPath>,
    /// The results file to write; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    output: OutputPath,
}

impl Tool for MergeArgs {
    fn subcommands(&self) -> &'static [&'static str] {
        &["merge"]
    }

    fn flags(&self) -> Vec<Flag> {
        flags_of(self)
    }

    /// A merged file may be merged into itself, to add a late shard. It keeps all that it held.
    fn files(&self) -> Vec<Flag> {
        let is_output =
            |file: &InputPath| same_file::is_same_file(file.resolved(), &self.output.0).unwrap_or(false);
        let is_input = self.output.0.is_file()
            && self.files.iter().filter(|file| file.resolved().is_file()).any(is_output);
        let mut flags = self.flags();
        if is_input && is_merged(&self.output.0) {
            flags.retain(|flag| !matches!(flag.value, FlagValue::Output(_)));
        }
        flags
    }

    fn execute(&self) -> Result<ExitStatus> {
        let joined = Joined::read(&super::resolved(&self.files), Repeats::Doubled)?;
        let delivered = super::write_documents(&joined, &[(&self.output, Joined::write_merged)])?;
        Ok(if joined.status == ExitStatus::Green { delivered } else { joined.status })
    }
}

fn is_merged(path: &std::path::Path) -> bool {
    let first = text::open(path).ok().and_then(|text| parse_results(text).next());
    matches!(first, Some(Ok(Event::RunStart(start))) if !start.parts.is_empty())
}
