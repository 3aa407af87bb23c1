//! The subcommands that read results or suites, and run no case.

mod coverage;
mod merge;
mod report;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
pub use coverage::CoverageArgs;
pub use merge::MergeArgs;
pub use report::ReportArgs;

use crate::config::{InputPath, OutputPath};
use crate::outcome::ExitStatus;
use crate::report::Joined;
use crate::report::text::warning_lines;
use crate::util::files::write_atomically;
use crate::util::text::printable;

type Writer = fn(&Joined, &mut dyn Write) -> Result<()>;

fn resolved(files: &[InputPath]) -> Vec<PathBuf> {
    files.iter().map(InputPath::resolved).collect()
}

/// Writes each document, and then the summary, unless a document has gone to standard output.
fn write_documents(joined: &Joined, documents: &[(&OutputPath, Writer)]) -> Result<ExitStatus> {
    let mut printed = Vec::new();
    for (path, write) in documents {
        if path.is_standard_output() {
            write(joined, &mut printed)?;
        } else {
            write_atomically(&path.0, |file| write(joined, file))?;
        }
    }
    if printed.is_empty() {
        warning_lines(&joined.end.warnings).iter().try_for_each(|line| writeln!(printed, "{line}"))?;
        for problem in &joined.problems {
            writeln!(printed, "{}", printable(&problem.text))?;
        }
        for (column, gaps) in joined.columns.iter().zip(joined.gaps()).filter(|(_, gaps)| !gaps.is_empty()) {
            writeln!(printed, "not tested on {}: {}", printable(&column.label), gaps.words())?;
        }
        writeln!(printed, "{}", joined.headline())?;
    }
    super::print(&String::from_utf8_lossy(&printed))
}
