//! One job from start to end: read the case, load its model, and run it in one interpreter or several.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::time::{Duration, Instant};

use tflite_model::{BuiltinOp, Graph, ModelFile};

use super::phase::PhaseCell;
use super::{Exposure, Job, Observation, Problem, Source, Task, Workload, steps};
use crate::backend::{Aftermath, Model, Runtime, check_signature_is_main};
use crate::cases::Case;
use crate::catalogue::{Excuse, Suspects};
use crate::outcome::{Fault, Outcome, Phase, ProblemKind};

/// How a running case tells what it has seen so far, so that a crash or a hang does not lose it.
#[derive(Clone, Copy)]
pub struct Progress<'a> {
    pub phase: &'a PhaseCell<'a>,
    /// Takes an interpreter's number, and all that it has seen. [`READER`] stands for the case's reader.
    pub report: &'a (dyn Fn(usize, &Observation) + Sync),
}

const READER: usize = 0;
const TRIES_WHEN_CUT_OFF: usize = 4;

/// No further inputs are tried after this, so that the search does not run into the case's deadline.
const SEARCH_TIME: Duration = Duration::from_secs(5);

/// A delegate or an NPU that fails can leave the runtime saying that a custom op is unresolved. That is a missing op
/// only if the model has such an op, and it was not the NPU's job to run it.
fn check_missing_custom_op(problem: &mut Problem, graph: &Graph, runtime: &dyn Runtime) {
    let has_custom_op =
        || graph.subgraphs.iter().flat_map(|subgraph| &subgraph.ops).any(|op| op.code == BuiltinOp::Custom);
    let is_for_this_npu = || graph.is_precompiled() && runtime.info().is_npu();
    if problem.kind == Some(ProblemKind::MissingCustomOp) && (!has_custom_op() || is_for_this_npu()) {
        (problem.outcome, problem.kind) = (Outcome::Error, None);
    }
}

fn explain_precompiled(problem: &mut Problem, model: &ModelFile) {
    if matches!(problem.outcome, Outcome::Unsupported | Outcome::Error) {
        let chip = Graph::read(model).ok().and_then(|graph| graph.precompiled_for());
        let chip = chip.map(|name| format!(" ({name})")).unwrap_or_default();
        problem.message = format!(
            "the model is precompiled for an NPU{chip}, so it runs only on that chip, under --accelerator=npu\n{}",
            problem.message
        );
    }
}

fn gives_nothing(seen: &Observation) -> bool {
    seen.recorded.as_ref().is_some_and(|case| case.checks_something() && case.has_only_empty_outputs())
}

/// Finds excuses for the errors of a case that has ended, and says which faults bear on it.
fn examine(suspects: &Suspects, case: &Case, seen: &mut Observation) -> Exposure {
    let delegation = seen.delegation.as_ref();
    for problem in &mut seen.problems {
        problem.excuse = match problem.outcome {
            Outcome::Error | Outcome::Unsupported => {
                suspects.explain_error(delegation, &problem.runtime_said)
            }
            // A malformed output stops the case, and so has no difference that a fault could explain.
            Outcome::Mismatch if !problem.is_of_differences() => suspects
                .explain_error(delegation, &problem.message)
                .filter(|excuse| *excuse != Excuse::Refusal),
            _ => continue,
        };
    }
    Exposure { may_crash: suspects.crashing(delegation), masked_by: suspects.masking(delegation, case) }
}

impl Workload {
    /// An error means that the runtime has lost its machine or its delegate, so that it can run no more cases.
    pub(super) fn run(
        &self,
        runtime: &dyn Runtime,
        job: &Job,
        progress: Progress,
    ) -> anyhow::Result<Observation> {
        let mut crashes = 0;
        for _ in 0..TRIES_WHEN_CUT_OFF {
            let seen = self.run_with_inputs_that_work(runtime, job, progress);
            if let Some(Problem { kind, message, .. }) =
                seen.problems.iter().find(|problem| problem.kind == Some(ProblemKind::NoDelegate))
            {
                return Err(Fault { kind: *kind, ..Fault::error(message) }.into());
            }
            // A cable may come loose at any time, so a case is blamed only if it cuts the line twice.
            crashes += usize::from(seen.outcome() == Outcome::Crash);
            let aftermath =
                Aftermath { outcome: seen.outcome(), may_have_strayed: seen.exposure.may_stray() };
            if !runtime.recover(aftermath)? || crashes == 2 {
                return Ok(seen);
            }
        }
        anyhow::bail!(
            "the line to the board keeps failing; check its cable and its speed, and continue with --resume"
        )
    }

    fn run_with_inputs_that_work(&self, runtime: &dyn Runtime, job: &Job, progress: Progress) -> Observation {
        let began = Instant::now();
        let mut seen = self.run_once(runtime, job, progress);
        let (&Source::Indexed { suite, index }, true) = (&job.source, job.task.records()) else {
            return seen;
        };
        let is_refused = seen.outcome() == Outcome::Error;
        if !is_refused && !gives_nothing(&seen) {
            return seen;
        }
        for case in self.suites[suite].with_other_inputs(index).take_while(|_| began.elapsed() < SEARCH_TIME)
        {
            let other = self.run_once(
                runtime,
                &Job { source: Source::Inline(Box::new(case)), ..job.clone() },
                progress,
            );
            if other.passed() && !gives_nothing(&other) {
                return other;
            }
        }
        if let Some(advice) = self.suites[suite].advice_on_inputs(index) {
            seen.warnings.extend((!is_refused).then(|| format!("every output is empty, and {advice}")));
            seen.remark(&advice);
        }
        seen
    }

