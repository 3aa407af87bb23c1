//! Decides what it means when the side under test does not reproduce what the reference side computed.

use anyhow::Result;
use tflite_model::{Cutter, Graph};

use super::Sides;
use super::choices::rest_after_choices;
use super::isolator::{ContextCheck, OpIsolator, Part};
use super::localize::{find_culprit, smallest_part, sweep, with_neighbours};
use super::location::location;
use crate::cases::Case;
use crate::compare::{Difference, LargestError, Rule, WholeLimits};
use crate::outcome::Outcome;
use crate::report::{DiffDetails, OpByOp, WrongSide};
use crate::tensor::Value;
use crate::worker::{Executor, Observation};

/// If making every tensor an output improves the result by this much, we suspect a fusion bug rather than
/// rounding.
const UNEXPLAINED_DB: f64 = 10.0;

pub struct Finding {
    pub seen: Observation,
    /// How `case` ends on the side under test.
    pub outcome: Outcome,
    /// The smallest case that is known to fail in the same way.
    pub case: Case,
    /// What the side under test computed for `case`, if that is a mismatch.
    pub computed: Vec<Value>,
    pub details: DiffDetails,
}

/// Whether healthy kernels may end far apart on this case, so that each op must be judged alone.
pub fn is_judged_op_by_op(case: &Case, cutter: &Cutter) -> bool {
    case.tolerance.is_for_models() && cutter.live_ops().into_iter().any(|op| cutter.rounds_coarsely(op))
}

impl Finding {
    /// `seen` is what the side under test did with `case`, which the reference side recorded.
    pub fn new(case: Case, mut seen: Observation) -> Self {
        let computed = std::mem::take(&mut seen.computed);
        Self { outcome: seen.outcome(), seen, case, computed, details: DiffDetails::default() }
    }

    /// As [`new`](Self::new), and then tells a fault from a difference that healthy kernels may have.
    pub fn examine(sides: &mut Sides, case: Case, seen: Observation, rule: Rule) -> Result<Self> {
        let mut finding = Self::new(case.clone(), seen);
        let is_exact = sides.reference.info().is_exact();
        let passed_by_bounds = finding.seen.largest.error_ratio.is_some();
        let is_plain_pass =
            finding.seen.passed() && !case.tolerance.is_for_models() && !is_exact && !passed_by_bounds;
        let Some(graph) = (!is_plain_pass).then(|| Graph::read(&case.model).ok()).flatten() else {
            return Ok(finding);
        };
        let cutter = Cutter::new(&graph);
        sides.name_in(&mut finding.seen);
        // Nothing below can excuse a write to the wrong memory.
        if finding.seen.spoils_memory() {
            return Ok(finding);
        }
        // The exact bounds are tight only for one op, whose inputs are known.
        let needs_ops =
            is_exact && !rule.has_users_limits() && (cutter.live_ops().len() > 1 || !finding.seen.passed());
        // Between int16 ops, a healthy difference of a table's size may grow.
        let has_int16 = cutter.live_ops().len() > 1
            && graph.outputs().iter().any(|port| rule.asks_bounds_of(port.quantization));
        if (needs_ops || has_int16 || is_judged_op_by_op(&case, &cutter)) && only_drifts(&finding.seen, rule)
        {
            finding.judge_op_by_op(sides, &cutter, &case, rule)?;
        }
        let is_unexplained = finding.outcome == Outcome::Mismatch
            && finding.details.localized.is_none()
            && finding.seen.phase().is_none();
        if is_unexplained
            && !is_exact
            && case.tolerance.is_for_models()
            && let Some(rest) = rest_after_choices(sides, &cutter, &case, &finding.computed, rule)?
            && Self::passes(sides, rest, rule)?
        {
            finding.forget_difference();
            finding.outcome = Outcome::Pass;
            finding.details.choices_differ = true;
        }
        if finding.outcome == Outcome::Mismatch
            && !finding.is_outside_bounds()
            && !finding.seen.spoils_memory()
        {
            finding.check_repeatable(sides, &cutter, rule)?;
        }
        let could_fail = finding.seen.largest.error_ratio.is_some() || finding.details.op_by_op.is_some();
        if is_exact && finding.seen.passed() && !could_fail && !rule.has_users_limits() {
            finding.skip("on these inputs, any answer is right");
        }
        Ok(finding)
    }

