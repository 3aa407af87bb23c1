//! Flags to library calls.

pub(crate) mod argv;
mod diff;
pub(crate) mod flags;
pub(crate) mod given;
pub(crate) mod logging;
mod remote;
mod results;
mod run;
mod runtime;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::given::Given;
use crate::outcome::ExitStatus;

const ABOUT: &str = "\
Checks that TensorFlow Lite (LiteRT) kernels compute the right values.

  runner testdata                          run a folder of op zips here
  runner add.zip --runtime=libmy_tflite.so test your own build
  runner adb testdata                      run them on the attached phones
  runner diff model.tflite --kernels=xnnpack --localize
                                           find the op where two sides part

Exit status: 0 green, 1 a case failed, 2 could not start, 3 incomplete.";

#[derive(Parser)]
#[command(name = "runner", version, about = ABOUT, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(arg_required_else_help = true, disable_help_subcommand = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::RunArgs,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Remote(remote::RemoteCommand),
    #[command(flatten)]
    Diff(diff::DiffCommand),
    #[command(flatten)]
    Results(results::ResultsCommand),
    /// Fetch the default library, or describe the one that would be used
    #[command(subcommand)]
    Runtime(runtime::RuntimeCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// The whole of the `runner` binary.
pub fn main() -> ExitCode {
    logging::init();
    let status = dispatch().unwrap_or_else(|error| {
        log::error!("{error:#}");
        ExitStatus::NotStarted
    });
    ExitCode::from(status.code())
}

fn dispatch() -> Result<ExitStatus> {
    let mut definition = without_empty_variables(Cli::command());
    let matches = definition
        .try_get_matches_from_mut(argv::normalize(std::env::args_os())?)
        .unwrap_or_else(|usage| usage.exit());
    let cli = Cli::from_arg_matches(&matches)?;
    let given = Given::new(&definition, &matches);
    match cli.command {
        None => cli.run.execute(&given),
        Some(Command::Remote(command)) => command.execute(&given),
        Some(Command::Diff(command)) => command.execute(&given),
        Some(Command::Results(command)) => command.execute(&given),
        Some(Command::Runtime(command)) => command.execute(&given),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "runner", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}

/// CI templates leave variables such as `GTEST_SHUFFLE=` set and empty, which clap would refuse as a value.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |name| std::env::var_os(name).is_some_and(|value| value.is_empty());
    command
        .mut_args(|flag| match flag.get_env().map(ToOwned::to_owned).is_some_and(is_empty) {
            true => flag.env(None),
            false => flag,
        })
        .mut_subcommands(without_empty_variables)
}

/// Writes a command's whole output. Unlike `print!`, it does not panic on a closed pipe.
fn print(text: &str) -> Result<ExitStatus> {
    use std::io::Write;
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(ExitStatus::Incomplete),
        written => Ok(written.map(|()| ExitStatus::Green)?),
    }
}
