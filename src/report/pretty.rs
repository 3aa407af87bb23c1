//! Output for a person at a terminal: a progress bar, a line for each stored suite, its failures, and the summary.

use std::collections::BTreeMap;
use std::io::{self, Write};

use console::{Color, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::summary::{cause_text, fault_lines, label, opening};
use super::text::{case_lines, summary_lines, verdict_counts};
use super::{CaseResult, Event, Reporter, RunEnd, RunStart};
use crate::outcome::{Severity, Verdict};
use crate::util::text::printable;

pub struct Pretty<W> {
    out: W,
    /// What is to be printed at the next pause, when the bar can step aside once.
    pending: String,
    colour: bool,
    /// Hidden unless standard output is a terminal. It has no thread of its own, since the parent forks.
    bar: ProgressBar,
    start: RunStart,
    suite: String,
    suite_counts: BTreeMap<Verdict, usize>,
    suite_is_red: bool,
    /// Notes that come after the last case wait for the summary, so that it opens with the verdict.
    last_notes: String,
}

impl<W: Write> Pretty<W> {
    pub fn new(out: W, colour: bool) -> Self {
        let template = if colour {
            "{bar:30.green} {pos}/{len} {elapsed} {wide_msg}"
        } else {
            "{bar:30} {pos}/{len} {elapsed} {wide_msg}"
        };
        let bar = ProgressBar::hidden()
            .with_style(ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar()));
        Self {
            out,
            pending: String::new(),
            colour,
            bar,
            start: RunStart::default(),
            suite: String::new(),
            suite_counts: BTreeMap::new(),
            suite_is_red: false,
            last_notes: String::new(),
        }
    }

    fn paint(&self, text: &str, colour: Color) -> String {
        Style::new().fg(colour).bold().force_styling(self.colour).apply_to(text).to_string()
    }

    fn headline(&mut self, word: &str, colour: Color, subject: &str, remark: &str) {
        self.pending +=
            &format!("{} {:<32}  {remark}\n", self.paint(&format!("{word:<7}"), colour), printable(subject));
    }

    fn case(&mut self, case: &CaseResult) {
        if case.suite != self.suite {
            self.close_suite();
            self.suite = case.suite.clone();
        }
        // A line for each op would bury the summary, and a model has its line in that.
        let is_drawn = self.start.generator.is_some() && !case.classes.is_empty();
        if !is_drawn && case.diff.model_check.is_none() {
            *self.suite_counts.entry(case.verdict).or_default() += 1;
            self.suite_is_red |= case.is_red();
        }
        self.bar.inc(1);
        let word = match case.verdict {
            Verdict::Failed if case.is_listed_under_a_cause() => return,
            Verdict::Failed => "FAILED",
            Verdict::UnexpectedPass => "FIXED",
            Verdict::Flaky => "FLAKY",
            // A note or the summary counts these.
            Verdict::Skipped if !case.classes.is_empty() || case.is_undelegated() => return,
            Verdict::Skipped if case.diff.model_check.is_some() => return,
            Verdict::Skipped => "skipped",
            _ if case.change.is_some() => "changed",
            _ if case.timing.is_some() => "timed",
            _ => return,
        };
        self.headline(
            word,
            if case.is_red() { Color::Red } else { Color::Yellow },
            &case.name,
            case.outcome.as_str(),
        );
        case_lines(case).iter().for_each(|line| self.pending += &format!("  {line}\n"));
    }

    fn end(&mut self, end: &RunEnd) {
        let is_generated = self.start.generator.is_some();
        let colour = if end.exit_status == 0 { Color::Green } else { Color::Red };
        if is_generated || !end.causes.is_empty() {
            let gap = if is_generated || !end.models.is_empty() { "" } else { "\n" };
            self.pending += &format!("{gap}{}\n", self.paint(&opening(end), colour));
        }
        for cause in &end.causes {
            let (headline, lines) = cause_text(cause);
            let colour = if cause.severity() <= Severity::Crash { Color::Red } else { Color::Yellow };
            self.pending += &format!("{} {headline}\n", self.paint(&label(cause.severity()), colour));
            lines.iter().for_each(|line| self.pending += &format!("  {line}\n"));
        }
        if end.causes.iter().any(|cause| cause.severity() > Severity::Crash && !cause.is_in_model) {
            self.pending += "--format=gtest shows each failure in full, and the page of `runner report` each cause's small case\n";
        }
        fault_lines(end)
            .iter()
            .filter(|_| is_generated)
            .for_each(|line| self.pending += &format!("{line}\n"));
        let mut lines = summary_lines(&self.start, end);
        if let Some(last) = lines.last_mut() {
            *last = self.paint(last, colour);
        }
        self.pending += &format!("{}\n{}\n", std::mem::take(&mut self.last_notes), lines.join("\n"));
    }

    fn close_suite(&mut self) {
        let counts = std::mem::take(&mut self.suite_counts);
        let (word, colour) = if std::mem::take(&mut self.suite_is_red) {
            ("red", Color::Red)
        } else if counts.keys().eq([&Verdict::Skipped]) {
            ("skipped", Color::Yellow)
        } else {
            ("ok", Color::Green)
        };
        let counts = verdict_counts(&counts);
        if !counts.is_empty() {
            self.headline(word, colour, &self.suite.clone(), &counts.join(", "));
        }
    }
}

impl<W: Write> Reporter for Pretty<W> {
    fn report(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::RunStart(start) => {
                self.start = (**start).clone();
                self.bar.set_length(start.cases as u64);
                self.bar.set_draw_target(ProgressDrawTarget::stdout());
            }
            Event::MoreCases { cases } => {
                self.start.cases = *cases;
                self.bar.set_length(*cases as u64);
            }
            Event::CaseStart(case) => self.bar.set_message(printable(&case.name).into_owned()),
            Event::Case(case) => self.case(case),
            Event::Note { text, warning: false } => {
                let line = format!("{} {}\n", self.paint("note:", Color::Yellow), printable(text));
                let is_last =
                    self.start.generator.is_some() && self.bar.position() >= self.start.cases as u64;
                *(if is_last { &mut self.last_notes } else { &mut self.pending }) += &line;
            }
            Event::RunEnd(end) => {
                self.close_suite();
                self.bar.finish_and_clear();
                self.end(end);
            }
            _ => {}
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.bar.tick();
        let text = std::mem::take(&mut self.pending);
        if text.is_empty() {
            return Ok(());
        }
        self.bar.suspend(|| self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush()))
    }
}