    fn passes(sides: &mut Sides, case: Case, rule: Rule) -> Result<bool> {
        let seen = sides.tested.check(&case, rule)?;
        Ok(Self::examine(sides, case, seen, rule)?.outcome == Outcome::Pass)
    }

    pub(super) fn is_outside_bounds(&self) -> bool {
        self.seen.differences.iter().any(|difference| difference.within_bounds == Some(false))
    }

    /// Whether the side is far from the exact values but within their bounds, and not because ops run together.
    pub fn is_unexplained_drift(&self) -> bool {
        self.details.localized.as_ref().is_none_or(|localized| localized.alone)
            && self.seen.differences.iter().all(|difference| difference.within_bounds == Some(true))
    }

    pub fn location_text(&self) -> Option<String> {
        Some(self.details.localized.as_ref()?.describe(self.outcome))
    }

    fn skip(&mut self, why: &str) {
        self.seen = Observation::new(Outcome::Skipped, format!("the sides cannot be compared: {why}"));
        (self.outcome, self.details.localized) = (Outcome::Skipped, None);
    }

    /// A difference means nothing if the reference side also differs from itself.
    fn check_repeatable(&mut self, sides: &mut Sides, cutter: &Cutter, rule: Rule) -> Result<()> {
        let why_not = if cutter.is_unseeded() {
            "the model draws random numbers with no seed"
        } else {
            let again = sides.reference.check(&self.case, rule)?;
            if matches!(again.outcome(), Outcome::Crash | Outcome::Timeout) {
                self.seen = std::mem::take(&mut self.seen).and(sides.blame_reference(again));
                return Ok(());
            } else if again.outcome() != Outcome::Mismatch {
                return Ok(());
            }
            "the reference side does not repeat its own result"
        };
        self.skip(why_not);
        Ok(())
    }

    fn judge_op_by_op(&mut self, sides: &mut Sides, cutter: &Cutter, case: &Case, rule: Rule) -> Result<()> {
        // The user's limits on whole outputs have been met from end to end.
        let rule = Rule { whole: WholeLimits::default(), ..rule };
        // A trace costs far less on a runtime than on the exact evaluator, and is rarely needed from both.
        let is_exact = sides.reference.info().is_exact();
        let begin = if is_exact { OpIsolator::begin_on_tested_values } else { OpIsolator::begin };
        // Where the bounds of a part are too wide to say anything, it is judged like a whole model.
        let case = Case { tolerance: case.tolerance.for_models(), ..case.clone() };
        let mut isolator = match begin(cutter, &case, sides)? {
            Ok(isolator) => isolator,
            Err(why) => {
                self.could_not_judge_ops(&format!("{why:#}"));
                return Ok(());
            }
        };
        let swept = sweep(&mut isolator, rule, Outcome::is_malfunction)?;
        if is_exact && (swept.failure.is_some() || !self.seen.passed()) {
            isolator.trace_reference()?;
        }
        self.details.op_by_op = Some(OpByOp { agreeing_ops: swept.agreeing, largest: swept.largest });
        match (swept.failure, swept.unjudged) {
            (Some(part), _) => {
                self.outcome = part.seen.outcome();
                // A wrong op explains the difference at the end. A crash does not, so then both are reported.
                if self.outcome == Outcome::Mismatch {
                    self.forget_difference();
                }
                let Observation { delegation, timing, largest, .. } = self.seen.clone();
                self.seen = Observation {
                    delegation,
                    timing,
                    largest,
                    ..std::mem::take(&mut self.seen).and(part.seen.clone())
                };
                self.narrow(&mut isolator, Some(part), None, rule)?;
            }
            (None, Some((op, why))) => self.could_not_judge_ops(&format!("op {op}: {why}")),
            (None, None) if self.seen.passed() => self
                .seen
                .largest
                .include(LargestError { error_ratio: swept.largest.error_ratio, ..LargestError::default() }),
            (None, None) => self.explain_drift(&mut isolator, rule)?,
        }
        Ok(())
    }

