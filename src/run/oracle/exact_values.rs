//! The oracle of `runner MODEL`: the exact evaluator judges what the side under test computes.

use std::collections::HashMap;

use anyhow::{Context, Result};
use tflite_model::Cutter;

use super::model_failure::{Explainer, Explanation};
use super::{Judge, Oracle, Trial};
use crate::cases::Case;
use crate::compare::Rule;
use crate::explain::diff::Sides;
use crate::explain::model::{BareModel, Examination, Examined};
use crate::outcome::Outcome;
use crate::report::{CaseResult, ModelCheck};
use crate::worker::{Executor, Job, Observation, Source, Task};

pub struct ExactValues {
    pub exact: Box<dyn Executor>,
    pub explainer: Explainer,
    /// The interpreters of a case run at once.
    pub is_concurrent: bool,
    /// The trials that fail at one op in one way are explained once.
    pub explained: HashMap<(usize, Option<String>, Outcome), Explanation>,
}

impl ExactValues {
    /// A worker looks for other inputs when a model refuses its drawn ones, but a side may die of those instead.
    /// This gives the case with the inputs that the exact evaluator needed, and its warning, if those are others.
    fn with_valid_inputs(
        &mut self,
        case: &Case,
        suite: usize,
        index: usize,
    ) -> Result<Option<(Case, Vec<String>)>> {
        let job = Job::untimed(Source::Indexed { suite, index }, Rule::default(), Task::Compute);
        let Observation { recorded, warnings, .. } = self.exact.run_all(&[job])?.remove(0);
        let has_other_inputs =
            |valid: &Case| valid.invokes().zip(case.invokes()).any(|(one, other)| one.inputs != other.inputs);
        Ok(recorded
            .filter(has_other_inputs)
            .map(|valid| (Case { model: case.model.clone(), ..valid }, warnings)))
    }
}

impl Oracle for ExactValues {
    fn task(&self) -> Task {
        Task::Compute
    }

    fn reviews(&self) -> bool {
        true
    }

    fn begin(&mut self) -> Result<()> {
        self.explainer.begin()
    }

    fn review(
        &mut self,
        tested: &mut dyn Executor,
        trial: Trial,
        judge: Judge,
    ) -> Result<Option<CaseResult>> {
        let Trial { rule, mut seen, origin: (suite, index), suite_number, .. } = trial;
        let case = seen
            .recorded
            .clone()
            .or_else(|| suite.load(index).ok())
            .filter(|_| seen.outcome() != Outcome::Invalid);
        let Some(mut case) = case else { return Ok(judge(seen).map(|(result, _)| result)) };
        let graph = suite.graph(index).context("a model that has run cannot be read")?;
        if matches!(seen.outcome(), Outcome::Crash | Outcome::Timeout)
            && let Some((valid, warnings)) = self.with_valid_inputs(&case, suite_number, index)?
        {
            seen = Observation {
                warnings,
                ..tested.run_all(&[Job::inline(valid.clone(), rule, Task::Compute)])?.remove(0)
            };
            case = valid;
        }
        if self.is_concurrent && seen.passed() {
            case.model = suite.load(index)?.model;
            seen = Some(tested.check(&case, rule)?).filter(|at_once| !at_once.passed()).unwrap_or(seen);
        }
        let model = BareModel { cutter: &Cutter::new(&graph), suite: &*suite, suite_number };
        let sides = Sides { tested: &mut *tested, reference: &mut *self.exact };
        let Examined { seen, finding, judged, unjudged, other_wrong_ops } =
            Examination::new(model, sides, rule, &case, index as u64).conclude(seen)?;

        let Some((mut result, is_unexcused)) = judge(seen) else { return Ok(None) };
        result.diff.op_by_op = Some(judged);
        result.diff.model_check = Some(ModelCheck {
            number: suite_number,
            ops: graph.main().ops.len(),
            unjudged,
            other_wrong_ops,
            ..ModelCheck::default()
        });
        let Some(finding) = finding else { return Ok(Some(result)) };
        result.diff.localized = finding.details.localized.clone();
        if is_unexcused {
            let key = (suite_number, result.diff.culprit_label(), finding.outcome);
            if !self.explained.contains_key(&key) {
                let sides = &mut Sides { tested, reference: &mut *self.exact };
                self.explained
                    .insert(key.clone(), self.explainer.explain(suite_number, sides, finding, rule)?);
            }
            self.explained[&key].add_to(&mut result);
        }
        Ok(Some(result))
    }

    fn finish(&mut self) -> Result<Option<String>> {
        Ok(self.explainer.zip_summary())
    }
}