    fn run_once(&self, runtime: &dyn Runtime, job: &Job, progress: Progress) -> Observation {
        let began = Instant::now();
        let (mut read, mut outline) = (Observation::default(), None);
        let mut precompiled = None;
        let seen = guarded(progress.phase, &mut read, |read| {
            progress.phase.set(Some(Phase::Read));
            let case = match &job.source {
                Source::Indexed { suite, index } => &self.suites[*suite].load(*index)?,
                Source::Inline(case) => &**case,
                Source::Part { suite, selection, tolerance, steps } => {
                    &Case::from_steps(self.suites[*suite].part(selection)?, *tolerance, steps.clone())
                }
            };
            let halved = (case.is_generated && job.rule.half_precision)
                .then(|| case.in_half_precision())
                .transpose()?;
            let case = halved.as_ref().unwrap_or(case);
            outline = case.model.outline().ok();
            read.op_kinds.extend(outline.iter().flat_map(|graph| graph.op_kinds().into_keys()));
            read.warnings.clone_from(&case.warnings);
            let suspects = job.confirmed.as_ref().and_then(|confirmed| Suspects::of(case, confirmed));
            read.exposure.may_crash = suspects.iter().flat_map(|suspects| suspects.crashing(None)).collect();
            (progress.report)(READER, read);
            if job.task == Task::Check && !case.checks_something() {
                return Err(Fault::invalid(
                    "the case checks nothing: it has no invoke with an expected output",
                ));
            }
            progress.phase.set(Some(Phase::Load));
            if let Some(graph) = &outline {
                precompiled = graph.is_precompiled().then(|| case.model.clone());
                if !self.capabilities.signatures {
                    check_signature_is_main(graph)?;
                }
            }
            let mut seen = match runtime.load_file(&case.model) {
                Ok(model) => self.run_model(&*model, case, job, suspects.as_ref(), progress),
                Err(fault) => Problem::during(Some(Phase::Load), fault).into(),
            };
            if let Some(suspects) = &suspects {
                read.exposure = examine(suspects, case, &mut seen);
            }
            Ok(seen)
        });
        let mut seen = read.and(seen.unwrap_or_default());
        if self.capabilities.is_remote {
            seen = seen.excuse_crash();
        }
        seen.excuse_corruption();
        if let Some(graph) = outline {
            seen.problems.iter_mut().for_each(|problem| check_missing_custom_op(problem, &graph, runtime));
        }
        if let Some(model) = precompiled {
            seen.problems.iter_mut().for_each(|problem| explain_precompiled(problem, &model));
        }
        Observation { duration_us: began.elapsed().as_micros() as u64, ..seen }
    }

    fn run_model(
        &self,
        model: &dyn Model,
        case: &Case,
        job: &Job,
        suspects: Option<&Suspects>,
        progress: Progress,
    ) -> Observation {
        let run_one = |number: usize, before_invoke: &mut dyn FnMut()| {
            let report = |seen: &Observation| (progress.report)(number, seen);
            let run = steps::Run {
                model,
                case,
                job,
                suspects,
                workload: self,
                phase: progress.phase,
                report: &report,
            };
            let mut seen = Observation::default();
            if guarded(progress.phase, &mut seen, |seen| run.run(seen, before_invoke)).is_none() {
                report(&seen);
            }
            seen
        };
        if self.concurrency == 1 || job.task.records() {
            return run_one(READER + 1, &mut || {});
        }
        // The interpreters wait for each other before their first invoke, so that their kernels overlap.
        let barrier = Barrier::new(self.concurrency);
        let run_together = |number| {
            let mut unmet = Some(&barrier);
            let mut meet = || _ = unmet.take().map(Barrier::wait);
            let seen = run_one(number, &mut meet);
            // One that failed early must not leave the others waiting.
            meet();
            seen
        };
        let all: Vec<Observation> = std::thread::scope(|scope| {
            let spawn = |number| scope.spawn(move || run_together(number));
            let threads: Vec<_> = (READER + 1..=self.concurrency).map(spawn).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
        let failures = all.iter().filter(|one| !one.passed()).count();
        let mut seen = all.into_iter().fold(Observation::default(), Observation::and);
        seen.remark(&format!("in {failures} of {} interpreters running at once", self.concurrency));
        seen
    }
}

/// Adds a fault, or a panic in a backend that is written in Rust, to the problems in `seen`.
fn guarded<T>(
    phase: &PhaseCell,
    seen: &mut Observation,
    run: impl FnOnce(&mut Observation) -> Result<T, Fault>,
) -> Option<T> {
    let fault = match catch_unwind(AssertUnwindSafe(|| run(seen))) {
        Ok(Ok(result)) => return Some(result),
        Ok(Err(fault)) => fault,
        Err(panic) => {
            let words =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Fault::new(Outcome::Crash, format!("panicked: {}", words.unwrap_or("no message")))
        }
    };
    seen.stop(phase.get(), fault);
    None
}
