//! Finds the ops whose results are outside their bounds inside the model, and cuts out a case that shows it.

use anyhow::Result;
use tflite_model::Expose;

use super::Examination;
use super::values::Values;
use crate::compare::Tolerance;
use crate::explain::diff::Finding;
use crate::outcome::Outcome;
use crate::report::Localized;
use crate::report::localized::Culprit;
use crate::worker::Observation;

/// A fault of fusion needs an op's neighbours. This many ops are tried together at most.
const MOST_NEIGHBOURS: usize = 12;

pub struct Suspect {
    pub op: usize,
    pub seen: Observation,
    /// Set if no small case shows the fault, though the ops after it went on from its wrong values.
    pub only_inside: Option<OnlyInside>,
}

pub struct OnlyInside {
    pub finding: Box<Finding>,
    /// Another run gave other values.
    pub is_unsteady: bool,
}

impl Examination<'_> {
    /// Has the exact evaluator judge each op's results, on all of its workers at once.
    pub(super) fn referee(&mut self, stage: &[usize]) -> Result<()> {
        let checkable = self.model.cutter.checkable_ops();
        let (ops, without_result): (Vec<usize>, Vec<_>) = stage.iter().partition(|op| checkable.contains(op));
        // What these do shows in the ops that read their variables and tables.
        self.judged.agreeing_ops += without_result.len();
        for (op, seen) in ops.iter().zip(self.refereed(&ops)?) {
            match seen.outcome() {
                Outcome::Mismatch if self.is_lost_in_its_readers(*op)? => self.judged.agreeing_ops += 1,
                Outcome::Mismatch => self.suspects.push(Suspect { op: *op, seen, only_inside: None }),
                Outcome::Pass if seen.largest.error_ratio.is_none() && !self.has_other_limit(*op) => {
                    self.leave_unjudged(*op, "on these inputs, any answer is right")
                }
                Outcome::Pass => {
                    self.judged.agreeing_ops += 1;
                    self.judged.largest.include(seen.largest);
                }
                _ => self
                    .leave_unjudged(*op, &format!("the exact evaluator has no answer: {}", seen.message())),
            }
        }
        Ok(())
    }

    /// An error in a tensor whose whole range is less than a step of the ops that read it spoils nothing.
    fn is_lost_in_its_readers(&mut self, op: usize) -> Result<bool> {
        let Some(ops) = self.model.cutter.with_readers_if_negligible(op) else { return Ok(false) };
        Ok(self.run_together(&ops, op)?.is_some_and(|finding| finding.outcome == Outcome::Pass))
    }

    fn has_other_limit(&self, op: usize) -> bool {
        self.rule_for_ops().has_users_limits() || self.model.tolerance_of(op, self.rule) != Tolerance::Bounds
    }

    fn refereed(&mut self, ops: &[usize]) -> Result<Vec<Observation>> {
        let (model, rule) = (self.model, self.rule_for_ops());
        let job =
            |op: &usize| model.refereeing(&model.cutter.select(&[*op], Expose::All), *op, &self.values, rule);
        self.sides.reference.run_all(&Vec::from_iter(ops.iter().map(job)))
    }

    /// Looks into the suspects from number `first` on, which are all in `stage`, until one is shown to be wrong.
    pub(super) fn confirm_suspects(&mut self, first: usize, stage: &[usize]) -> Result<Option<Finding>> {
        let mut number = first;
        while let Some(&Suspect { op, .. }) = self.suspects.get(number) {
            let culprit = self.wrong_weights(op, stage)?.unwrap_or(op);
            if let Some(finding) = self.try_together(&[culprit], culprit)? {
                return Ok(Some(finding));
            } else if self.is_right_from_further_back(op)? {
                self.suspects.remove(number);
                self.judged.agreeing_ops += 1;
                continue;
            }
            let before = Vec::from_iter(self.ops.iter().copied().take_while(|other| *other <= op));
            let ancestry = self.model.cutter.ancestry(&before);
            for length in (1..=ancestry.len().min(MOST_NEIGHBOURS)).skip(usize::from(culprit == op)) {
                if let Some(finding) = self.try_together(&ancestry[ancestry.len() - length..], culprit)? {
                    return Ok(Some(finding));
                }
            }
            self.suspects[number].only_inside = self.only_inside(number, culprit, stage)?;
            number += 1;
        }
        Ok(None)
    }

    /// The op that unpacks weights for `op`, if that is the one that is wrong. Its results are shown only now, since
    /// delegates treat weights differently once they are outputs.
    fn wrong_weights(&mut self, op: usize, stage: &[usize]) -> Result<Option<usize>> {
        let cutter = self.model.cutter;
        let mut unpacking = cutter.select(&[op], Expose::Ends).ops;
        unpacking.retain(|other| {
            *other != op && cutter.is_static(*other) && cutter.checkable_ops().contains(other)
        });
        let weights =
            Vec::from_iter(unpacking.iter().flat_map(|op| cutter.graph.main().ops[*op].outputs.clone()));
        let mut ops = [stage, &unpacking].concat();
        ops.sort();
        ops.dedup();
        let shown =
            (!unpacking.is_empty()).then(|| self.compute(&cutter.select(&ops, Expose::All))).transpose()?;
        let Some(Ok(mut shown)) = shown else { return Ok(None) };
        shown.retain(|tensor| weights.contains(&tensor));
        self.values.include(shown);
        let seen = self.refereed(&unpacking)?;
        Ok(unpacking
            .into_iter()
            .zip(seen)
            .find(|(_, seen)| seen.outcome() == Outcome::Mismatch)
            .map(|(op, _)| op))
    }

    /// A fused op may go on from more bits than the tensor before it can hold.
    fn is_right_from_further_back(&mut self, op: usize) -> Result<bool> {
        let (cutter, rule) = (self.model.cutter, self.rule_for_ops());
        let inputs = cutter.select(&[op], Expose::Ends).inputs;
        let producers = Vec::from_iter(inputs.iter().filter_map(|input| cutter.producer(*input)));
        let pair = Vec::from_iter(
            self.ops.iter().copied().filter(|other| *other == op || producers.contains(other)),
        );
        let part = cutter.select(&pair, Expose::All);
        if pair.len() == 1 || !self.values.has_all(&part.inputs) {
            return Ok(false);
        }
        Ok(self.sides.reference.run_all(&[self.model.refereeing(&part, op, &self.values, rule)])?[0].passed())
    }

    /// Runs `ops` as a model of their own. It gives a finding if that fails.
    fn try_together(&mut self, ops: &[usize], culprit: usize) -> Result<Option<Finding>> {
        let finding = self.run_together(ops, culprit)?;
        Ok(finding.filter(|finding| {
            matches!(finding.outcome, Outcome::Mismatch | Outcome::Crash | Outcome::Timeout)
        }))
    }

    /// `None` if they cannot be cut out, or have no exact answer.
    fn run_together(&mut self, ops: &[usize], culprit: usize) -> Result<Option<Finding>> {
        let (part, rule) = (self.model.cutter.select(ops, Expose::Ends), self.rule_for_ops());
        let tolerance = if let [op] = ops { self.model.tolerance_of(*op, rule) } else { Tolerance::Bounds };
        let case = self
            .model
            .case(&part, tolerance, &self.values)
            .ok()
            .filter(|_| self.values.has_all(&part.inputs));
        let Some(Ok(case)) = case.map(|case| self.sides.reference.record(&case)).transpose()? else {
            return Ok(None);
        };
        let seen = self.sides.tested.check(&case, rule)?;
        let mut finding = Finding::new(case, seen);
        finding.details.localized = Some(self.location(ops, Some(culprit)));
        Ok(Some(finding))
    }

    /// If the ops after it were right to use its wrong values, those were really computed, and not just badly exposed.
    fn only_inside(&mut self, number: usize, culprit: usize, stage: &[usize]) -> Result<Option<OnlyInside>> {
        let (cutter, op) = (self.model.cutter, self.suspects[number].op);
        let ops = &cutter.graph.main().ops;
        let reads_it =
            |other: &Suspect| ops[other.op].present_inputs().any(|input| cutter.producer(input) == Some(op));
        let is_read =
            |other: &Suspect| ops[op].present_inputs().any(|input| cutter.producer(input) == Some(other.op));
        let is_unwritten =
            |suspect: &Suspect| suspect.seen.differences.iter().any(|difference| difference.unwritten);
        let is_badly_exposed =
            self.suspects.iter().any(|other| is_unwritten(other) || reads_it(other) || is_read(other));
        // Cut off from the other ops that change a state, an op may rightly compute something else.
        if is_badly_exposed || cutter.graph.has_state() {
            return Ok(None);
        }
        let Some(alone) = self.run_together(&[culprit], culprit)? else { return Ok(None) };
        let results = |values: &Values| values.listed(&ops[op].outputs);
        let again = self.compute(&cutter.select(stage, Expose::All))?;
        let mut finding = Finding::new(alone.case, self.suspects[number].seen.clone());
        finding.details.localized = Some(Localized { alone: false, ..self.location(stage, Some(culprit)) });
        let is_unsteady = again.is_ok_and(|again| results(&again) != results(&self.values));
        Ok(Some(OnlyInside { finding: Box::new(finding), is_unsteady }))
    }

    /// `ops` fail together. With no culprit, only the whole model does.
    pub(super) fn location(&self, ops: &[usize], culprit: Option<usize>) -> Localized {
        let graph = self.model.cutter.graph;
        let shape =
            |tensor: usize| self.values.shape(tensor).unwrap_or(&graph.main().tensors[tensor].shape).to_vec();
        Localized {
            culprit: culprit.map(|index| Culprit::of(graph, index, shape)),
            ops: ops.into(),
            alone: ops.len() == 1,
            whole_model: culprit.is_none(),
            model_ops: graph.main().ops.len(),
            ..Localized::default()
        }
    }
}
