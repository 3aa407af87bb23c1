//! A row for each result, for spreadsheets.

use std::io::Write;

use anyhow::Result;

use crate::report::Joined;
use crate::util::text::printable;

const HEADER: [&str; 18] = [
    "suite",
    "name",
    "device",
    "configuration",
    "outcome",
    "verdict",
    "fails_run",
    "duration_us",
    "max_error",
    "delegation",
    "median_us",
    "baseline_median_us",
    "bug",
    "change",
    "message",
    "rerun",
    "could_not_fail",
    "loosened",
];

pub fn write_csv(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let mut table = quoting_writer(out);
    table.write_record(HEADER)?;
    let number = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
    for row in &joined.rows {
        let (case, column) = (row.case(), &joined.columns[row.column]);
        let message: Vec<_> = case.message.lines().map(printable).collect();
        table.write_record([
            csv_text(&case.suite),
            csv_text(&case.name),
            csv_text(&column.device),
            csv_text(&column.label),
            case.outcome.to_string(),
            case.verdict.to_string(),
            case.is_red().to_string(),
            case.duration_us.to_string(),
            number(case.largest.max_error),
            case.delegation.as_ref().map(|delegation| delegation.extent.to_string()).unwrap_or_default(),
            number(case.timing.map(|timing| timing.median_us)),
            number(case.diff.reference_timing.map(|timing| timing.median_us)),
            csv_text(case.bug.as_deref().unwrap_or_default()),
            csv_text(case.change.as_deref().unwrap_or_default()),
            no_formula(message.join("\n")),
            csv_text(case.rerun.as_deref().unwrap_or_default()),
            case.could_not_fail.to_string(),
            csv_text(&joined.loosened_for(row).join("; ")),
        ])?;
    }
    for problem in &joined.problems {
        table.write_record(HEADER.map(|heading| match heading {
            "name" => "the run as a whole".into(),
            "verdict" => joined.status_word().to_lowercase(),
            "fails_run" => "true".into(),
            "message" => csv_text(&problem.text),
            _ => String::new(),
        }))?;
    }
    Ok(table.flush()?)
}

/// All text is quoted, so that a spreadsheet which splits at semicolons finds no new cell in it.
pub(super) fn quoting_writer(out: &mut dyn Write) -> csv::Writer<&mut dyn Write> {
    csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out)
}

pub(super) fn csv_text(text: &str) -> String {
    no_formula(printable(text).into_owned())
}

fn no_formula(text: String) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
