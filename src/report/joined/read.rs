//! Turns events into parts and cases. A merged file is split into the runs that went into it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::row::{Row, RowMaker};
use crate::outcome::{ExitStatus, Outcome, ProblemKind};
use crate::report::{CaseResult, Cause, Event, Part, RunEnd, RunStart, needs_sentence};

/// The content of all the results files that have been read. A part is one run, such as one shard.
#[derive(Default)]
pub struct ResultSet {
    pub parts: Vec<Part>,
    /// For each part, the number of the file that it was read from this time.
    pub file_numbers: Vec<usize>,
    /// Sorted by their part, which every row has.
    pub rows: Vec<Row>,
    /// Their `cases` are positions in `rows`. One that several parts have is here once.
    pub causes: Vec<Cause>,
    pub notes: Vec<String>,
    /// Those of the notes that a summary repeats.
    pub warnings: Vec<String>,
    row_maker: RowMaker,
}

/// The events from one `run_start` to the next.
#[derive(Default)]
struct Stream {
    start: RunStart,
    /// The rows from this one on are its cases.
    first_row: usize,
    end: Option<RunEnd>,
}

impl ResultSet {
    /// A file that was made with `cat` holds several streams. An empty file counts as an unfinished run.
    pub fn add(&mut self, file: &str, events: impl Iterator<Item = Result<Event>>) -> Result<()> {
        let file_number = self.file_numbers.last().map_or(0, |last| last + 1);
        let mut stream = Stream { first_row: self.rows.len(), ..Stream::default() };
        for (position, event) in events.enumerate() {
            match event? {
                Event::RunStart(start) => {
                    let next = Stream { start: *start, first_row: self.rows.len(), end: None };
                    let before = std::mem::replace(&mut stream, next);
                    if position > 0 {
                        self.add_stream(file, before)?;
                    }
                }
                Event::Case(mut case) => {
                    upgrade(&mut case);
                    self.rows.push(self.row_maker.row(*case));
                    stream.end = None;
                }
                Event::Note { text, warning } if !self.notes.contains(&text) => {
                    self.warnings.extend(warning.then(|| text.clone()));
                    self.notes.push(text);
                }
                Event::MoreCases { cases } => stream.start.cases = cases,
                Event::RunEnd(end) => stream.end = Some(end),
                _ => {}
            }
        }
        self.add_stream(file, stream)?;
        self.file_numbers.resize(self.parts.len(), file_number);
        Ok(())
    }

    fn add_stream(&mut self, file: &str, Stream { mut start, first_row, end }: Stream) -> Result<()> {
        let (first, rows) = (self.parts.len(), &mut self.rows[first_row..]);
        let mut parts = std::mem::take(&mut start.parts);
        let is_merged = !parts.is_empty();
        let twice = find_doubled_result(&start, rows);
        if !is_merged {
            let counted = end.iter().flat_map(|end| end.counts.values());
            start.cases = start.cases.max(counted.fold(0, |sum, count| count.saturating_add(sum)));
            start.cases = start.cases.max(rows.len());
            let RunEnd { reason, exit_status, duration_ms, baseline, faults, .. } =
                end.clone().unwrap_or_default();
            parts.push(Part { file: file.into(), start, reason, exit_status, duration_ms, baseline, faults });
        }
        if let Some(reason) = twice {
            (parts[0].reason, parts[0].exit_status) = (Some(reason), ExitStatus::Red.code());
        } else if end.is_none() && parts[0].exit_status == 0 {
            let subject = if is_merged { file } else { "it" };
            parts[0].reason = Some(format!("{subject} ends without run_end, so it was cut short"));
            parts[0].exit_status = ExitStatus::Incomplete.code();
        }
        let causes = end.iter().flat_map(|end| &end.causes);
        let needs = HashMap::<_, _>::from_iter(
            causes.flat_map(|cause| cause.cases.iter().map(|index| (*index, &cause.needs))),
        );
        for row in &mut *rows {
            if let Some(needs) = needs.get(&row.index).filter(|_| row.ending.needs.is_none()) {
                Arc::make_mut(&mut row.ending).needs = needs_sentence(needs);
            }
            let part_in_file = if is_merged { row.part.filter(|part| *part < parts.len()) } else { Some(0) };
            let lost = || format!("in {file}, {} belongs to no part; merge the files again", row.name());
            row.part = Some(first + part_in_file.with_context(lost)?);
        }
        rows.sort_by_cached_key(|row| (row.part, row.index));
        let positions = HashMap::<_, _>::from_iter(rows.iter().map(|row| row.index).zip(first_row..));
        for cause in end.into_iter().flat_map(|end| end.causes) {
            self.add_cause(
                cause.cases.iter().filter_map(|index| positions.get(index).copied()).collect(),
                cause,
            );
        }
        self.parts.append(&mut parts);
        Ok(())
    }

    fn add_cause(&mut self, cases: Vec<usize>, cause: Cause) {
        match self.causes.iter_mut().find(|known| known.id == cause.id) {
            Some(known) => known.include(cases, cause.devices.clone(), &cause),
            None => self.causes.extend((!cases.is_empty()).then_some(Cause { cases, ..cause })),
        }
    }

    /// Where a part's cases are.
    pub fn span(&self, part: usize) -> Range<usize> {
        let before = |part| self.rows.partition_point(|row| row.part < Some(part));
        before(part)..before(part + 1)
    }

    pub fn rows_of(&self, part: usize) -> &[Row] {
        &self.rows[self.span(part)]
    }
}

/// Only the runner's own files are known to give each case its own index.
fn find_doubled_result(start: &RunStart, rows: &[Row]) -> Option<String> {
    let mut seen = HashSet::new();
    let twice = rows.iter().find(|row| row.has_test_name() && !seen.insert(row.index));
    let surplus = start.cases > 0 && rows.len() > start.cases;
    twice
        .map(|row| format!("{} has two results", row.name()))
        .or_else(|| surplus.then(|| format!("it has {} results for {} cases", rows.len(), start.cases)))
}

/// Results from before version 0.2 have no `kind`. These sentences of theirs will never change.
fn upgrade(case: &mut CaseResult) {
    let kind = match case.message.lines().next() {
        Some("the delegate took no op of it") => Some(ProblemKind::Undelegated),
        Some("the library lacks this op, or this version of it") => Some(ProblemKind::MissingOp),
        _ => None,
    };
    case.kind = case.kind.or(kind.filter(|_| case.outcome == Outcome::Skipped));
}
