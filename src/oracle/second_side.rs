//! The oracle of `diff`: the baseline side computes the expected values.

use anyhow::Result;

use super::{Judge, Oracle, Trial};
use crate::compare::Rule;
use crate::diff::{Blame, Finding, FindingShrinker, Sides, WrongSide};
use crate::exec::{Executor, Observation};
use crate::outcome::Outcome;
use crate::report::CaseResult;
use crate::suite::Case;
use crate::suite::write::{SuiteZip, as_saved};

const RAN_UNCHECKED: &str = "it ran on the NPU, but no CPU can run a precompiled model to compare it with; \
    --baseline_accelerator=npu compares two libraries, and `runner record` stores values for another device";

pub struct SecondSide {
    pub baseline: Box<dyn Executor>,
    pub stand_in: Option<Box<dyn Executor>>,
    /// The exact evaluator, which says which side is wrong. `None` if it is the baseline side itself.
    pub referee: Option<Box<dyn Executor>>,
    /// Search each failure for the op where the sides first differ.
    pub localize: bool,
    pub shrinker: FindingShrinker,
    pub failures: Option<SuiteZip>,
}

impl Oracle for SecondSide {
    fn source(&mut self) -> Option<&mut dyn Executor> {
        Some(&mut *self.baseline)
    }

    fn stand_in(&mut self) -> Option<&mut dyn Executor> {
        Some(&mut **self.stand_in.as_mut()?)
    }

    fn reviews(&self) -> bool {
        true
    }

    fn begin(&mut self) -> Result<()> {
        self.failures.as_ref().map_or(Ok(()), SuiteZip::remove_old)
    }

    fn review(
        &mut self,
        tested: &mut dyn Executor,
        trial: Trial,
        judge: Judge,
    ) -> Result<Option<CaseResult>> {
        let Trial { name, rule, expected, mut seen, by_stand_in, origin: (suite, index) } = trial;
        let baseline = self.stand_in.as_mut().filter(|_| by_stand_in).unwrap_or(&mut self.baseline);
        let mut referee = self.referee.as_mut().filter(|_| !baseline.info().is_exact());
        let mut sides = Sides { tested, baseline: &mut **baseline };
        let Some(case) = expected else {
            return without_expected_values(
                &mut sides,
                seen,
                &|| suite.load(index).ok(),
                self.localize.then_some(rule),
                judge,
            );
        };
        if by_stand_in && seen.lacks_op() {
            seen = Observation::new(
                Outcome::Skipped,
                format!("the library lacks an op of it: {}", seen.message()),
            );
        }
        let mut finding = Finding::examine(&mut sides, case, seen, rule)?;
        let Some((mut result, is_unexcused)) = judge(finding.seen.clone()) else { return Ok(None) };
        if !matches!(finding.outcome, Outcome::Pass | Outcome::Skipped | Outcome::Invalid)
            && !result.is_undelegated()
        {
            // The verdict is settled, and what follows only explains it. Known bugs match the plain problems.
            result.problems = result.all_problems();
            let blame = match referee.as_mut() {
                _ if finding.outcome != Outcome::Mismatch => None,
                Some(exact) => Some(Blame::assign(&mut sides, &mut ***exact, &finding, rule)?),
                None => Some(Blame::against_exact(&finding)),
            };
            let mut lines = vec![sides.headline(finding.outcome, blame.as_ref()), result.message];
            finding.wrong_side = blame.as_ref().map(|blame| blame.wrong_side);
            if let Some(Blame { wrong_side, evidence }) = blame {
                finding.extra.insert("wrong_side".into(), serde_json::to_value(wrong_side)?);
                lines.extend(evidence);
                result.computed_by.take_if(|_| wrong_side == WrongSide::Baseline);
            }
            if self.localize && is_unexcused {
                lines.extend(finding.localize(&mut sides, referee.map(|exact| &mut **exact as _), rule)?);
            }
            if let Some(localized) = &finding.localized {
                lines.push(localized.to_string());
                finding.extra.insert("localized".into(), serde_json::to_value(localized)?);
            }
            if self.localize && is_unexcused {
                lines.extend(self.shrinker.shrink(&mut sides, &mut finding, rule)?);
            }
            if let Some(zip) = self.failures.as_mut().filter(|_| is_unexcused) {
                lines.push(save(zip, &mut sides, &name, &mut finding, rule)?);
            }
            result.message = lines.join("\n");
        }
        Ok(Some(CaseResult { extra: finding.extra, ..result }))
    }

