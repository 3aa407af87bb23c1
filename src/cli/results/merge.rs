use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::outcome::ExitStatus;
use crate::report::{Joined, Repeats};

#[derive(Args)]
pub struct MergeArgs {
    /// Results files, merged ones too
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The results file to write; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

impl MergeArgs {
    pub fn execute(&self) -> Result<ExitStatus> {
        let joined = Joined::read(&self.files, Repeats::Doubled)?;
        let delivered = super::deliver(&joined, &[(&self.output, Joined::write_merged)])?;
        Ok(if joined.status == ExitStatus::Green { delivered } else { joined.status })
    }
}
