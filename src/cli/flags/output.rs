use std::io::{BufWriter, IsTerminal, stdout};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::{Switch, heading};
use crate::report::{Gtest, GtestStyle, Jsonl, Ordered, Pretty, Reporter};
use crate::run::SessionOptions;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Pretty,
    Gtest,
    Jsonl,
}

#[derive(Args)]
#[command(next_help_heading = heading::OUTPUT)]
pub struct OutputFlags {
    /// Standard output's format [default: pretty on a terminal, and gtest elsewhere]
    #[arg(long)]
    format: Option<Format>,
    /// Also write the events to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Continue the run in the results file
    #[arg(long, switch = false)]
    resume: bool,
    /// yes, no or auto; auto honours NO_COLOR
    #[arg(
        long = "gtest_color",
        env = "GTEST_COLOR",
        value_name = "WHEN",
        default_value = "auto",
        hide_short_help = true
    )]
    gtest_color: String,
    /// Print each test's time
    #[arg(long = "gtest_print_time", env = "GTEST_PRINT_TIME", switch = true, hide_short_help = true)]
    gtest_print_time: bool,
    /// Print only the tests that fail
    #[arg(long = "gtest_brief", env = "GTEST_BRIEF", switch = false, hide_short_help = true)]
    gtest_brief: bool,
    /// Flush each case_start before its case begins, for a program that watches the events
    #[arg(long = "announce_starts", switch = false, hide = true)]
    announce_starts: bool,
}

impl OutputFlags {
    /// The part of a session's options that says where events go.
    pub fn session_options(&self) -> Result<SessionOptions> {
        ensure!(
            self.results.is_some() || !self.resume,
            "--resume needs --results=FILE, the file to continue"
        );
        Ok(SessionOptions {
            reporters: vec![self.standard_output()],
            results: self.results.clone(),
            resume: self.resume,
            announce_starts: self.announce_starts,
            ..SessionOptions::default()
        })
    }

    fn standard_output(&self) -> Box<dyn Reporter> {
        let is_terminal = stdout().is_terminal();
        let colour = match self.gtest_color.to_lowercase().as_str() {
            "auto" => {
                is_terminal
                    && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                    && console::colors_enabled()
            }
            choice => ["yes", "true", "t", "1"].contains(&choice),
        };
        let out = BufWriter::with_capacity(1 << 16, stdout());
        let style = GtestStyle { colour, print_time: self.gtest_print_time, brief: self.gtest_brief };
        match self.format.unwrap_or(if is_terminal { Format::Pretty } else { Format::Gtest }) {
            Format::Pretty => Box::new(Ordered::new(Pretty::new(out, colour))),
            Format::Gtest => Box::new(Ordered::new(Gtest::new(out, style))),
            Format::Jsonl => Box::new(Jsonl::new(out)),
        }
    }
}
