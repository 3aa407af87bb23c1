//! Where the second of two runs is less accurate than the first, or less delegated. Neither turns a run red.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::{Sheet, has_passed};
use crate::report::documents::numbers::{percent, short};
use crate::report::{CaseResult, Joined};

/// Kernels round in different ways, so a new error counts only if it exceeds `FACTOR` times the old one plus a floor.
const FACTOR: f64 = 2.0;
const FLOOR_OF_SHARE: f64 = 0.05;
/// For outputs that are judged as a whole.
const FLOOR_OF_ERROR: f64 = 1e-5;

#[derive(Serialize)]
pub struct Comparison {
    /// How many cases both runs have.
    pub common: usize,
    /// The one with the most cases comes first.
    pub regressions: Vec<Regression>,
}

#[derive(Serialize)]
pub struct Regression {
    /// An index into [`Sheet::lines`].
    pub line: usize,
    /// `less accurate` or `less delegated`.
    pub kind: &'static str,
    /// The cases of the second run, the worst first.
    pub rows: Vec<usize>,
    /// How the worst one has changed.
    pub change: String,
}

/// `None` unless there are exactly two columns.
pub fn compare_runs(joined: &Joined, sheet: &Sheet) -> Option<Comparison> {
    let [_, _] = joined.columns[..] else { return None };
    let of_column = |column| joined.rows.iter().enumerate().filter(move |(_, row)| row.column == column);
    let first = HashMap::<_, _>::from_iter(
        of_column(0).map(|(_, row)| ((&row.case.suite, &row.case.name), &row.case)),
    );
    let (mut common, mut found) = (0, BTreeMap::<_, Vec<_>>::new());
    for (number, row) in of_column(1) {
        let Some(before) = first.get(&(&row.case.suite, &row.case.name)) else { continue };
        common += 1;
        for (kind, worse) in [
            ("less accurate", lost_accuracy(before, &row.case)),
            ("less delegated", lost_ops(before, &row.case)),
        ] {
            if let Some((size, change)) = worse {
                found.entry((sheet.line_of_row[number], kind)).or_default().push((size, change, number));
            }
        }
    }
    let regression = |((line, kind), mut cases): (_, Vec<(f64, String, usize)>)| {
        cases.sort_by(|a, b| b.0.total_cmp(&a.0));
        Regression {
            line,
            kind,
            rows: cases.iter().map(|case| case.2).collect(),
            change: cases.swap_remove(0).1,
        }
    };
    let mut regressions = Vec::from_iter(found.into_iter().map(regression));
    regressions.sort_by_key(|own| std::cmp::Reverse(own.rows.len()));
    Some(Comparison { common, regressions })
}

/// How much worse it is, and that in words. A case that fails is reported as a failure.
fn lost_accuracy(before: &CaseResult, after: &CaseResult) -> Option<(f64, String)> {
    let [before, after] = [before, after].map(|case| has_passed(case).then_some(case.largest));
    let (before, after) = before.zip(after)?;
    match before.share_of_bound().zip(after.share_of_bound()) {
        Some((old, new)) => (new > FACTOR * old + FLOOR_OF_SHARE)
            .then(|| (new - old, format!("from {} to {} of the allowed error", percent(old), percent(new)))),
        None => {
            let (old, new) = before.max_error.zip(after.max_error)?;
            (new > FACTOR * old + FLOOR_OF_ERROR)
                .then(|| (new - old, format!("from an error of {} to {}", short(old), short(new))))
        }
    }
}

fn lost_ops(before: &CaseResult, after: &CaseResult) -> Option<(f64, String)> {
    let old = before.delegation.as_ref()?.delegated_ops?;
    // Without `delegation`, the case has crashed or the second run has no delegate. Neither is a loss of ops.
    let (new, ops) = match &after.delegation {
        Some(own) => (own.delegated_ops?, own.ops),
        None if after.outcome == crate::outcome::Outcome::Unsupported || after.is_undelegated() => {
            (0, before.delegation.as_ref()?.ops)
        }
        None => return None,
    };
    (new < old).then(|| ((old - new) as f64, format!("from {old} to {new} of {ops} ops on the delegate")))
}
