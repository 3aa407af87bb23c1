//! A list of known bugs, and the search for the one that fits a case.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use regex::{RegexSet, RegexSetBuilder};

use super::{Backends, Bug, Candidate, Environment, Failure, bug_file};
use crate::outcome::Outcome;
use crate::util::text;

/// Entries in the order in which they are tried.
#[derive(Clone, Debug, Default)]
pub struct KnownBugs {
    entries: Vec<Bug>,
    /// The `cases` of all the entries, so that one pass over a name finds every match.
    all_cases: OnceLock<RegexSet>,
}

impl FromIterator<Bug> for KnownBugs {
    fn from_iter<I: IntoIterator<Item = Bug>>(entries: I) -> Self {
        Self { entries: entries.into_iter().collect(), all_cases: OnceLock::new() }
    }
}

impl KnownBugs {
    /// Those for stored cases. The faults of TFLite's kernels are in the catalogue.
    pub fn builtin() -> Result<Self> {
        let bugs = bug_file::parse(include_str!("builtin.toml"), Backends::Stock)
            .context("in the built-in known bugs")?;
        Ok(bugs.into_iter().map(|bug| Bug { is_builtin: true, ..bug }).collect())
    }

    /// One entry, for the cases that match `cases` and must fail.
    pub fn failing(id: String, cases: String) -> Result<Self> {
        Ok(Self::from_iter([bug_file::failing(id, cases)?]))
    }

    pub fn read(path: &Path, backends: Backends) -> Result<Self> {
        Self::parse(&text::read(path)?, backends).with_context(|| path.display().to_string())
    }

    pub fn parse(source: &str, backends: Backends) -> Result<Self> {
        bug_file::parse(source, backends).map(Self::from_iter)
    }

    /// Adds entries that are tried after the present ones.
    pub fn extend(&mut self, later: Self) {
        *self = self.entries.drain(..).chain(later.entries).collect();
    }

    /// The entries whose `when` holds.
    pub fn under(&self, environment: &Environment) -> Self {
        self.entries.iter().filter(|bug| bug.holds(environment)).cloned().collect()
    }

    /// The entries for a failure that is the delegate's own. A built-in one must name that delegate.
    pub fn of_delegate(&self, environment: &Environment) -> Self {
        let cpu = environment.without_delegate();
        let applies = |bug: &&Bug| bug.holds(environment) && !(bug.is_builtin && bug.holds(&cpu));
        self.entries.iter().filter(applies).cloned().collect()
    }

    /// The entries for what the CPU kernels did, in a run with a delegate.
    pub fn of_cpu_beside_delegate(&self, environment: &Environment) -> Self {
        let cpu = environment.without_delegate();
        // A user's entry for the delegate may be about the very fact that it declines.
        let applies =
            |bug: &&Bug| (bug.holds(&cpu) && !bug.skips()) || (bug.holds(environment) && !bug.is_builtin);
        self.entries.iter().filter(applies).cloned().collect()
    }

    /// Whether any entry skips a case or changes its tolerance.
    pub fn any_acts_before_running(&self) -> bool {
        self.entries.iter().any(|bug| bug.skips() || bug.loosening.is_some())
    }

    /// The first entry for a case. With a failure, the entries that describe another are passed over.
    pub fn find(&self, case: &Candidate, failure: Option<Failure>) -> Option<&Bug> {
        self.listing(case).find(|bug| failure.is_none_or(|failure| bug.explains(failure)))
    }

    /// Whether an entry says that the case may end differently from run to run.
    pub fn may_vary(&self, case: &Candidate) -> bool {
        self.listing(case).any(|bug| bug.stray_memory)
    }

    pub fn may_crash(&self, case: &Candidate) -> bool {
        self.listing(case).any(|bug| bug.causes(Outcome::Crash))
    }

    fn listing<'a>(&'a self, case: &Candidate) -> impl Iterator<Item = &'a Bug> {
        let all_cases = self.all_cases.get_or_init(|| {
            let regexes = self.entries.iter().filter_map(|bug| Some(bug.cases.as_ref()?.as_str()));
            RegexSetBuilder::new(regexes).size_limit(usize::MAX).build().expect("each has compiled by itself")
        });
        let (matches, mut regexes) = (all_cases.matches(&format!("/{}", case.name)), 0..);
        self.entries.iter().filter(move |bug| {
            let has_name = bug.cases.is_none() || regexes.next().is_some_and(|regex| matches.matched(regex));
            has_name && bug.pattern.matches(case)
        })
    }
}
