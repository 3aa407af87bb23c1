//! The oracle of `record`: what the side under test computes is stored as the expected values.

use anyhow::{Result, anyhow};
use tflite_model::{Cutter, Expose, Graph};

use super::{Judge, Oracle, Trial};
use crate::cases::Case;
use crate::cases::write::SuiteZip;
use crate::compare::{Rule, Tolerance};
use crate::explain::diff::{Trace, correction, is_judged_op_by_op};
use crate::outcome::{Fault, Outcome};
use crate::report::CaseResult;
use crate::worker::{Executor, Problem, Task};

pub struct Recording {
    pub output: SuiteZip,
    /// The exact evaluator, which checks what is stored. `None` if it is the side that is recorded.
    pub referee: Option<Box<dyn Executor>>,
    pub stand_in: Option<Box<dyn Executor>>,
    /// A flag has chosen the side that is recorded, so no other side's values may take the place of its own.
    pub is_side_named: bool,
    /// Write a case for each op, on the inputs that it gets within the model.
    pub op_by_op: bool,
    /// Replaces the default rule for whole models.
    pub min_snr_db: Option<f64>,
}

impl Oracle for Recording {
    fn task(&self) -> Task {
        Task::Record
    }

    fn stand_in(&mut self) -> Option<&mut dyn Executor> {
        Some(&mut **self.stand_in.as_mut()?)
    }

    fn reviews(&self) -> bool {
        true
    }

    fn review(&mut self, side: &mut dyn Executor, trial: Trial, judge: Judge) -> Result<Option<CaseResult>> {
        let Trial { name, rule, mut seen, by_stand_in, .. } = trial;
        if let Some(case) = seen.recorded.take() {
            // `write` borrows all of `self`, so the stand-in is taken out for the call.
            let mut stand_in = self.stand_in.take_if(|_| by_stand_in);
            let written = match &mut stand_in {
                Some(stand_in) => self.write(&mut **stand_in, &name, case, rule, &mut seen.warnings)?,
                None => self.write(side, &name, case, rule, &mut seen.warnings)?,
            };
            self.stand_in = self.stand_in.take().or(stand_in);
            seen.problems.extend(written.err());
        }
        Ok(judge(seen).map(|(result, _)| result))
    }

    fn finish(&mut self) -> Result<Option<String>> {
        // A run that recorded nothing must not cost the user an earlier recording.
        if self.output.is_empty() {
            return Ok(None);
        }
        self.output.save()?;
        Ok(Some(self.output.summary()))
    }
}

impl Recording {
    /// Stores nothing if it gives a problem.
    fn write(
        &mut self,
        side: &mut dyn Executor,
        name: &str,
        mut case: Case,
        rule: Rule,
        warnings: &mut Vec<String>,
    ) -> Result<Result<(), Problem>> {
        let unfit =
            |why: anyhow::Error| Problem::new(Outcome::Invalid, format!("it cannot be recorded: {why:#}"));
        if let Some(min_snr_db) = self.min_snr_db {
            case.tolerance = Tolerance::Model { min_snr_db, floor: 0.0 };
        }
        let mut parts = match self.parts(side, name, case, warnings)? {
            Ok(parts) => parts,
            Err(why) => return Ok(Err(unfit(why))),
        };
        for (part, case) in &mut parts {
            let Some(exact) = &mut self.referee else { break };
            // The user's limit is for replays. It says nothing of whether these values are right.
            let tolerance = if self.min_snr_db.is_some() { Tolerance::MODEL } else { case.tolerance };
            let Some((how, right)) =
                correction(side, &mut **exact, &Case { tolerance, ..case.clone() }, rule)?
            else {
                continue;
            };
            if self.is_side_named {
                return Ok(Err(Problem::new(
                    Outcome::Mismatch,
                    format!(
                        "{part} is outside the exact bounds, so it was not stored: {how}\n--kernels=exact stores the right values"
                    ),
                )));
            }
            let kernels = &side.info().kernels;
            warnings.push(format!(
                "the {kernels} kernels are wrong here, so the exact values were stored ({how})"
            ));
            // Healthy kernels that round coarsely are further from the exact values than the ordinary rule allows.
            *case = match self.min_snr_db.is_none() && right.has_tight_bounds() {
                true => right.judged_by_bounds(),
                false => Case { tolerance: case.tolerance, ..right },
            };
        }
        for (part, case) in parts {
            if let Err(why) = self.output.add(&part, &case)? {
                return Ok(Err(unfit(why)));
            }
        }
        Ok(Ok(()))
    }

    /// The cases to store for `case`, with their names. The inner error says why there are none.
    fn parts(
        &self,
        side: &mut dyn Executor,
        name: &str,
        case: Case,
        warnings: &mut Vec<String>,
    ) -> Result<Result<Vec<(String, Case)>>> {
        let graph = match Graph::read(&case.model) {
            Ok(_) if !case.checks_something() => return Ok(Err(anyhow!("it has no output"))),
            Ok(graph) => graph,
            Err(why) => return Ok(Err(Fault::from(why).into())),
        };
        let cutter = Cutter::new(&graph);
        if cutter.is_unseeded() {
            return Ok(Err(anyhow!("the model draws random numbers with no seed, so no replay could match")));
        }
        if !self.op_by_op {
            let warning = "the model is quantized, so healthy kernels of another kind may end far from this recording; --op_by_op records cases that hold for any";
            warnings.extend(is_judged_op_by_op(&case, &cutter).then(|| warning.into()));
            return Ok(Ok(vec![(name.into(), case)]));
        }
        let trace = match Trace::take(&cutter, &case, side)? {
            Ok(trace) => trace,
            Err(why) => return Ok(Err(why)),
        };
        let mut parts = Vec::new();
        for op in cutter.checkable_ops().into_iter().filter(|op| !cutter.is_static(*op)) {
            let recorded = match cutter.cut(&[op], Expose::Ends) {
                Ok(cut) => side.record(&trace.case(&cut, &[]))?.map_err(|problem| anyhow!(problem)),
                Err(why) => Err(why.into()),
            };
            match recorded {
                Ok(part) => parts.push((format!("{name},op{op}={}", graph.main().ops[op].name()), part)),
                Err(why) => return Ok(Err(why.context(format!("op {op}")))),
            }
        }
        Ok(Ok(parts))
    }
}
