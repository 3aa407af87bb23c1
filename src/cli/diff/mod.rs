//! `diff` and `record`.

mod inputs;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Command, FromArgMatches, Subcommand};

use self::inputs::InputFlags;
use super::Given;
use super::flags::{SideFlags, Switch, heading, one_of};
use super::run::RunArgs;
use crate::backend::tflite::Kernels;
use crate::diff::{DiffOptions, RecordOptions, Side, Sides, open_cases, record, run_diff};
use crate::exec::Workload;
use crate::outcome::ExitStatus;
use crate::suite::Suites;
use crate::suite::write::SuiteZip;
use crate::util::interrupt;

const DIFF_TRIALS: usize = 5;

#[derive(Subcommand)]
pub enum DiffCommand {
    /// Compare two sides on models or suites, with no golden data, and find the op where they part
    #[command(mut_args = adapt)]
    Diff(Box<DiffArgs>),
    /// Write what the reference kernels, or a chosen side, compute as cases to replay elsewhere
    #[command(mut_args = adapt)]
    Record(Box<RecordArgs>),
}

/// The flags of a normal run that mean something else here.
fn adapt(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "paths" => flag.help("Models, op zips, or folders of either"),
        // They say where a kernel misses a suite's expected values, which are not used here.
        "builtin_known_bugs" => flag.switch(false),
        _ => flag,
    }
}

#[derive(Args)]
pub struct DiffArgs {
    /// The library of the baseline side [default: the one under test]
    #[arg(long = "baseline_runtime", value_name = "LIB", help_heading = heading::SIDE)]
    baseline_runtime: Option<PathBuf>,
    /// The kernels of the baseline side [default: reference, or builtin where the library has none]
    #[arg(long = "baseline_kernels", value_name = "KERNELS", value_parser = one_of(Kernels::ALL), help_heading = heading::SIDE)]
    baseline_kernels: Option<Kernels>,
    /// Name the first op at which the sides part
    #[arg(long, switch = false, help_heading = heading::COMPARISON)]
    localize: bool,
    /// Write each finding as an ordinary case; with --localize, as the fewest ops that still fail
    #[arg(long = "save_failures", value_name = "ZIP", help_heading = heading::OUTPUT)]
    save_failures: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(Args)]
pub struct RecordArgs {
    /// The zip to write
    #[arg(long, value_name = "ZIP", help_heading = heading::OUTPUT)]
    output: PathBuf,
    /// Write a case for each op, on the inputs that it gets within the model; suits quantized models
    #[arg(long = "op_by_op", switch = false, help_heading = heading::COMPARISON)]
    op_by_op: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    run: RunArgs,
}

impl DiffCommand {
    pub fn run_args(&self) -> &RunArgs {
        match self {
            Self::Diff(diff) => &diff.run,
            Self::Record(record) => &record.run,
        }
    }

    pub fn cases(&self) -> Result<Suites> {
        match self {
            Self::Diff(diff) => diff.cases(),
            Self::Record(record) => record.cases(),
        }
    }

    pub fn execute(self, given: &Given) -> Result<ExitStatus> {
        match self {
            Self::Diff(diff) => diff.execute(given),
            Self::Record(record) => record.execute(given),
        }
    }
}

impl DiffArgs {
    fn cases(&self) -> Result<Suites> {
        open_cases(&self.run.cases.paths()?, self.run.cases.limits(), &self.inputs.options(DIFF_TRIALS))
    }

    fn execute(&self, given: &Given) -> Result<ExitStatus> {
        self.run.with_plan(self.cases()?, given, |plan, expectations, mut session| {
            let failures = self.save_failures.as_ref().map(|path| create_zip(path, &self.run, session.resume));
            let failures = failures.transpose()?;
            interrupt::listen(ExitStatus::Incomplete.code())?;
            let workload = self.run.exec.workload(plan.suites.clone());
            let sides = self.sides(&workload, &mut session.notes)?;
            let untimed = Workload { benchmark_runs: None, ..workload.clone() };
            let untimed = workload.benchmark_runs.map(|_| self.sides(&untimed, &mut Vec::new())).transpose()?;
            if sides.are_alike() && value_of(given, "num_threads").is_none_or(|threads| threads == "1") {
                session.notes.push(format!(
                    "warning: the two sides are the same ({}), so no fault can show; --kernels, a delegate or --baseline_runtime makes them differ",
                    sides.tested.info()
                ));
            }
            let jobs = self.run.exec.options(self.run.side.shares_hardware()).jobs;
            run_diff(plan, expectations, session, DiffOptions { sides, untimed, jobs, localize: self.localize, failures })
        })
    }

