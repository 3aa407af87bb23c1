//! Starts all the sides of a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};

use super::overrides::Overrides;
use super::spare_side::SpareSide;
use crate::backend::exact::ExactBackend;
use crate::backend::tflite::Kernels;
use crate::backend::{Backend, Precision, RuntimeInfo};
use crate::cases::ModelKind;
use crate::cases::select::{Plan, model_kind};
use crate::config::{Mode, RunConfig, Side};
use crate::outcome::{ExitStatus, Fault, Outcome};
use crate::util::interrupt;
use crate::worker::{self, ExecOptions, Executor, Workers};

/// The exact evaluator is this many times slower than the kernels that a deadline is meant for.
const EXACT_SLOWDOWN: u32 = 20;

pub struct Sides {
    /// The side under test. In `record`, it is the side that is recorded.
    pub tested: Box<dyn Executor>,
    /// The tested library without its delegate, if it has one.
    pub control: Option<SpareSide>,
    /// In `diff`, it computes the expected values.
    pub reference: Option<Box<dyn Executor>>,
    /// It computes expected values where the reference kernels lack an op.
    pub stand_in: Option<Box<dyn Executor>>,
    /// The exact evaluator, which checks the expected values that any other side computes.
    pub referee: Option<Box<dyn Executor>>,
    /// For a model that fails, the other ways in which the library can run it, by the flags that choose them.
    pub other_ways: Vec<(String, SpareSide)>,
    /// The tested side and the reference side are the same, so comparing them tests nothing.
    pub are_alike: bool,
    /// Tells the user that a side is not the usual one.
    pub note: Option<String>,
}

impl Sides {
    pub fn start(config: &RunConfig, plan: &Plan, overrides: &Overrides) -> Result<Self> {
        let starter = Starter { config, plan, options: exec_options(config, overrides) };
        if let Mode::Record(_) = config.mode {
            let recorded = starter.source(&config.side, overrides.backend.clone(), None)?;
            let (stand_in, referee) = starter.stand_in_and_referee(&config.side, &recorded, None)?;
            let Source { executor: tested, note, .. } = recorded;
            return Ok(Self { stand_in, referee, note, ..Self::only(tested, None) });
        }

        let backend = starter.backend_of(&config.side, overrides.backend.clone())?;
        let is_precompiled = |position| plan.graph(position).is_some_and(|graph| graph.is_precompiled());
        ensure!(
            !backend.capabilities().lacks_compiler || (0..plan.len()).any(is_precompiled),
            "the plug-in folder has no libLiteRtCompilerPlugin library, and no model is precompiled, so the NPU could compute nothing; give --plugin_dir a folder that holds the vendor's compiler too"
        );
        let tested = starter.start(backend.clone(), Role::Tested)?;
        let control = backend
            .without_delegate()
            .filter(|_| tested.info().delegate.is_some())
            .map(|cpu| starter.spare(cpu));
        if let Mode::Model(_) = config.mode {
            let mut exact = starter.start(exact_for(tested.info()), Role::Reference)?;
            exact.set_timeout(config.exec.timeout.saturating_mul(EXACT_SLOWDOWN));
            let (are_alike, other_ways) = (tested.info().is_exact(), starter.other_ways());
            return Ok(Self { referee: Some(exact), other_ways, are_alike, ..Self::only(tested, control) });
        }
        let Mode::Diff(diff) = &config.mode else { return Ok(Self::only(tested, control)) };

        let side = diff.reference_side.beside(&config.side);
        let reference = starter
            .source(&side, overrides.baseline_backend.clone(), Some(tested.info()))
            .context("the reference side cannot start")?;
        let (stand_in, referee) = starter.stand_in_and_referee(&side, &reference, Some(tested.info()))?;
        let Source { executor: reference, note, .. } = reference;
        let are_alike = are_alike((&config.side, tested.info()), (&side, reference.info()));
        Ok(Self {
            reference: Some(reference),
            stand_in,
            referee,
            are_alike,
            note,
            ..Self::only(tested, control)
        })
    }

    fn only(tested: Box<dyn Executor>, control: Option<SpareSide>) -> Self {
        Self {
            tested,
            control,
            reference: None,
            stand_in: None,
            referee: None,
            other_ways: Vec::new(),
            are_alike: false,
            note: None,
        }
    }
}

/// A side's role decides how many workers and interpreters it gets.
#[derive(Clone, Copy)]
enum Role {
    Tested,
    /// It runs every case, in one interpreter.
    Reference,
    /// A stand-in or a referee runs few cases, so one worker is enough.
    Occasional,
}

/// The side that computes expected values.
struct Source {
    executor: Box<dyn Executor>,
    /// No flag has chosen it, and it is the library's reference kernels.
    needs_stand_in: bool,
    note: Option<String>,
}

type SideIfNeeded = Option<Box<dyn Executor>>;

struct Starter<'a> {
    config: &'a RunConfig,
    plan: &'a Plan,
    options: ExecOptions,
}

