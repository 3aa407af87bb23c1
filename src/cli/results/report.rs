use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::Writer;
use crate::outcome::ExitStatus;
use crate::report::documents::{write_csv, write_html, write_junit, write_markdown};
use crate::report::{Joined, Repeats};

#[derive(Args)]
#[command(after_help = "A FILE of `-` is standard output. With no format, Markdown goes there.")]
pub struct ReportArgs {
    /// Results files: shards, devices or configurations
    #[arg(value_name = "RESULTS", required = true)]
    files: Vec<PathBuf>,
    /// Write one web page, which opens offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a row for each result
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write a short summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

impl ReportArgs {
    /// Green once the documents are written, whatever they tell.
    pub fn execute(&self) -> Result<ExitStatus> {
        let formats: [(_, Writer); 4] = [
            (&self.html, write_html),
            (&self.junit, write_junit),
            (&self.csv, write_csv),
            (&self.markdown, write_markdown),
        ];
        let mut documents: Vec<(&Path, Writer)> = Vec::new();
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        for (path, write) in formats.into_iter().filter_map(|(path, write)| Some((path.as_deref()?, write))) {
            let mut taken =
                self.files.iter().map(PathBuf::as_path).chain(documents.iter().map(|(path, _)| *path));
            ensure!(
                taken.all(|other| real(other) != real(path)),
                "{} is named twice, and would be overwritten; give each document a file of its own",
                path.display()
            );
            documents.push((path, write));
        }
        if documents.is_empty() {
            documents.push((Path::new("-"), write_markdown));
        }
        super::deliver(&Joined::read(&self.files, Repeats::SideBySide)?, &documents)
    }
}
