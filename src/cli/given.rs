//! The flags as the user gave them, for rerun lines, for resuming, and for passing on to devices.

use std::collections::BTreeMap;
use std::path::Path;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command, ValueHint};

use super::flags::heading;
use crate::run::Rerun;

pub struct Given {
    /// The program as it was called, then its subcommands.
    pub command: Vec<String>,
    pub flags: Vec<GivenFlag>,
}

/// One value of a flag or of a positional argument, from the command line or a variable.
#[derive(Clone, Debug)]
pub struct GivenFlag {
    /// `None` for a positional argument.
    pub name: Option<String>,
    pub value: String,
    /// Its group in `--help`; see [`heading`].
    pub heading: String,
    pub is_path: bool,
}

impl GivenFlag {
    /// As one argument.
    pub fn word(&self) -> String {
        self.name.as_ref().map_or_else(|| self.value.clone(), |name| format!("--{name}={}", self.value))
    }

    /// Whether a case's result can depend on it.
    fn shapes_results(&self) -> bool {
        const ONLY_SPEED: [&str; 2] = ["jobs", "offline"];
        let is_bookkeeping =
            [heading::CASES, heading::SELECTION, heading::OUTPUT].contains(&self.heading.as_str());
        self.name.as_deref().is_some_and(|name| !is_bookkeeping && !ONLY_SPEED.contains(&name))
    }
}

impl Given {
    pub fn new<'a>(mut definition: &'a Command, mut matches: &'a ArgMatches) -> Self {
        let program =
            std::env::args_os().next().map_or("runner".into(), |path| path.to_string_lossy().into_owned());
        let mut given = Self { command: vec![program], flags: Vec::new() };
        loop {
            for argument in definition.get_arguments() {
                let id = argument.get_id().as_str();
                if !matches!(matches.try_contains_id(id), Ok(true))
                    || matches.value_source(id) == Some(ValueSource::DefaultValue)
                {
                    continue;
                }
                given.flags.extend(matches.get_raw(id).into_iter().flatten().map(|value| GivenFlag {
                    name: argument.get_long().map(String::from),
                    value: value.to_string_lossy().into_owned(),
                    heading: argument.get_help_heading().unwrap_or_default().into(),
                    is_path: matches!(
                        argument.get_value_hint(),
                        ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath
                    ),
                }));
            }
            let Some((name, inner)) = matches.subcommand() else { return given };
            let Some(subcommand) = definition.find_subcommand(name) else { return given };
            given.command.push(name.into());
            (definition, matches) = (subcommand, inner);
        }
    }

    pub fn rerun(&self) -> Rerun {
        let names_cases =
            |flag: &&GivenFlag| flag.is_path && (flag.name.is_none() || flag.heading == heading::CASES);
        // A rerun must not write what the run wrote, nor be refused for leaving the other cases out.
        let is_kept =
            |flag: &&GivenFlag| flag.shapes_results() && flag.name.as_deref() != Some("update_baseline");
        let updates = self.flags.iter().any(|flag| flag.name.as_deref() == Some("update_baseline"));
        let is_stale = |flag: &&GivenFlag| updates && flag.name.as_deref() == Some("baseline");
        Rerun {
            command: self.command.clone(),
            paths: self.flags.iter().filter(names_cases).map(|flag| flag.value.clone()).collect(),
            flags: self
                .flags
                .iter()
                .filter(is_kept)
                .filter(|flag| !is_stale(flag))
                .map(GivenFlag::word)
                .collect(),
        }
    }

    /// What a resumed run must have in common with the first try. Known-bug files count by their content.
    pub fn settings(&self) -> BTreeMap<String, String> {
        let mut settings: BTreeMap<String, String> = BTreeMap::new();
        for flag in self.flags.iter().filter(|flag| flag.shapes_results()) {
            let name = flag.name.clone().unwrap_or_default();
            let content = (name == "known_bugs")
                .then(|| crate::util::text::read(Path::new(&flag.value)).ok())
                .flatten();
            let value = content.map_or(flag.value.clone(), |text| {
                format!("{} ({:08x})", flag.value, crc32fast::hash(text.as_bytes()))
            });
            settings.entry(name).and_modify(|values| *values += &format!(", {value}")).or_insert(value);
        }
        settings
    }
}
