//! Results files, read together: which case ran where, and whether anything is missing.

mod audit;
mod baseline;
mod columns;
mod gaps;
mod loosened;
mod read;
mod row;
mod settings;
mod standing;

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

pub use self::baseline::BaselineCheck;
pub use self::columns::Column;
pub use self::gaps::Gaps;
use self::read::ResultSet;
pub use self::row::Row;
pub use self::settings::limit_flags;
pub use self::standing::{Standing, main_kinds};
use super::{
    CaseResult, Cause, Device, Event, FORMAT_VERSION, Jsonl, Part, Reporter, RunEnd, RunStart, Tally,
    parse_results,
};
use crate::outcome::ExitStatus;
use crate::util::text;

pub struct Joined {
    parts: Vec<Part>,
    /// In the order of the files, and within a file in the run's order.
    pub rows: Vec<Row>,
    pub columns: Vec<Column>,
    pub notes: Vec<String>,
    /// What keeps the whole from being green, other than a case's verdict.
    pub problems: Vec<Problem>,
    /// The `cases` of its causes are indices into `rows`.
    pub end: RunEnd,
    pub status: ExitStatus,
}

pub struct Problem {
    pub text: String,
    /// It fails the run. Other problems only make the run incomplete.
    is_red: bool,
}

/// What to make of two files that hold the same cases, from the same device and configuration.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeats {
    /// One is there by mistake.
    Doubled,
    /// They are two runs, to be shown side by side.
    SideBySide,
}

impl Joined {
    pub fn read(paths: &[PathBuf], repeats: Repeats) -> Result<Self> {
        let mut results = ResultSet::default();
        for path in paths {
            let file = path.display().to_string();
            ensure!(!path.is_dir(), "{file} is a folder; name the results files in it");
            let not_results = || format!("{file} is not a results file, as --results=FILE writes");
            results
                .add(&file, parse_results(text::open(path)?).map(|event| event.with_context(not_results)))?;
        }
        let (columns, assignment) = columns::arrange(&results);
        let mut problems = audit::check_parts(&results);
        problems.extend(audit::check_shards(&results));
        problems.extend(audit::check_repeated_cases(&results, &assignment.overlaps, repeats));
        Ok(Self::new(results, columns, assignment.columns, problems))
    }

    /// Reads one run by itself, and does not check that its other shards are there.
    pub fn of_one_run(events: Vec<Event>) -> Result<Self> {
        let mut results = ResultSet::default();
        results.add("the run", events.into_iter().map(Ok))?;
        let (columns, assignment) = columns::arrange(&results);
        let problems = audit::check_parts(&results);
        Ok(Self::new(results, columns, assignment.columns, problems))
    }

    fn new(
        results: ResultSet,
        columns: Vec<Column>,
        case_columns: Vec<usize>,
        mut problems: Vec<Problem>,
    ) -> Self {
        let mut tally = Tally::default();
        results.rows.iter().for_each(|row| tally.add(&row.ending));
        let mut seen = BTreeSet::new();
        problems.retain(|problem| seen.insert(problem.text.clone()));
        let texts: Vec<&str> = problems.iter().map(|problem| problem.text.as_str()).collect();
        let status = if tally.red > 0 || problems.iter().any(|problem| problem.is_red) {
            ExitStatus::Red
        } else if problems.is_empty() {
            ExitStatus::Green
        } else {
            ExitStatus::Incomplete
        };
        let end = RunEnd {
            missing: expected_cases(&results.parts).saturating_sub(tally.reported),
            reason: (!texts.is_empty()).then(|| texts.join("\n")),
            duration_ms: results.parts.iter().fold(0, |sum, part| sum.saturating_add(part.duration_ms)),
            exit_status: status.code(),
            warnings: results.warnings,
            causes: Cause::worst_first(results.causes),
            faults: BTreeSet::from_iter(results.parts.iter().flat_map(|part| part.faults.clone()))
                .into_iter()
                .collect(),
            ..tally.totals()
        };
        let mut rows = results.rows;
        rows.iter_mut().zip(case_columns).for_each(|(row, column)| row.column = column);
        Self { parts: results.parts, rows, columns, notes: results.notes, problems, end, status }
    }

    /// For each row, its cause if it has one.
    pub fn cause_of_rows(&self) -> Vec<Option<&Cause>> {
        let mut causes = vec![None; self.rows.len()];
        for cause in &self.end.causes {
            cause.cases.iter().for_each(|row| causes[*row] = Some(cause));
        }
        causes
    }

    /// For each case of the first two columns, its row in each of them.
    pub fn pairs(&self) -> Vec<[Option<usize>; 2]> {
        let of_column = |column| self.rows.iter().enumerate().filter(move |(_, row)| row.column == column);
        let mut unmatched = HashMap::<_, _>::from_iter(of_column(0).map(|(number, row)| (row.key(), number)));
        let mut pairs =
            Vec::from_iter(of_column(1).map(|(number, row)| [unmatched.remove(&row.key()), Some(number)]));
        pairs.extend(unmatched.into_values().map(|number| [Some(number), None]));
        pairs
    }

    /// The columns of some rows, each once.
    pub fn columns_of(&self, rows: &[usize]) -> BTreeSet<usize> {
        rows.iter().map(|row| self.rows[*row].column).collect()
    }

    /// `PASSED`, `FAILED` or `INCOMPLETE`.
    pub fn status_word(&self) -> &'static str {
        super::text::status_word(self.end.exit_status)
    }

    /// The status and the totals, such as `FAILED: 50 cases (49 ok, 1 failed)`.
    pub fn headline(&self) -> String {
        super::text::headline(expected_cases(&self.parts), &self.end)
    }

    /// Writes one results file, from which [`read`](Self::read) recovers every part.
    pub fn write_merged(&self, out: &mut dyn Write) -> Result<()> {
        let mut devices: Vec<Device> = Vec::new();
        for device in self.parts.iter().flat_map(|part| part.start.all_devices()) {
            if !device.name.is_empty() && !devices.iter().any(|known| known.name == device.name) {
                devices.push(device.clone());
            }
        }
        let first = self.parts.iter().map(|part| &part.start).find(|start| start.cases > 0);
        let first = first.cloned().unwrap_or_default();
        let mut writer = Jsonl::new(out);
        writer.report(&Event::RunStart(Box::new(RunStart {
            format: FORMAT_VERSION,
            cases: expected_cases(&self.parts),
            runtime: first.runtime,
            reference_side: first.reference_side,
            device: first.device,
            devices,
            runner: env!("CARGO_PKG_VERSION").into(),
            parts: self.parts.clone(),
            ..RunStart::default()
        })))?;
        for text in &self.notes {
            writer.report(&Event::Note { text: text.clone(), warning: self.end.warnings.contains(text) })?;
        }
        for (index, row) in self.rows.iter().enumerate() {
            let device = Some(self.columns[row.column].device.clone()).filter(|name| !name.is_empty());
            writer.report(&Event::Case(Box::new(CaseResult { index, device, ..row.case() })))?;
        }
        Ok(writer.report(&Event::RunEnd(self.end.clone()))?)
    }
}

fn expected_cases(parts: &[Part]) -> usize {
    parts.iter().fold(0, |sum, part| sum.saturating_add(part.start.cases))
}
