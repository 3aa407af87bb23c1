//! Coverage as a table for people.

use std::collections::BTreeSet;

use super::{Coverage, OpCoverage};
use crate::util::text::{counted, printable};

const LINE_WIDTH: usize = 100;
const UNREADABLE_SHOWN: usize = 10;

impl Coverage {
    pub fn to_text(&self) -> String {
        let (reached, unreached): (Vec<_>, Vec<_>) = self.ops.iter().partition(|(_, op)| op.cases > 0);
        let has_suites = self.cases > self.model_ops.models;
        let mut text = String::new();
        if has_suites {
            let mut rows = vec![["op", "cases", "versions", "unreached", "types"].map(String::from)];
            rows.extend(reached.iter().map(|(name, op)| row(name, op)));
            rows.extend(self.custom_ops.iter().map(|(name, op)| row(&format!("{name} (custom)"), op)));
            if self.runtime.is_none() {
                // Without a runtime there is no "unreached" column, so the types move into its place.
                rows.iter_mut().for_each(|row| row[3] = std::mem::take(&mut row[4]));
            }
            text += &table(&rows);
            text += &paragraph(
                "In the runtime, and reached by no case:",
                unreached.iter().map(|(name, _)| (*name).clone()),
            );
        }
        if !self.model_ops.is_empty() {
            text += &format!("{}{}", if has_suites { "\n" } else { "" }, self.model_ops.to_text());
        }
        let lacking = reached.iter().filter(|(_, op)| !op.unsupported_versions.is_empty());
        let lacking = lacking.map(|(name, op)| format!("{name} ({})", ranges(&op.unsupported_versions)));
        text += &paragraph(
            &format!("Used by a {}, and not in the runtime:", if has_suites { "case" } else { "model" }),
            lacking,
        );
        if !self.unreadable.is_empty() {
            text += &format!("\nLeft out {} that cannot be read:\n", counted(self.unreadable.len(), "case"));
            text.extend(
                self.unreadable.iter().take(UNREADABLE_SHOWN).map(|why| format!("  {}\n", printable(why))),
            );
        }
        if has_suites { format!("{text}\n{}\n", printable(&self.summary())) } else { text }
    }

    fn summary(&self) -> String {
        let cases = counted(self.cases, "case");
        let Some(runtime) = &self.runtime else {
            return format!("{cases}: {}", counted(self.ops.len(), "builtin op"));
        };
        let (mut ops, mut all_ops, mut versions, mut all_versions) = (0, 0, 0, 0);
        for op in self.ops.values() {
            let reached = op.versions.len() - op.unsupported_versions.len();
            let present = reached + op.unreached_versions.len();
            (ops, all_ops) = (ops + reached.min(1), all_ops + present.min(1));
            (versions, all_versions) = (versions + reached, all_versions + present);
        }
        format!(
            "{cases}: {ops} of {all_ops} builtin ops and {versions} of {all_versions} op versions in {runtime}"
        )
    }
}

/// The second column holds a count.
pub(super) fn table(rows: &[[String; 5]]) -> String {
    // A longer cell sticks out of its column. `format!` would panic on a width above 65,535.
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(LINE_WIDTH);
    let [first, second, third, fourth] = [0, 1, 2, 3].map(width);
    let line =
        |[a, b, c, d, e]: &[String; 5]| format!("{a:first$}  {b:>second$}  {c:third$}  {d:fourth$}  {e}");
    rows.iter().map(|row| format!("{}\n", line(row).trim_end())).collect()
}

fn row(name: &str, op: &OpCoverage) -> [String; 5] {
    let types = Vec::from_iter(op.types.iter().map(String::as_str)).join(", ");
    [
        printable(name).into(),
        op.cases.to_string(),
        ranges(&op.versions),
        ranges(&op.unreached_versions),
        types,
    ]
}

/// Such as `1-3,5`.
fn ranges(versions: &BTreeSet<i32>) -> String {
    let versions = Vec::from_iter(versions.iter().copied());
    let spell = |run: &[i32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(versions.chunk_by(|a, b| b - a == 1).map(spell)).join(",")
}

/// Nothing, if there are no words.
fn paragraph(title: &str, words: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < LINE_WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("  {word}")),
        }
    }
    if lines.is_empty() { String::new() } else { format!("\n{title}\n{}\n", lines.join("\n")) }
}
