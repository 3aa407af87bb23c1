//! A summary that is short enough for a pull request's comment.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;

use super::overview::{Group, cells, changes, groups};
use super::sheet::{Comparison, Regression, Sheet, compare_runs};
use super::upgrade::{Finding, upgrade};
use crate::report::joined::Standing;
use crate::report::summary::{by_severity, count_faults};
use crate::report::{Cause, Joined};
use crate::util::text::{counted, printable};

const MOST_LISTED: usize = 25;
const EXAMPLES: usize = 3;

pub fn write_markdown(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    write_opening(joined, out)?;
    write_causes(joined, out)?;
    let groups = groups(joined);
    if !groups.is_empty() {
        writeln!(out, "\n## What broke\n")?;
        list(out, &groups, MOST_LISTED, "", |group| group_text(joined, group))?;
    }
    write_changes(joined, out)?;
    if joined.columns.len() == 2 {
        let sheet = Sheet::of(joined);
        write_upgrade(joined, &sheet, out)?;
        write_regressions(joined, &sheet, out)?;
    }
    matrix(joined, out)
}

fn write_causes(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let causes = &joined.end.causes;
    if !causes.is_empty() {
        writeln!(out, "\n## Causes\n\n{}.\n", by_severity(causes.iter().map(Cause::severity)))?;
    }
    list(out, causes, MOST_LISTED, "", |cause| {
        let places = Vec::from_iter(
            joined.columns_of(&cause.cases).into_iter().map(|column| code(&joined.columns[column].label)),
        );
        let places =
            if joined.columns.len() > 1 { format!(", on {}", places.join(", ")) } else { String::new() };
        format!("**{}**: {}{places}", cause.severity(), code(&cause.headline()))
    })
}

fn write_upgrade(joined: &Joined, sheet: &Sheet, out: &mut dyn Write) -> Result<()> {
    let findings = upgrade(joined, sheet).unwrap_or_default();
    if !findings.is_empty() {
        writeln!(out, "\n## From {} to {}", code(&joined.columns[0].label), code(&joined.columns[1].label))?;
    }
    for alike in findings.chunk_by(|one, next| one.change == next.change) {
        writeln!(out, "\n### {} ({})\n", alike[0].change, alike.len())?;
        list(out, alike, MOST_LISTED, "", |Finding { severity, subject, words, rows, .. }| {
            let severity = severity.map(|severity| format!("**{severity}**: ")).unwrap_or_default();
            format!(
                "{severity}{}, in {}: {}",
                code(subject),
                counted(rows.len(), "case"),
                code(&words.replace('`', ""))
            )
        })?;
    }
    Ok(())
}

fn write_changes(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let changes = changes(joined);
    if let Some(check) = joined.baseline_check() {
        writeln!(out, "\n## Against the baseline\n")?;
        if changes.is_empty() {
            writeln!(out, "{}", check.if_unchanged)?;
        }
        list(out, &check.caveats, MOST_LISTED, "", |caveat| format!("**Not compared:** {}", code(caveat)))?;
    } else if !changes.is_empty() {
        writeln!(out, "\n## Against the known bugs\n")?;
    }
    for (kind, rows) in changes {
        writeln!(out, "- {}: {}", code(kind), counted(rows.len(), "case"))?;
        list(out, &rows, 10, "  ", |row| {
            let row = &joined.rows[*row];
            format!("{} on {}", code(row.name()), code(&joined.columns[row.column].label))
        })?;
    }
    Ok(())
}

