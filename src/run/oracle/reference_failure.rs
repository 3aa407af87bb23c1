//! A case of `diff` that the reference side could not run, so that it has no expected values.

use anyhow::Result;

use super::Judge;
use super::saved_findings::Slot;
use crate::cases::Case;
use crate::compare::Rule;
use crate::explain::diff::{Finding, Sides, judged_by_distance, witness_of_reference_fault};
use crate::outcome::Outcome;
use crate::report::{CaseResult, WrongSide};
use crate::worker::{Executor, Observation};

const RAN_UNCHECKED: &str = "it ran on the NPU, but no CPU can run a precompiled model to compare it with; \
    --baseline_accelerator=npu compares two libraries, and `runner record` stores values for another device";

pub struct ReferenceFailure<'a> {
    /// Reads the case from its suite.
    pub load: &'a dyn Fn() -> Option<Case>,
    /// Trace a fault to its op.
    pub localize: bool,
    pub rule: Rule,
    pub slot: Option<Slot<'a>>,
}

impl ReferenceFailure<'_> {
    /// `seen` is how the case failed on the reference side.
    pub fn review(
        mut self,
        sides: &mut Sides,
        mut exact: Option<&mut dyn Executor>,
        seen: Observation,
        judge: Judge,
    ) -> Result<Option<CaseResult>> {
        let mut seen = sides.blame_reference(seen);
        let is_fault = seen.outcome().is_malfunction();
        if sides.tested.info().is_npu() && seen.outcome() == Outcome::Skipped {
            seen = self.run_if_precompiled(sides.tested)?.unwrap_or(seen);
        }
        let judged = judge(seen.clone());
        let is_unexcused = judged.as_ref().is_none_or(|(_, is_unexcused)| *is_unexcused);
        let is_wanted = is_fault && is_unexcused && (self.localize || self.slot.is_some());
        let case = is_wanted.then(self.load).flatten();
        if let Some((slot, case)) = self.slot.as_mut().zip(case.as_ref()) {
            slot.keep(witness_of_reference_fault(case.clone()))?;
        }
        let Some((mut result, _)) = judged else { return Ok(None) };
        if is_fault {
            result.computed_by = None;
            result.diff.wrong_side = Some(WrongSide::Reference);
        }
        let Some(case) = case else { return Ok(Some(result)) };

        let on_tested = sides.tested.record(&case)?;
        let do_both_fail = on_tested.as_ref().is_err_and(|problem| problem.outcome == seen.outcome());
        let right = exact.as_mut().filter(|_| self.slot.is_some() || on_tested.is_err());
        let (recorded, right) =
            (on_tested.ok(), right.map(|exact| exact.record(&case)).transpose()?.and_then(Result::ok));
        let mut finding = Finding::new(recorded.clone().or(right.clone()).unwrap_or(case), seen);
        let has_right_values = right.is_some();
        if let Some(slot) = &mut self.slot {
            let witness = right.map(Case::judged_by_bounds).or(recorded.clone().map(judged_by_distance));
            witness.map(|witness| slot.keep(witness)).transpose()?;
        }
        // The sides swap roles, because the fault is on the reference side. If the other fails too, the exact evaluator
        // feeds the parts.
        let healthy: Option<&mut dyn Executor> = match exact.as_mut() {
            _ if recorded.is_some() => Some(sides.tested),
            Some(exact) if has_right_values => Some(&mut **exact),
            _ => None,
        };
        if let Some(healthy) = healthy.filter(|_| self.localize) {
            finding.localize(&mut Sides { tested: sides.reference, reference: healthy }, None, self.rule)?;
        }
        let mut lines = Vec::from_iter(
            do_both_fail.then(|| format!("the side under test ends in {} too", finding.outcome)),
        );
        lines.extend(finding.location_text());
        finding.details.wrong_side = Some(if do_both_fail { WrongSide::Both } else { WrongSide::Reference });
        if let Some(slot) = self.slot {
            lines.push(slot.settle(sides, exact, &mut finding, self.rule)?);
        }
        // Known bugs match the plain problems.
        result.problems = result.all_problems();
        result.message.extend(lines.iter().map(|line| format!("\n{line}")));
        *result.diff = finding.details;
        Ok(Some(result))
    }

    fn run_if_precompiled(&self, npu: &mut dyn Executor) -> Result<Option<Observation>> {
        let is_precompiled = |case: &Case| case.model.outline().is_ok_and(|graph| graph.is_precompiled());
        let Some(case) = (self.load)().filter(is_precompiled) else { return Ok(None) };
        Ok(Some(match npu.record(&case)? {
            Ok(_) => Observation::new(Outcome::Skipped, RAN_UNCHECKED),
            Err(problem) => problem.into(),
        }))
    }
}
