//! Which failures are expected: known bugs, and the baseline.

use anyhow::{Result, ensure};
use clap::Args;
use regex::Regex;
use serde::Serialize;

use super::InputPath;
use super::values::{Parsed, Switch, heading, keeping_text};
use crate::cases::Suites;
use crate::cases::select::name_matches;
use crate::verdict::{Backends, BaselinePolicy, KnownBugs, Policy};

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::EXPECTATIONS)]
pub struct ExpectConfig {
    /// A TOML file of known bugs; may be repeated
    #[arg(long = "known_bugs", value_name = "FILE")]
    pub known_bugs: Vec<InputPath>,
    /// Excuse the known faults of TFLite too [default: true, but false in diff and record]
    #[arg(long = "builtin_known_bugs", switch = false, default_value = None)]
    builtin_known_bugs: Option<bool>,
    /// Excuse listed failures; with `=false` a listed case must pass
    #[arg(long = "ignore_known_bugs", switch = true)]
    ignore_known_bugs: bool,
    /// Skip cases whose op or type the runtime lacks
    #[arg(long = "ignore_unsupported", switch = false)]
    pub ignore_unsupported: bool,
    /// Under NNAPI, skip unlisted cases whose invoke fails
    #[arg(long = "ignore_unsupported_nnapi", switch = false, hide_short_help = true)]
    ignore_unsupported_nnapi: bool,
    /// Let a wrong answer pass if a retry is right
    #[arg(long = "allow_flaky", switch = false, hide_short_help = true)]
    allow_flaky: bool,
    /// Fail every case that does not run wholly on the delegate
    #[arg(long = "require_delegation", switch = false)]
    pub require_delegation: bool,
    /// The same, for cases whose name matches
    #[arg(long = "require_delegation_for", value_name = "REGEX", value_parser = keeping_text(regex), hide_short_help = true)]
    require_delegation_for: Option<Parsed<Regex>>,
    /// Skip every case of which the delegate takes no op
    #[arg(long = "skip_undelegated", switch = false)]
    pub skip_undelegated: bool,
}

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::EXPECTATIONS)]
pub struct BaselineConfig {
    /// Fail only on changes from this file; {device} stands for the device's name
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<InputPath>,
    /// Write this run's outcomes to the baseline
    #[arg(long = "update_baseline", switch = false)]
    pub update_baseline: bool,
    /// Whether cases that the baseline lists as failing turn the run red when they pass
    #[arg(long = "fail_on", value_name = "WHAT", default_value = "changes", value_parser = ["changes", "regressions"], hide_short_help = true)]
    fail_on: String,
}

fn regex(text: &str) -> Result<Regex> {
    Ok(Regex::new(text)?)
}

impl ExpectConfig {
    /// The built-in known bugs and the catalogue say where TFLite misses the right values. Unless a flag says
    /// otherwise, they apply only to a run that `needs_them`.
    pub fn uses_builtin(&self, needs_them: bool) -> bool {
        self.builtin_known_bugs.unwrap_or(needs_them)
    }

    pub fn read_known_bugs(&self, backends: Backends, uses_builtin: bool) -> Result<KnownBugs> {
        let mut bugs = KnownBugs::default();
        for path in &self.known_bugs {
            bugs.extend(KnownBugs::read(&path.resolved(), backends)?);
        }
        if uses_builtin {
            bugs.extend(KnownBugs::builtin()?);
        }
        Ok(bugs)
    }

    pub fn policy(&self) -> Policy {
        Policy {
            ignore_known_bugs: self.ignore_known_bugs,
            ignore_unsupported: self.ignore_unsupported,
            ignore_failed_invoke: self.ignore_unsupported_nnapi,
            allow_flaky: self.allow_flaky,
        }
    }

    /// Whether a case must run wholly on the delegate.
    pub fn requires_delegation(&self, case_name: &str) -> bool {
        self.require_delegation
            || self.require_delegation_for.as_ref().is_some_and(|regex| name_matches(&regex.value, case_name))
    }

    /// Filters and shards are not applied here, since one command line serves all of them.
    pub fn validate(&self, suites: &Suites) -> Result<()> {
        ensure!(
            !(self.skip_undelegated && self.require_delegation),
            "--skip_undelegated skips the cases that --require_delegation fails; give one"
        );
        let Some(Parsed { value: regex, .. }) = &self.require_delegation_for else { return Ok(()) };
        ensure!(
            crate::cases::case_names(suites).any(|name| name_matches(regex, name)),
            "--require_delegation_for={regex} matches no case, so it would require nothing"
        );
        Ok(())
    }
}

impl BaselineConfig {
    pub fn policy(&self) -> Result<BaselinePolicy> {
        ensure!(self.baseline.is_some() || !self.update_baseline, "--update_baseline needs --baseline=FILE");
        Ok(BaselinePolicy { update: self.update_baseline, only_regressions: self.fail_on == "regressions" })
    }
}
