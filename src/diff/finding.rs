//! Makes a finding, or none, of what the side under test did with a case that the baseline side recorded.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::Sides;
use super::localize::{Localized, smallest_part, sweep, with_neighbours};
use super::study::{Part, Study, Within};
use crate::compare::{Difference, Rule, WholeLimits};
use crate::exec::Observation;
use crate::model::{Cutter, Graph};
use crate::outcome::Outcome;
use crate::suite::Case;

/// Exposing tensors changes how a side rounds, but a healthy one then does not end this much closer.
const UNEXPLAINED_DB: f64 = 10.0;

pub struct Finding {
    pub seen: Observation,
    /// The smallest case that is known to fail in the same way.
    pub case: Case,
    pub localized: Option<Localized>,
    /// More fields for the result.
    pub extra: Map<String, Value>,
}

/// Whether healthy kernels may end far apart on this case, so that each op is judged alone.
pub fn is_judged_op_by_op(case: &Case, cutter: &Cutter) -> bool {
    case.tolerance.is_for_models() && cutter.live_ops().into_iter().any(|op| cutter.rounds_coarsely(op))
}

impl Finding {
    /// `seen` is from the side under test.
    pub fn judge(sides: &mut Sides, case: &Case, seen: Observation, rule: Rule) -> Result<Self> {
        let mut finding = Self { seen, case: case.clone(), localized: None, extra: Map::new() };
        let is_plain_pass = finding.seen.outcome == Outcome::Pass && !case.tolerance.is_for_models();
        let Some(graph) = (!is_plain_pass).then(|| Graph::read(&case.model).ok()).flatten() else {
            return Ok(finding);
        };
        let cutter = Cutter::new(&graph);
        finding.seen.message = worded(&sides.labels(), &finding.seen);
        if is_judged_op_by_op(case, &cutter) && only_drifts(&finding.seen, rule) {
            finding.judge_op_by_op(sides, &cutter, case, rule)?;
        }
        if finding.seen.outcome == Outcome::Mismatch {
            let why_not = if cutter.is_unseeded() {
                Some("the model draws random numbers with no seed")
            } else {
                let again = sides.baseline.check(&finding.case, rule)?;
                (again.outcome != Outcome::Pass).then_some("the baseline side does not repeat its own result")
            };
            if let Some(why) = why_not {
                finding.seen =
                    Observation::new(Outcome::Skipped, format!("the sides cannot be compared: {why}"));
                finding.localized = None;
            }
        }
        Ok(finding)
    }

    fn judge_op_by_op(&mut self, sides: &mut Sides, cutter: &Cutter, case: &Case, rule: Rule) -> Result<()> {
        let labels = sides.labels();
        // The user's limits on whole outputs have been met from end to end.
        let rule = Rule { whole: WholeLimits::default(), ..rule };
        let mut study = match Study::begin(cutter, case, sides)? {
            Ok(study) => study,
            Err(why) => {
                self.stands_as_it_is(&why);
                return Ok(());
            }
        };
        let is_finding = |outcome| matches!(outcome, Outcome::Mismatch | Outcome::Crash | Outcome::Timeout);
        let swept = sweep(&mut study, rule, is_finding)?;
        let mut summary = json!(swept.largest);
        summary["agreeing_ops"] = swept.agreeing.into();
        self.extra.insert("op_by_op".into(), summary);
        match (swept.failure, swept.unjudged) {
            (Some(part), _) => {
                let message = worded(&labels, &part.seen);
                let Observation { delegation, timing, largest, .. } = self.seen.clone();
                self.seen = Observation { message, delegation, timing, largest, ..part.seen.clone() };
                self.narrow(&mut study, Some(part), rule)?;
            }
            (None, Some((op, why))) => self.stands_as_it_is(&format!("op {op}: {why}")),
            (None, None) if self.seen.outcome == Outcome::Pass => {}
            (None, None) => self.explain_drift(&mut study, rule)?,
        }
        Ok(())
    }

