//! One trial of a model, from the side's own run to a finding.

use anyhow::Result;
use tflite_model::{BuiltinOp, Cutter, Expose, Selection};

use super::suspects::Suspect;
use super::values::{BareModel, Values};
use crate::cases::{Case, tensor_bytes};
use crate::compare::{Rule, WholeLimits};
use crate::explain::diff::{Finding, Sides};
use crate::outcome::Outcome;
use crate::report::{OpByOp, UnjudgedOp};
use crate::worker::Observation;

/// A model runs in stages whose weights and results take about this many bytes, so that a large one fits in memory.
const STAGE_BYTES: u64 = 32 << 20;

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
    /// The ops whose results were outside their bounds.
    pub(super) suspects: Vec<Suspect>,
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
        Self { model, sides, rule, seed, ops, values, judged, unjudged: Vec::new(), suspects: Vec::new() }
    }

    /// `seen` is the side's run of the model as it is.
    pub fn conclude(mut self, mut seen: Observation) -> Result<Examined> {
        let finding = self.find(&seen)?;
        match &finding {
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
        let others = self
            .suspects
            .iter()
            .map(|suspect| suspect.op)
            .filter(|op| culprit.is_some_and(|culprit| *op > culprit));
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
        let kept = self.needed_later(whole);
        let (mut finding, mut is_complete) = (None, true);
        for stage in stages(self.model.cutter, &self.ops) {
            let exposed = self.model.cutter.select(&stage, Expose::All);
            match self.compute(&exposed)? {
                Ok(values) => self.values.include(values),
                // Exposing tensors may itself bring a fault out, so the stage runs again as the model has it.
                Err(_) => {
                    finding = finding.map_or_else(|| self.judge_together(&stage), |found| Ok(Some(found)))?;
                    is_complete = false;
                    break;
                }
            }
            let known = self.suspects.len();
            self.referee(&stage)?;
            if finding.is_none() && ran.is_ok() {
                finding = self.confirm_suspects(known, &stage)?;
            }
            let main = self.model.cutter.graph.main();
            let is_read_later = |tensor: usize| {
                main.ops[stage[stage.len() - 1]..].iter().any(|op| op.inputs.contains(&Some(tensor)))
            };
            self.values.retain(|tensor| kept.contains(&tensor) || is_read_later(tensor));
        }
        match ran {
            Err(failed) => match finding.filter(|finding| finding.outcome == failed.outcome()) {
                Some(finding) => Ok(Some(Finding { seen: failed, ..finding })),
                None => self.against_exact(whole, Err(failed)),
            },
            Ok(_) if finding.is_some() => Ok(finding),
            Ok(outputs) if is_complete => self.judge_outputs(whole, outputs),
            Ok(outputs) => self.against_exact(whole, Ok(outputs)),
        }
    }

    /// What the side computes for a part, or how it fails.
    pub(super) fn compute(&mut self, part: &Selection) -> Result<Result<Values, Observation>> {
        let seen = self.sides.tested.run_all(&[self.model.computing(part, &self.values)])?.remove(0);
        Ok(seen.recorded.as_ref().map(|case| Values::outputs_of(case, part)).ok_or(seen))
    }

    /// The user's limits on whole outputs are not for the ops inside.
    pub(super) fn rule_for_ops(&self) -> Rule {
        Rule { whole: WholeLimits::default(), ..self.rule }
    }
}

fn stages(cutter: &Cutter, ops: &[usize]) -> Vec<Vec<usize>> {
    let main = cutter.graph.main();
    let bytes = |op: usize| {
        let part = cutter.select(&[op], Expose::All);
        let tensors = part
            .ops
            .iter()
            .flat_map(|op| main.ops[*op].present_inputs().chain(main.ops[*op].outputs.clone()));
        let tensors =
            tensors.filter(|tensor| !part.inputs.contains(tensor)).map(|tensor| &main.tensors[tensor]);
        tensor_bytes(tensors.map(|tensor| (tensor, &tensor.shape[..])))
    };
    // A variable carries a late op's result back to an early op, so such a model is one stage.
    let may_split = cutter.graph.ops().all(|op| op.code != BuiltinOp::AssignVariable);
    let (mut stages, mut room) = (Vec::<Vec<usize>>::new(), 0);
    for &op in ops {
        let bytes = bytes(op);
        match stages.last_mut() {
            Some(stage) if bytes <= room || !may_split => stage.push(op),
            _ => {
                stages.push(vec![op]);
                room = STAGE_BYTES;
            }
        }
        room = room.saturating_sub(bytes);
    }
    stages
}
