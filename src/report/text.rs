//! The lines that people read about a case and about a run, for every writer. Each is safe to print.

use std::collections::BTreeMap;

use super::computed_by::delegate_lines;
use super::model_check::explanation;
use super::{CaseResult, Cause, ModelVerdict, RunEnd, RunStart, Untested};
use crate::backend::Extent;
use crate::outcome::{ExitStatus, Outcome, Verdict};
use crate::util::text::{counted, printable};
use crate::worker::Timing;

const OUTPUT_LINES_SHOWN: usize = 12;
const WARNINGS_SHOWN: usize = 20;

fn printable_lines(lines: Vec<String>) -> Vec<String> {
    lines.iter().flat_map(|text| text.lines()).map(|line| printable(line).into_owned()).collect()
}

/// What there is to say of a case beyond its name and verdict. Nothing, for a plain pass.
pub fn case_lines(case: &CaseResult) -> Vec<String> {
    let mut lines = expectation_lines(case);
    if case.verdict != Verdict::KnownBug {
        lines.extend(case.model.clone());
        lines.push(case.message.clone());
        lines.extend(explanation(case));
        lines.extend(
            case.computed_by.iter().flat_map(|_| delegate_lines(case.delegation.as_ref(), case.control)),
        );
        lines.extend(output_lines(&case.output));
    }
    let timing = |side: &str, Timing { runs, min_us, median_us, p90_us }: Timing| {
        format!(
            "{side}: median {median_us:.1} us, min {min_us:.1} us, p90 {p90_us:.1} us over {}",
            counted(runs, "run")
        )
    };
    lines.extend(case.timing.map(|times| timing("invoke", times)));
    lines.extend(case.diff.reference_timing.map(|other| timing("invoke on the reference side", other)));
    if case.is_red() {
        lines.extend(case.device.as_ref().map(|device| format!("on {device}")));
        lines.extend(rerun_line(case));
    }
    printable_lines(lines)
}

/// What is said of a failure besides its model, its message and its device.
pub fn notes_on(case: &CaseResult) -> Vec<String> {
    expectation_lines(case).into_iter().chain(rerun_line(case)).collect()
}

/// The lines below a cause's headline.
pub fn cause_lines(cause: &Cause) -> Vec<String> {
    let mut lines = Vec::from_iter(cause.remark.iter().chain(&cause.model).chain([&cause.message]).cloned());
    lines.extend(
        cause.computed_by.iter().flat_map(|_| delegate_lines(cause.delegation.as_ref(), cause.control)),
    );
    lines.extend(output_lines(&cause.output));
    lines.extend(cause.saved.as_ref().map(|name| format!("saved as {name}")));
    lines.extend((!cause.devices.is_empty()).then(|| format!("on {}", cause.devices.join(", "))));
    lines.push(format!("first seen in {}", cause.example));
    lines.extend(cause.example_notes.clone());
    printable_lines(lines)
}

pub fn rerun_line(case: &CaseResult) -> Option<String> {
    case.rerun.as_ref().map(|line| format!("rerun: {}", printable(line)))
}

fn output_lines(output: &str) -> Vec<String> {
    let printed: Vec<&str> = output.lines().collect();
    let shown =
        printed[printed.len().saturating_sub(OUTPUT_LINES_SHOWN)..].iter().map(|line| format!("  | {line}"));
    (!printed.is_empty()).then(|| "last output:".into()).into_iter().chain(shown).collect()
}

/// How the case stands against the baseline, the known bugs and its earlier attempts.
fn expectation_lines(case: &CaseResult) -> Vec<String> {
    let mut lines = Vec::new();
    lines.extend(case.change.clone());
    match (&case.bug, case.verdict) {
        (Some(bug), Verdict::UnexpectedPass) => {
            lines.push(format!("known bug {bug} is fixed: this case passes, so remove it from the list"))
        }
        (Some(bug), Verdict::KnownBug) => lines.push(format!("known bug {bug} ({})", case.outcome)),
        (Some(bug), Verdict::Failed) => {
            lines.push(format!("listed under known bug {bug}, which does not excuse this"))
        }
        _ => {}
    }
    for (number, attempt) in (1..).zip(&case.attempts) {
        lines.push(format!(
            "attempt {number}: {}: {}",
            attempt.outcome,
            attempt.message.lines().next().unwrap_or_default()
        ));
    }
    lines
}

