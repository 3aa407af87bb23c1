//! Starts the sides and the oracle that a configuration asks for, and runs its cases on this machine.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::control::ControlSide;
use super::run_loop::run_cases;
use super::{Session, Setup};
use crate::backend::exact::ExactBackend;
use crate::backend::tflite::Kernels;
use crate::backend::{Backend, Precision, RuntimeInfo};
use crate::compare::Comparator;
use crate::config::{DiffConfig, Mode, RecordConfig, RunConfig, Side, flags_of};
use crate::diff::FindingShrinker;
use crate::exec::{self, ExecOptions, Executor, Workers};
use crate::oracle::{Oracle, Recording, SecondSide, StoredValues};
use crate::outcome::{ExitStatus, Fault, Outcome};
use crate::report::{RunEnd, RunStart, Untested};
use crate::select::{Plan, model_kind};
use crate::suite::ModelKind;
use crate::suite::onnx::{Curl, Download};
use crate::suite::write::SuiteZip;
use crate::util::interrupt;

/// The parts of a run that are code, so that no flag can describe them.
#[derive(Default)]
pub struct Overrides {
    /// Computes in place of the configuration's side under test.
    pub backend: Option<Arc<dyn Backend>>,
    /// The same for the baseline side of `diff`.
    pub baseline_backend: Option<Arc<dyn Backend>>,
    pub comparator: Option<Arc<dyn Comparator>>,
    pub download: Option<Box<dyn Download>>,
    /// The run is the whole program, so it may take over signals and run exit handlers.
    pub owns_process: bool,
}

/// An error means that the run could not start.
pub fn run(
    config: &RunConfig,
    plan: &Plan,
    mut setup: Setup,
    overrides: Overrides,
) -> Result<(RunEnd, ExitStatus)> {
    let Overrides { backend, baseline_backend, comparator, download, owns_process } = overrides;
    plan.prepare(download.as_deref().unwrap_or(&Curl { offline: config.fetch.offline }));
    let options = ExecOptions {
        // A library user's program cannot be run again as a worker, so it forks where it can.
        isolate: config.exec.isolate && (owns_process || cfg!(unix)),
        workers: if owns_process { config.jobs.workers.unwrap_or_default() } else { Workers::Fork },
        cases_command: config.cases_command(),
        // Cases that run at once would slow each other down.
        jobs: if config.exec.timed_runs().is_some() { Some(1) } else { config.jobs.jobs },
        timeout: config.exec.timeout,
        max_memory: config.exec.max_memory,
        owns_process,
        concurrency: config.exec.concurrency,
        comparator,
    };
    let (further_backend, further_options) = (backend.clone(), options.clone());
    let mut starter = Starter { config, plan, options, owns_process, notes: &mut setup.notes, control: None };
    let (mut tested, mut oracle): (_, Box<dyn Oracle>) = match &config.mode {
        Mode::Check | Mode::Conformance(_) => (starter.start_tested(backend)?, Box::new(StoredValues)),
        Mode::Record(record) => {
            let mut recording = recording(config, record)?;
            let recorded = starter.start_as_reference(&config.side, backend.clone(), None)?;
            recording.stand_in = starter.start_stand_in(&config.side, &*recorded, None, backend.is_some())?;
            recording.referee = (!recorded.info().is_exact())
                .then(|| starter.start_exact(&*recorded, Some(1)))
                .transpose()?;
            (recorded, Box::new(recording))
        }
        Mode::Diff(diff) => {
            let tested = starter.start_tested(backend)?;
            let second_side = starter.second_side(diff, &*tested, baseline_backend)?;
            let baseline_side = diff.reference_side.beside(&config.side);
            if are_alike((&config.side, tested.info()), (&baseline_side, second_side.baseline.info())) {
                setup.untested.push(Untested::SameSides);
            }
            (tested, Box::new(second_side))
        }
    };
    let control = starter.control;
    let start = RunStart {
        runtime: tested.info().clone(),
        baseline_side: oracle.source().map(|source| source.info().clone()),
        device: tested
            .info()
            .board
            .as_ref()
            .map_or_else(crate::device::describe, crate::device::describe_board),
        ..RunStart::default()
    };
    let zip = config.causes_zip().map(|path| SuiteZip::create(&path.0, config.output.resume)).transpose()?;
    let mut session = Session::start(config, plan, setup, vec![start])?;
    let ran = zip.map_or(Ok(()), |zip| zip.remove_old());
    let ran = ran.and_then(|()| run_cases(&mut session, &mut *tested, control, &mut *oracle));
    drop(tested);
    let ran = ran.and_then(|()| run_further_seeds(&mut session, further_backend, &further_options));
    session.failures.zip_summary().into_iter().for_each(|text| session.note(text));
    Ok(session.finish(ran))
}

