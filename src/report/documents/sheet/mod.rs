//! Which ops and types each configuration supports, and how accurately: the table that a vendor gives a customer.

mod limits;
mod regressions;
mod subject;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

pub use self::regressions::{Comparison, Regression, compare_runs};
use self::subject::{Subject, rows_by_subject};
pub use self::write::{write_sheet_as_csv, write_sheet_as_markdown};
use super::overview::failure_kind;
use super::patterns::find;
use crate::outcome::{Outcome, Verdict};
use crate::report::joined::Standing;
use crate::report::{CaseResult, Joined, Row};

const MOST_PHRASES: usize = 3;

pub struct Sheet {
    /// Sorted by op and type.
    pub lines: Vec<Line>,
    /// For each of [`Joined::rows`], the line that counts it.
    pub line_of_row: Vec<usize>,
}

#[derive(Serialize)]
pub struct Line {
    pub op: String,
    pub types: String,
    /// One for each column.
    pub cells: Vec<Cell>,
}

/// Each case is taken, declined or skipped.
#[derive(Clone, Default, Serialize)]
pub struct Cell {
    /// The delegate took the op or, where there is no delegate, the runtime did.
    pub taken: usize,
    /// Of those taken. A known bug has not passed, although it is not red.
    pub passed: usize,
    pub declined: usize,
    pub skipped: usize,
    pub could_not_fail: usize,
    /// The largest error among those taken, as a share of what was allowed.
    pub worst: Option<f64>,
    /// The same in steps, for quantized results, and in units of the last place, for floats.
    pub worst_steps: Option<f64>,
    pub worst_ulp: Option<f64>,
    /// What the delegate demands, such as `constant weights`.
    pub limits: Vec<String>,
    /// What allowed those cases a larger error, so that `worst` looks smaller than it would.
    pub loosened: BTreeSet<String>,
    /// What the failures have in common, the most frequent first.
    pub failures: Vec<String>,
}

impl Cell {
    /// Counts a case, and returns whether it was taken.
    fn add(&mut self, joined: &Joined, row: &Row, case: &CaseResult) -> bool {
        let standing = Standing::of(case);
        match standing {
            Standing::Declined => self.declined += 1,
            Standing::Skipped => self.skipped += 1,
            Standing::Taken => {
                self.taken += 1;
                self.passed += usize::from(has_passed(case));
                self.could_not_fail += usize::from(case.could_not_fail);
                self.worst = self.worst.into_iter().chain(case.inaccuracy()).reduce(f64::max);
                if case.inaccuracy().is_some() {
                    self.worst_steps =
                        self.worst_steps.into_iter().chain(case.largest.max_error_steps).reduce(f64::max);
                    self.worst_ulp = self
                        .worst_ulp
                        .into_iter()
                        .chain(case.largest.max_error_ulp.map(f64::from))
                        .reduce(f64::max);
                }
                self.loosened.extend(joined.wider_limits_for(row));
            }
        }
        standing == Standing::Taken
    }
}

fn has_passed(case: &CaseResult) -> bool {
    case.outcome == Outcome::Pass && case.verdict != Verdict::Flaky
}

impl Sheet {
    pub fn of(joined: &Joined) -> Self {
        let mut sheet = Self { lines: Vec::new(), line_of_row: vec![0; joined.rows.len()] };
        for (Subject { op, types }, rows) in rows_by_subject(&joined.rows) {
            let mut cells = vec![Cell::default(); joined.columns.len()];
            let mut taken = vec![Vec::new(); joined.columns.len()];
            let mut left_to_cpu = taken.clone();
            let cases = Vec::from_iter(rows.iter().map(|row| joined.rows[*row].case()));
            for (row, case) in rows.into_iter().zip(&cases) {
                let column = joined.rows[row].column;
                sheet.line_of_row[row] = sheet.lines.len();
                let is_taken = cells[column].add(joined, &joined.rows[row], case);
                taken[column].extend(is_taken.then_some(case));
                left_to_cpu[column].extend((!is_taken && case.delegation.is_some()).then_some(case));
            }
            for ((cell, taken), declined) in cells.iter_mut().zip(&taken).zip(&left_to_cpu) {
                cell.failures = describe_failures(taken);
                if !taken.is_empty() && op != tflite_generate::GRAPHS {
                    cell.limits = limits::limits(taken, declined);
                }
            }
            sheet.lines.push(Line { op, types, cells });
        }
        sheet
    }
}

/// A known bug or a shrunk case says most. Other failures are described by the parameters that they share.
fn describe_failures(cases: &[&CaseResult]) -> Vec<String> {
    let (mut explained, mut others) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, Vec<usize>>::new());
    for (position, case) in cases.iter().enumerate().filter(|(_, case)| !has_passed(case)) {
        let kind = failure_kind(case);
        match (&case.bug, &case.needs) {
            (Some(bug), _) if case.verdict == Verdict::KnownBug => {
                *explained.entry(format!("{kind}, a known bug: {bug}")).or_default() += 1
            }
            (_, Some(needs)) => *explained.entry(format!("{kind}: {needs}")).or_default() += 1,
            _ => others.entry(kind).or_default().push(position),
        }
    }
    let mut phrases = Vec::from_iter(explained.into_iter().map(|(words, count)| (count, words)));
    for (kind, failures) in others {
        let all = Vec::from_iter(cases.iter().map(|case| case.parameters()));
        for pattern in find(&all, failures) {
            let shared = Some(pattern.shared.join(" and ")).filter(|words| !words.is_empty());
            phrases.push((
                pattern.failures.len(),
                shared.map_or(kind.into(), |words| format!("{kind} with {words}")),
            ));
        }
    }
    phrases.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
    let rest: usize = phrases.iter().skip(MOST_PHRASES).map(|(count, _)| count).sum();
    let shown = phrases.into_iter().take(MOST_PHRASES).map(|(count, words)| format!("{count} {words}"));
    shown.chain((rest > 0).then(|| format!("{rest} more"))).collect()
}
