//! The sheet as Markdown, for people, and as CSV, for spreadsheets.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;

use super::{Cell, Line, Sheet};
use crate::report::Joined;
use crate::report::documents::csv::{csv_text, quoting_writer};
use crate::report::documents::markdown::{code, write_opening, write_regressions};
use crate::report::documents::numbers::percent;

const LEGEND: &str = "A case is *taken* if the delegate took its op, or ran it where there is no delegate. It is *declined* if \
    the op was left to the CPU or refused. A known bug has not *passed*. The *limits* are what every taken case had, and the \
    declined ones lacked. The *worst error* is in steps of a quantized result, or in units of the last place (ULP) of a result's \
    largest float. After it comes its share of what a case allows, so over 100% is a failure. It is marked *loosened* where a flag \
    or a known bug allows more than usual.";

pub fn write_sheet_as_markdown(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let sheet = Sheet::of(joined);
    write_opening(joined, out)?;
    writeln!(out, "\n## Ops and types\n\n{LEGEND}\n")?;
    let mut headings = vec!["op".to_owned(), "type".into()];
    for column in &joined.columns {
        let label =
            if joined.columns.len() > 1 { format!("{} ", code(&column.label)) } else { String::new() };
        headings.extend(
            ["taken", "passed", "declined", "skipped", "limits", "worst error", "failures"]
                .map(|heading| format!("{label}{heading}")),
        );
    }
    writeln!(out, "| {} |\n|{}", headings.join(" | "), " --- |".repeat(headings.len()))?;
    let (taken, others): (Vec<_>, Vec<_>) =
        sheet.lines.iter().partition(|line| line.cells.iter().any(|cell| cell.taken > 0));
    for line in &taken {
        let mut cells =
            vec![code(&line.op), if line.types.is_empty() { String::new() } else { code(&line.types) }];
        for cell in &line.cells {
            let passed = if cell.passed < cell.taken {
                format!("**{}**", cell.passed)
            } else {
                cell.passed.to_string()
            };
            let failures = Vec::from_iter(cell.failures.iter().map(|words| code(words))).join("; ");
            let in_unit = |error: Option<f64>, unit: &str| {
                error.map(|error| {
                    format!(
                        "{} {unit}",
                        if error < 10.0 { (error * 100.0).round() / 100.0 } else { error.round() }
                    )
                })
            };
            let errors =
                [in_unit(cell.worst_steps, "steps"), in_unit(cell.worst_ulp, "ULP"), cell.worst.map(percent)];
            let mut worst = Vec::from_iter(errors.into_iter().flatten());
            worst.extend((!cell.loosened.is_empty()).then(|| "**loosened**".into()));
            cells.extend([
                cell.taken.to_string(),
                passed,
                cell.declined.to_string(),
                cell.skipped.to_string(),
                if cell.limits.is_empty() { String::new() } else { code(&cell.limits.join("; ")) },
                worst.join(", "),
                failures,
            ]);
        }
        writeln!(out, "| {} |", cells.join(" | "))?;
    }
    write_ops_not_taken(&taken, &others, out)?;
    write_regressions(joined, &sheet, out)
}

/// One paragraph for the lines that have no row.
fn write_ops_not_taken(taken: &[&Line], others: &[&Line], out: &mut dyn Write) -> Result<()> {
    let has_row = |op: &str| taken.iter().any(|line| line.op == op);
    let is_declined =
        |op: &str| others.iter().any(|line| line.op == op && line.cells.iter().any(|cell| cell.declined > 0));
    let ops = BTreeSet::from_iter(others.iter().map(|line| line.op.as_str()).filter(|op| !has_row(op)));
    let (declined, skipped): (Vec<_>, Vec<_>) = ops.into_iter().partition(|op| is_declined(op));
    let sentence = |opening: &str, ops: Vec<&str>| {
        (!ops.is_empty())
            .then(|| format!("{opening} {}.", Vec::from_iter(ops.into_iter().map(code)).join(", ")))
    };
    let other_types = others
        .iter()
        .any(|line| has_row(&line.op))
        .then(|| "The ops above were not taken in any other type.".into());
    let sentences = [
        other_types,
        sentence("These were always declined:", declined),
        sentence("These were skipped:", skipped),
    ];
    if !others.is_empty() {
        writeln!(out, "\n{}", Vec::from_iter(sentences.into_iter().flatten()).join(" "))?;
    }
    Ok(())
}

/// The first row has the totals, so that what was not tested is the first thing that a reader sees.
pub fn write_sheet_as_csv(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    const FIELDS: [&str; 11] = [
        "taken",
        "passed",
        "declined",
        "skipped",
        "could_not_fail",
        "worst_error",
        "failures",
        "loosened",
        "limits",
        "worst_steps",
        "worst_ulp",
    ];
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
            let [worst, steps, ulp] = [cell.worst, cell.worst_steps, cell.worst_ulp]
                .map(|error| error.map(|error| format!("{error:.4}")).unwrap_or_default());
            let loosened = Vec::from_iter(cell.loosened.iter().map(String::as_str)).join("; ");
            counts.into_iter().chain([
                worst,
                csv_text(&cell.failures.join("; ")),
                csv_text(&loosened),
                csv_text(&cell.limits.join("; ")),
                steps,
                ulp,
            ])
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
            ..Cell::default()
        }
    };
    write("all ops", "all types", &Vec::from_iter((0..joined.columns.len()).map(total)))?;
    sheet.lines.iter().try_for_each(|line| write(&line.op, &line.types, &line.cells))?;
    Ok(table.flush()?)
}
