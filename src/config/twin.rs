//! The `--baseline_` twin of every flag of a [`Side`].

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::flags::{grammar, parse};
use super::{Flag, Side, flags_of};

const PREFIX: &str = "baseline_";

/// The side that `diff` compares with, as the `--baseline_` flags give it.
#[derive(Clone)]
pub struct ReferenceSide(Side);

impl ReferenceSide {
    /// It shares the runtime of the side under test unless it names its own. It never shares a delegate.
    pub fn beside(&self, tested: &Side) -> Side {
        let Side { runtime, adapter, .. } =
            if self.0.names_library() { self.0.clone() } else { tested.library_alone() };
        Side { runtime, adapter, ..self.0.clone() }
    }

    pub fn flags(&self) -> Vec<Flag> {
        let twin = |flag: Flag| Flag { name: flag.name.map(|name| format!("{PREFIX}{name}")), ..flag };
        flags_of(&self.0).into_iter().map(twin).collect()
    }
}

impl Args for ReferenceSide {
    fn augment_args(command: Command) -> Command {
        let twin = |flag: &clap::Arg| {
            let name = flag.get_long().unwrap_or_default();
            let default = match name {
                "runtime" => " [default: the one under test]",
                "kernels" => {
                    " [default: reference, or exact if the library has none; builtin beside a --baseline_ flag other than --baseline_runtime]"
                }
                _ => "",
            };
            flag.clone()
                .id(format!("{PREFIX}{name}"))
                .long(format!("{PREFIX}{name}"))
                .help(format!("As --{name}{default}"))
                .help_heading("The reference side")
                .hide_short_help(default.is_empty())
        };
        command.args(grammar::<Side>().get_arguments().map(twin))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ReferenceSide {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = Vec::new();
        for name in grammar::<Side>().get_arguments().filter_map(clap::Arg::get_long) {
            let twin = format!("{PREFIX}{name}");
            if matches.value_source(&twin) == Some(ValueSource::CommandLine) {
                let word = |value| OsString::from_iter([format!("--{name}=").as_ref(), value]);
                words.extend(matches.get_raw(&twin).into_iter().flatten().map(word));
            }
        }
        parse(words).map(Self)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|side| *self = side)
    }
}
