//! Judges the real run, in which nothing is exposed, so that fusion and shared buffers can go wrong.

use anyhow::Result;
use tflite_model::{Expose, Selection};

use super::Examination;
use super::values::Values;
use crate::cases::Case;
use crate::compare::{Comparison, Rule, Tolerance, WholeLimits};
use crate::explain::diff::{Finding, split_at_choices};
use crate::worker::Observation;

/// Of two healthy runs, one may by chance end this much further from the exact values. An output with few values is
/// more a matter of chance.
const CHANCE_DB: f64 = 10.0;
const CHANCE_AMONG_FEW_DB: f64 = 30.0;
const FEW_VALUES: usize = 16;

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
        if let Some(suspect) = self.suspect.take() {
            let is_shared =
                is_alike || suspect.is_unsteady || !self.is_far_better_than_exposed(whole, &outputs)?;
            if is_shared {
                return Ok(Some(suspect.finding));
            }
            self.unexposed.append(&mut self.wrong_ops);
        } else if is_alike && !self.rule.whole.is_set() {
            return Ok(None);
        }
        if let Some([before, after]) =
            self.around_choices().filter(|_| self.unexposed.is_empty() && !is_alike)
        {
            let mut may_choose_otherwise = false;
            for half in [&before, &after].map(|half| self.model.cutter.select(half, Expose::Ends)) {
                let Ok(results) = self.compute(&half)? else { continue };
                may_choose_otherwise |= results.listed(&half.outputs) != self.values.listed(&half.outputs);
                let is_plain = self.values.are_close_to(&results, &half.outputs, self.model)
                    || half.outputs.iter().any(|tensor| results.is_unwritten(*tensor));
                if !is_plain && let Some(finding) = self.against_exact(&half, &results)? {
                    return Ok(Some(finding));
                }
            }
            // Floats that differ only by rounding may fall on either side of a choice.
            if may_choose_otherwise {
                return Ok(None);
            }
        }
        self.against_exact(whole, &outputs)
    }

    /// Whether the real run is so much closer to the exact values that it cannot have the exposed run's fault.
    fn is_far_better_than_exposed(&mut self, whole: &Selection, outputs: &Values) -> Result<bool> {
        let Ok(expected) = self.expected(whole)? else { return Ok(false) };
        Ok(is_far_worse(&self.values, outputs, &expected, whole))
    }

    /// The inner error says why the evaluator has no answer.
    fn expected(&mut self, part: &Selection) -> Result<Result<Case, String>> {
        Ok(match self.model.case(part, Tolerance::MODEL, &self.values) {
            Ok(case) => self.sides.reference.record(&case)?.map_err(|problem| problem.message),
            Err(fault) => Err(fault.message),
        })
    }

    /// Evaluates `part` from end to end. Rounding adds up along a model, and the exposed run shows how far it may.
    fn against_exact(&mut self, part: &Selection, outputs: &Values) -> Result<Option<Finding>> {
        let expected = match self.expected(part)? {
            Ok(expected) => expected,
            Err(why) => {
                let why =
                    format!("together with the ops before it, the exact evaluator has no answer: {why}");
                part.ops.last().into_iter().for_each(|last| self.leave_unjudged(*last, &why));
                return Ok(None);
            }
        };
        let rule = Rule { half_precision: false, ..self.rule };
        let [real, exposed] =
            [outputs, &self.values].map(|values| self.compared(&expected, part, values, rule));
        let is_beyond_doubt = rule.whole.is_set()
            || real.differences.iter().any(|difference| difference.within_bounds == Some(false));
        if real.passed() {
            return Ok(None);
        } else if !is_beyond_doubt && !self.unexposed.is_empty() {
            for op in self.unexposed.clone() {
                self.leave_unjudged(op, "the side cannot give its result as an output");
            }
            return Ok(None);
        } else if !is_beyond_doubt && !is_far_worse(outputs, &self.values, &expected, part) {
            return Ok(None);
        }
        // Where healthy parts drift too, the search looks for one that is about as far off as the whole.
        let limit = real
            .largest
            .snr_db
            .filter(|_| !exposed.passed() && !is_beyond_doubt)
            .map(|snr| snr + CHANCE_DB / 2.0);
        let rule =
            Rule { whole: WholeLimits { min_snr_db: limit.or(rule.whole.min_snr_db), ..rule.whole }, ..rule };
        self.localized(part, Finding::new(expected, real), rule).map(Some)
    }

    /// For a part that has `failed` to run, or has spoilt memory.
    pub(super) fn failure_of(&mut self, part: &Selection, failed: Observation) -> Result<Finding> {
        match self.expected(part)? {
            Ok(expected) => self.localized(part, Finding::new(expected, failed), self.rule),
            Err(_) => self.unexplained(part, failed),
        }
    }

    /// A finding that has no expected values. It is about the whole model if `part` cannot be cut out.
    fn unexplained(&self, part: &Selection, failed: Observation) -> Result<Finding> {
        let case = |part| self.model.case(part, Tolerance::MODEL, &self.values);
        let whole = Selection::whole(self.model.cutter.graph);
        Ok(Finding::new(case(part).or_else(|_| case(&whole))?, failed))
    }

    /// Searches `part` as `diff` does, which numbers its ops from 0.
    fn localized(&mut self, part: &Selection, mut finding: Finding, rule: Rule) -> Result<Finding> {
        finding.localize(&mut self.sides, None, rule)?;
        finding.details.localized = finding.details.localized.map(|found| {
            let ops = Vec::from_iter(found.ops.iter().map(|op| part.ops[*op]));
            self.location(&ops, found.culprit.and_then(|culprit| culprit.index).map(|op| part.ops[op]))
        });
        Ok(finding)
    }

    /// The values are not computed again, since a fault may not show twice.
    fn compared(&self, expected: &Case, part: &Selection, values: &Values, rule: Rule) -> Observation {
        let mut comparison = Comparison::new(rule, Tolerance::MODEL);
        let ports = expected.model.outline().map(|graph| graph.outputs()).unwrap_or_default();
        let has_invokes = expected.invokes().count() > 1;
        for (number, (port, exact)) in expected.expected_values().enumerate() {
            let (invoke, position) = (number / ports.len(), number % ports.len());
            let Some(got) = values.get(invoke, part.outputs[position]) else { continue };
            let prefix = if has_invokes { format!("invoke {}, ", invoke + 1) } else { String::new() };
            comparison.invoke = Some(invoke + 1);
            comparison.values(&format!("{prefix}output {port}"), got, exact, ports[position].quantization);
        }
        Observation::of_comparison(&comparison, values.listed(&part.outputs))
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
        let mut finding = self.unexplained(&part, failed.clone())?;
        finding.details.localized = Some(self.location(culprit.as_slice(), culprit));
        Ok(Some(finding))
    }
}

