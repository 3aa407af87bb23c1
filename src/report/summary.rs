//! What a run has found, to be read in a minute: the verdict, the new causes with the worst first, and the known
//! faults. Each line is safe to print.

use std::collections::BTreeMap;

use super::text::{cause_lines, status_word};
use super::{Cause, FoundFault, RunEnd};
use crate::outcome::{ExitStatus, Severity};
use crate::util::text::{counted, printable};

const LINE_WIDTH: usize = 116;

/// The verdict, and how many causes there are of each severity.
pub fn opening(end: &RunEnd) -> String {
    let (status, failures) =
        (status_word(end.exit_status), end.causes.iter().map(|cause| cause.cases.len()).sum());
    match end.causes.len() {
        0 if end.exit_status == ExitStatus::Green.code() => format!("{status}: no new fault"),
        0 => format!("{status}: the last lines say why"),
        count => {
            let counts = by_severity(end.causes.iter().map(Cause::severity));
            format!("{status}: {} of {} ({counts})", counted(count, "cause"), counted(failures, "failure"))
        }
    }
}

/// Such as `2 wrong, 0 crash, 1 edge, 0 refusal`.
pub fn by_severity(severities: impl Iterator<Item = Severity> + Clone) -> String {
    let count = |wanted: &Severity| {
        format!("{} {wanted}", severities.clone().filter(|severity| severity == wanted).count())
    };
    Vec::from_iter(Severity::ALL.iter().map(count)).join(", ")
}

/// The word that stands before a cause. Those that matter on ordinary data stand out.
pub fn label(severity: Severity) -> String {
    let word = format!("{severity:<7}");
    if severity <= Severity::Crash { word.to_uppercase() } else { word }
}

/// A cause's headline, and the lines below it. An edge cause or a refusal has none, unless it is in a user's model.
pub fn cause_text(cause: &Cause) -> (String, Vec<String>) {
    let (headline, said) = (cause.headline(), cause.message.lines().next().unwrap_or_default());
    let (headline, lines) = match cause.severity() {
        _ if cause.is_in_model => (headline, cause_lines(cause)),
        Severity::Wrong | Severity::Crash => (headline, cause_lines(cause)),
        Severity::Refusal if cause.other_ops.is_empty() => (format!("{headline}; {said:.160}"), Vec::new()),
        _ => (headline, Vec::new()),
    };
    (printable(&headline).into(), lines)
}

/// How many known faults the library has. A run with no new cause has room to name them.
pub fn fault_lines(end: &RunEnd) -> Vec<String> {
    let mut lines = Vec::from_iter(count_faults(&end.faults));
    if end.causes.is_empty() {
        let mut groups = BTreeMap::<_, Vec<&str>>::new();
        for FoundFault { id, severity, fixed_in, .. } in &end.faults {
            groups
                .entry((fixed_in.is_none(), fixed_in.as_deref().map(release_order), fixed_in, *severity))
                .or_default()
                .push(id);
        }
        for ((_, _, fixed_in, severity), ids) in groups {
            let state = fixed_in.as_ref().map_or("not fixed".into(), |release| format!("fixed in {release}"));
            lines.extend(wrapped(format!("  {state}, {severity}:"), &ids));
        }
    }
    if let Some(first) = lines.first_mut() {
        *first += "; see docs/faults.md";
    }
    lines.iter().map(|line| printable(line).into()).collect()
}

/// `None` if there is no fault.
pub fn count_faults<'a>(faults: impl IntoIterator<Item = &'a FoundFault>) -> Option<String> {
    let faults = Vec::from_iter(faults);
    let wrong = faults.iter().filter(|fault| fault.severity == Severity::Wrong).count();
    let fixed = faults.iter().filter(|fault| fault.fixed_in.is_some()).count();
    let count = counted(faults.len(), "known fault");
    (!faults.is_empty()).then(|| format!("this library has {count}, {wrong} of them wrong on ordinary data; a newer release has fixed {fixed}"))
}

/// Releases of TFLite go by their numbers, and come before those of LiteRT, which have a word in front.
fn release_order(release: &str) -> Vec<u32> {
    release.split('.').map(|part| part.parse().unwrap_or(u32::MAX)).collect()
}

fn wrapped(mut line: String, words: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for word in words {
        if line.len() + word.len() >= LINE_WIDTH {
            lines.push(std::mem::replace(&mut line, "   ".into()));
        }
        line += &format!(" {word}");
    }
    lines.push(line);
    lines
}
