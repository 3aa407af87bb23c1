//! A summary that is short enough for a pull request's comment.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;

use super::overview::{Group, cells, changes, groups};
use crate::report::{Joined, Row};
use crate::util::text::{counted, printable};

const MOST_LISTED: usize = 25;
const EXAMPLES: usize = 3;

pub fn write_markdown(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "# {}\n", joined.headline())?;
    list(out, &joined.problems, MOST_LISTED, "", |problem| format!("**Problem:** {}", code(&problem.text)))?;
    list(out, &joined.columns, MOST_LISTED, "", |column| {
        format!("{}: {}", code(&column.label), code(&column.description))
    })?;
    list(out, &joined.notes, MOST_LISTED, "", |note| format!("Note: {}", code(note)))?;
    let groups = groups(joined);
    if !groups.is_empty() {
        writeln!(out, "\n## What broke\n")?;
        list(out, &groups, MOST_LISTED, "", |group| group_text(joined, group))?;
    }
    let changes = changes(joined);
    if joined.had_baseline() || !changes.is_empty() {
        writeln!(
            out,
            "\n## Against the baseline\n{}",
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
    matrix(joined, out)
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
fn code(text: &str) -> String {
    let text = printable(text);
    if !text.is_empty() && !text.contains(['`', '|', '<', '>', '\\']) {
        return format!("`{text}`");
    }
    let entity = |c: char| if c.is_ascii_punctuation() { format!("&#{};", c as u32) } else { c.into() };
    format!("<code>{}</code>", text.chars().map(entity).collect::<String>())
}