/// Workers get their suites when they start, so each seed has workers of its own.
fn run_further_seeds(
    session: &mut Session,
    backend: Option<Arc<dyn Backend>>,
    options: &ExecOptions,
) -> Result<()> {
    while let Some(seed) = session.next_seed()? {
        let mut reseeded = session.config.clone();
        if let Mode::Conformance(conformance) = &mut reseeded.mode {
            conformance.seed = seed;
        }
        let mut starter = Starter {
            config: session.config,
            plan: &session.plan,
            options: ExecOptions { cases_command: reseeded.cases_command(), ..options.clone() },
            owns_process: false,
            notes: &mut Vec::new(),
            control: None,
        };
        let mut tested = starter.start_tested(backend.clone())?;
        let control = starter.control;
        run_cases(session, &mut *tested, control, &mut StoredValues)?;
    }
    Ok(())
}

fn recording(config: &RunConfig, record: &RecordConfig) -> Result<Recording> {
    let mut names = flags_of(&config.compare).into_iter().filter_map(|flag| flag.name);
    if let Some(name) = names.find(|name| name != "min_snr" && name != "compare") {
        bail!("a case can store --min_snr, but not --{name}; give that when you replay it");
    }
    ensure!(
        config.shrink.save_failures.is_none(),
        "a recording has no failures to save; leave --save_failures out"
    );
    ensure!(
        !config.output.resume,
        "a recording is written only at its end, so it cannot be resumed; leave --resume out"
    );
    let is_side_named = config.side.reference_unless_chosen().is_none();
    let (output, min_snr_db) =
        (SuiteZip::create(&record.output.0, false)?, config.compare.rule().whole.min_snr_db);
    Ok(Recording {
        output,
        referee: None,
        stand_in: None,
        is_side_named,
        op_by_op: record.op_by_op,
        min_snr_db,
    })
}

struct Starter<'a> {
    config: &'a RunConfig,
    plan: &'a Plan,
    options: ExecOptions,
    owns_process: bool,
    notes: &'a mut Vec<String>,
    control: Option<ControlSide>,
}

