//! `runner doctor`: checks what a run needs, here and on each attached device, and says how to mend what is wrong.

mod args;
mod machine;
mod phones;
mod toolchain;

pub use args::DoctorArgs;

use crate::util::text::printable;

/// One thing that was checked.
pub struct Check {
    subject: &'static str,
    state: State,
    found: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum State {
    Ok,
    /// Only some kinds of run need it.
    Missing,
    #[strum(serialize = "PROBLEM")]
    Problem,
}

impl Check {
    fn ok(subject: &'static str, found: impl Into<String>) -> Self {
        Self { subject, state: State::Ok, found: found.into(), fix: None }
    }

    fn missing(subject: &'static str, found: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { subject, state: State::Missing, found: found.into(), fix: Some(fix.into()) }
    }

    fn problem(subject: &'static str, found: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { subject, state: State::Problem, found: found.into(), fix: Some(fix.into()) }
    }

    /// The runner's errors end with the way out, so such a problem needs no fix of its own.
    fn failed(subject: &'static str, error: &anyhow::Error) -> Self {
        Self { subject, state: State::Problem, found: format!("{error:#}"), fix: None }
    }

    /// `place` is where the default library and a suite or two must fit.
    fn of_space(bytes: u64, place: &str, fix: String) -> Self {
        const NEEDED: u64 = 300_000_000;
        let found = format!("{:.1} GB free in {place}", bytes as f64 / 1e9);
        if bytes < NEEDED { Self::problem("space", found, fix) } else { Self::ok("space", found) }
    }

    pub fn is_problem(&self) -> bool {
        self.state == State::Problem
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut lines = self.found.lines().map(printable);
        writeln!(f, "  {:8} {:8} {}", self.state, self.subject, lines.next().unwrap_or_default())?;
        lines.try_for_each(|line| writeln!(f, "{:20}{line}", ""))?;
        self.fix.iter().try_for_each(|fix| writeln!(f, "{:20}fix: {}", "", printable(fix)))
    }
}
