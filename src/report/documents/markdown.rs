//! A summary that is short enough for a pull request's comment.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;

use super::overview::{Group, cells, changes, groups};
use super::sheet::{Comparison, Sheet, compare_runs};
use crate::report::{Joined, Row};
use crate::util::text::{counted, printable};

const MOST_LISTED: usize = 25;
const EXAMPLES: usize = 3;

pub fn write_markdown(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    write_opening(joined, out)?;
    let groups = groups(joined);
    if !groups.is_empty() {
        writeln!(out, "\n## What broke\n")?;
        list(out, &groups, MOST_LISTED, "", |group| group_text(joined, group))?;
    }
    let changes = changes(joined);
    if joined.had_baseline() || !changes.is_empty() {
        writeln!(
            out,
            "\n## {}\n{}",
            if joined.had_baseline() { "Against the baseline" } else { "Against the known bugs" },
            if changes.is_empty() { "\nNothing changed." } else { "" }
        )?;
    }
    for (kind, rows) in changes {
        writeln!(out, "- {}: {}", code(kind), counted(rows.len(), "case"))?;
        list(out, &rows, 10, "  ", |row| {
            let Row { case, column } = &joined.rows[*row];
            format!("{} on {}", code(&case.name), code(&joined.columns[*column].label))
        })?;
    }
    if joined.columns.len() == 2 {
        let sheet = Sheet::of(joined);
        write_regressions(joined, &sheet, compare_runs(joined, &sheet), out)?;
    }
    matrix(joined, out)
}

/// The verdict, what was tested, and what was not.
pub(super) fn write_opening(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "# {}\n", joined.title())?;
    list(out, &joined.problems, MOST_LISTED, "", |problem| format!("**Problem:** {}", code(&problem.text)))?;
    let columns = Vec::from_iter(joined.columns.iter().zip(joined.gaps()));
    list(out, &columns, MOST_LISTED, "", |(column, gaps)| {
        let date = column.started.as_ref().map(|date| format!(", at {}", code(date))).unwrap_or_default();
        let emphasis = if gaps.is_empty() { "" } else { "**" };
        format!(
            "{}: {}{date}\n  - {emphasis}Not tested:{emphasis} {}",
            code(&column.label),
            code(&column.description),
            gaps.words()
        )
    })?;
    list(out, &joined.notes, MOST_LISTED, "", |note| format!("Note: {}", code(note)))
}

pub(super) fn write_regressions(
    joined: &Joined,
    sheet: &Sheet,
    comparison: Option<Comparison>,
    out: &mut dyn Write,
) -> Result<()> {
    let Some(Comparison { common, regressions }) = comparison else { return Ok(()) };
    let [first, second] = [0, 1].map(|column| code(&joined.columns[column].label));
    writeln!(out, "\n## Worse on {second} than on {first}\n")?;
    if regressions.is_empty() {
        writeln!(out, "Nothing, in the {} that both have.", counted(common, "case"))?;
    }
    list(out, &regressions, MOST_LISTED, "", |own| {
        let line = &sheet.lines[own.line];
        let subject = code(format!("{} {}", line.op, line.types).trim_end());
        format!("{subject}: {} in {}, at worst {}", own.kind, counted(own.rows.len(), "case"), own.change)
    })
}

fn group_text(joined: &Joined, group: &Group) -> String {
    let count = group.cases_in_each_column();
    let places: Vec<String> =
        group.columns.iter().map(|column| code(&joined.columns[*column].label)).collect();
    let mut text =
        format!("{}, {count} {} on {}: {}", code(group.suite), group.kind, places.join(", "), group.lead);
    if !group.shared.is_empty() {
        let shared: Vec<String> = group.shared.iter().map(|parameter| code(parameter)).collect();
        text += &format!(" {}; {}", shared.join(" and "), group.remark);
    }
    text.extend(group.blamed.as_ref().map(|op| format!("; the sides part at {}", code(op))));
    for case in group.rows[..count.min(EXAMPLES)].iter().map(|row| &joined.rows[*row].case) {
        text += &format!("\n  - {}", code(&case.name));
        text.extend(case.message.lines().next().map(|line| format!(": {}", code(line))));
    }
    text
}

/// Only the suites that have a red case get a row.
fn matrix(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let cells = cells(joined);
    let red = |rows: &[usize]| rows.iter().filter(|row| joined.rows[**row].case.is_red()).count();
    let suites: BTreeSet<&str> = cells.keys().map(|(suite, _)| *suite).collect();
    let broken: BTreeSet<&str> =
        cells.iter().filter(|(_, rows)| red(rows) > 0).map(|(key, _)| key.0).collect();
    if !broken.is_empty() {
        let labels: String =
            joined.columns.iter().map(|column| format!(" {} |", code(&column.label))).collect();
        writeln!(out, "\n## Where\n\n| op |{labels}\n|{}", " --- |".repeat(joined.columns.len() + 1))?;
    }
    for suite in &broken {
        let cell = |column| match cells.get(&(*suite, column)).map(|rows| (red(rows), rows.len())) {
            None => " not run |".to_owned(),
            Some((0, all)) => format!(" 0 of {all} |"),
            Some((red, all)) => format!(" **{red} of {all} failed** |"),
        };
        writeln!(out, "| {} |{}", code(suite), (0..joined.columns.len()).map(cell).collect::<String>())?;
    }
    Ok(writeln!(out, "\nOps with a failure: {} of {}.", broken.len(), suites.len())?)
}

fn list<T>(
    out: &mut dyn Write,
    items: &[T],
    most: usize,
    indent: &str,
    text: impl Fn(&T) -> String,
) -> Result<()> {
    items.iter().take(most).try_for_each(|item| writeln!(out, "{indent}- {}", text(item)))?;
    if items.len() > most {
        writeln!(out, "{indent}- and {} more", items.len() - most)?;
    }
    Ok(())
}

/// Text as code. Where a code span could be broken out of, in a table or by a lax renderer, every mark is an entity.
pub(super) fn code(text: &str) -> String {
    let text = printable(text);
    if !text.is_empty() && !text.contains(['`', '|', '<', '>', '\\']) {
        return format!("`{text}`");
    }
    let entity = |c: char| if c.is_ascii_punctuation() { format!("&#{};", c as u32) } else { c.into() };
    format!("<code>{}</code>", text.chars().map(entity).collect::<String>())
}