impl Starter<'_> {
    fn backend_of(&self, side: &Side, replacement: Option<Arc<dyn Backend>>) -> Result<Arc<dyn Backend>> {
        replacement.map_or_else(|| side.backend(model_kind(self.plan)?, self.config.fetch.offline), Ok)
    }

    /// Starts the side under test, and prepares its control run if it has a delegate.
    fn start_tested(&mut self, backend: Option<Arc<dyn Backend>>) -> Result<Box<dyn Executor>> {
        let backend = self.backend_of(&self.config.side, backend)?;
        let tested = self.start(&self.config.side, Some(backend.clone()))?;
        if tested.info().delegate.is_some() {
            self.control = ControlSide::beside(&*backend, self.plan.suites.clone(), &self.options);
        }
        Ok(tested)
    }

    fn start(&mut self, side: &Side, backend: Option<Arc<dyn Backend>>) -> Result<Box<dyn Executor>> {
        let backend = self.backend_of(side, backend)?;
        // Signals are not handled before this point, so that Ctrl-C still ends a download at once.
        if std::mem::take(&mut self.owns_process) {
            interrupt::listen(ExitStatus::Incomplete.code())?;
        }
        exec::start(backend, self.plan.suites.clone(), &self.options)
    }

    /// Starts the exact evaluator, with the bounds that suit the precision of `judged`.
    fn start_exact(&self, judged: &dyn Executor, jobs: Option<usize>) -> Result<Box<dyn Executor>> {
        let is_half = judged.info().precision == Precision::Fp16.as_str();
        let backend = ExactBackend { precision: if is_half { Precision::Fp16 } else { Precision::Fp32 } };
        exec::start(
            Arc::new(backend),
            self.plan.suites.clone(),
            &ExecOptions { jobs, concurrency: 1, ..self.options.clone() },
        )
    }

    /// A side that supplies expected values uses the reference kernels, unless a flag has chosen otherwise. Where
    /// the library has none, `tested` is judged by the exact evaluator, and a recording is of the builtin kernels.
    fn start_as_reference(
        &mut self,
        side: &Side,
        backend: Option<Arc<dyn Backend>>,
        tested: Option<&dyn Executor>,
    ) -> Result<Box<dyn Executor>> {
        let Some(reference) = side.reference_unless_chosen().filter(|_| backend.is_none()) else {
            return self.start(side, backend);
        };
        match self.start(&reference, None) {
            Err(error) if error.downcast_ref().map(Fault::outcome) == Some(Outcome::Unsupported) => {
                // Another library is there to be compared with, so it is not replaced.
                if let Some(tested) = tested.filter(|_| side.runtime == self.config.side.runtime) {
                    let path = &tested.info().path;
                    self.notes
                        .push(format!("{path} has no reference kernels, so the exact evaluator stands in"));
                    return self.start_exact(tested, self.options.jobs);
                }
                let builtin = self.start(side, None)?;
                self.notes.push(format!(
                    "{} has no reference kernels, so its builtin ones stand in",
                    builtin.info().path
                ));
                Ok(builtin)
            }
            started => started,
        }
    }

    /// The next best side, for a `reference` that no flag has chosen: the builtin kernels, unless those are `tested`.
    fn start_stand_in(
        &mut self,
        side: &Side,
        reference: &dyn Executor,
        tested: Option<&dyn Executor>,
        is_overridden: bool,
    ) -> Result<Option<Box<dyn Executor>>> {
        if is_overridden
            || side.reference_unless_chosen().is_none()
            || reference.info().kernels != Kernels::Reference.as_str()
        {
            return Ok(None);
        }
        let is_builtin = |own: &&dyn Executor| {
            let (own, reference) = (own.info(), reference.info());
            own.kernels == Kernels::Builtin.as_str() && own.delegate.is_none() && own.path == reference.path
        };
        if let Some(tested) = tested.filter(is_builtin) {
            return self.start_exact(tested, Some(1)).map(Some);
        }
        let backend = side.backend(ModelKind::Tflite, self.config.fetch.offline)?;
        exec::start(backend, self.plan.suites.clone(), &ExecOptions { jobs: Some(1), ..self.options.clone() })
            .map(Some)
    }

    fn second_side(
        &mut self,
        diff: &DiffConfig,
        tested: &dyn Executor,
        backend: Option<Arc<dyn Backend>>,
    ) -> Result<SecondSide> {
        let side = diff.reference_side.beside(&self.config.side);
        self.options.concurrency = 1;
        let is_overridden = backend.is_some();
        let baseline = match side.is_exact() {
            true => side.engine(ModelKind::Tflite).and_then(|_| self.start_exact(tested, self.options.jobs)),
            false => self.start_as_reference(&side, backend, Some(tested)),
        };
        let baseline = baseline.context("the baseline side cannot start")?;
        let stand_in = self.start_stand_in(&side, &*baseline, Some(tested), is_overridden)?;
        let referee = (!baseline.info().is_exact()).then(|| self.start_exact(tested, Some(1))).transpose()?;
        let failures = self
            .config
            .shrink
            .save_failures
            .as_ref()
            .map(|path| SuiteZip::create(&path.0, self.config.output.resume));
        let shrinker =
            FindingShrinker { timeout: self.config.exec.timeout, time_left: self.config.shrink.time() };
        Ok(SecondSide {
            baseline,
            stand_in,
            referee,
            localize: diff.localize,
            shrinker,
            failures: failures.transpose()?,
        })
    }
}

/// Whether two sides have the same library files, kernels, delegate and settings.
fn are_alike(one: (&Side, &RuntimeInfo), other: (&Side, &RuntimeInfo)) -> bool {
    // The resolved paths in `libraries` stand for the paths as the user typed them.
    let [one, other] = [one, other].map(|(side, info)| {
        let info = RuntimeInfo { path: String::new(), ..info.clone() };
        (side.num_threads, &side.tflite.external_delegate_options, info)
    });
    one == other
}
