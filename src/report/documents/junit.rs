//! JUnit XML, with GoogleTest's names.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::overview::{cells, failure_kind};
use crate::outcome::{Outcome, Verdict};
use crate::report::joined::Standing;
use crate::report::text::case_lines;
use crate::report::{CaseResult, Event, Joined, Reporter};
use crate::util::files::write_atomically;
use crate::util::text::printable;

/// Writes a run's XML when it ends.
pub struct JunitFile {
    path: PathBuf,
    events: Vec<Event>,
}

impl JunitFile {
    /// Until the run ends, the file holds an error, so that a killed run leaves no older, green one behind.
    pub fn create(path: PathBuf) -> Result<Self> {
        let mut report = Report::new("AllTests");
        report.add_test_suite(problem_suite(&["the run did not reach its end; see its output"]));
        write_atomically(&path, |file| Ok(report.serialize(file as &mut dyn Write)?))?;
        Ok(Self { path, events: Vec::new() })
    }
}

impl Reporter for JunitFile {
    fn report(&mut self, event: &Event) -> io::Result<()> {
        if !matches!(event, Event::CaseStart(_)) {
            self.events.push(event.clone());
        }
        if !matches!(event, Event::RunEnd(_)) {
            return Ok(());
        }
        Joined::of_one_run(std::mem::take(&mut self.events))
            .and_then(|joined| write_atomically(&self.path, |file| write_junit(&joined, file)))
            .map_err(|error| io::Error::other(format!("{error:#}")))
    }
}

pub fn write_junit(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let mut report = Report::new("AllTests");
    report.set_time(Duration::from_millis(joined.end.duration_ms));
    let (gaps, loosened) = (joined.gaps(), joined.loosened());
    for ((name, column), rows) in cells(joined) {
        let (not_tested, loosened, column) =
            (gaps[column].words(), &loosened[column], &joined.columns[column]);
        // Dashboards fold tests of the same class and name into one.
        let place = if joined.columns.len() > 1 { format!(" on {}", column.label) } else { String::new() };
        let mut suite = TestSuite::new(printable(&format!("{name}{place}")));
        suite.add_property(("tested", &*printable(&column.description)));
        suite.add_property(("not_tested_in_this_run", &*not_tested));
        if !loosened.is_empty() {
            suite.add_property(("loosened_in_this_run", &*printable(&loosened.join("; "))));
        }
        suite.add_test_cases(rows.iter().map(|row| test_case(&joined.rows[*row].case(), &place)));
        let times = suite.test_cases.iter().filter_map(|case| case.time);
        suite.set_time(times.fold(Duration::ZERO, Duration::saturating_add));
        report.add_test_suite(suite);
    }
    let problems: Vec<&str> = joined.problems.iter().map(|problem| problem.text.as_str()).collect();
    report.add_test_suites((!problems.is_empty()).then(|| problem_suite(&problems)));
    Ok(report.serialize(out)?)
}

fn test_case(case: &CaseResult, place: &str) -> TestCase {
    let mut lines = case_lines(case);
    if case.outcome == Outcome::Pass && Standing::of(case) == Standing::Declined {
        lines.push("declined: the delegate left its op to the CPU".into());
    }
    let mut status = match case.verdict {
        _ if case.is_red() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Skipped => TestCaseStatus::skipped(),
        _ => TestCaseStatus::success(),
    };
    let passed = matches!(status, TestCaseStatus::Success { .. });
    let kind = failure_kind(case);
    status.set_type(kind).set_message(lines.first().map_or(kind, String::as_str));
    status.set_description(lines.join("\n"));
    let (class, name) = case.test.split_once('.').unwrap_or((&case.suite, &case.name));
    let mut test = TestCase::new(printable(name), status);
    test.set_classname(printable(&format!("{class}{place}")))
        .set_time(Duration::from_micros(case.duration_us));
    test.extra.insert("value_param".into(), printable(&case.name).into());
    if passed && !lines.is_empty() {
        test.set_system_out(lines.join("\n"));
    }
    test
}

/// JUnit has no word for an incomplete run, so that gets a test of its own.
fn problem_suite(problems: &[&str]) -> TestSuite {
    let lines: Vec<_> = problems.iter().map(|problem| printable(problem)).collect();
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_type("run").set_message(&lines[0]).set_description(lines.join("\n"));
    let mut test = TestCase::new("the run as a whole", status);
    test.set_classname("runner");
    let mut suite = TestSuite::new("runner");
    suite.add_test_case(test);
    suite
}