    /// Every op is right when it runs alone. The drift is healthy unless it comes from ops running together.
    fn explain_drift(&mut self, isolator: &mut OpIsolator, rule: Rule) -> Result<()> {
        let snr_db = self.seen.largest.snr_db;
        let (part, why) = match isolator.check_in_context(rule)? {
            ContextCheck::Unknown(why) => {
                self.could_not_judge_ops(&why);
                return Ok(());
            }
            ContextCheck::DependsOnNeighbours(op) => (
                with_neighbours(isolator, rule, op)?,
                format!(
                    "op {op} computes one thing alone and another inside the model, from the same inputs"
                ),
            ),
            ContextCheck::Consistent(exposed)
                if snr_db
                    .zip(exposed.snr_db)
                    .is_some_and(|(whole, exposed)| whole < exposed - UNEXPLAINED_DB) =>
            {
                let whole =
                    WholeLimits { min_snr_db: snr_db.map(|snr| snr + UNEXPLAINED_DB / 2.0), ..rule.whole };
                let part = smallest_part(isolator, Rule { whole, ..rule }, Outcome::Mismatch)?;
                (part, "the sides end far closer when every tensor is exposed".into())
            }
            ContextCheck::Consistent(_) => {
                self.forget_difference();
                self.outcome = Outcome::Pass;
                return Ok(());
            }
        };
        self.seen.remark(&format!("this is more than drift: {why}"));
        self.narrow(isolator, part, None, rule)
    }

    fn forget_difference(&mut self) {
        self.seen.problems.clear();
        self.seen.differences.clear();
        self.seen.output.clear();
    }

    /// The verdict on the whole model stands, and the user is told why its ops were not judged.
    fn could_not_judge_ops(&mut self, why: &str) {
        if self.seen.passed() {
            self.seen
                .warnings
                .push(format!("the sides agree from end to end, but could not be compared op by op ({why})"));
        }
        self.seen.remark(&format!(
            "this may be healthy drift, but the model could not be judged op by op ({why}); --min_snr sets a limit from end to end"
        ));
    }

    /// Searches for the op at fault. It may return more to say of the failure.
    pub fn localize(
        &mut self,
        sides: &mut Sides,
        exact: Option<&mut dyn Executor>,
        rule: Rule,
    ) -> Result<Option<String>> {
        let (case, outcome) = (self.case.clone(), self.outcome);
        let (None, Ok(graph)) = (&self.details.localized, Graph::read(&case.model)) else { return Ok(None) };
        let cutter = Cutter::new(&graph);
        // Wrong values could hide a fault further on, so each part is fed by the side that is right.
        let is_reference_wrong = self.details.wrong_side == Some(WrongSide::Reference);
        let begin = if is_reference_wrong { OpIsolator::begin_on_tested_values } else { OpIsolator::begin };
        let mut isolator = match begin(&cutter, &case, sides)? {
            Ok(isolator) => isolator,
            Err(why) => return Ok(Some(format!("it could not be localized: {why:#}"))),
        };
        let part = match sweep(&mut isolator, rule, |other| other == outcome)?.failure {
            Some(part) => Some(part),
            None => smallest_part(&mut isolator, rule, outcome)?,
        };
        let has_own_values = outcome == Outcome::Mismatch && cutter.live_ops().len() > 1;
        let remark = part
            .as_ref()
            .filter(|_| has_own_values)
            .map(|part| format!("where they first differ, {}", part.seen.message()));
        self.narrow(&mut isolator, part, exact, rule)?;
        Ok(remark)
    }

    /// Sets `localized`, and makes the failing `part` this finding's case. `None` means that only the whole model fails.
    fn narrow(
        &mut self,
        isolator: &mut OpIsolator,
        mut part: Option<Part>,
        exact: Option<&mut dyn Executor>,
        rule: Rule,
    ) -> Result<()> {
        if let Some(part) = &mut part {
            find_culprit(isolator, part, exact, rule)?;
        }
        let drift = if self.outcome == Outcome::Mismatch { isolator.drift(rule)? } else { Vec::new() };
        self.details.localized = Some(location(isolator, part.as_ref(), drift));
        if let Some(part) = part {
            (self.case, self.computed) = (part.case, part.seen.computed);
        }
        Ok(())
    }
}

/// Whether only finite values differ, and the user has set no limit on them from end to end.
fn only_drifts(seen: &Observation, rule: Rule) -> bool {
    let is_drift = |difference: &Difference| {
        let is_finite = !difference.worst.is_empty() && difference.profile.iter().all(Option::is_some);
        difference.within_bounds.unwrap_or(is_finite) && !difference.unwritten
    };
    let ran_to_its_end = seen.outcome() == Outcome::Mismatch && seen.phase().is_none();
    seen.passed() || (ran_to_its_end && !rule.whole.is_set() && seen.differences.iter().all(is_drift))
}
