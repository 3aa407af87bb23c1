//! GoogleTest's output, which Tradefed and deqp-runner parse.

use std::collections::BTreeSet;
use std::io::{self, Write};

use console::{Color, Style};

use super::summary::{cause_text, fault_lines, label, opening};
use super::text::{case_lines, rerun_line, summary_lines};
use super::{CaseResult, Event, Reporter, RunEnd, RunStart};
use crate::cases::select::TEST_SUITE;
use crate::outcome::{Outcome, Verdict};
use crate::util::text::{counted, printable};

#[derive(Clone, Copy)]
pub struct GtestStyle {
    pub colour: bool,
    pub print_time: bool,
    /// Only failures are printed.
    pub brief: bool,
}

pub struct Gtest<W> {
    out: W,
    style: GtestStyle,
    start: RunStart,
    passed: usize,
    skipped: Vec<String>,
    failed: Vec<String>,
    /// The suites and outcomes of which a generated failure has been shown in full. The causes tell of the others.
    shown_in_full: BTreeSet<(String, Outcome)>,
}

const BANNER: &str = "[==========]";
const RULE: &str = "[----------]";
const SKIPPED: &str = "[  SKIPPED ]";
const FAILED: &str = "[  FAILED  ]";

impl<W: Write> Gtest<W> {
    pub fn new(out: W, style: GtestStyle) -> Self {
        Self {
            out,
            style,
            start: RunStart::default(),
            passed: 0,
            skipped: Vec::new(),
            failed: Vec::new(),
            shown_in_full: BTreeSet::new(),
        }
    }

    fn line(&mut self, tag: &str, text: std::fmt::Arguments) -> io::Result<()> {
        if !self.style.colour {
            return writeln!(self.out, "{tag} {text}");
        }
        let colour = if tag == FAILED { Color::Red } else { Color::Green };
        writeln!(self.out, "{} {text}", Style::new().fg(colour).force_styling(true).apply_to(tag))
    }

    fn free_text(&mut self, indent: &str, line: &str) -> io::Result<()> {
        writeln!(self.out, "{indent}{}", escape_statuses(line))
    }

    fn took(&self, milliseconds: u64, suffix: &str) -> String {
        if self.style.print_time { format!(" ({milliseconds} ms{suffix})") } else { String::new() }
    }

    fn case(&mut self, case: &CaseResult) -> io::Result<()> {
        let test = printable(&case.test);
        let status = if case.is_red() {
            self.failed.push(test.to_string());
            FAILED
        } else if case.verdict == Verdict::Skipped {
            self.skipped.push(test.to_string());
            SKIPPED
        } else {
            self.passed += 1;
            "[       OK ]"
        };
        if self.style.brief && status != FAILED {
            return Ok(());
        }
        self.line("[ RUN      ]", format_args!("{test}"))?;
        if case.is_red() {
            self.free_text(
                "",
                &format!("{} in {}: {}", case.outcome, printable(&case.suite), printable(&case.name)),
            )?;
        }
        let is_repeat =
            case.is_listed_under_a_cause() && !self.shown_in_full.insert((case.suite.clone(), case.outcome));
        let first_line_only = || {
            case.message
                .lines()
                .take(1)
                .map(String::from)
                .chain(rerun_line(case))
                .map(|line| printable(&line).into())
                .collect()
        };
        let lines = if is_repeat { first_line_only() } else { case_lines(case) };
        lines.iter().try_for_each(|line| self.free_text("  ", line))?;
        self.line(status, format_args!("{test}{}", self.took(case.duration_us / 1000, "")))
    }

    fn end(&mut self, end: &RunEnd) -> io::Result<()> {
        let ran = self.passed + self.skipped.len() + self.failed.len();
        let (tests, took) = (counted(ran, "test"), self.took(end.duration_ms, " total"));
        if ran > 0 && !self.style.brief {
            self.line(RULE, format_args!("{tests} from {TEST_SUITE}{took}\n"))?;
        }
        self.line(BANNER, format_args!("{tests} from {} ran.{took}", counted(ran.min(1), "test suite")))?;
        self.line("[  PASSED  ]", format_args!("{}.", counted(self.passed, "test")))?;
        for (tag, tests) in
            [(SKIPPED, std::mem::take(&mut self.skipped)), (FAILED, std::mem::take(&mut self.failed))]
        {
            if !tests.is_empty() {
                self.line(tag, format_args!("{}, listed below:", counted(tests.len(), "test")))?;
                tests.iter().try_for_each(|test| self.line(tag, format_args!("{test}")))?;
            }
        }
        let is_generated = self.start.generator.is_some();
        if is_generated || !end.causes.is_empty() {
            writeln!(self.out, "\n{}", opening(end))?;
        }
        for cause in &end.causes {
            let (headline, lines) = cause_text(cause);
            self.free_text("", &format!("{} {headline}", label(cause.severity())))?;
            lines.iter().try_for_each(|line| self.free_text("  ", line))?;
        }
        fault_lines(end).iter().filter(|_| is_generated).try_for_each(|line| self.free_text("", line))?;
        writeln!(self.out)?;
        summary_lines(&self.start, end).iter().try_for_each(|line| self.free_text("", line))
    }
}

/// Breaks up text that a parser could take for a status. deqp-runner looks for `]` before white space, and
/// others look for `[ WORD ]` anywhere in a line. A rerun line has these only inside quotes, so it is broken
/// up with `''`, which a shell drops.
fn escape_statuses(line: &str) -> String {
    let separator = if line.starts_with("rerun: ") { "''" } else { "\\" };
    let mut text = String::with_capacity(line.len());
    let mut last = '\0';
    for c in line.chars() {
        if (last == ']' && c.is_whitespace()) || (c == ']' && matches!(last, ' ' | '=' | '-')) {
            text += separator;
        }
        text.push(c);
        last = c;
    }
    text
}

impl<W: Write> Reporter for Gtest<W> {
    fn report(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::RunStart(start) => {
                self.start = (**start).clone();
                let tests = counted(start.cases, "test");
                self.line(
                    BANNER,
                    format_args!("Running {tests} from {}.", counted(start.cases.min(1), "test suite")),
                )?;
                if start.cases > 0 && !self.style.brief {
                    self.line(RULE, format_args!("{tests} from {TEST_SUITE}"))?;
                }
                Ok(())
            }
            Event::MoreCases { cases } => {
                self.start.cases = *cases;
                Ok(())
            }
            Event::Case(case) => self.case(case),
            Event::Note { text, warning: false } => self.free_text("Note: ", &printable(text)),
            Event::RunEnd(end) => self.end(end),
            _ => Ok(()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
