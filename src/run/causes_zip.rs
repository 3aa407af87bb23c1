//! The zip of `--save_failures`, for cases that bring their answers: one case and one bug report for each cause.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::backend::RuntimeInfo;
use crate::cases::Case;
use crate::cases::write::SuiteZip;
use crate::compare::{DifferenceKind, Rule};
use crate::config::RunConfig;
use crate::explain::bug_report::{BugReport, SideSettings};
use crate::report::Cause;

#[derive(Clone)]
pub struct CausesZip {
    path: PathBuf,
    runtime: RuntimeInfo,
    side: SideSettings,
    timeout: Duration,
}

impl CausesZip {
    /// `None` if the run saves no such zip.
    pub fn new(config: &RunConfig, runtime: &RuntimeInfo) -> Option<Self> {
        let path = config.causes_zip()?.0.clone();
        Some(Self {
            path,
            runtime: runtime.clone(),
            side: config.side.for_scripts(),
            timeout: config.exec.timeout,
        })
    }

    /// Gives a draft that has what the file has now.
    pub fn open(&self) -> Result<Draft> {
        Ok(Draft { of: self.clone(), zip: SuiteZip::create(&self.path, true)? })
    }
}

/// What a bug report needs to know of a failure, beyond its cause.
#[derive(Clone, Copy)]
pub struct Failure {
    pub rule: Rule,
    pub difference: Option<DifferenceKind>,
    pub may_be_refused: bool,
}

pub struct Draft {
    of: CausesZip,
    zip: SuiteZip,
}

impl Draft {
    /// Leaves no file if there is no case.
    pub fn save(&mut self) -> Result<()> {
        if self.zip.is_empty() { Ok(()) } else { self.zip.save() }
    }

    pub fn summary(&self) -> String {
        self.zip.summary()
    }

    /// Notes in `cause` how that went. Known bugs match from the start of a name, so `prefix` keeps them from matching.
    pub fn add(&mut self, prefix: &str, cause: &mut Cause, case: &Case, failure: Failure) -> Result<()> {
        let ops = cause.ops.join(".").to_lowercase();
        let name = format!("{prefix}_{ops},cause={}", cause.id);
        if let Err(why) = self.zip.add(&name, case)? {
            cause.remark = Some(format!("it could not be saved: {why:#}"));
            return Ok(());
        }
        cause.saved = Some(name);
        let CausesZip { runtime, side, timeout, .. } = &self.of;
        let report = BugReport {
            case,
            rule: failure.rule,
            runtime,
            side,
            timeout: *timeout,
            outcome: cause.outcome,
            difference: failure.difference,
            may_be_refused: failure.may_be_refused,
            trigger: cause.condition(),
            message: &cause.message,
            output: &cause.output,
        };
        report.add_to(&mut self.zip, &format!("{ops} {}", cause.id))
    }
}
