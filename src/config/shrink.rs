//! What is done with failures once they have their verdicts.

use std::time::Duration;

use clap::Args;
use serde::Serialize;

use super::OutputPath;
use super::values::{Parsed, duration, heading, keeping_text};

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::OUTPUT)]
pub struct ShrinkConfig {
    /// Write one shrunk case for each cause of failure; in `diff`, one for each finding
    #[arg(long = "save_failures", value_name = "ZIP")]
    pub save_failures: Option<OutputPath>,
    /// How long shrinking may take in all; 0 turns it off
    #[arg(long = "shrink_time", value_name = "TIME", default_value = "2m", value_parser = keeping_text(duration), hide_short_help = true)]
    shrink_time: Parsed<Duration>,
}

impl ShrinkConfig {
    pub fn time(&self) -> Duration {
        self.shrink_time.value
    }
}
