//! The exact evaluator's say in int16 outputs.
//!
//! No number of steps suits them. Upstream's values may be a hundred steps from a healthy result, so its limit lets
//! real faults through. And kernels that look a function up in a table may rightly be over 4 steps apart.

use std::cell::OnceCell;

use super::{PhaseCell, Run};
use crate::backend::exact::ExactBackend;
use crate::backend::{Capabilities, Precision, Runtime};
use crate::cases::spec::bounds::stored_values;
use crate::cases::{Case, Data};
use crate::compare::{Comparison, Tolerance};
use crate::tensor::{Quantization, Value};
use crate::worker::{Job, Observation, Task, Workload};

/// An output that has just been compared with what its case expects.
pub struct Compared<'a> {
    pub name: &'a str,
    /// The number of its invoke, and its position among the model's outputs.
    pub place: (usize, usize),
    pub got: &'a Value,
    pub expected: &'a Data,
    pub quantization: Option<Quantization>,
    /// How many differences there were before it.
    pub earlier_differences: usize,
}

pub struct Int16Referee<'a> {
    run: &'a Run<'a>,
    /// The case with its exact outputs, once they are needed. `None` if the evaluator does not cover the model.
    exact: OnceCell<Option<Case>>,
}

impl<'a> Int16Referee<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        Self { run, exact: OnceCell::new() }
    }

    /// May add a difference that the case's own rule missed, or take back one that is healthy.
    pub fn review(&self, comparison: &mut Comparison, output: &Compared) {
        if !self.run.job.rule.asks_bounds_of(output.quantization) || self.run.workload.comparator.is_some() {
            return;
        }
        let differs = comparison.differences.len() > output.earlier_differences;
        let is_op_suite =
            matches!(output.expected, Data::Text(_)) && !self.run.case.tolerance.is_for_models();
        if is_op_suite && !differs {
            if let Some(by_bounds) = self.by_bounds(output, output.got) {
                comparison.largest.include(by_bounds.largest);
                comparison.differences.extend(by_bounds.differences);
            }
        } else if !is_op_suite
            && differs
            && let Some(error_ratio) = self.error_ratio_if_both_are_right(output)
        {
            comparison.differences.truncate(output.earlier_differences);
            let largest = &mut comparison.largest.error_ratio;
            *largest = Some(largest.map_or(error_ratio, |ratio| ratio.max(error_ratio)));
        }
    }

    fn error_ratio_if_both_are_right(&self, output: &Compared) -> Option<f64> {
        let got = output.got.as_tensor()?;
        let expected = match output.expected {
            // An expected value with bounds has been judged by them already.
            Data::Value(value) => value.as_tensor().filter(|tensor| tensor.bounds().is_none())?.clone(),
            Data::Text(text) => {
                let flat = stored_values(text, got.element_type(), output.quantization).ok()?;
                flat.reshaped(got.shape().into()).ok()?
            }
        };
        if !self.run.case.has_tight_bounds() {
            return None;
        }
        let (got, expected) =
            (self.by_bounds(output, output.got)?, self.by_bounds(output, &expected.into())?);
        got.largest.error_ratio.filter(|_| got.differences.is_empty() && expected.differences.is_empty())
    }

    fn by_bounds(&self, output: &Compared, value: &Value) -> Option<Comparison> {
        let (invoke, position) = output.place;
        let exact = self.exact.get_or_init(|| self.evaluate()).as_ref()?;
        let (_, Data::Value(exact)) = exact.invokes().nth(invoke)?.outputs.get(position)? else {
            return None;
        };
        let mut comparison = Comparison::new(self.run.job.rule.for_bounds(), Tolerance::Bounds);
        comparison.invoke = Some(invoke + 1);
        comparison.values(output.name, value, exact, output.quantization);
        Some(comparison)
    }

    /// Takes the evaluator through the same steps as the side under test.
    fn evaluate(&self) -> Option<Case> {
        let Run { case, job, workload, .. } = *self.run;
        let precision = if job.rule.half_precision { Precision::Fp16 } else { Precision::Fp32 };
        let backend = ExactBackend { precision };
        let run = Run {
            model: &*backend.load_file(&case.model).ok()?,
            case,
            suspects: None,
            job: &Job { task: Task::Record, timed_runs: None, ..job.clone() },
            workload: &Workload { capabilities: Capabilities::default(), ..workload.clone() },
            phase: &PhaseCell::new(&|_| {}),
            report: &|_| {},
        };
        let mut seen = Observation::default();
        run.run(&mut seen, &mut || {}).ok()?;
        seen.recorded
    }
}