/// The verdict, what was tested, what was not, and what was loosened.
pub(super) fn write_opening(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "# {}\n", joined.title())?;
    list(out, &joined.problems, MOST_LISTED, "", |problem| format!("**Problem:** {}", code(&problem.text)))?;
    let columns = Vec::from_iter(joined.columns.iter().zip(joined.gaps()).zip(joined.loosened()));
    list(out, &columns, MOST_LISTED, "", |((column, gaps), loosened)| {
        let date = column.started.as_ref().map(|date| format!(", at {}", code(date))).unwrap_or_default();
        let emphasis = if gaps.is_empty() { "" } else { "**" };
        let mut text = format!(
            "{}: {}{date}\n  - {emphasis}Not tested:{emphasis} {}",
            code(&column.label),
            code(&column.description),
            gaps.words()
        );
        text.extend(count_faults(&column.faults).map(|words| format!("\n  - {words}")));
        if !loosened.is_empty() {
            text += &format!(
                "\n  - **Loosened:** {}",
                Vec::from_iter(loosened.iter().map(|words| code(words))).join("; ")
            );
        }
        text
    })?;
    list(out, &joined.notes, MOST_LISTED, "", |note| format!("Note: {}", code(note)))
}

pub(super) fn write_regressions(joined: &Joined, sheet: &Sheet, out: &mut dyn Write) -> Result<()> {
    let Some(Comparison { common, regressions }) = compare_runs(joined, sheet) else { return Ok(()) };
    let [first, second] = [0, 1].map(|column| code(&joined.columns[column].label));
    writeln!(out, "\n## Worse on {second} than on {first}\n")?;
    if common == 0 {
        writeln!(out, "They have no case in common, so they cannot be compared.")?;
    } else if regressions.is_empty() {
        writeln!(out, "Nothing, in the {} that both have.", counted(common, "case"))?;
    }
    list(out, &regressions, MOST_LISTED, "", |Regression { line, kind, rows, worst, .. }| {
        let line = &sheet.lines[*line];
        let subject = code(format!("{} {}", line.op, line.types).trim_end());
        let worst = worst.as_ref().map(|words| format!(", at worst {words}")).unwrap_or_default();
        format!("{subject}: {kind} in {}{worst}", counted(rows.len(), "case"))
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
    for case in group.rows[..count.min(EXAMPLES)].iter().map(|row| joined.rows[*row].case()) {
        text += &format!("\n  - {}", code(&case.name));
        text.extend(case.message.lines().next().map(|line| format!(": {}", code(line))));
    }
    text
}

/// Only the suites that have a red case get a row.
fn matrix(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let cells = cells(joined);
    let red = |rows: &[usize]| rows.iter().filter(|row| joined.rows[**row].ending.is_red()).count();
    let untested = |rows: &[usize]| {
        rows.iter().filter(|row| Standing::of(&joined.rows[**row].ending) != Standing::Taken).count()
    };
    let suites: BTreeSet<&str> = cells.keys().map(|(suite, _)| *suite).collect();
    let broken: BTreeSet<&str> =
        cells.iter().filter(|(_, rows)| red(rows) > 0).map(|(key, _)| key.0).collect();
    if !broken.is_empty() {
        let labels: String =
            joined.columns.iter().map(|column| format!(" {} |", code(&column.label))).collect();
        writeln!(out, "\n## Where\n\n| op |{labels}\n|{}", " --- |".repeat(joined.columns.len() + 1))?;
    }
    for suite in &broken {
        let cell =
            |column| match cells.get(&(*suite, column)).map(|rows| (red(rows), untested(rows), rows.len())) {
                None => " not run |".to_owned(),
                Some((0, 0, all)) => format!(" 0 of {all} |"),
                Some((0, untested, all)) => format!(" {untested} of {all} not tested |"),
                Some((red, _, all)) => format!(" **{red} of {all} failed** |"),
            };
        writeln!(out, "| {} |{}", code(suite), (0..joined.columns.len()).map(cell).collect::<String>())?;
    }
    writeln!(out, "\nOps with a failure: {} of {}.", broken.len(), suites.len())?;
    let wholly_untested = cells.iter().filter(|(_, rows)| untested(rows) == rows.len());
    let wholly_untested = BTreeSet::from_iter(wholly_untested.map(|((suite, _), _)| suite)).len();
    if wholly_untested > 0 {
        let place = if joined.columns.len() > 1 { " in some column" } else { "" };
        writeln!(out, "Ops that were wholly declined or skipped{place}: {wholly_untested}.")?;
    }
    Ok(())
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
