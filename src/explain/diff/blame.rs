//! Asks the exact evaluator which of two sides is wrong.

use anyhow::Result;

use super::witness::judged_by_distance;
use super::{Finding, Sides};
use crate::cases::Case;
use crate::compare::{Comparison, Rule};
use crate::outcome::Outcome;
use crate::report::WrongSide;
use crate::tensor::Value;
use crate::worker::Executor;

pub struct Blame {
    pub wrong_side: WrongSide,
    /// For each wrong side, how it differs from the exact values. Or else, why the wrong side is not known.
    pub evidence: Vec<String>,
    /// The finding's case, with the expected values and the rule by which the wrong side fails it.
    pub witness: Case,
}

/// How one side compares with the exact values.
enum Standing {
    Right,
    /// An output is outside its bounds.
    OutOfBounds(String),
    /// It shows in another way, since the bounds of the outputs are too wide.
    Wrong(String),
    Unknown(String),
}

impl Standing {
    fn error(&self) -> Option<&str> {
        match self {
            Self::OutOfBounds(how) | Self::Wrong(how) => Some(how),
            Self::Right | Self::Unknown(_) => None,
        }
    }
}

impl Blame {
    /// For a finding against the exact evaluator itself, which needs no second opinion.
    pub fn against_exact(finding: &Finding) -> Self {
        let wrong_side = if finding.is_unexplained_drift() { WrongSide::Unknown } else { WrongSide::Tested };
        Self { wrong_side, evidence: Vec::new(), witness: finding.witness() }
    }

    /// Compares each side's values with the exact ones. `finding` must be a mismatch.
    pub fn assign(
        sides: &mut Sides,
        exact: &mut dyn Executor,
        finding: &Finding,
        rule: Rule,
    ) -> Result<Self> {
        if finding.seen.spoils_memory() {
            return Ok(Self {
                wrong_side: WrongSide::Tested,
                evidence: Vec::new(),
                witness: finding.witness(),
            });
        }
        let expected = match exact.record(&finding.case)? {
            Ok(expected) => expected,
            Err(why) => {
                let evidence = vec![format!("the exact evaluator cannot tell which: {}", why.message)];
                return Ok(Self { wrong_side: WrongSide::Unknown, evidence, witness: finding.witness() });
            }
        };
        let rule = rule.for_bounds();
        let standings = [
            standing(sides.tested, &finding.computed, exact, &expected, rule)?,
            standing(sides.reference, &stored_values(&finding.case), exact, &expected, rule)?,
        ];
        let wrong_side = match standings.each_ref().map(|standing| standing.error().is_some()) {
            [true, true] => WrongSide::Both,
            [true, false] => WrongSide::Tested,
            [false, true] => WrongSide::Reference,
            _ if matches!(standings, [Standing::Right, Standing::Right]) => WrongSide::Neither,
            _ => WrongSide::Unknown,
        };
        let witness = match (wrong_side, &standings) {
            (_, [Standing::OutOfBounds(_), _]) | (WrongSide::Reference, [_, Standing::OutOfBounds(_)]) => {
                expected.judged_by_bounds()
            }
            (WrongSide::Reference | WrongSide::Both, _) => judged_by_distance(expected),
            _ => finding.witness(),
        };
        let evidence =
            standings.into_iter().zip(sides.names()).filter_map(|(standing, name)| match standing {
                Standing::Right => None,
                Standing::OutOfBounds(how) | Standing::Wrong(how) => {
                    Some(format!("{name} against the exact values: {how}"))
                }
                Standing::Unknown(why) => Some(format!("the exact evaluator cannot judge {name}: {why}")),
            });
        Ok(Self { wrong_side, evidence: evidence.collect(), witness })
    }
}

/// How the values that `side` recorded in `case` are wrong, and the case with the right ones. `None` if they are
/// right, or if the exact evaluator cannot tell.
pub fn correction(
    side: &mut dyn Executor,
    exact: &mut dyn Executor,
    case: &Case,
    rule: Rule,
) -> Result<Option<(String, Case)>> {
    let Ok(expected) = exact.record(case)? else { return Ok(None) };
    let standing = standing(side, &stored_values(case), exact, &expected, rule.for_bounds())?;
    Ok(standing.error().map(|how| (how.into(), expected)))
}

fn stored_values(case: &Case) -> Vec<Value> {
    case.expected_values().map(|(_, value)| value.clone()).collect()
}

/// Judges the `values` that `side` gave. They are not computed again, since a fault may not show twice.
fn standing(
    side: &mut dyn Executor,
    values: &[Value],
    exact: &mut dyn Executor,
    expected: &Case,
    rule: Rule,
) -> Result<Standing> {
    let ports = expected.model.outline()?.outputs();
    let mut comparison = Comparison::new(rule, expected.tolerance);
    for ((value, (port, exact)), declared) in
        values.iter().zip(expected.expected_values()).zip(ports.iter().cycle())
    {
        comparison.values(&format!("output {port}"), value, exact, declared.quantization);
    }
    let has_every_output = values.len() == expected.expected_values().count();
    match comparison.differences.iter().find(|difference| difference.within_bounds != Some(true)) {
        _ if side.info().is_exact() => Ok(Standing::Right),
        Some(outside) => Ok(Standing::OutOfBounds(first_line(&outside.between("it", "the exact output")))),
        None if comparison.differences.is_empty() && has_every_output => Ok(Standing::Right),
        None => standing_op_by_op(side, exact, expected, rule),
    }
}

/// For values that are far from the exact ones, where the bounds are too wide to say whether that is healthy.
fn standing_op_by_op(
    side: &mut dyn Executor,
    exact: &mut dyn Executor,
    expected: &Case,
    rule: Rule,
) -> Result<Standing> {
    let seen = side.check(expected, rule)?;
    let finding =
        Finding::examine(&mut Sides { tested: side, reference: exact }, expected.clone(), seen, rule)?;

    let message = finding.seen.message();
    Ok(match finding.outcome {
        Outcome::Pass => Standing::Right,
        Outcome::Mismatch if finding.is_unexplained_drift() => {
            Standing::Unknown(message.lines().last().unwrap_or_default().into())
        }
        Outcome::Mismatch => {
            let part = finding.details.culprit_label();
            Standing::Wrong(
                part.map(|part| format!("in {part}, ")).unwrap_or_default() + &first_line(&message),
            )
        }
        other => Standing::Unknown(format!("it ends in {other}: {}", first_line(&message))),
    })
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().into()
}
