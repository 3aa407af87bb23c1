//! The zip of `diff --save_failures`. A finding is in it from the moment that it is known.

use anyhow::Result;

use super::Trial;
use super::findings_zip::FindingsZip;
use crate::cases::Case;
use crate::compare::Rule;
use crate::explain::diff::{Finding, Replay, Sides};
use crate::report::{SavedFinding, WrongSide};
use crate::worker::Executor;

/// The place in the zip for one trial's finding.
pub struct Slot<'a> {
    zip: &'a mut FindingsZip,
    /// Cases of different suites may have one name.
    key: String,
    suite: String,
    name: String,
    /// The whole case, as it was last kept.
    whole: Option<Case>,
}

impl<'a> Slot<'a> {
    pub fn new(zip: &'a mut FindingsZip, trial: &Trial) -> Self {
        let (suite, index) = &trial.origin;
        let key = format!("{:?} {} {index}", suite.path(), suite.name());
        // Known bugs match from the start of a name. The prefix keeps those for the original case from matching.
        Self { zip, key, suite: suite.name().into(), name: format!("diff_{}", trial.name), whole: None }
    }

    /// Saves the whole case at once. It stays if the run ends before [`settle`](Self::settle), or if a retry passes.
    pub fn keep(&mut self, whole: Case) -> Result<()> {
        if self.whole.as_ref() == Some(&whole) {
            return Ok(());
        }
        // If a spec cannot hold the case, `settle` says why.
        let is_added = self.zip.cases.add_provisional(&self.key, &self.name, &whole).is_ok();
        self.whole = Some(whole);
        if is_added { self.zip.cases.save() } else { Ok(()) }
    }

    /// Saves the smallest case that fails again when it is read back, or else the whole one. It says how that went.
    pub fn settle(
        self,
        sides: &mut Sides,
        exact: Option<&mut dyn Executor>,
        finding: &mut Finding,
        rule: Rule,
    ) -> Result<String> {
        let whole = self.whole.clone().unwrap_or_else(|| finding.witness());
        if finding.case.model != whole.model || finding.details.localized.is_some() {
            let smaller = match exact {
                Some(exact) => finding.smaller_witnesses(exact)?,
                None => finding.smaller_witnesses(sides.reference)?,
            };
            for case in smaller {
                if let Ok(replay) = Replay::of(&case, sides, rule)?
                    && replay.reproduces(finding.outcome, finding.details.wrong_side)
                {
                    let part = finding.details.culprit_label();
                    self.zip.add_report(&self.suite, (&case, &replay), finding, sides, rule)?;
                    return self.save(&case, part, &replay, finding);
                }
            }
        }
        match Replay::of(&whole, sides, rule)? {
            Ok(replay) => {
                self.zip.add_report(&self.suite, (&whole, &replay), finding, sides, rule)?;
                self.save(&whole, None, &replay, finding)
            }
            Err(why) => Ok(format!("it could not be saved: {why:#}")),
        }
    }

    fn save(
        self,
        case: &Case,
        part: Option<String>,
        replay: &Replay,
        finding: &mut Finding,
    ) -> Result<String> {
        let name = part.map_or(self.name.clone(), |part| format!("{},{part}", self.name));
        self.zip.cases.withdraw(&self.key);
        self.zip.cases.add(&name, case)??;
        self.zip.cases.save()?;
        let (reproduces, bytes) =
            (replay.reproduces(finding.outcome, finding.details.wrong_side), case.model.len());
        finding.details.saved =
            Some(SavedFinding { name: name.clone(), model_bytes: bytes, reproduces, secrets: Vec::new() });
        let rerun = match finding.details.wrong_side {
            _ if !reproduces => format!(
                "but rerun, it ends in {} on the side under test and {} on the reference side",
                replay.tested.outcome(),
                replay.reference.outcome()
            ),
            Some(WrongSide::Reference) => "rerun on the reference side, it fails in the same way".into(),
            _ => "rerun, it fails in the same way".into(),
        };
        Ok(format!("saved as {name}, with a model of {bytes} bytes; {rerun}"))
    }
}
