//! The subcommands that read results files.

mod merge;
mod report;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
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
        summary_lines(joined).iter().try_for_each(|line| writeln!(printed, "{}", printable(line)))?;
    }
    super::print(&String::from_utf8_lossy(&printed))
}

fn summary_lines(joined: &Joined) -> Vec<String> {
    let mut lines = warning_lines(&joined.end.warnings);
    lines.extend(joined.problems.iter().map(|problem| problem.text.clone()));
    for ((column, gaps), loosened) in joined.columns.iter().zip(joined.gaps()).zip(joined.loosened()) {
        let label = &column.label;
        lines.extend((!gaps.is_empty()).then(|| format!("not tested on {label}: {}", gaps.words())));
        lines.extend((!loosened.is_empty()).then(|| format!("loosened on {label}: {}", loosened.join("; "))));
    }
    lines.extend(joined.baseline_check().into_iter().flat_map(|check| check.caveats));
    lines.push(joined.title());
    lines
}
