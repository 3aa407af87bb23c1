//! What a failing test prints of a run: the red cases, the summary and the end of standard error.

use std::fmt;

use serde_json::Value;

use super::Finished;

const CASES_SHOWN: usize = 10;
const LINES_SHOWN: usize = 25;
const LINE_LENGTH: usize = 400;

impl fmt::Debug for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "a run that exited {}", self.status)?;
        let events: Vec<Value> =
            self.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        if events.iter().any(|event| event["event"].is_string()) {
            write_events(f, &events)?;
        } else {
            write_end(f, "stdout", &without_green_cases(&self.stdout))?;
        }
        write_end(f, "stderr", &self.stderr.lines().collect::<Vec<_>>())
    }
}

fn write_events(f: &mut fmt::Formatter<'_>, events: &[Value]) -> fmt::Result {
    let text = |event: &Value, field: &str| event[field].as_str().unwrap_or_default().to_owned();
    let red: Vec<&Value> = events.iter().filter(|event| event["fails_run"] == true).collect();
    for case in red.iter().take(CASES_SHOWN) {
        let [name, outcome, verdict, bug] =
            ["name", "outcome", "verdict", "bug"].map(|field| text(case, field));
        writeln!(f, "{name}: {outcome}, {verdict}  {bug}")?;
        write_lines(f, text(case, "message").lines().take(LINES_SHOWN))?;
    }
    if red.len() > CASES_SHOWN {
        writeln!(f, "and {} more red cases", red.len() - CASES_SHOWN)?;
    }
    let of_kind = |kind: &'static str| events.iter().filter(move |event| event["event"] == kind);
    for note in of_kind("note").take(LINES_SHOWN) {
        writeln!(f, "note: {}", text(note, "text"))?;
    }
    of_kind("run_end").try_for_each(|summary| writeln!(f, "{summary}"))
}

/// In gtest's format, a green case is the lines from its `RUN` to its `OK`.
fn without_green_cases(stdout: &str) -> Vec<&str> {
    let (mut kept, mut case_start) = (Vec::new(), None);
    for line in stdout.lines() {
        if line.starts_with("[ RUN      ]") {
            case_start = Some(kept.len());
        }
        kept.push(line);
        if let Some(start) = case_start.take_if(|_| line.starts_with("[       OK ]")) {
            kept.truncate(start);
        }
    }
    kept.retain(|line| !line.is_empty() && !line.starts_with("[----------]"));
    kept
}

fn write_end(f: &mut fmt::Formatter<'_>, stream: &str, lines: &[&str]) -> fmt::Result {
    let left_out = lines.len().saturating_sub(LINES_SHOWN);
    match (lines.len(), left_out) {
        (0, _) => {}
        (_, 0) => writeln!(f, "{stream}:")?,
        _ => writeln!(f, "{stream}, after {left_out} more lines:")?,
    }
    write_lines(f, lines[left_out..].iter().copied())
}

fn write_lines<'a>(f: &mut fmt::Formatter<'_>, mut lines: impl Iterator<Item = &'a str>) -> fmt::Result {
    lines.try_for_each(|line| writeln!(f, "  {line:.LINE_LENGTH$}"))
}
