//! The `runner` binary: turns a command line into a configuration, and carries it out.

pub(crate) mod argv;
mod command;
mod coverage;
mod devices;
mod doctor;
mod help;
pub(crate) mod logging;
mod results;
mod run;
mod runtime;
#[cfg(test)]
mod tests;
mod tool;

use std::borrow::Cow;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::argv::Arguments;
use self::command::{LocalCommand, RunWith, Task};
use self::devices::OnDevices;
use crate::config::{AdbConfig, InputConfig, RunConfig, SshConfig};
use crate::outcome::ExitStatus;
use crate::util::text::printable;

#[derive(Parser)]
#[command(name = "runner", version, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(arg_required_else_help = true, disable_help_subcommand = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: RunWith<InputConfig>,
}

#[derive(Subcommand)]
enum Command {
    /// Run cases, or any other command, on Android devices
    Adb(Box<OnDevices<AdbConfig>>),
    /// Do the same on Linux boards, through your own ssh
    Ssh(Box<OnDevices<SshConfig>>),
    #[command(flatten)]
    Local(LocalCommand),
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
    #[cfg(not(target_os = "ios"))]
    if std::env::args_os().skip(1).eq([crate::worker::WORKER_COMMAND]) {
        return crate::worker::work_for_parent(|words| read_config(words)?.open_suites())
            .map(|()| ExitStatus::NotStarted);
    }
    let arguments = Arguments::read(std::env::args_os())?;
    let cli = parse(&arguments).unwrap_or_else(|usage| {
        if usage.use_stderr() {
            arguments.clear_old_results();
        }
        with_printable_words(usage).exit()
    });
    match cli.command {
        None => Task::new(None, cli.run).execute(&arguments),
        Some(Command::Local(command)) => Task::new(Some(command), cli.run).execute(&arguments),
        Some(Command::Adb(_) | Command::Ssh(_)) => devices::execute(cli, &arguments),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut grammar(), "runner", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}

/// clap quotes what the user typed as it is.
fn with_printable_words(mut usage: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if let Some(ContextValue::String(word)) = usage.get(kind)
            && let Cow::Owned(shown) = printable(word)
        {
            usage.insert(kind, ContextValue::String(shown));
            // Its tips quote the word again.
            usage.remove(ContextKind::Suggested);
        }
    }
    usage
}

fn grammar() -> clap::Command {
    help::described(Cli::command())
}

fn parse(arguments: &Arguments) -> Result<Cli, clap::Error> {
    let grammar = without_empty_variables(grammar());
    let words = argv::subcommands_first(&arguments.words, &grammar);
    Cli::from_arg_matches(&grammar.try_get_matches_from(words)?)
}

/// The configuration of a local run, from the words after the program's name.
#[cfg_attr(target_os = "ios", allow(dead_code, reason = "iOS has no workers"))]
fn read_config(words: Vec<OsString>) -> Result<RunConfig> {
    let cli = parse(&Arguments { words: [vec!["runner".into()], words].concat(), flag_files: Vec::new() })?;
    let command = match cli.command {
        Some(Command::Local(command)) => Some(command),
        Some(_) => bail!("it is not a local command"),
        None => None,
    };
    Task::new(command, cli.run).config().cloned().context("it runs no cases")
}

#[cfg(test)]
pub fn config_of(words: impl IntoIterator<Item = impl Into<OsString>>) -> RunConfig {
    read_config(words.into_iter().map(Into::into).collect()).unwrap()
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
