//! The subcommands that can run on this machine or, after `adb` or `ssh`, on another.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::argv::Arguments;
use super::coverage::CoverageArgs;
use super::doctor::DoctorArgs;
use super::results::{MergeArgs, ReportArgs};
use super::runtime::RuntimeCommand;
use super::tool::Tool;
use crate::config::{
    ConformanceConfig, DiffConfig, Flag, InputConfig, Mode, RecordConfig, RunConfig, prepare_outputs,
    refuse_device_paths,
};
use crate::outcome::ExitStatus;

#[derive(Subcommand)]
pub enum LocalCommand {
    /// Draw cases for every op, and judge them against exact values
    #[command(mut_args = takes_more_cases)]
    Conformance(Box<RunWith<ConformanceConfig>>),
    /// Compare two runtimes on a model, and find the op at fault
    #[command(mut_args = takes_models)]
    Diff(Box<RunWith<DiffConfig>>),
    /// Store a model's outputs as cases to replay elsewhere
    #[command(mut_args = takes_models)]
    Record(Box<RunWith<RecordConfig>>),
    /// Join the results of shards, and check that none is missing
    Merge(MergeArgs),
    /// Turn results into a web page, a sheet, JUnit XML or CSV
    Report(ReportArgs),
    /// List the ops of a model, or those that suites reach
    Coverage(Box<CoverageArgs>),
    /// Fetch the default library, or describe the one in use
    #[command(subcommand)]
    Runtime(RuntimeCommand),
    /// Check this machine and its devices, and say what to mend
    Doctor(DoctorArgs),
}

#[derive(Args)]
pub struct RunWith<M: Args> {
    #[command(flatten)]
    mode: M,
    #[command(flatten)]
    run: RunConfig,
}

fn takes_models(flag: clap::Arg) -> clap::Arg {
    if flag.get_id() == "paths" { flag.help("Models, op zips, or folders of either") } else { flag }
}

pub enum Task {
    Run(Box<RunConfig>),
    Tool(Box<dyn Tool>),
}

impl Task {
    /// With no subcommand, it is the plain run that `plain` describes.
    pub fn new(command: Option<LocalCommand>, plain: RunWith<InputConfig>) -> Self {
        let run = |run, mode| Self::Run(Box::new(RunConfig { mode, ..run }));
        match command {
            None => Self::Run(Box::new(plain.run.plain(plain.mode))),
            Some(LocalCommand::Conformance(drawn)) => run(drawn.run, Mode::Conformance(Box::new(drawn.mode))),
            Some(LocalCommand::Diff(diff)) => run(diff.run, Mode::Diff(Box::new(diff.mode))),
            Some(LocalCommand::Record(record)) => run(record.run, Mode::Record(Box::new(record.mode))),
            Some(LocalCommand::Merge(merge)) => Self::Tool(Box::new(merge)),
            Some(LocalCommand::Report(report)) => Self::Tool(Box::new(report)),
            Some(LocalCommand::Coverage(coverage)) => Self::Tool(coverage),
            Some(LocalCommand::Runtime(RuntimeCommand::Fetch(fetch))) => Self::Tool(Box::new(fetch)),
            Some(LocalCommand::Runtime(RuntimeCommand::Info(info))) => Self::Tool(info),
            Some(LocalCommand::Doctor(doctor)) => Self::Tool(Box::new(doctor)),
        }
    }

    /// `None` for a command that runs no cases.
    pub fn config(&self) -> Option<&RunConfig> {
        match self {
            Self::Run(config) => Some(config),
            Self::Tool(_) => None,
        }
    }

    pub fn flags(&self) -> Vec<Flag> {
        match self {
            Self::Run(config) => config.flags().all(),
            Self::Tool(tool) => tool.flags(),
        }
    }

    /// Does it on this machine.
    pub fn execute(&self, arguments: &Arguments) -> Result<ExitStatus> {
        refuse_device_paths(&self.flags()).inspect_err(|_| arguments.clear_old_results())?;
        match self {
            Self::Run(config) => super::run::execute(config, arguments),
            Self::Tool(tool) => {
                prepare_outputs(&[tool.files(), arguments.flag_files.clone()].concat(), None)?;
                tool.execute()
            }
        }
    }
}

fn takes_more_cases(flag: clap::Arg) -> clap::Arg {
    if flag.get_id() == "paths" { flag.help("Op zips or folders to run as well") } else { flag }
}
