//! Judges ops that run together with nothing exposed, where fusion and shared buffers can go wrong.

use anyhow::Result;
use tflite_model::{Expose, Selection};

use super::Examination;
use super::values::Values;
use crate::cases::Case;
use crate::compare::{Comparison, Tolerance};
use crate::explain::diff::{Finding, split_at_choices};
use crate::outcome::Outcome;
use crate::worker::Observation;

impl Examination<'_> {
    /// The ops that depend on no choice, such as an ARG_MAX, and the others. `None` if either is empty.
    fn around_choices(&self) -> Option<[Vec<usize>; 2]> {
        let halves = <[_; 2]>::from(split_at_choices(self.model.cutter))
            .map(|half| Vec::from_iter(half.into_iter().filter(|op| self.ops.contains(op))));
        halves.iter().all(|half| !half.is_empty()).then_some(halves)
    }

    /// The tensors that the methods here read.
    pub(super) fn needed_later(&self, whole: &Selection) -> Vec<usize> {
        let halves = self
            .around_choices()
            .into_iter()
            .flatten()
            .map(|half| self.model.cutter.select(&half, Expose::Ends));
        halves.chain([whole.clone()]).flat_map(|part| [part.inputs, part.outputs].concat()).collect()
    }

    /// For the `outputs` of the real run, once each op has been judged in the exposed one.
    pub(super) fn judge_outputs(&mut self, whole: &Selection, outputs: Values) -> Result<Option<Finding>> {
        let is_alike =
            self.model.cutter.is_unseeded() || self.values.are_close_to(&outputs, &whole.outputs, self.model);
        let mut inside = self.suspects.iter_mut().filter_map(|suspect| suspect.only_inside.take());
        if let Some(inside) = inside.find(|inside| is_alike || inside.is_unsteady) {
            return Ok(Some(*inside.finding));
        }
        let needs_exact_outputs = !self.suspects.is_empty() || self.rule.whole.is_set();
        if is_alike && !needs_exact_outputs {
            return Ok(None);
        }
        if let Some([before, after]) = self.around_choices().filter(|_| !needs_exact_outputs) {
            for half in [&before, &after] {
                if let Some(finding) = self.judge_together(half)? {
                    return Ok(Some(finding));
                }
            }
            // Floats that differ only by rounding may fall on either side of a choice.
            let part = self.model.cutter.select(&before, Expose::Ends);
            if self
                .compute(&part)?
                .is_ok_and(|floats| floats.listed(&part.outputs) != self.values.listed(&part.outputs))
            {
                return Ok(None);
            }
        }
        self.against_exact(whole, Ok(outputs))
    }

    pub(super) fn judge_together(&mut self, ops: &[usize]) -> Result<Option<Finding>> {
        let part = self.model.cutter.select(ops, Expose::Ends);
        match self.compute(&part)? {
            Ok(outputs) if self.values.are_close_to(&outputs, &part.outputs, self.model) => Ok(None),
            ran => self.against_exact(&part, ran),
        }
    }

    /// Evaluates `part` from end to end, and tells drift from a fault as `diff` does. `ran` is not run again, since a
    /// fault may not show twice.
    pub(super) fn against_exact(
        &mut self,
        part: &Selection,
        ran: Result<Values, Observation>,
    ) -> Result<Option<Finding>> {
        let case = self.model.case(part, Tolerance::MODEL, &self.values)?;
        let (expected, seen) = match (self.sides.reference.record(&case)?, ran) {
            (Ok(expected), Ok(outputs)) => {
                let seen = self.compared(&expected, part, &outputs);
                (expected, seen)
            }
            (Ok(expected), Err(failed)) => (expected, failed),
            (Err(_), Err(failed)) => return Ok(Some(Finding::new(case, failed))),
            (Err(why), Ok(_)) => {
                self.leave_outputs_unjudged(
                    part,
                    &format!("the exact evaluator has no answer: {}", why.message),
                );
                return Ok(None);
            }
        };
        let mut finding = Finding::examine(&mut self.sides, expected, seen, self.rule)?;
        if finding.outcome == Outcome::Skipped {
            self.leave_outputs_unjudged(part, &finding.seen.message());
            return Ok(None);
        } else if finding.outcome == Outcome::Pass {
            self.suspects.retain(|suspect| !part.ops.contains(&suspect.op));
            self.judged.agreeing_ops =
                self.judged.agreeing_ops.max(self.ops.len().saturating_sub(self.unjudged.len()));
            return Ok(None);
        }
        finding.localize(&mut self.sides, None, self.rule)?;
        // The search has numbered the ops of the part from 0.
        finding.details.localized = finding.details.localized.map(|found| {
            let ops = Vec::from_iter(found.ops.iter().map(|op| part.ops[*op]));
            self.location(&ops, found.culprit.and_then(|culprit| culprit.index).map(|op| part.ops[op]))
        });
        Ok(Some(finding))
    }

    /// The last op stands for the part, whose results were not judged.
    fn leave_outputs_unjudged(&mut self, part: &Selection, why: &str) {
        if let Some(&last) = part.ops.last().filter(|last| self.unjudged.iter().all(|op| op.index != **last))
        {
            self.leave_unjudged(last, &format!("together with the ops before it, {why}"));
        }
    }

    fn compared(&self, expected: &Case, part: &Selection, outputs: &Values) -> Observation {
        let (computed, mut comparison) =
            (outputs.listed(&part.outputs), Comparison::new(self.rule, Tolerance::MODEL));
        let ports = expected.model.outline().map(|graph| graph.outputs()).unwrap_or_default();
        let has_invokes = computed.len() > ports.len();
        for (number, (got, (port, exact))) in computed.iter().zip(expected.expected_values()).enumerate() {
            let invoke = number / ports.len() + 1;
            let prefix = if has_invokes { format!("invoke {invoke}, ") } else { String::new() };
            comparison.invoke = Some(invoke);
            comparison.values(
                &format!("{prefix}output {port}"),
                got,
                exact,
                ports[number % ports.len()].quantization,
            );
        }
        Observation::of_comparison(&comparison, computed)
    }

    /// The model has `failed`, though the ops that could be judged are right. So each of the others is run alone.
    pub(super) fn failure_among_unknown_ops(&mut self, failed: &Observation) -> Result<Option<Finding>> {
        let (mut part, mut culprit) = (Selection::whole(self.model.cutter.graph), None);
        for op in Vec::from_iter(self.unjudged.iter().map(|op| op.index)) {
            let alone = self.model.cutter.select(&[op], Expose::Ends);
            if self.compute(&alone)?.is_err_and(|seen| seen.outcome() == failed.outcome()) {
                (part, culprit) = (alone, Some(op));
                break;
            }
        }
        let mut finding =
            Finding::new(self.model.case(&part, Tolerance::MODEL, &self.values)?, failed.clone());
        finding.details.localized = Some(self.location(culprit.as_slice(), culprit));
        Ok(Some(finding))
    }
}
