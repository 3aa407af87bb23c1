//! Where the second of two runs did worse than the first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Sheet, has_passed};
use crate::backend::Extent;
use crate::outcome::{Outcome, Verdict};
use crate::report::documents::numbers::{percent, short};
use crate::report::{CaseResult, Joined, Row};

/// Kernels round in different ways, so a new error counts only if it exceeds `FACTOR` times the old one plus a floor.
const FACTOR: f64 = 2.0;
const FLOOR_OF_SHARE: f64 = 0.05;
/// For errors that cannot be compared as shares of one limit.
const FLOOR_OF_ERROR: f64 = 1e-5;

#[derive(Serialize)]
pub struct Comparison {
    /// How many cases both runs have.
    pub common: usize,
    /// Sorted by [`Loss`], and then the one with the most cases comes first.
    pub regressions: Vec<Regression>,
}

#[derive(Serialize)]
pub struct Regression {
    /// An index into [`Sheet::lines`].
    pub line: usize,
    pub loss: Loss,
    /// Such as `from pass to crash`, or `less accurate`.
    pub kind: String,
    /// The cases of the second run, the worst first. Where it lacks them, they are those of the first.
    pub rows: Vec<usize>,
    /// How the worst one has changed, where that is a matter of degree.
    pub worst: Option<String>,
}

/// What a case has lost. The gravest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// It is red now.
    Verdict,
    /// It no longer passes, but it is excused, skipped or missing.
    Pass,
    Delegation,
    Accuracy,
}

/// One way in which one case is worse.
struct Worse {
    loss: Loss,
    kind: String,
    /// How much worse it is, and that in words.
    degree: Option<(f64, String)>,
}

/// `None` unless there are exactly two columns.
pub fn compare_runs(joined: &Joined, sheet: &Sheet) -> Option<Comparison> {
    let [_, _] = joined.columns[..] else { return None };
    let (mut common, mut found, mut gone) = (0, Vec::new(), Vec::new());
    for pair in joined.pairs() {
        match pair {
            [Some(before), Some(after)] => {
                common += 1;
                let losses = losses(joined, &joined.rows[before], &joined.rows[after]);
                found.extend(losses.into_iter().map(|worse| (after, worse)));
            }
            [before, _] => gone.extend(before),
        }
    }
    // Columns that have no case in common, such as two devices that shared a run, have lost none.
    let gone = gone.into_iter().filter(|number| common > 0 && has_passed(&joined.rows[*number].ending));
    let missing = || Worse { loss: Loss::Pass, kind: "from pass to no result".into(), degree: None };
    found.extend(gone.map(|number| (number, missing())));
    Some(Comparison { common, regressions: grouped(found, sheet) })
}

/// `found` pairs a row with what it has lost.
fn grouped(mut found: Vec<(usize, Worse)>, sheet: &Sheet) -> Vec<Regression> {
    let size = |worse: &Worse| worse.degree.as_ref().map_or(0.0, |(size, _)| *size);
    found.sort_by(|a, b| size(&b.1).total_cmp(&size(&a.1)).then(a.0.cmp(&b.0)));
    let mut groups = BTreeMap::new();
    for (row, Worse { loss, kind, degree }) in found {
        let (line, worst) = (sheet.line_of_row[row], degree.map(|(_, words)| words));
        let group = groups.entry((line, loss, kind.clone()));
        group.or_insert(Regression { line, loss, kind, rows: Vec::new(), worst }).rows.push(row);
    }
    let mut regressions = Vec::from_iter(groups.into_values());
    regressions.sort_by_key(|regression| (regression.loss, Reverse(regression.rows.len())));
    regressions
}

fn losses(joined: &Joined, before: &Row, after: &Row) -> Vec<Worse> {
    if let Some(worse) = worse_outcome(&before.ending, &after.ending) {
        return vec![worse];
    }
    let has_same_limits = joined.wider_limits_for(before) == joined.wider_limits_for(after);
    let degrees = [
        (Loss::Delegation, "less delegated", lost_ops(&before.ending, &after.ending)),
        (Loss::Accuracy, "less accurate", lost_accuracy(&before.case(), &after.case(), has_same_limits)),
    ];
    let found = degrees.into_iter().filter(|(_, _, degree)| degree.is_some());
    found.map(|(loss, kind, degree)| Worse { loss, kind: kind.into(), degree }).collect()
}

/// A case that had not passed is worse only if it has turned red with another outcome.
fn worse_outcome(before: &CaseResult, after: &CaseResult) -> Option<Worse> {
    let has_turned_red = after.is_red() && !before.is_red() && after.outcome != before.outcome;
    (!has_passed(after) && (has_passed(before) || has_turned_red)).then(|| Worse {
        loss: if after.is_red() { Loss::Verdict } else { Loss::Pass },
        kind: format!("from {} to {}", result_words(before), result_words(after)),
        degree: None,
    })
}

fn result_words(case: &CaseResult) -> String {
    match case.verdict {
        _ if case.is_undelegated() => "declined".into(),
        Verdict::Flaky => "flaky".into(),
        Verdict::KnownBug => format!("{} (a known bug)", case.outcome),
        _ => case.outcome.to_string(),
    }
}

/// Shares of different limits cannot be compared, since a wider limit would hide a larger error.
fn lost_accuracy(before: &CaseResult, after: &CaseResult, has_same_limits: bool) -> Option<(f64, String)> {
    let [before, after] = [before, after].map(|case| has_passed(case).then_some(case));
    let (before, after) = before.zip(after)?;
    if before.inaccuracy() != before.largest.share_of_bound() {
        return None;
    }
    match before.inaccuracy().zip(after.inaccuracy()).filter(|_| has_same_limits) {
        Some((old, new)) => (new > FACTOR * old + FLOOR_OF_SHARE)
            .then(|| (new - old, format!("from {} to {} of the allowed error", percent(old), percent(new)))),
        None => {
            let (old, new) = before.largest.max_error.zip(after.largest.max_error)?;
            (new > FACTOR * old + FLOOR_OF_ERROR)
                .then(|| (new - old, format!("from an error of {} to {}", short(old), short(new))))
        }
    }
}

fn lost_ops(before: &CaseResult, after: &CaseResult) -> Option<(f64, String)> {
    let before = before.delegation.as_ref()?;
    // Without `delegation`, the case has crashed or the second run has no delegate. Neither is a loss of ops.
    let (extent, delegated_ops) = match &after.delegation {
        Some(after) => (after.extent, after.delegated_ops),
        None if after.outcome == Outcome::Unsupported || after.is_undelegated() => (Extent::None, Some(0)),
        None => return None,
    };
    match before.delegated_ops.zip(delegated_ops) {
        Some((old, new)) => (new < old).then(|| {
            ((old - new) as f64, format!("from {old} to {new} of {} ops on the delegate", before.ops))
        }),
        // Not every API counts the ops that it took.
        None => {
            (extent < before.extent).then(|| (0.0, format!("from {} delegation to {extent}", before.extent)))
        }
    }
}