impl Starter<'_> {
    fn backend_of(&self, side: &Side, replacement: Option<Arc<dyn Backend>>) -> Result<Arc<dyn Backend>> {
        replacement.map_or_else(|| side.backend(model_kind(self.plan)?, self.config.fetch.offline), Ok)
    }

    fn spare(&self, backend: Arc<dyn Backend>) -> SpareSide {
        SpareSide::new(backend, self.plan.suites.clone(), &self.options)
    }

    /// Without isolation, a crash in one of them would end the run.
    fn other_ways(&self) -> Vec<(String, SpareSide)> {
        let sides = self.config.side.other_ways().into_iter().filter(|_| self.options.isolate);
        sides
            .filter_map(|(flag, side)| Some((flag, self.spare(self.backend_of(&side, None).ok()?))))
            .collect()
    }

    fn start(&self, backend: Arc<dyn Backend>, role: Role) -> Result<Box<dyn Executor>> {
        // Signals are not handled before the first side starts, so that Ctrl-C still ends a download at once.
        static HANDLES_SIGNALS: AtomicBool = AtomicBool::new(false);
        if self.options.owns_process && !HANDLES_SIGNALS.swap(true, Ordering::Relaxed) {
            interrupt::listen(ExitStatus::Incomplete.code())?;
        }
        let options = match role {
            Role::Tested => self.options.clone(),
            Role::Reference => ExecOptions { concurrency: 1, ..self.options.clone() },
            Role::Occasional => ExecOptions { jobs: Some(1), concurrency: 1, ..self.options.clone() },
        };
        worker::start(backend, self.plan.suites.clone(), &options)
    }

    /// Expected values come from the reference kernels, unless a flag has chosen otherwise. Where the library has
    /// none, `tested` is judged by the exact evaluator. A recording has no `tested`, and is of the builtin kernels.
    fn source(
        &self,
        side: &Side,
        replacement: Option<Arc<dyn Backend>>,
        tested: Option<&RuntimeInfo>,
    ) -> Result<Source> {
        let role = if tested.is_some() { Role::Reference } else { Role::Tested };
        let start = |backend| {
            self.start(backend, role).map(|executor| Source { executor, needs_stand_in: false, note: None })
        };
        if let Some(tested) = tested.filter(|_| side.is_exact()) {
            return side.engine(ModelKind::Tflite).and_then(|_| start(exact_for(tested)));
        }
        let Some(reference_kernels) = side.reference_unless_chosen().filter(|_| replacement.is_none()) else {
            return start(self.backend_of(side, replacement)?);
        };
        match self.backend_of(&reference_kernels, None).and_then(start) {
            Err(error) if error.downcast_ref().map(Fault::outcome) == Some(Outcome::Unsupported) => {}
            started => return Ok(Source { needs_stand_in: true, ..started? }),
        }
        // Another library is there to be compared with, so it is not replaced.
        if let Some(tested) = tested.filter(|_| side.runtime == self.config.side.runtime) {
            let note = format!("{} has no reference kernels, so the exact evaluator stands in", tested.path);
            return Ok(Source { note: Some(note), ..start(exact_for(tested))? });
        }
        let builtin = start(self.backend_of(side, None)?)?;
        let path = &builtin.executor.info().path;
        let note = format!("{path} has no reference kernels, so its builtin ones stand in");
        Ok(Source { note: Some(note), ..builtin })
    }

    /// The stand-in is the builtin kernels of the source's library or, if those are `tested`, the exact evaluator.
    fn stand_in_and_referee(
        &self,
        side: &Side,
        source: &Source,
        tested: Option<&RuntimeInfo>,
    ) -> Result<(SideIfNeeded, SideIfNeeded)> {
        let info = source.executor.info();
        let is_its_builtin = |tested: &&RuntimeInfo| {
            tested.kernels == Kernels::Builtin.as_str()
                && tested.delegate.is_none()
                && tested.path == info.path
        };
        let stand_in = match tested.filter(is_its_builtin) {
            _ if !source.needs_stand_in => None,
            Some(tested) => Some(exact_for(tested)),
            None => Some(self.backend_of(side, None)?),
        };
        let referee = (!info.is_exact()).then(|| exact_for(tested.unwrap_or(info)));
        let start = |backend| self.start(backend, Role::Occasional);
        Ok((stand_in.map(start).transpose()?, referee.map(start).transpose()?))
    }
}

fn exec_options(config: &RunConfig, overrides: &Overrides) -> ExecOptions {
    let owns_process = overrides.owns_process;
    ExecOptions {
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
        comparator: overrides.comparator.clone(),
    }
}

/// The exact evaluator, with the bounds that suit the precision of `judged`.
fn exact_for(judged: &RuntimeInfo) -> Arc<dyn Backend> {
    Arc::new(ExactBackend {
        precision: if judged.is_half_precision() { Precision::Fp16 } else { Precision::Fp32 },
    })
}

/// Whether two sides have the same library files, kernels, delegate and settings.
fn are_alike(one: (&Side, &RuntimeInfo), other: (&Side, &RuntimeInfo)) -> bool {
    // The resolved paths in `libraries` stand for the paths as the user typed them.
    let [one, other] = [one, other].map(|(side, info)| {
        let info = RuntimeInfo { path: String::new(), ..info.clone() };
        (side.num_threads, &side.tflite.external_delegate_options, &side.tflite.accelerator_options, info)
    });
    one == other
}
