//! What broke and where: the red cases that have no cause, in groups, for the page and for Markdown.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::patterns::find;
use crate::outcome::{Outcome, Verdict};
use crate::report::{CaseResult, Joined};

/// Red cases of one suite that failed in the same way and share parameters.
#[derive(Serialize)]
pub struct Group<'a> {
    pub suite: &'a str,
    pub kind: &'static str,
    /// The op that `diff` has found at fault, such as `op 24, MAX_POOL_2D`.
    pub blamed: Option<String>,
    /// Each of these cases failed in this way in these columns, and in no other.
    pub columns: Vec<usize>,
    /// Indices into [`Joined::rows`], column after column.
    pub rows: Vec<usize>,
    pub lead: String,
    pub shared: Vec<&'a str>,
    pub remark: String,
    /// What they need, or else the first line of the message, if every one of the cases has the same.
    pub explanation: Option<&'a str>,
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

/// A case that passes although it is listed as failing is red too, but it is good news.
fn has_broken(case: &CaseResult) -> bool {
    case.is_red() && case.verdict != Verdict::UnexpectedPass
}

fn blamed_op(case: &CaseResult) -> Option<String> {
    let culprit = case.diff.localized.as_ref()?.culprit.as_ref()?;
    Some(culprit.index.map_or(culprit.op.clone(), |index| format!("op {index}, {}", culprit.op)))
}

/// The rows of each suite in each column.
pub fn cells(joined: &Joined) -> BTreeMap<(&str, usize), Vec<usize>> {
    let mut cells: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (number, row) in joined.rows.iter().enumerate() {
        cells.entry((row.ending.suite.as_str(), row.column)).or_default().push(number);
    }
    cells
}

/// The largest group comes first. Unsupported ops come last, since a missing op matters less than a wrong
/// one.
pub fn groups(joined: &Joined) -> Vec<Group<'_>> {
    let row_at = |number: &usize| &joined.rows[*number];
    // For each failure, its row in every column that has it.
    let mut failures: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    let causes = joined.cause_of_rows();
    for (number, row) in joined
        .rows
        .iter()
        .enumerate()
        .filter(|(number, row)| has_broken(&row.ending) && causes[*number].is_none())
    {
        let failed = &row.ending;
        failures
            .entry((failed.suite.as_str(), failure_kind(failed), blamed_op(failed), row.name()))
            .or_default()
            .push(number);
    }
    let mut alike: BTreeMap<_, Vec<Vec<usize>>> = BTreeMap::new();
    for ((suite, kind, blamed, _), mut rows) in failures {
        rows.sort_by_key(|row| joined.rows[*row].column);
        let columns = Vec::from_iter(rows.iter().map(|row| joined.rows[*row].column));
        alike.entry((suite, columns, kind, blamed)).or_default().push(rows);
    }

    let (cells, mut groups) = (cells(joined), Vec::new());
    for ((suite, columns, kind, blamed), mut failures) in alike {
        failures.sort();
        let peers = &cells[&(suite, columns[0])];
        let position = |rows: &Vec<usize>| peers.partition_point(|peer| *peer < rows[0]);
        let by_position = BTreeMap::from_iter(failures.iter().map(|rows| (position(rows), rows)));
        // The other columns may have cases that the first lacks, and the wording must hold there too.
        let mut seen = HashSet::new();
        let all = columns.iter().flat_map(|column| &cells[&(suite, *column)]).map(row_at).enumerate();
        let counted = all.filter(|(position, row)| seen.insert(row.name()) || *position < peers.len());
        let cases = Vec::from_iter(counted.map(|(_, row)| row.parameters()));
        for pattern in find(&cases, by_position.keys().copied().collect()) {
            let (lead, remark) = pattern.wording();
            let in_column = |column: usize| {
                Vec::from_iter(pattern.failures.iter().map(|failure| by_position[failure][column]))
            };
            let rows = Vec::from_iter((0..columns.len()).flat_map(in_column));
            let explanation =
                shared_explanation(&Vec::from_iter(rows.iter().map(|row| &*row_at(row).ending)));
            let (blamed, columns) = (blamed.clone(), columns.clone());
            groups.push(Group {
                suite,
                kind,
                blamed,
                columns,
                rows,
                lead,
                shared: pattern.shared,
                remark,
                explanation,
            });
        }
    }
    groups
        .sort_by_cached_key(|group| (group.kind == Outcome::Unsupported.as_str(), Reverse(group.rows.len())));
    groups
}

fn shared_explanation<'a>(cases: &[&'a CaseResult]) -> Option<&'a str> {
    let shared = |text_of: fn(&'a CaseResult) -> Option<&'a str>| {
        text_of(cases[0]).filter(|first| cases.iter().all(|case| text_of(case) == Some(first)))
    };
    // A mismatch's message only counts the wrong values.
    shared(|case| case.needs.as_deref())
        .or_else(|| shared(|case| case.message.lines().next().filter(|_| case.outcome != Outcome::Mismatch)))
}

/// The rows that differ from the baseline or from the known bugs, by their change, such as
/// `new failure: pass in the baseline`.
pub fn changes(joined: &Joined) -> BTreeMap<&str, Vec<usize>> {
    let mut changes: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (number, row) in joined.rows.iter().enumerate() {
        let fixed = (row.ending.verdict == Verdict::UnexpectedPass).then_some("fixed");
        if let Some(change) = row.ending.change.as_deref().or(fixed) {
            changes.entry(change).or_default().push(number);
        }
    }
    changes
}