/// Whether some output of a `run` is further from the exact one than chance can explain, given how far the `other` is.
fn is_far_worse(run: &Values, other: &Values, expected: &Case, part: &Selection) -> bool {
    let ports = expected.model.outline().map(|graph| graph.outputs()).unwrap_or_default();
    expected.expected_values().enumerate().any(|(number, (_, exact))| {
        let (invoke, position) = (number / ports.len(), number % ports.len());
        // A wrong shape, a NaN or a plain integer has no ratio of signal to noise, and is as bad as can be.
        let judged = |values: &Values| {
            let mut comparison = Comparison::new(Rule::default(), Tolerance::MODEL);
            comparison.values(
                "",
                values.get(invoke, part.outputs[position])?,
                &exact.without_bounds(),
                ports[position].quantization,
            );
            let has_nan = comparison.differences.iter().any(|difference| difference.profile.contains(&None));
            let passes = comparison.differences.is_empty();
            let snr_db = comparison.largest.snr_db.filter(|_| !has_nan);
            Some((passes, snr_db.unwrap_or(if passes { f64::INFINITY } else { f64::NEG_INFINITY })))
        };
        let has_few = exact.as_tensor().is_some_and(|tensor| tensor.element_count() < FEW_VALUES);
        let chance = if has_few { CHANCE_AMONG_FEW_DB } else { CHANCE_DB };
        match (judged(run), judged(other)) {
            (Some((false, snr_db)), Some((_, others))) => snr_db < others - chance,
            (Some((false, _)), None) => true,
            _ => false,
        }
    })
}
