//! The zip of `--save_failures` in `diff` and for a model, where each finding is saved as it is made.

use std::time::Duration;

use anyhow::Result;

use crate::cases::Case;
use crate::cases::write::SuiteZip;
use crate::compare::Rule;
use crate::config::{Mode, RunConfig};
use crate::explain::bug_report::{BugReport, SideSettings};
use crate::explain::diff::{Finding, Replay, Sides};
use crate::report::{WrongSide, needs_sentence};

pub struct FindingsZip {
    pub cases: SuiteZip,
    tested: SideSettings,
    reference: SideSettings,
    timeout: Duration,
}

impl FindingsZip {
    /// `None` if the run saves no failures.
    pub fn create(config: &RunConfig) -> Result<Option<Self>> {
        let Some(path) = &config.shrink.save_failures else { return Ok(None) };
        let reference = match &config.mode {
            Mode::Diff(diff) => diff.reference_side.beside(&config.side).for_scripts(),
            _ => SideSettings::default(),
        };
        let cases = SuiteZip::create(&path.0, config.output.resume)?;
        Ok(Some(Self { cases, tested: config.side.for_scripts(), reference, timeout: config.exec.timeout }))
    }

    /// Adds the bug report for a saved case. The findings of one `suite` that fail alike at one op share it.
    pub fn add_report(
        &mut self,
        suite: &str,
        (case, replay): (&Case, &Replay),
        finding: &Finding,
        sides: &Sides,
        rule: Rule,
    ) -> Result<()> {
        let is_tested_wrong = replay.tested.outcome() == finding.outcome;
        let (seen, runtime, side) = match finding.details.wrong_side {
            Some(WrongSide::Reference) => (&replay.reference, sides.reference.info(), &self.reference),
            Some(WrongSide::Both) if !is_tested_wrong => {
                (&replay.reference, sides.reference.info(), &self.reference)
            }
            _ => (&replay.tested, sides.tested.info(), &self.tested),
        };
        // The first failure may have shown a model's secrets, so only what the saved case does is told.
        let message = if seen.passed() {
            "the saved case did not fail again".into()
        } else {
            seen.message().to_string()
        };
        let shrunk = finding.details.shrunk.as_ref();
        let report = BugReport {
            case,
            rule,
            runtime,
            side,
            timeout: self.timeout,
            outcome: finding.outcome,
            difference: seen.differences.first().map(|difference| difference.kind),
            may_be_refused: false,
            trigger: shrunk.and_then(|shrunk| needs_sentence(&shrunk.needs)),
            message: &message,
            output: &seen.output,
        };
        let part = finding.details.culprit_label();
        report.add_to(
            &mut self.cases,
            &format!("{suite} {} {}", part.as_deref().unwrap_or("whole"), finding.outcome),
        )
    }
}
