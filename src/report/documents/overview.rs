//! What broke and where: red cases in groups, for the page and for Markdown.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::patterns::{find, parameters};
use crate::outcome::{Outcome, Verdict};
use crate::report::{CaseResult, Joined};

/// Red cases of one suite that failed in the same way and share parameters.
#[derive(Serialize)]
pub struct Group<'a> {
    pub suite: &'a str,
    pub kind: &'static str,
    /// The columns in which exactly these cases failed in this way.
    pub columns: Vec<usize>,
    /// Indices into [`Joined::rows`], column after column.
    pub rows: Vec<usize>,
    pub lead: String,
    pub shared: Vec<&'a str>,
    pub remark: String,
}

impl Group<'_> {
    pub fn cases_in_each_column(&self) -> usize {
        self.rows.len() / self.columns.len()
    }
}

/// In one word, why a case is red.
pub fn failure_kind(case: &CaseResult) -> &'static str {
    match (case.outcome, case.verdict) {
        (Outcome::Pass, Verdict::Failed) if case.change.is_some() => "changed",
        (Outcome::Pass, verdict) => verdict.as_str(),
        (outcome, _) => outcome.as_str(),
    }
}

/// The rows of each suite in each column.
pub fn cells(joined: &Joined) -> BTreeMap<(&str, usize), Vec<usize>> {
    let mut cells: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (number, row) in joined.rows.iter().enumerate() {
        cells.entry((row.case.suite.as_str(), row.column)).or_default().push(number);
    }
    cells
}

/// The largest group comes first. Unsupported ops come last, since a missing op matters less than a wrong
/// one.
pub fn groups(joined: &Joined) -> Vec<Group<'_>> {
    let case = |row: &usize| &joined.rows[*row].case;
    let mut groups: Vec<Group> = Vec::new();
    for ((suite, column), rows) in cells(joined) {
        let mut by_kind: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (position, red) in rows.iter().map(case).enumerate().filter(|(_, case)| case.is_red()) {
            by_kind.entry(failure_kind(red)).or_default().push(position);
        }
        if by_kind.is_empty() {
            continue;
        }
        let cases: Vec<_> = rows.iter().map(|row| parameters(suite, &case(row).name)).collect();
        for (kind, failures) in by_kind {
            for pattern in find(&cases, failures) {
                let (lead, remark) = pattern.wording();
                let own: Vec<usize> = pattern.failures.iter().map(|position| rows[*position]).collect();
                let is_same_group = |other: &&mut Group| {
                    (other.kind, &other.lead, &other.remark, other.cases_in_each_column())
                        == (kind, &lead, &remark, own.len())
                        && own.iter().zip(&other.rows).all(|(a, b)| case(a).name == case(b).name)
                };
                match groups.iter_mut().rev().take_while(|other| other.suite == suite).find(is_same_group) {
                    Some(same) => {
                        same.columns.push(column);
                        same.rows.extend(own);
                    }
                    None => {
                        let (columns, shared) = (vec![column], pattern.shared);
                        groups.push(Group { suite, kind, columns, rows: own, lead, shared, remark });
                    }
                }
            }
        }
    }
    groups.sort_by_cached_key(|group| {
        (group.kind == Outcome::Unsupported.as_str(), Reverse(group.cases_in_each_column()))
    });
    groups
}

/// The rows that differ from the baseline, by the kind of change, such as `new failure`.
pub fn changes(joined: &Joined) -> BTreeMap<&str, Vec<usize>> {
    let mut changes: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (number, row) in joined.rows.iter().enumerate() {
        if let Some(kind) = row.case.change.as_ref().and_then(|change| change.split(':').next()) {
            changes.entry(kind).or_default().push(number);
        }
    }
    changes
}
