//! The driver of `record`: what one side computes becomes the expected values of new cases.

use anyhow::Result;

use super::Side;
use super::batches::Batches;
use super::finding::is_judged_op_by_op;
use super::run::finish_zip;
use super::study::Trace;
use crate::compare::Tolerance;
use crate::exec::Observation;
use crate::model::{Cutter, Expose, Graph};
use crate::outcome::{ExitStatus, Outcome};
use crate::report::RunStart;
use crate::run::{Expectations, Judge, Session, SessionOptions};
use crate::select::Plan;
use crate::suite::Case;
use crate::suite::write::SuiteZip;

pub struct RecordOptions {
    pub side: Side,
    pub jobs: usize,
    pub output: SuiteZip,
    /// Replaces the default rule for whole models.
    pub min_snr_db: Option<f64>,
    /// Write a case for each op, on the inputs that it gets within the model.
    pub op_by_op: bool,
}

/// An error means that the run could not start.
pub fn record(
    plan: &Plan,
    expectations: &Expectations,
    session: SessionOptions,
    options: RecordOptions,
) -> Result<ExitStatus> {
    let (runtime, device) = (options.side.info().clone(), crate::device::describe());
    let judge = Judge::new(plan, expectations, &runtime, &device);
    let session = Session::start(plan, session, RunStart { runtime, device, ..RunStart::default() })?;
    let mut recorder = Recorder { session, options, has_warned: false };
    let driven = recorder.drive(&judge);
    let saved = match recorder.options.output {
        // A run that recorded nothing must not cost the user an earlier recording.
        zip if zip.case_count() == 0 => Ok(()),
        zip => finish_zip(zip, &mut recorder.session),
    };
    Ok(recorder.session.finish(driven.and(saved)).1)
}

struct Recorder<'a> {
    session: Session<'a>,
    options: RecordOptions,
    has_warned: bool,
}

impl Recorder<'_> {
    fn drive(&mut self, judge: &Judge) -> Result<()> {
        let mut batches = Batches::new(&mut self.session, judge, self.options.jobs);
        loop {
            let batch = batches.next(&mut self.session, &mut self.options.side)?;
            if batch.is_empty() {
                return Ok(());
            }
            for (slot, mut seen) in batch {
                if let Some(case) = seen.recorded.take()
                    && let Err(why) = self.write(&self.session.plan.id(slot).name, case)?
                {
                    seen = Observation::new(Outcome::Invalid, format!("it cannot be recorded: {why}"));
                }
                self.session.case_ended(slot, judge.conclude(slot, seen, Vec::new()));
            }
        }
    }

    /// The inner error is this case's alone.
    fn write(&mut self, name: &str, mut case: Case) -> Result<Result<(), String>> {
        if let Some(min_snr_db) = self.options.min_snr_db {
            case.tolerance = Tolerance::Model { min_snr_db, floor: 0.0 };
        }
        let graph = match Graph::read(&case.model) {
            Ok(_) if !case.checks_something() => return Ok(Err("it has no output".into())),
            Ok(graph) => graph,
            Err(why) => return Ok(Err(format!("the model {why}"))),
        };
        let cutter = Cutter::new(&graph);
        if cutter.is_unseeded() {
            return Ok(Err("the model draws random numbers with no seed, so no replay could match".into()));
        }
        if !self.options.op_by_op {
            if is_judged_op_by_op(&case, &cutter) && !std::mem::replace(&mut self.has_warned, true) {
                self.session.note(format!(
                    "warning: {name} is quantized, so healthy kernels of another kind may end far from this recording; --op_by_op records cases that hold for any"
                ));
            }
            return self.options.output.add(name, &case);
        }
        let trace = match Trace::take(&cutter, &case, &mut self.options.side)? {
            Ok(trace) => trace,
            Err(why) => return Ok(Err(why)),
        };
        for op in cutter.checkable_ops().into_iter().filter(|op| cutter.live_ops().contains(op)) {
            let name = format!("{name},op{op}={}", graph.main().ops[op].name());
            let part = match cutter.cut(&[op], Expose::Ends) {
                Ok(cut) => self.options.side.record(&trace.case(&cut, &[]))?,
                Err(why) => Err(why.to_string()),
            };
            if let Err(why) =
                part.map_or_else(|why| Ok(Err(why)), |part| self.options.output.add(&name, &part))?
            {
                return Ok(Err(format!("op {op}: {why}")));
            }
        }
        Ok(Ok(()))
    }
}
