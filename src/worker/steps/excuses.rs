//! Puts the differences of a case down to known faults, where those explain them.

use super::Stepper;
use super::outputs::compare;
use crate::backend::PortInfo;
use crate::cases::Data;
use crate::catalogue::Place;
use crate::compare::{Comparison, DifferenceKind};
use crate::tensor::{Tensor, Value};

/// An output that differs from what was expected.
pub struct Differing<'a> {
    pub name: &'a str,
    pub position: usize,
    pub port: &'a PortInfo,
    pub data: &'a Data,
    pub got: &'a Value,
    pub expected: &'a Value,
    /// Where its difference is among all of them.
    pub difference: usize,
}

impl Stepper<'_> {
    /// Where a fault explains only some of the wrong values, the difference is narrowed to the others.
    pub(super) fn excuse_values(&mut self, output: Differing) {
        let Some(((suspects, got), expected)) =
            self.run.suspects.zip(output.got.as_tensor()).zip(output.expected.as_tensor())
        else {
            return;
        };
        let judge = |mended: Tensor| {
            let mut again = Comparison::new(self.run.job.rule, self.run.case.tolerance);
            again.invoke = self.comparison.invoke;
            compare(
                &mut again,
                self.run.workload,
                output.name,
                [&mended.into(), output.expected],
                output.data,
                output.port,
            );
            again.differences.into_iter().next()
        };
        let place = Place {
            invoke: self.invokes,
            output: output.position,
            was_poisoned: self.run.workload.capabilities.poisons_outputs,
        };
        let explained =
            suspects.explain_values(self.interpreter.delegation().as_ref(), place, [got, expected], judge);
        let difference = &mut self.comparison.differences[output.difference];
        match explained {
            Ok(fault) => difference.known_fault = Some(fault),
            Err(Some(mut rest)) if rest.kind == DifferenceKind::Values => {
                rest.summary += ", apart from those that a known fault explains";
                *difference = *rest;
            }
            Err(Some(rest)) => *difference = *rest,
            Err(None) => {}
        }
    }

    /// For the differences that are not about single values, such as a wrong shape.
    pub(super) fn excuse_forms(&mut self) {
        let Some(suspects) = self.run.suspects else { return };
        for difference in
            self.comparison.differences.iter_mut().filter(|difference| difference.known_fault.is_none())
        {
            difference.known_fault =
                suspects.explain_form(self.interpreter.delegation().as_ref(), difference.kind);
        }
    }
}
