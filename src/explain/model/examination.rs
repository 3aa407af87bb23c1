//! One trial of a model, from the side's own run to a finding.

use anyhow::Result;
use tflite_model::{Expose, Selection};

use super::suspects::Suspect;
use super::values::{BareModel, Values};
use crate::cases::Case;
use crate::compare::{Rule, WholeLimits};
use crate::explain::diff::{Finding, Sides};
use crate::outcome::Outcome;
use crate::report::{OpByOp, UnjudgedOp};
use crate::worker::Observation;

pub struct Examination<'a> {
    pub(super) model: BareModel<'a>,
    /// The reference side is the exact evaluator.
    pub(super) sides: Sides<'a>,
    pub(super) rule: Rule,
    /// It draws the values that stand in for those of a custom op.
    pub(super) seed: u64,
    /// The ops to judge, in order.
    pub(super) ops: Vec<usize>,
    /// The inputs, and what the side has computed from them with every tensor exposed.
    pub(super) values: Values,
    pub(super) judged: OpByOp,
    pub(super) unjudged: Vec<UnjudgedOp>,
    /// The ops whose results were outside their bounds, and the case that shows the first of them.
    pub(super) wrong_ops: Vec<usize>,
    pub(super) suspect: Option<Suspect>,
    /// The ops that could not run exposed. The exact values stand in for theirs.
    pub(super) unexposed: Vec<usize>,
}

pub struct Examined {
    /// The side's own run, with the problems that were found in it.
    pub seen: Observation,
    pub finding: Option<Finding>,
    pub judged: OpByOp,
    pub unjudged: Vec<UnjudgedOp>,
    /// The ops that were outside their bounds, apart from the one in the finding.
    pub other_wrong_ops: Vec<usize>,
}

impl<'a> Examination<'a> {
    /// `trial` has the inputs.
    pub fn new(model: BareModel<'a>, sides: Sides<'a>, rule: Rule, trial: &Case, seed: u64) -> Self {
        let values = Values::inputs_of(trial, &Selection::whole(model.cutter.graph));
        let (ops, judged) = (model.cutter.live_ops(), OpByOp::default());
        Self {
            model,
            sides,
            rule,
            seed,
            ops,
            values,
            judged,
            unjudged: Vec::new(),
            wrong_ops: Vec::new(),
            suspect: None,
            unexposed: Vec::new(),
        }
    }

    /// `seen` is the side's run of the model as it is.
    pub fn conclude(mut self, mut seen: Observation) -> Result<Examined> {
        let finding = if seen.is_declined() { None } else { self.find(&seen)? };
        match &finding {
            None if seen.is_declined() => {
                self.ops.clone().into_iter().for_each(|op| self.leave_unjudged(op, &seen.message()));
            }
            Some(finding) => {
                let Observation { delegation, timing, duration_us, op_kinds, .. } = seen;
                seen = Observation { delegation, timing, duration_us, op_kinds, ..finding.seen.clone() };
            }
            None if self.judged.agreeing_ops == 0 && !self.unjudged.is_empty() => {
                seen = Observation::new(
                    Outcome::Skipped,
                    format!("no op of it could be judged\n{}", seen.message()).trim_end(),
                );
            }
            None => {
                (seen.problems, seen.output, seen.largest) = (Vec::new(), String::new(), self.judged.largest)
            }
        }
        let culprit =
            finding.as_ref().and_then(|finding| finding.details.localized.as_ref()?.culprit.as_ref()?.index);
        let others = self.wrong_ops.iter().copied().filter(|op| culprit.is_some_and(|culprit| *op > culprit));
        self.unjudged.sort_by_key(|op| op.index);
        Ok(Examined {
            other_wrong_ops: others.collect(),
            seen,
            finding,
            judged: self.judged,
            unjudged: self.unjudged,
        })
    }

    fn find(&mut self, seen: &Observation) -> Result<Option<Finding>> {
        let whole = Selection::whole(self.model.cutter.graph);
        self.set_aside_unknown_ops(seen.lacks_custom_op())?;
        if self.unjudged.is_empty() {
            let ran = seen.recorded.as_ref().map(|case| Values::outputs_of(case, &whole)).ok_or(seen.clone());
            return self.judge(&whole, ran);
        }
        if seen.passed() {
            self.take_real_values()?;
        }
        let mut rest = self.model.cutter.select(&self.ops, Expose::Ends);
        let mut ran = self.compute(&rest)?;
        if ran.is_err() && !seen.passed() {
            self.set_aside_misfits()?;
            rest = self.model.cutter.select(&self.ops, Expose::Ends);
            ran = self.compute(&rest)?;
        }
        match if self.ops.is_empty() { None } else { self.judge(&rest, ran)? } {
            None if !seen.passed() && !seen.lacks_custom_op() => self.failure_among_unknown_ops(seen),
            finding => Ok(finding),
        }
    }

    /// Judges all the ops. `ran` is how they ended together, with only the outputs of `whole` exposed.
    fn judge(&mut self, whole: &Selection, ran: Result<Values, Observation>) -> Result<Option<Finding>> {
        match ran {
            Ok(mut outputs) => {
                // What only a custom op reads is no output of the real model, so the side need not write it.
                let is_inner = |tensor: &usize| !self.model.cutter.graph.main().outputs.contains(tensor);
                let unwritten = Vec::from_iter(
                    whole.outputs.iter().filter(|tensor| is_inner(tensor) && outputs.is_unwritten(**tensor)),
                );
                outputs.retain(|tensor| !unwritten.contains(&&tensor));
                self.judge_each_op(&self.needed_later(whole))?;
                self.judge_outputs(whole, outputs)
            }
            Err(failed) => self.locate_failure(whole, failed).map(Some),
        }
    }

    /// What the side computes for a part, or how it fails.
    pub(super) fn compute(&mut self, part: &Selection) -> Result<Result<Values, Observation>> {
        let seen = self.sides.tested.run_all(&[self.model.computing(part, &self.values)])?.remove(0);
        Ok(seen.recorded.as_ref().map(|case| Values::outputs_of(case, part)).ok_or(seen))
    }

    /// The same for the exact evaluator.
    pub(super) fn evaluate(&mut self, part: &Selection) -> Result<Option<Values>> {
        let seen = self.sides.reference.run_all(&[self.model.computing(part, &self.values)])?.remove(0);
        Ok(seen.recorded.map(|case| Values::outputs_of(&case, part)))
    }

    /// The user's limits on whole outputs are not for the ops inside.
    pub(super) fn rule_for_ops(&self) -> Rule {
        Rule { whole: WholeLimits::default(), ..self.rule }
    }
}
