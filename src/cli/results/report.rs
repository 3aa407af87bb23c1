//! `runner report`.

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Serialize;

use super::Writer;
use crate::cli::tool::Tool;
use crate::config::{Flag, InputPath, OutputPath, flags_of};
use crate::outcome::ExitStatus;
use crate::report::documents::{
    write_csv, write_html, write_junit, write_markdown, write_sheet_as_csv, write_sheet_as_markdown,
};
use crate::report::{Joined, Repeats};

#[derive(Args, Serialize)]
#[command(after_help = "A FILE of `-` is standard output. With no format, Markdown goes there.")]
pub struct ReportArgs {
    /// Results files: shards, devices or configurations
    #[arg(value_name = "RESULTS", required = true)]
    files: Vec<InputPath>,
    /// Write one web page, which opens offline
    #[arg(long, value_name = "FILE")]
    html: Option<OutputPath>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<OutputPath>,
    /// Write a row for each result
    #[arg(long, value_name = "FILE")]
    csv: Option<OutputPath>,
    /// Write a short summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<OutputPath>,
    /// Write which ops and types are supported, and how accurately, as .md or .csv
    #[arg(long, value_name = "FILE")]
    sheet: Option<OutputPath>,
}

impl Tool for ReportArgs {
    fn subcommands(&self) -> &'static [&'static str] {
        &["report"]
    }

    fn flags(&self) -> Vec<Flag> {
        flags_of(self)
    }

    /// The status is green once the documents are written, even if they report failures.
    fn execute(&self) -> Result<ExitStatus> {
        let formats: [(_, Writer); 5] = [
            (&self.html, write_html),
            (&self.junit, write_junit),
            (&self.csv, write_csv),
            (&self.markdown, write_markdown),
            (&self.sheet, self.sheet.as_ref().map_or(Ok(write_sheet_as_markdown as Writer), sheet_writer)?),
        ];
        let mut documents =
            Vec::from_iter(formats.into_iter().filter_map(|(path, write)| Some((path.as_ref()?, write))));
        let printed = documents.iter().filter(|(path, _)| path.is_standard_output()).count();
        ensure!(printed <= 1, "- is named twice; only one document can go to standard output");
        let standard_output = OutputPath("-".into());
        if documents.is_empty() {
            documents.push((&standard_output, write_markdown));
        }
        super::write_documents(&Joined::read(&super::resolved(&self.files), Repeats::SideBySide)?, &documents)
    }
}

fn sheet_writer(path: &OutputPath) -> Result<Writer> {
    match path.0.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("csv") => Ok(write_sheet_as_csv),
        Some("md") => Ok(write_sheet_as_markdown),
        _ if path.is_standard_output() => Ok(write_sheet_as_markdown),
        _ => bail!("--sheet={} has no known ending; name a .md or a .csv file", path.0.display()),
    }
}