    fn finish(&mut self) -> Result<Option<String>> {
        Ok(self.failures.as_ref().map(SuiteZip::summary))
    }
}

/// Reviews a case that the baseline side could not run; `seen` is how it failed there. If `localize_by` is given, a
/// crash or a hang is traced to its op.
fn without_expected_values(
    sides: &mut Sides,
    seen: Observation,
    load: &dyn Fn() -> Option<Case>,
    localize_by: Option<Rule>,
    judge: Judge,
) -> Result<Option<CaseResult>> {
    let mut seen = sides.blame_baseline(seen);
    let is_fault = matches!(seen.outcome(), Outcome::Crash | Outcome::Timeout);
    let is_npu = sides.tested.info().is_npu();
    let is_precompiled = |case: &Case| case.model.outline().is_ok_and(|graph| graph.is_precompiled());
    if let Some(case) =
        (is_npu && seen.outcome() == Outcome::Skipped).then(load).flatten().filter(is_precompiled)
    {
        seen = match sides.tested.record(&case)? {
            Ok(_) => Observation::new(Outcome::Skipped, RAN_UNCHECKED),
            Err(problem) => problem.into(),
        };
    }
    let Some((mut result, is_unexcused)) = judge(seen.clone()) else { return Ok(None) };
    if !is_fault {
        return Ok(Some(result));
    }
    result.computed_by = None;
    result.extra.insert("wrong_side".into(), serde_json::to_value(WrongSide::Baseline)?);
    if let Some((rule, case)) = localize_by.filter(|_| is_unexcused).and_then(|rule| Some((rule, load()?)))
        && let Ok(case) = sides.tested.record(&case)?
    {
        let mut finding = Finding::new(case, seen);
        // The sides swap roles, because the fault is on the baseline side.
        finding.localize(&mut Sides { tested: sides.baseline, baseline: sides.tested }, None, rule)?;
        if let Some(localized) = &finding.localized {
            result.problems = result.all_problems();
            result.message += &format!("\n{localized}");
            result.extra.insert("localized".into(), serde_json::to_value(localized)?);
        }
    }
    Ok(Some(result))
}

/// Reruns the finding as it will be read back, saves it, and says how that went.
fn save(
    zip: &mut SuiteZip,
    sides: &mut Sides,
    name: &str,
    finding: &mut Finding,
    rule: Rule,
) -> Result<String> {
    let case = match as_saved(&finding.case) {
        Ok(case) => case,
        Err(why) => return Ok(format!("it could not be saved: {why:#}")),
    };
    let [tested, baseline] =
        [sides.tested.check(&case, rule)?.outcome(), sides.baseline.check(&case, rule)?.outcome()];
    let part = finding.localized.as_ref().and_then(|localized| localized.label());
    // Known bugs match from the start of a name. The prefix keeps those for the original case from matching.
    let name = format!("diff_{name}{}", part.map(|part| format!(",{part}")).unwrap_or_default());
    zip.add(&name, &finding.case)??;
    // Saved before the result is reported, so that a killed run keeps every finding that it announced.
    zip.save()?;
    let reproduces = tested == finding.outcome && baseline == Outcome::Pass;
    let saved =
        serde_json::json!({ "name": name, "model_bytes": case.model.len(), "reproduces": reproduces });
    finding.extra.insert("saved".into(), saved);
    let rerun = match reproduces {
        true => "rerun, it fails in the same way".into(),
        false => format!(
            "but rerun, it ends in {tested} on the side under test and {baseline} on the baseline side"
        ),
    };
    Ok(format!("saved as {name}, with a model of {} bytes; {rerun}", case.model.len()))
}
