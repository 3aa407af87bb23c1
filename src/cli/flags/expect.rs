use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use regex::Regex;

use super::{Switch, heading};
use crate::compare::Rule;
use crate::expect::{BaselinePolicy, KnownBugs, Policy};
use crate::run::{DelegationRequirement, Expectations};
use crate::suite::Suites;

#[derive(Args)]
#[command(next_help_heading = heading::EXPECTATIONS)]
pub struct ExpectFlags {
    /// A TOML file of known bugs; may be repeated
    #[arg(long = "known_bugs", value_name = "FILE")]
    known_bugs: Vec<PathBuf>,
    /// Use the built-in known bugs too
    #[arg(long = "builtin_known_bugs", switch = true)]
    builtin_known_bugs: bool,
    /// Excuse listed failures; with `=false` a listed case must pass
    #[arg(long = "ignore_known_bugs", switch = true)]
    ignore_known_bugs: bool,
    /// Skip cases whose op or type the runtime lacks
    #[arg(long = "ignore_unsupported", switch = false)]
    ignore_unsupported: bool,
    /// Under NNAPI, skip unlisted cases whose invoke fails
    #[arg(long = "ignore_unsupported_nnapi", switch = false, hide_short_help = true)]
    ignore_unsupported_nnapi: bool,
    /// Let a wrong answer pass if a retry is right
    #[arg(long = "allow_flaky", switch = false, hide_short_help = true)]
    allow_flaky: bool,
    /// Fail every case that does not run wholly on the delegate
    #[arg(long = "require_delegation", switch = false)]
    require_delegation: bool,
    /// The same, for cases whose name matches
    #[arg(long = "require_delegation_for", value_name = "REGEX", hide_short_help = true)]
    require_delegation_for: Option<Regex>,
    /// Fail only on changes from this file; {device} stands for the device's name
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write this run's outcomes to the baseline
    #[arg(long = "update_baseline", switch = false)]
    update_baseline: bool,
    /// Whether cases that the baseline lists as failing turn the run red when they pass
    #[arg(long = "fail_on", value_name = "WHAT", default_value = "changes", value_parser = ["changes", "regressions"], hide_short_help = true)]
    fail_on: String,
}

impl ExpectFlags {
    pub fn expectations(&self, suites: &Suites, rule: Rule, retries: usize) -> Result<Expectations> {
        let mut bugs = KnownBugs::default();
        for path in &self.known_bugs {
            bugs.extend(KnownBugs::read(&crate::device::resolve_path(path))?);
        }
        if self.builtin_known_bugs {
            bugs.extend(KnownBugs::builtin()?);
        }
        let policy = Policy {
            ignore_known_bugs: self.ignore_known_bugs,
            ignore_unsupported: self.ignore_unsupported,
            ignore_failed_invoke: self.ignore_unsupported_nnapi,
            allow_flaky: self.allow_flaky,
        };
        Ok(Expectations { rule, bugs, policy, delegation: self.delegation(suites)?, retries })
    }

    fn delegation(&self, suites: &Suites) -> Result<DelegationRequirement> {
        let mut requirement = DelegationRequirement::None;
        if let Some(regex) = &self.require_delegation_for {
            requirement = DelegationRequirement::Matching(regex.clone());
            // Filters and shards are not applied here, since one command line serves all of them.
            let mut names =
                suites.iter().flat_map(|suite| (0..suite.case_count()).map(|index| suite.case_name(index)));
            ensure!(
                names.any(|name| requirement.covers(name)),
                "--require_delegation_for={regex} matches no case, so it would require nothing"
            );
        }
        Ok(if self.require_delegation { DelegationRequirement::All } else { requirement })
    }

    pub fn baseline(&self) -> Result<Option<(PathBuf, BaselinePolicy)>> {
        ensure!(self.baseline.is_some() || !self.update_baseline, "--update_baseline needs --baseline=FILE");
        let policy =
            BaselinePolicy { update: self.update_baseline, only_regressions: self.fail_on == "regressions" };
        Ok(self.baseline.as_ref().map(|path| (crate::device::resolve_path(path), policy)))
    }
}
