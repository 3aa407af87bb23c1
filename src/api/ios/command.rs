//! The runner's flags, less those that need a process of its own or a library's file.

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use clap::Parser;

use super::runtime::LinkedRuntime;
use crate::backend::tflite::Kernels;
use crate::cli::argv::Arguments;
use crate::cli::logging;
use crate::config::values::{Switch, count_up_to, heading, one_of};
use crate::config::{
    BaselineConfig, CasesConfig, CompareConfig, ConformanceConfig, ExpectConfig, LimitsConfig, Mode,
    OutputPath, RunConfig, SelectionConfig, defaults, prepare_outputs,
};
use crate::outcome::ExitStatus;
use crate::report::Reporter;
use crate::run::{self, Overrides, Setup};

const PROGRAM: &str = "tflite_op_runner_run";

#[derive(Parser)]
#[command(name = PROGRAM, args_override_self = true)]
struct Flags {
    #[command(flatten)]
    cases: CasesConfig,
    #[command(flatten)]
    limits: LimitsConfig,
    #[command(flatten)]
    compare: CompareConfig,
    #[command(flatten)]
    expect: ExpectConfig,
    #[command(flatten)]
    baseline: BaselineConfig,
    #[command(flatten)]
    selection: SelectionConfig,
    /// The CPU kernels [default: builtin]
    #[arg(long, value_parser = one_of(&[Kernels::Builtin, Kernels::Xnnpack]), help_heading = heading::SIDE)]
    kernels: Option<Kernels>,
    /// Threads for each interpreter
    #[arg(long = "num_threads", default_value = "1", value_parser = count_up_to(1024), help_heading = heading::SIDE)]
    num_threads: usize,
    /// Tries for a failed case, after its first
    #[arg(long, default_value_t = 0, help_heading = heading::EXECUTION)]
    retries: usize,
    /// A file that gets the events too, and outlasts a crash
    #[arg(long, help_heading = heading::OUTPUT)]
    results: Option<OutputPath>,
    /// Continue the run in that file
    #[arg(long, switch = false, help_heading = heading::OUTPUT)]
    resume: bool,
}

/// The same after the word `conformance`.
#[derive(Parser)]
#[command(name = PROGRAM, args_override_self = true)]
struct ConformanceFlags {
    #[command(flatten)]
    conformance: ConformanceConfig,
    #[command(flatten)]
    flags: Flags,
}

fn parse(words: &[OsString]) -> Result<RunConfig, clap::Error> {
    if words.get(1).is_none_or(|word| word != "conformance") {
        return Ok(Flags::try_parse_from(words)?.into_config());
    }
    let ConformanceFlags { conformance, flags } = ConformanceFlags::try_parse_from(&words[1..])?;
    Ok(RunConfig { mode: Mode::Conformance(Box::new(conformance)), ..flags.into_config() })
}

impl Flags {
    fn into_config(self) -> RunConfig {
        let Self { cases, limits, compare, expect, baseline, selection, .. } = self;
        let mut config = RunConfig { cases, limits, compare, expect, baseline, selection, ..defaults() };
        (config.side.tflite.kernels, config.side.num_threads) = (self.kernels, self.num_threads);
        (config.output.results, config.output.resume) = (self.results, self.resume);
        config.exec.retries = self.retries;
        config
    }
}

/// An error means that the run could not start.
pub fn run(arguments: Vec<String>, reporter: Box<dyn Reporter>) -> Result<ExitStatus> {
    logging::init();
    let arguments = Arguments::read([PROGRAM.to_owned()].into_iter().chain(arguments).map(OsString::from))?;
    let parsed = parse(&arguments.words).inspect_err(|_| arguments.clear_old_results());
    let mut config =
        parsed.map_err(|usage| anyhow!("{}", usage.to_string().trim_start_matches("error: ").trim_end()))?;
    ensure!(config.mode.zip_to_write().is_none(), "writing a zip has no event; use the runner binary for it");
    ensure!(!config.selection.gtest_list_tests, "a list of tests has no event; use the runner binary for it");
    let flags = config.flags();
    prepare_outputs(&[flags.all(), arguments.flag_files].concat(), config.output.resumed())?;
    // An app's process has other threads, so it must not fork.
    config.exec.isolate = false;
    let plan = config.selection.plan(config.open_suites()?)?;
    let setup = Setup { settings: flags.settings(), ..Setup::new(&config, &plan, vec![reporter])? };
    let backend =
        LinkedRuntime::new(config.side.tflite.kernels.unwrap_or(Kernels::Builtin), config.side.num_threads);
    let overrides = Overrides { backend: Some(Arc::new(backend)), ..Overrides::default() };
    Ok(run::run(&config, &plan, setup, overrides)?.1)
}
