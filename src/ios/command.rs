//! The runner's flags, less those that need a process of its own or a library's file.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::{CommandFactory, FromArgMatches, Parser};

use super::runtime::LinkedRuntime;
use crate::backend::tflite::Kernels;
use crate::cli::flags::{
    CaseFlags, CompareFlags, ExpectFlags, SelectionFlags, Switch, count_up_to, heading, one_of,
};
use crate::cli::given::Given;
use crate::cli::{argv, logging};
use crate::exec::{self, ExecOptions, Workload};
use crate::outcome::ExitStatus;
use crate::report::Reporter;
use crate::run::{SessionOptions, run_locally};

const PROGRAM: &str = "tflite_op_runner_run";

#[derive(Parser)]
#[command(name = PROGRAM, args_override_self = true)]
struct Flags {
    #[command(flatten)]
    cases: CaseFlags,
    #[command(flatten)]
    compare: CompareFlags,
    #[command(flatten)]
    expect: ExpectFlags,
    #[command(flatten)]
    selection: SelectionFlags,
    /// The CPU kernels
    #[arg(long, default_value = "builtin", help_heading = heading::SIDE)]
    #[arg(value_parser = one_of(&[Kernels::Builtin, Kernels::Xnnpack]))]
    kernels: Kernels,
    /// Threads for each interpreter
    #[arg(long = "num_threads", default_value = "1", value_parser = count_up_to(1024), help_heading = heading::SIDE)]
    num_threads: usize,
    /// Tries for a failed case, after its first
    #[arg(long, default_value_t = 0, help_heading = heading::EXECUTION)]
    retries: usize,
    /// A file that gets the events too, and outlasts a crash
    #[arg(long, help_heading = heading::OUTPUT)]
    results: Option<PathBuf>,
    /// Continue the run in that file
    #[arg(long, switch = false, requires = "results", help_heading = heading::OUTPUT)]
    resume: bool,
}

/// An error means that the run could not start.
pub fn run(arguments: Vec<String>, reporter: Box<dyn Reporter>) -> Result<ExitStatus> {
    logging::init();
    let words = argv::normalize([PROGRAM.to_owned()].into_iter().chain(arguments).map(OsString::from))?;
    let mut definition = Flags::command();
    let matches = definition
        .try_get_matches_from_mut(words)
        .map_err(|usage| anyhow!("{}", usage.to_string().trim_start_matches("error: ").trim_end()))?;
    let flags = Flags::from_arg_matches(&matches)?;
    ensure!(!flags.selection.gtest_list_tests, "a list of tests has no event; use the runner binary for it");

    let (plan, shuffle_seed) = flags.selection.plan(flags.cases.open()?)?;
    let expectations = flags.expect.expectations(&plan.suites, flags.compare.rule(), flags.retries)?;
    let mut options = SessionOptions {
        reporters: vec![reporter],
        results: flags.results,
        resume: flags.resume,
        baseline: flags.expect.baseline()?,
        max_failures: flags.selection.max_failures(),
        settings: Given::new(&definition, &matches).settings(),
        ..SessionOptions::default()
    };
    options.settings.extend(shuffle_seed.map(|seed| ("gtest_random_seed".into(), seed.to_string())));
    let backend = LinkedRuntime::new(flags.kernels, flags.num_threads);
    let workload = Workload::new(plan.suites.clone());
    let mut executor = exec::start(std::sync::Arc::new(backend), workload, ExecOptions::IN_PROCESS)?;
    Ok(run_locally(&plan, &mut *executor, crate::device::describe(), &expectations, options)?.1)
}