    /// Every op is right alone. The drift is healthy unless it comes from ops being together.
    fn explain_drift(&mut self, study: &mut Study, rule: Rule) -> Result<()> {
        let within = study.look_within(rule)?;
        let least_snr = within.as_ref().and_then(|within| Some(within.end_to_end.snr_db? - UNEXPLAINED_DB));
        let (part, why) = match (within, least_snr) {
            (Some(Within { swayed_op: Some(op), .. }), _) => (
                with_neighbours(study, rule, op)?,
                format!(
                    "op {op} computes one thing alone and another inside the model, from the same inputs"
                ),
            ),
            (_, Some(least)) if self.seen.largest.snr_db < Some(least) => {
                let whole = WholeLimits {
                    min_snr_db: self.seen.largest.snr_db.map(|snr| snr + UNEXPLAINED_DB / 2.0),
                    ..rule.whole
                };
                (
                    smallest_part(study, Rule { whole, ..rule }, Outcome::Mismatch)?,
                    "the sides end far closer when every tensor is exposed".into(),
                )
            }
            _ => {
                self.seen.outcome = Outcome::Pass;
                self.seen.differences.clear();
                self.seen.message.clear();
                self.seen.output.clear();
                return Ok(());
            }
        };
        self.seen.message += &format!("\nthis is more than drift: {why}");
        self.narrow(study, part, rule)
    }

    fn stands_as_it_is(&mut self, why: &str) {
        if self.seen.outcome != Outcome::Pass {
            self.seen.message += &format!(
                "\nthis may be healthy drift, but the model could not be judged op by op ({why}); --min_snr sets a limit from end to end"
            );
        }
    }

    pub fn localize(&mut self, sides: &mut Sides, rule: Rule) -> Result<()> {
        let case = self.case.clone();
        let (None, Ok(graph)) = (&self.localized, Graph::read(&case.model)) else { return Ok(()) };
        let (cutter, labels) = (Cutter::new(&graph), sides.labels());
        let mut study = match Study::begin(&cutter, &case, sides)? {
            Ok(study) => study,
            Err(why) => {
                self.seen.message += &format!("\nit could not be localized: {why}");
                return Ok(());
            }
        };
        let outcome = self.seen.outcome;
        let part = match sweep(&mut study, rule, |other| other == outcome)?.failure {
            Some(part) => Some(part),
            None => smallest_part(&mut study, rule, outcome)?,
        };
        let own_words = part.as_ref().filter(|_| outcome == Outcome::Mismatch && cutter.live_ops().len() > 1);
        if let Some(part) = own_words {
            self.seen.message += &format!("\nwhere they first differ, {}", worded(&labels, &part.seen));
        }
        self.narrow(&mut study, part, rule)
    }

    fn narrow(&mut self, study: &mut Study, part: Option<Part>, rule: Rule) -> Result<()> {
        let outcome = self.seen.outcome;
        let drift = if outcome == Outcome::Mismatch { study.drift(rule)? } else { Vec::new() };
        self.localized = Some(Localized::new(study, part.as_ref(), drift, outcome));
        if let Some(part) = part {
            self.case = part.case;
        }
        Ok(())
    }
}

/// Whether nothing is amiss but finite values, on which the user has set no limit from end to end.
fn only_drifts(seen: &Observation, rule: Rule) -> bool {
    let is_drift = |difference: &Difference| {
        !difference.worst.is_empty()
            && difference.profile.iter().all(Option::is_some)
            && !difference.summary.contains("nothing wrote")
    };
    let ran_to_its_end = seen.outcome == Outcome::Mismatch && seen.phase.is_none();
    seen.outcome == Outcome::Pass
        || (ran_to_its_end && !rule.whole.is_set() && seen.differences.iter().all(is_drift))
}

/// The message, with the sides' names in place of "got" and "expected".
fn worded([tested, baseline]: &[String; 2], seen: &Observation) -> String {
    seen.differences.iter().fold(seen.message.clone(), |message, difference| {
        message.replacen(&difference.to_string(), &difference.between(tested, baseline), 1)
    })
}