    fn sides(&self, workload: &Workload, notes: &mut Vec<String>) -> Result<Sides> {
        let tested = start(&self.run, &self.run.side, workload)?;
        let library = self.baseline_runtime.as_ref().or(self.run.side.runtime.as_ref());
        let workload = Workload { concurrency: 1, ..workload.clone() };
        let baseline = start_on_cpu(&self.run, library, self.baseline_kernels, &workload, notes);
        Ok(Sides { tested, baseline: baseline.context("the baseline side cannot start")? })
    }
}

impl RecordArgs {
    fn cases(&self) -> Result<Suites> {
        open_cases(&self.run.cases.paths()?, self.run.cases.limits(), &self.inputs.options(1))
    }

    fn execute(&self, given: &Given) -> Result<ExitStatus> {
        let unstored = ["rtol", "atol", "quantized_steps", "min_cosine", "max_mean_error"];
        if let Some(flag) = unstored.into_iter().find(|flag| value_of(given, flag).is_some()) {
            anyhow::bail!("a case can store --min_snr, but not --{flag}; give that when you replay it");
        }
        self.run.with_plan(self.cases()?, given, |plan, expectations, mut session| {
            ensure!(
                !session.resume,
                "a recording is written only at its end, so it cannot be resumed; leave --resume out"
            );
            let output = create_zip(&self.output, &self.run, false)?;
            interrupt::listen(ExitStatus::Incomplete.code())?;
            let workload = self.run.exec.workload(plan.suites.clone());
            let picks_kernels = |name: &str| !["runtime", "offline"].contains(&name);
            let mut side_flags = given.flags.iter().filter(|flag| flag.heading == heading::SIDE);
            let side = match side_flags.any(|flag| flag.name.as_deref().is_some_and(picks_kernels)) {
                true => start(&self.run, &self.run.side, &workload)?,
                false => start_on_cpu(
                    &self.run,
                    self.run.side.runtime.as_ref(),
                    None,
                    &workload,
                    &mut session.notes,
                )?,
            };
            let jobs = self.run.exec.options(self.run.side.shares_hardware()).jobs;
            let min_snr_db = expectations.rule.whole.min_snr_db;
            record(
                plan,
                expectations,
                session,
                RecordOptions { side, jobs, output, min_snr_db, op_by_op: self.op_by_op },
            )
        })
    }
}

fn value_of<'a>(given: &'a Given, name: &str) -> Option<&'a str> {
    given.flags.iter().rfind(|flag| flag.name.as_deref() == Some(name)).map(|flag| flag.value.as_str())
}

fn create_zip(path: &Path, run: &RunArgs, resume: bool) -> Result<SuiteZip> {
    let is_read = |file: PathBuf| -> Result<bool> {
        Ok(run.cases.paths()?.iter().any(|read| read.canonicalize().is_ok_and(|read| read == file)))
    };
    ensure!(
        !path.canonicalize().map_or(Ok(false), is_read)?,
        "{} would be both read and written; write to another file",
        path.display()
    );
    SuiteZip::create(path, resume)
}

fn start(run: &RunArgs, side: &SideFlags, workload: &Workload) -> Result<Side> {
    let options = run.exec.options(side.shares_hardware());
    crate::exec::start(side.backend()?, workload.clone(), options).map(Side)
}

/// A side with no delegate of the user's. By default its kernels are the reference ones, where there are any.
fn start_on_cpu(
    run: &RunArgs,
    library: Option<&PathBuf>,
    kernels: Option<Kernels>,
    workload: &Workload,
    notes: &mut Vec<String>,
) -> Result<Side> {
    let start_with = |kernels: Kernels| {
        let mut words: Vec<OsString> =
            vec![format!("--kernels={kernels}").into(), format!("--offline={}", run.side.offline).into()];
        words.extend(library.into_iter().flat_map(|library| ["--runtime".into(), library.into()]));
        let matches =
            SideFlags::augment_args(Command::new("side").no_binary_name(true)).try_get_matches_from(words)?;
        start(run, &SideFlags::from_arg_matches(&matches)?, workload)
    };
    match start_with(kernels.unwrap_or(Kernels::Reference)) {
        Err(error) if kernels.is_none() && error.to_string().contains("no reference kernels") => {
            let side = start_with(Kernels::Builtin)?;
            notes
                .push(format!("{} has no reference kernels, so its builtin ones stand in", side.info().path));
            Ok(side)
        }
        started => started,
    }
}
