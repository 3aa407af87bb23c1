//! "Should I upgrade?": what the second of two runs has fixed, broken, gained and lost, by cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::sheet::Sheet;
use crate::catalogue::Excuse;
use crate::outcome::{Outcome, Severity, Verdict};
use crate::report::joined::Standing;
use crate::report::{CaseResult, Cause, FoundFault, Joined};

/// The bad news comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(into = "String")]
pub(super) enum Change {
    #[strum(to_string = "Broke")]
    Broke,
    #[strum(to_string = "No longer supported")]
    Lost,
    #[strum(to_string = "Accepted now, but faulty")]
    GainedFaulty,
    #[strum(to_string = "Fixed")]
    Fixed,
    #[strum(to_string = "Newly supported")]
    Gained,
}

impl From<Change> for String {
    fn from(change: Change) -> Self {
        change.to_string()
    }
}

/// The cases that have changed in one way, for one reason.
#[derive(Serialize)]
pub(super) struct Finding {
    pub change: Change,
    pub is_good: bool,
    /// That of the cause or the fault. A change in what is supported has none.
    pub severity: Option<Severity>,
    /// A cause's ops, a known fault's id, or an op.
    pub subject: String,
    /// What the cause needs, the fault's title, or the op's types.
    pub words: String,
    /// The rows that show the fault or, if there is none, those that run.
    pub rows: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Right,
    Faulty,
    NotSupported,
}

impl State {
    /// `None` if the result says nothing of the library.
    fn of(case: &CaseResult) -> Option<Self> {
        Some(match case.outcome {
            Outcome::Invalid => return None,
            Outcome::Pass if Standing::of(case) == Standing::Declined => Self::NotSupported,
            Outcome::Pass => Self::Right,
            Outcome::Error if matches!(case.excuse, Some(Excuse::Fault(_))) => Self::Faulty,
            Outcome::Error | Outcome::Unsupported | Outcome::Skipped => Self::NotSupported,
            _ => Self::Faulty,
        })
    }
}

/// `None` unless there are exactly two columns. The worst come first within each change.
pub(super) fn upgrade(joined: &Joined, sheet: &Sheet) -> Option<Vec<Finding>> {
    let [first, second] = &joined.columns[..] else { return None };
    let causes = joined.cause_of_rows();
    let fault_of = |row: usize| {
        let case = &joined.rows[row].ending;
        let id = case.bug.as_ref().filter(|_| case.verdict == Verdict::KnownBug)?;
        joined.columns[joined.rows[row].column].faults.iter().find(|fault| fault.id == *id)
    };
    // A fault that both libraries have is no change, though stray memory may move it from case to case.
    let is_shared = |fault: &FoundFault| {
        [first, second].iter().all(|column| column.faults.iter().any(|other| other.id == fault.id))
    };
    let mut groups = BTreeMap::<_, (BTreeSet<String>, Vec<usize>)>::new();
    for (change, row) in changes(joined) {
        let (case, line) = (&joined.rows[row].ending, &sheet.lines[sheet.line_of_row[row]]);
        let is_about_support = matches!(change, Change::Gained | Change::Lost);
        let (severity, subject, id, words) = match (fault_of(row), causes[row]) {
            _ if is_about_support => (None, line.op.clone(), "", line.types.clone()),
            (Some(fault), _) if is_shared(fault) && change != Change::GainedFaulty => continue,
            (Some(fault), _) => (Some(fault.severity), fault.id.clone(), "", fault.title.clone()),
            (_, Some(cause)) => (Some(cause.severity()), cause.subject(), &*cause.id, cause_words(cause)),
            _ => (
                Some(Severity::of(case.outcome, false)),
                line.op.clone(),
                "",
                format!("{} {}", line.types, case.outcome),
            ),
        };
        let (all_words, rows) = groups.entry((change, severity, subject, id)).or_default();
        all_words.insert(words.trim().into());
        rows.push(row);
    }
    let mut findings =
        Vec::from_iter(groups.into_iter().map(|((change, severity, subject, _), (words, rows))| Finding {
            change,
            is_good: change >= Change::Fixed,
            severity,
            subject,
            words: Vec::from_iter(words).join(", "),
            rows,
        }));
    findings.sort_by_key(|finding| (finding.change, finding.severity, Reverse(finding.rows.len())));
    Some(findings)
}

fn cause_words(cause: &Cause) -> String {
    Vec::from_iter([cause.outcome.to_string()].into_iter().chain(cause.condition())).join("; ")
}

/// How each case of both runs has changed, with the row that shows it.
fn changes(joined: &Joined) -> Vec<(Change, usize)> {
    use State::*;
    let compare = |[before, after]: [Option<usize>; 2]| {
        let (before, after) = before.zip(after)?;
        let [then, now] = [before, after].map(|row| &*joined.rows[row].ending);
        Some(match (State::of(then)?, State::of(now)?) {
            (Right, Faulty) => (Change::Broke, after),
            (Faulty, Faulty) if now.is_red() && !then.is_red() => (Change::Broke, after),
            (Right | Faulty, NotSupported) => (Change::Lost, before),
            (NotSupported, Faulty) => (Change::GainedFaulty, after),
            (Faulty, Right) => (Change::Fixed, before),
            (NotSupported, Right) => (Change::Gained, after),
            _ => return None,
        })
    };
    joined.pairs().into_iter().filter_map(compare).collect()
}
