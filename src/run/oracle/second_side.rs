//! The oracle of `diff`: the reference side computes the expected values.

use anyhow::Result;

use super::findings_zip::FindingsZip;
use super::reference_failure::ReferenceFailure;
use super::saved_findings::Slot;
use super::{Judge, Oracle, Trial};
use crate::cases::Case;
use crate::explain::diff::{Blame, Finding, FindingShrinker, Sides};
use crate::outcome::Outcome;
use crate::report::{CaseResult, WrongSide};
use crate::worker::{Executor, Observation};

pub struct SecondSide {
    pub reference: Box<dyn Executor>,
    pub stand_in: Option<Box<dyn Executor>>,
    /// The exact evaluator, which says which side is wrong. `None` if it is the reference side itself.
    pub referee: Option<Box<dyn Executor>>,
    /// Search each failure for the op where the sides first differ.
    pub localize: bool,
    pub shrinker: FindingShrinker,
    pub failures: Option<FindingsZip>,
    /// A user's model is among the cases, and may be secret.
    pub has_bare_model: bool,
}

impl Oracle for SecondSide {
    fn source(&mut self) -> Option<&mut dyn Executor> {
        Some(&mut *self.reference)
    }

    fn stand_in(&mut self) -> Option<&mut dyn Executor> {
        Some(&mut **self.stand_in.as_mut()?)
    }

    fn reviews(&self) -> bool {
        true
    }

    fn begin(&mut self) -> Result<()> {
        self.failures.as_ref().map_or(Ok(()), |zip| zip.cases.remove_old())
    }

    fn review(
        &mut self,
        tested: &mut dyn Executor,
        trial: Trial,
        judge: Judge,
    ) -> Result<Option<CaseResult>> {
        let mut slot = self.failures.as_mut().map(|zip| Slot::new(zip, &trial));
        let Trial { rule, mut expected, mut seen, by_stand_in, origin: (suite, index), .. } = trial;
        let reference = self.stand_in.as_mut().filter(|_| by_stand_in).unwrap_or(&mut self.reference);
        let referee = self.referee.as_mut().filter(|_| !reference.info().is_exact());
        let mut referee = referee.map(|exact| &mut **exact);
        let mut reference = &mut **reference;
        // No one limit in dB suits whole models in half precision, so the exact bounds judge each op instead.
        let is_halved_model =
            |case: &&Case| rule.half_precision && case.tolerance.is_for_models() && !rule.has_users_limits();
        if let Some((case, exact)) = expected.as_ref().filter(is_halved_model).zip(referee.as_mut())
            && matches!(seen.outcome(), Outcome::Pass | Outcome::Mismatch)
            && let Ok(right) = exact.record(case)?
        {
            seen = Observation { timing: seen.timing, ..tested.check(&right, rule)? };
            (expected, reference) = (Some(right), referee.take().unwrap_or(reference));
        }
        let mut sides = Sides { tested, reference };
        let Some(case) = expected else {
            let review =
                ReferenceFailure { load: &|| suite.load(index).ok(), localize: self.localize, rule, slot };
            return review.review(&mut sides, referee.map(|exact| exact as _), seen, judge);
        };
        if by_stand_in && seen.lacks_op() {
            seen = Observation::new(
                Outcome::Skipped,
                format!("the library lacks an op of it: {}", seen.message()),
            );
        }
        let mut finding = Finding::examine(&mut sides, case, seen, rule)?;
        let judged = judge(finding.seen.clone());
        let is_finding = !matches!(finding.outcome, Outcome::Pass | Outcome::Skipped | Outcome::Invalid)
            && judged.as_ref().is_none_or(|(result, _)| !result.is_undelegated());
        // Only a failure that nothing excuses is tried again.
        let is_unexcused = judged.as_ref().is_none_or(|(_, is_unexcused)| *is_unexcused);
        slot.take_if(|_| !(is_finding && is_unexcused));
        if let Some(slot) = &mut slot {
            slot.keep(finding.witness())?;
        }
        let blame = match referee.as_mut() {
            _ if !is_finding || finding.outcome != Outcome::Mismatch => None,
            _ if judged.is_none() && slot.is_none() => None,
            Some(exact) => Some(Blame::assign(&mut sides, &mut **exact, &finding, rule)?),
            None => Some(Blame::against_exact(&finding)),
        };
        if let Some((slot, blame)) = slot.as_mut().zip(blame.as_ref()) {
            slot.keep(blame.witness.clone())?;
        }
        let Some((mut result, _)) = judged else { return Ok(None) };
        if is_finding {
            // The verdict is settled, and what follows only explains it. Known bugs match the plain problems.
            result.problems = result.all_problems();
            finding.details.wrong_side = blame.as_ref().map(|blame| blame.wrong_side);
            let mut lines = vec![sides.headline(finding.outcome, finding.details.wrong_side), result.message];
            if let Some(Blame { wrong_side, evidence, .. }) = blame {
                lines.extend(evidence);
                result.computed_by.take_if(|_| wrong_side == WrongSide::Reference);
            }
            if self.localize && is_unexcused {
                lines.extend(finding.localize(
                    &mut sides,
                    referee.as_mut().map(|exact| &mut **exact as _),
                    rule,
                )?);
            }
            lines.extend(finding.location_text());
            if self.localize && is_unexcused {
                lines.extend(self.shrinker.shrink(&mut sides, &mut finding, rule)?);
            }
            if let Some(slot) = slot {
                lines.push(slot.settle(&mut sides, referee.map(|exact| exact as _), &mut finding, rule)?);
            }
            result.message = lines.join("\n");
        }
        Ok(Some(CaseResult { diff: Box::new(finding.details), ..result }))
    }

    fn finish(&mut self) -> Result<Option<String>> {
        let summary =
            |FindingsZip { cases: zip, .. }: &FindingsZip| match self.has_bare_model && !zip.is_empty() {
                true => {
                    zip.summary()
                        + "; the zip may hold real names, weights and inputs, which `runner MODEL` leaves out"
                }
                false => zip.summary(),
            };
        Ok(self.failures.as_ref().map(summary))
    }
}