/// The first line names what was tested, and the last is the result.
pub fn summary_lines(start: &RunStart, end: &RunEnd) -> Vec<String> {
    let devices: Vec<&str> = start.devices.iter().map(|device| device.name.as_str()).collect();
    let place = if let Some(board) = &start.runtime.board {
        board.name.clone()
    } else if devices.is_empty() {
        format!("{} {}", start.device.os, start.device.arch)
    } else {
        devices.join(", ")
    };
    let against = start.reference_side.as_ref().map(|side| format!(", against {side}")).unwrap_or_default();
    let mut lines = vec![format!("tested {}, on {place}{against}", start.runtime)];

    let loosened = super::joined::limit_flags(start);
    lines.extend((!loosened.is_empty()).then(|| format!("loosened by {}", loosened.join(" "))));
    lines.extend(end.models.iter().map(ModelVerdict::line));
    if !end.delegation.is_empty() && end.models.is_empty() {
        let [none, partly, fully] = [Extent::None, Extent::Partial, Extent::Full]
            .map(|extent| end.delegation.get(&extent).copied().unwrap_or(0));
        lines.push(format!("on the delegate: {fully} fully, {partly} partly, {none} not at all"));
        let is_reason = end.untested.iter().any(|what| matches!(what, Untested::Delegate { .. }));
        if fully + partly == 0 && start.cases > 0 && !is_reason {
            lines.push("warning: the delegate ran nothing, so only the CPU was tested; --require_delegation makes that red".into());
        }
    }
    if end.could_not_fail > 0 {
        lines.push(format!(
            "{} could not have failed: a known bug accepts a wrong answer and a right one",
            counted(end.could_not_fail, "case")
        ));
    }
    let failures: Vec<String> = end
        .outcomes
        .iter()
        .filter(|(outcome, _)| **outcome != Outcome::Pass)
        .map(|(outcome, count)| format!("{count} {outcome}"))
        .collect();
    if !failures.is_empty() {
        lines.push(format!("outcomes other than pass: {}", failures.join(", ")));
    }
    lines.extend(warning_lines(&end.warnings));
    lines.extend(end.reason.clone());
    lines.push(format!("{} in {:.2} s", headline(start.cases, end), end.duration_ms as f64 / 1e3));
    printable_lines(lines)
}

pub fn warning_lines(warnings: &[String]) -> Vec<String> {
    let mut lines = Vec::from_iter(
        warnings.iter().take(WARNINGS_SHOWN).map(|text| format!("warning: {}", printable(text))),
    );
    let hidden = warnings.len() - lines.len();
    lines.extend(
        (hidden > 0).then(|| format!("and {}, which --format=jsonl shows", counted(hidden, "more warning"))),
    );
    lines
}

/// The status and the totals of a run, such as `FAILED: 50 cases (49 ok, 1 failed)`.
pub fn headline(cases: usize, end: &RunEnd) -> String {
    let mut counts = verdict_counts(&end.counts);
    counts.extend((end.missing > 0).then(|| format!("{} not run", end.missing)));
    let counts = if counts.is_empty() { String::new() } else { format!(" ({})", counts.join(", ")) };
    format!("{}: {}{counts}", status_word(end.exit_status), counted(cases, "case"))
}

/// A phrase for each verdict, such as `49 ok`.
pub fn verdict_counts(counts: &BTreeMap<Verdict, usize>) -> Vec<String> {
    counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect()
}

pub fn status_word(exit_status: u8) -> &'static str {
    match exit_status {
        status if status == ExitStatus::Green.code() => "PASSED",
        status if status == ExitStatus::Red.code() => "FAILED",
        _ => "INCOMPLETE",
    }
}
