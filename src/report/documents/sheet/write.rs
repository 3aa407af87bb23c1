//! The sheet as Markdown, for people, and as CSV, for spreadsheets.

use std::io::Write;

use anyhow::Result;

use super::{Cell, Sheet};
use crate::report::Joined;
use crate::report::documents::csv::{csv_text, quoting_writer};
use crate::report::documents::markdown::{code, write_opening, write_regressions};
use crate::report::documents::numbers::percent;

const LEGEND: &str = "A case is *taken* if the delegate took its op, or ran it where there is no delegate. It is *declined* if \
    the op was left to the CPU or refused. A known bug has not *passed*. The *worst error* is a share of what a case allows, so \
    over 100% is a failure. It is marked *loosened* where a flag or a known bug allows more than usual.";

pub fn write_sheet_as_markdown(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let sheet = Sheet::of(joined);
    write_opening(joined, out)?;
    writeln!(out, "\n## Ops and types\n\n{LEGEND}\n")?;
    let mut headings = vec!["op".to_owned(), "type".into()];
    for column in &joined.columns {
        let label =
            if joined.columns.len() > 1 { format!("{} ", code(&column.label)) } else { String::new() };
        headings.extend(
            ["taken", "passed", "declined", "skipped", "worst error", "failures"]
                .map(|heading| format!("{label}{heading}")),
        );
    }
    writeln!(out, "| {} |\n|{}", headings.join(" | "), " --- |".repeat(headings.len()))?;
    for line in &sheet.lines {
        let mut cells =
            vec![code(&line.op), if line.types.is_empty() { String::new() } else { code(&line.types) }];
        for cell in &line.cells {
            let passed = if cell.passed < cell.taken {
                format!("**{}**", cell.passed)
            } else {
                cell.passed.to_string()
            };
            let failures = Vec::from_iter(cell.failures.iter().map(|words| code(words))).join("; ");
            let mut worst = Vec::from_iter(cell.worst.map(percent));
            worst.extend((!cell.loosened.is_empty()).then(|| "**loosened**".into()));
            cells.extend([
                cell.taken.to_string(),
                passed,
                cell.declined.to_string(),
                cell.skipped.to_string(),
                worst.join(", "),
                failures,
            ]);
        }
        writeln!(out, "| {} |", cells.join(" | "))?;
    }
    write_regressions(joined, &sheet, out)
}

/// The first row has the totals, so that what was not tested is the first thing that a reader sees.
pub fn write_sheet_as_csv(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    const FIELDS: [&str; 8] =
        ["taken", "passed", "declined", "skipped", "could_not_fail", "worst_error", "failures", "loosened"];
    let (sheet, mut table) = (Sheet::of(joined), quoting_writer(out));
    let labels = joined
        .columns
        .iter()
        .map(|column| if joined.columns.len() > 1 { format!("{} ", column.label) } else { String::new() });
    let headings = labels.flat_map(|label| FIELDS.map(|field| csv_text(&format!("{label}{field}"))));
    table.write_record(["op".into(), "type".into()].into_iter().chain(headings))?;

    let mut write = |op: &str, types: &str, cells: &[Cell]| {
        let fields = cells.iter().flat_map(|cell| {
            let counts = [cell.taken, cell.passed, cell.declined, cell.skipped, cell.could_not_fail]
                .map(|count| count.to_string());
            let worst = cell.worst.map(|share| format!("{share:.4}")).unwrap_or_default();
            let loosened = Vec::from_iter(cell.loosened.iter().map(String::as_str)).join("; ");
            counts.into_iter().chain([worst, csv_text(&cell.failures.join("; ")), csv_text(&loosened)])
        });
        table.write_record([csv_text(op), csv_text(types)].into_iter().chain(fields))
    };
    let loosened = joined.loosened();
    let total = |column: usize| {
        let cells = || sheet.lines.iter().map(|line| &line.cells[column]);
        let sum = |count: fn(&Cell) -> usize| cells().map(count).sum();
        Cell {
            taken: sum(|cell| cell.taken),
            passed: sum(|cell| cell.passed),
            declined: sum(|cell| cell.declined),
            skipped: sum(|cell| cell.skipped),
            could_not_fail: sum(|cell| cell.could_not_fail),
            worst: cells().filter_map(|cell| cell.worst).reduce(f64::max),
            loosened: loosened[column].iter().cloned().collect(),
            failures: joined.problems.iter().map(|problem| problem.text.clone()).collect(),
        }
    };
    write("all ops", "all types", &Vec::from_iter((0..joined.columns.len()).map(total)))?;
    sheet.lines.iter().try_for_each(|line| write(&line.op, &line.types, &line.cells))?;
    Ok(table.flush()?)
}
