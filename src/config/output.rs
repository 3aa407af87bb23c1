//! Where a run's events go.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, IsTerminal, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::values::{Switch, heading};
use super::{Flag, FlagValue, OutputPath};
use crate::report::documents::JunitFile;
use crate::report::{Gtest, GtestStyle, Jsonl, Ordered, Pretty, Progress, Reporter};

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Format {
    Pretty,
    Gtest,
    Jsonl,
}

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::OUTPUT)]
pub struct OutputConfig {
    /// Standard output's format [default: pretty; off a terminal, gtest for stored suites or with any GoogleTest flag]
    #[arg(long)]
    format: Option<Format>,
    /// Also write the events to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub results: Option<OutputPath>,
    /// Continue the run in the results file
    #[arg(long, switch = false)]
    pub resume: bool,
    /// Also write JUnit XML, to a file or into a folder that ends in a slash [env: XML_OUTPUT_FILE]
    #[arg(long = "gtest_output", env = "GTEST_OUTPUT", value_name = "xml:PATH")]
    gtest_output: Option<String>,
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
    pub announce_starts: bool,
    /// Print as JSON what the run would test on this machine, and run nothing; a host asks its devices this
    #[arg(long, switch = false, hide = true)]
    pub describe: bool,
}

impl OutputConfig {
    /// The results file, if the run continues it.
    pub fn resumed(&self) -> Option<&OutputPath> {
        self.results.as_ref().filter(|_| self.resume)
    }

    /// The writers of standard output and of the XML. With `is_for_scheduler`, a program may be reading each test's line.
    pub fn reporters(&self, is_for_scheduler: bool) -> Result<Vec<Box<dyn Reporter>>> {
        let is_terminal = stdout().is_terminal();
        let format = self.format.unwrap_or(if is_for_scheduler && !is_terminal {
            Format::Gtest
        } else {
            Format::Pretty
        });
        let mut reporters = vec![self.standard_output(format, is_terminal)];
        if format == Format::Pretty && !is_terminal {
            reporters.push(Box::new(Progress::new()));
        }
        if let Some(path) = self.junit_path()? {
            let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            reporters.push(Box::new(JunitFile::create(if is_folder {
                claim_name_in(&path)?
            } else {
                path
            })?));
        }
        Ok(reporters)
    }

    /// The XML's path as an output, which `--gtest_output` hides behind its prefix.
    pub(super) fn junit_flag(&self) -> Vec<Flag> {
        let path = self.junit_path().ok().flatten();
        Vec::from_iter(path.map(|path| Flag { name: None, value: FlagValue::Output(path.into()) }))
    }

    fn junit_path(&self) -> Result<Option<PathBuf>> {
        let Some(output) = self.gtest_output.as_deref().filter(|output| !output.is_empty()) else {
            return Ok(std::env::var_os("XML_OUTPUT_FILE")
                .filter(|path| !path.is_empty())
                .map(PathBuf::from));
        };
        let (format, path) = output.split_once(':').unwrap_or((output, ""));
        ensure!(format == "xml", "--gtest_output={output} is not xml:PATH; for JSON, use --results=FILE");
        Ok(Some(if path.is_empty() { "test_detail.xml" } else { path }.into()))
    }

    fn standard_output(&self, format: Format, is_terminal: bool) -> Box<dyn Reporter> {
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
        match format {
            Format::Pretty => Box::new(Ordered::new(Pretty::new(out, colour))),
            Format::Gtest => Box::new(Ordered::new(Gtest::new(out, style))),
            Format::Jsonl => Box::new(Jsonl::new(out)),
        }
    }
}

/// `runner.xml`, `runner_1.xml` and so on. The file is created here, since shards may be racing for a name.
fn claim_name_in(folder: &Path) -> Result<PathBuf> {
    let cannot = || format!("cannot write the XML into {}", folder.display());
    std::fs::create_dir_all(folder).with_context(cannot)?;
    let mut path = folder.join("runner.xml");
    for number in 1.. {
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                path.set_file_name(format!("runner_{number}.xml"))
            }
            created => return created.map(|_| path).with_context(cannot),
        }
    }
    Ok(path)
}
