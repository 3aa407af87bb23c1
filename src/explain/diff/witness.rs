//! A finding as a stored case, its *witness*: the wrong side must fail it, and a healthy side must pass it.

use anyhow::Result;

use super::{Finding, Sides};
use crate::cases::write::as_saved;
use crate::cases::{Case, Port, Step};
use crate::compare::{Rule, Tolerance};
use crate::outcome::Outcome;
use crate::report::WrongSide;
use crate::tensor::Value;
use crate::worker::{Executor, Observation};

/// How a witness ends on each side, once it has been written and read back.
pub struct Replay {
    pub tested: Observation,
    pub reference: Observation,
}

impl Replay {
    /// The inner error says why a spec cannot hold the case.
    pub fn of(witness: &Case, sides: &mut Sides, rule: Rule) -> Result<Result<Self>> {
        let case = match as_saved(witness) {
            Ok(case) => case,
            Err(why) => return Ok(Err(why)),
        };
        let tested = sides.tested.check(&case, rule)?;
        Ok(Ok(Self { tested, reference: sides.reference.check(&case, rule)? }))
    }

    pub fn reproduces(&self, outcome: Outcome, wrong_side: Option<WrongSide>) -> bool {
        let [tested, reference] = [&self.tested, &self.reference].map(|seen| seen.outcome() == outcome);
        match wrong_side {
            Some(WrongSide::Both) => tested || reference,
            // The side under test never ran a case that crashed the reference side, and may crash too.
            Some(WrongSide::Reference) => reference && !(tested && outcome == Outcome::Mismatch),
            _ => tested && !reference,
        }
    }
}

impl Finding {
    /// The witness that needs no second opinion. It expects what the reference side computed.
    pub fn witness(&self) -> Case {
        let is_exact =
            |(_, value): (_, &Value)| value.as_tensor().is_some_and(|tensor| tensor.bounds().is_some());
        let is_within_bounds = self.outcome == Outcome::Mismatch && !self.is_outside_bounds();
        match self.case.expected_values().all(is_exact) && !is_within_bounds {
            true => self.case.clone().judged_by_bounds(),
            false => judged_by_distance(self.case.clone()),
        }
    }

    /// The witnesses to try for a case that was cut out of the model or shrunk, with the best first.
    pub fn smaller_witnesses(&self, exact: &mut dyn Executor) -> Result<Vec<Case>> {
        let right = exact.record(&self.case)?.ok();
        let is_reference_wrong =
            matches!(self.details.wrong_side, Some(WrongSide::Reference | WrongSide::Both));
        let has_wrong_values = is_reference_wrong && self.outcome == Outcome::Mismatch;
        let by_distance = if has_wrong_values { right.clone() } else { Some(self.case.clone()) };
        let by_bounds = right.map(Case::judged_by_bounds);
        Ok(by_bounds.into_iter().chain(by_distance.map(judged_by_distance)).collect())
    }
}

/// A recorded case without its bounds, under the rule by which `diff` judged it.
pub fn judged_by_distance(case: Case) -> Case {
    let has_int16 = case.model.outline().is_ok_and(|graph| {
        graph.outputs().iter().any(|port| Rule::default().asks_bounds_of(port.quantization))
    });
    let tolerance = match case.tolerance {
        // Stored under the rule for single ops, an int16 output would get upstream's far wider limit.
        tolerance if has_int16 && !tolerance.is_for_models() => Tolerance::MODEL,
        Tolerance::Bounds => Tolerance::Op,
        tolerance => tolerance,
    };
    Case { tolerance, is_generated: false, ..case }
}

/// For a case that no side has computed. A model's trial expects nothing, so it gets the shapes that the model declares.
pub fn witness_of_reference_fault(mut case: Case) -> Case {
    let Some(graph) = case.model.outline().ok().filter(|_| !case.checks_something()) else { return case };
    let main = graph.main();
    let declared =
        |(position, tensor): (usize, &usize)| (Port::Position(position), main.tensors[*tensor].shape.clone());
    if let Some(Step::Invoke(last)) = case.steps.last_mut() {
        last.output_shapes = main.outputs.iter().enumerate().map(declared).collect();
    }
    case
}
