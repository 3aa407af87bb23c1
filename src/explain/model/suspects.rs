//! Finds the ops whose results are outside their bounds in the exposed run, and cuts out a case that shows the first.

use std::collections::BTreeMap;

use anyhow::Result;
use tflite_model::{Expose, Selection};

use super::Examination;
use crate::compare::Tolerance;
use crate::explain::diff::Finding;
use crate::outcome::Outcome;
use crate::report::Localized;
use crate::report::localized::Culprit;
use crate::worker::{Job, Observation};

/// A fault of fusion needs an op's neighbours. This many ops are tried together at most.
const MOST_NEIGHBOURS: usize = 12;
/// A fused op may go on from more bits than the tensor before it holds. That moves it by at most this many bounds.
const MOST_FROM_FUSION: f64 = 8.0;

/// A wrong op of the exposed run, which the real run may or may not share.
pub struct Suspect {
    pub finding: Finding,
    /// A second exposed run gave other values, so the side is at fault in any case.
    pub is_unsteady: bool,
}

/// What the exact evaluator said of each op that is outside its bounds.
type Outliers = BTreeMap<usize, Observation>;

impl Examination<'_> {
    /// Has the exact evaluator judge each op's results, on all of its workers at once.
    pub(super) fn referee(&mut self, stage: &[usize], exposed: &Selection) -> Result<()> {
        let ops = &self.model.cutter.graph.main().ops;
        let is_shown = |op: &&usize| ops[**op].outputs.iter().any(|result| exposed.outputs.contains(result));
        let (shown, mut outliers) = (Vec::from_iter(stage.iter().filter(is_shown).copied()), Outliers::new());
        let known = self.unjudged.len() + self.wrong_ops.len();
        for (&op, seen) in shown.iter().zip(self.refereed(&shown)?) {
            match seen.outcome() {
                Outcome::Mismatch => _ = outliers.insert(op, seen),
                Outcome::Pass if seen.largest.error_ratio.is_none() && !self.has_other_limit(op) => {
                    self.leave_unjudged(op, "on these inputs, any answer is right")
                }
                Outcome::Pass => self.judged.largest.include(seen.largest),
                _ => {
                    self.leave_unjudged(op, &format!("the exact evaluator has no answer: {}", seen.message()))
                }
            }
        }
        while let Some((op, seen)) = outliers.pop_first() {
            if self.suspect.is_none() && !self.is_cleared(op, &seen, &mut outliers)? {
                self.suspect = self.cut_out(op, seen, stage, exposed)?;
            }
            self.wrong_ops.extend(self.suspect.is_some().then_some(op));
        }
        // What an op with no exposed result does shows in the ops that read it.
        self.judged.agreeing_ops += stage.len() - (self.unjudged.len() + self.wrong_ops.len() - known);
        Ok(())
    }

    fn has_other_limit(&self, op: usize) -> bool {
        self.rule_for_ops().has_users_limits() || self.model.tolerance_of(op, self.rule) != Tolerance::Bounds
    }

    /// `ops`, and those before them whose results have no values, in order.
    fn with_hidden_ops(&self, ops: &[usize]) -> Vec<usize> {
        let (cutter, mut all, mut waiting) = (self.model.cutter, Vec::new(), ops.to_vec());
        while let Some(op) = waiting.pop() {
            let hidden =
                cutter.graph.main().ops[op].present_inputs().filter(|input| !self.values.has_all(&[*input]));
            let producers = hidden.filter_map(|input| cutter.producer(input));
            all.push(op);
            waiting
                .extend(producers.filter(|producer| self.ops.contains(producer) && !all.contains(producer)));
        }
        all.sort();
        all.dedup();
        all
    }

    fn refereed(&mut self, ops: &[usize]) -> Result<Vec<Observation>> {
        let jobs = Vec::from_iter(ops.iter().map(|op| self.refereeing(&[*op], *op)));
        self.sides.reference.run_all(&jobs)
    }

    /// Judges the results of `op` from the inputs of `ops`.
    fn refereeing(&self, ops: &[usize], op: usize) -> Job {
        let part = self.model.cutter.select(&self.with_hidden_ops(ops), Expose::All);
        self.model.refereeing(&part, op, &self.values, self.rule_for_ops())
    }

    /// Whether an outlier is shown to do no harm. That may clear its readers too.
    fn is_cleared(&mut self, op: usize, seen: &Observation, outliers: &mut Outliers) -> Result<bool> {
        let (cutter, ops) = (self.model.cutter, &self.model.cutter.graph.main().ops);
        // A tensor whose whole range is less than a step of the ops that read it spoils nothing.
        if let Some(with_readers) = cutter.with_readers_if_negligible(op)
            && self.passes(&with_readers)?
        {
            return Ok(true);
        }
        // If healthy readers are right only from the op's own inputs, they never had the values that were exposed.
        let reads_it =
            |reader: &usize| ops[*reader].present_inputs().any(|input| cutter.producer(input) == Some(op));
        let readers = Vec::from_iter(outliers.keys().copied().filter(reads_it));
        if let Some(&reader) = readers.first()
            && self.is_right_from(&[op, reader], reader)?
            && self.passes(&[reader])?
        {
            self.values.retain(|tensor| !ops[op].outputs.contains(&tensor));
            let seen = self.refereed(&readers)?;
            readers
                .iter()
                .zip(seen)
                .filter(|(_, seen)| seen.passed())
                .for_each(|(reader, _)| _ = outliers.remove(reader));
            return Ok(true);
        }
        let producers = ops[op].present_inputs().filter_map(|input| cutter.producer(input));
        let with_producers =
            Vec::from_iter(producers.filter(|producer| self.ops.contains(producer)).chain([op]));
        let is_near = seen.largest.error_ratio.is_some_and(|ratio| ratio <= MOST_FROM_FUSION);
        Ok(is_near
            && with_producers.len() > 1
            && self.is_right_from(&with_producers, op)?
            && self.passes(&[op])?)
    }

    fn is_right_from(&mut self, ops: &[usize], op: usize) -> Result<bool> {
        let job = self.refereeing(ops, op);
        Ok(self.sides.reference.run_all(&[job])?[0].passed())
    }

    fn passes(&mut self, ops: &[usize]) -> Result<bool> {
        Ok(self.run_together(ops, ops[0])?.is_some_and(|finding| finding.outcome == Outcome::Pass))
    }

    /// Looks for the fewest ops that fail as a model of their own. `None` if the op has only lost its state.
    fn cut_out(
        &mut self,
        op: usize,
        seen: Observation,
        stage: &[usize],
        exposed: &Selection,
    ) -> Result<Option<Suspect>> {
        let cutter = self.model.cutter;
        let culprit = self.wrong_weights(op, stage)?.unwrap_or(self.with_hidden_ops(&[op])[0]);
        let ancestry =
            cutter.ancestry(&Vec::from_iter(self.ops.iter().copied().take_while(|other| *other <= op)));
        let ranges = (1..=ancestry.len().min(MOST_NEIGHBOURS))
            .map(|length| ancestry[ancestry.len() - length..].to_vec());
        // Some faults need an op that only shares the partition.
        let place = self.ops.partition_point(|other| *other < op).saturating_sub(MOST_NEIGHBOURS / 2);
        let around = Vec::from_iter(
            self.ops[place..].iter().copied().take(MOST_NEIGHBOURS).filter(|other| stage.contains(other)),
        );
        let mut candidates = Vec::from_iter([vec![culprit]].into_iter().chain(ranges).chain([around]));
        candidates.dedup();
        let mut alone = None;
        for ops in candidates {
            match self.run_together(&ops, if ops == [culprit] { culprit } else { op })? {
                Some(finding) if finding.outcome == Outcome::Mismatch => {
                    return Ok(Some(Suspect { finding, is_unsteady: false }));
                }
                passed => alone = alone.or(passed),
            }
        }
        // Cut off from the other ops that change a variable, an op that runs a subgraph may rightly compute something else.
        let Some(alone) = alone.filter(|_| !(cutter.graph.has_state() && cutter.has_inner_steps(op))) else {
            return Ok(None);
        };
        let results = &cutter.graph.main().ops[op].outputs;
        let is_unsteady =
            self.compute(exposed)?.is_ok_and(|again| again.listed(results) != self.values.listed(results));
        let mut finding = Finding::new(alone.case, seen);
        finding.details.localized = Some(Localized { alone: false, ..self.location(stage, Some(culprit)) });
        Ok(Some(Suspect { finding, is_unsteady }))
    }

    /// The op that unpacks weights for `op`, if that is the one that is wrong. Its results are shown only now, since
    /// delegates treat weights differently once they are outputs.
    fn wrong_weights(&mut self, op: usize, stage: &[usize]) -> Result<Option<usize>> {
        let (cutter, ops) = (self.model.cutter, &self.model.cutter.graph.main().ops);
        let mut unpacking = cutter.select(&[op], Expose::Ends).ops;
        unpacking.retain(|other| cutter.is_static(*other) && !self.ops.contains(other));
        let weights = Vec::from_iter(unpacking.iter().flat_map(|op| ops[*op].outputs.clone()));
        let part = cutter.select_showing(&[stage, &unpacking].concat(), &|tensor| weights.contains(&tensor));
        let Some(Ok(shown)) = (!unpacking.is_empty()).then(|| self.compute(&part)).transpose()? else {
            return Ok(None);
        };
        unpacking.retain(|op| {
            shown.has_all(&ops[*op].outputs)
                && !ops[*op].outputs.iter().any(|result| shown.is_unwritten(*result))
        });
        let jobs = unpacking.iter().map(|op| {
            self.model.refereeing(&cutter.select(&[*op], Expose::All), *op, &shown, self.rule_for_ops())
        });
        let seen = self.sides.reference.run_all(&Vec::from_iter(jobs))?;
        Ok(unpacking
            .into_iter()
            .zip(seen)
            .find(|(_, seen)| seen.outcome() == Outcome::Mismatch)
            .map(|(op, _)| op))
    }

    /// Runs `ops` as a model of their own. `None` if they cannot be cut out, or have no exact answer.
    fn run_together(&mut self, ops: &[usize], culprit: usize) -> Result<Option<Finding>> {
        let (ops, rule) = (self.with_hidden_ops(ops), self.rule_for_ops());
        let part = self.model.cutter.select(&ops, Expose::Ends);
        let tolerance =
            if let [op] = ops[..] { self.model.tolerance_of(op, rule) } else { Tolerance::Bounds };
        let Ok(case) = self.model.case(&part, tolerance, &self.values) else { return Ok(None) };
        let Ok(case) = self.sides.reference.record(&case)? else { return Ok(None) };
        let seen = self.sides.tested.check(&case, rule)?;
        let mut finding = Finding::new(case, seen);
        finding.details.localized = Some(self.location(&ops, Some(culprit)));
        Ok(Some(finding))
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
