//! The subcommands that read results or suites, and run no case.

mod coverage;
mod merge;
mod report;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::Subcommand;

use super::Given;
use crate::outcome::ExitStatus;
use crate::report::Joined;
use crate::util::files::write_atomically;
use crate::util::text::printable;

#[derive(Subcommand)]
pub enum ResultsCommand {
    /// Join the results of shards or devices, and fail if any is missing, doubled or incomplete
    Merge(merge::MergeArgs),
    /// Turn results into a web page, JUnit XML, CSV or Markdown
    Report(report::ReportArgs),
    /// Show which ops, versions and types the suites exercise, and which no case reaches
    Coverage(Box<coverage::CoverageArgs>),
}

impl ResultsCommand {
    pub fn execute(self, _given: &Given) -> Result<ExitStatus> {
        match self {
            Self::Merge(arguments) => arguments.execute(),
            Self::Report(arguments) => arguments.execute(),
            Self::Coverage(arguments) => arguments.execute(),
        }
    }
}

type Writer = fn(&Joined, &mut dyn Write) -> Result<()>;

fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

/// Writes each document, and then the summary, unless a document has gone to standard output.
fn deliver(joined: &Joined, documents: &[(&Path, Writer)]) -> Result<ExitStatus> {
    let mut printed = Vec::new();
    for (path, write) in documents {
        if is_standard_output(path) {
            write(joined, &mut printed)?;
        } else {
            write_atomically(path, |file| write(joined, file))?;
        }
    }
    if printed.is_empty() {
        for problem in &joined.problems {
            writeln!(printed, "{}", printable(&problem.text))?;
        }
        writeln!(printed, "{}: {}", joined.word(), joined.totals())?;
    }
    super::print(&String::from_utf8_lossy(&printed))
}
