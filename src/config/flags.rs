//! Turns a part of a configuration back into the flags that would make it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use clap::{Args, Command};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::util::files::resolve_path;
use crate::util::text;

/// One value of a flag or of a positional argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    /// `None` for a positional argument.
    pub name: Option<String>,
    pub value: FlagValue,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FlagValue {
    Text(String),
    /// A file or folder that the command reads.
    Input(OsString),
    /// A file that the command writes.
    Output(OsString),
}

impl Flag {
    pub fn path(&self) -> Option<&Path> {
        match &self.value {
            FlagValue::Text(_) => None,
            FlagValue::Input(path) | FlagValue::Output(path) => Some(path.as_ref()),
        }
    }

    pub fn text(&self) -> String {
        match &self.value {
            FlagValue::Text(text) => text.clone(),
            FlagValue::Input(path) | FlagValue::Output(path) => path.display().to_string(),
        }
    }

    /// As one word of a command line.
    pub fn word(&self) -> String {
        self.word_with(&self.text())
    }

    /// The same, for a new process. It keeps a path that is not valid Unicode.
    pub fn argument(&self) -> OsString {
        let Some(path) = self.path() else { return self.word().into() };
        let mut argument = OsString::from(self.word_with(""));
        argument.push(path);
        argument
    }

    pub fn word_with(&self, value: &str) -> String {
        self.name.as_ref().map_or_else(|| value.into(), |name| format!("--{name}={value}"))
    }
}

pub(super) fn grammar<T: Args>() -> Command {
    // Variables such as GTEST_FILTER steer the binary, and not a library user's run.
    T::augment_args(Command::new("runner").no_binary_name(true).disable_help_flag(true))
        .mut_args(|flag| flag.env(None))
}

pub(super) fn parse<T: Args>(
    words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
) -> Result<T, clap::Error> {
    T::from_arg_matches(&grammar::<T>().try_get_matches_from(words)?)
}

/// A part with no flag given.
pub fn defaults<T: Args>() -> T {
    parse([""; 0]).expect("none of its flags is required")
}

/// A flag for each field that is not at its default. A field must serialize as text that its flag accepts.
pub fn flags_of<T: Args + Serialize>(part: &T) -> Vec<Flag> {
    let fields_of = |part: &T| serde_json::to_value(part).expect("every field has a text form");
    let mut grammar = grammar::<T>();
    let matches = grammar.try_get_matches_from_mut([""; 0]);
    let default = matches.and_then(|matches| T::from_arg_matches(&matches));
    let (fields, default_fields) = (fields_of(part), default.as_ref().map_or(Value::Null, fields_of));
    let mut flags = Vec::new();
    for argument in grammar.get_arguments() {
        let id = argument.get_id().as_str();
        let values = match &fields[id] {
            field if field.is_null() || *field == default_fields[id] => continue,
            Value::Array(values) => values.as_slice(),
            value => std::slice::from_ref(value),
        };
        let text = |value: &Value| match (value.as_str(), value.as_f64().filter(|_| value.is_f64())) {
            (Some(text), _) => FlagValue::Text(text.into()),
            // JSON would write 10 as 10.0.
            (_, Some(number)) => FlagValue::Text(number.to_string()),
            _ => FlagValue::Text(value.to_string()),
        };
        flags.extend(values.iter().map(|value| Flag {
            name: argument.get_long().map(String::from),
            value: FlagValue::deserialize(value).unwrap_or_else(|_| text(value)),
        }));
    }
    flags
}

/// The flags by name, as a results file records them. A known-bug file counts by its content too.
pub fn settings_of<'a>(flags: impl IntoIterator<Item = &'a Flag>) -> BTreeMap<String, String> {
    let mut settings: BTreeMap<String, String> = BTreeMap::new();
    for flag in flags {
        let (name, mut value) = (flag.name.clone().unwrap_or_default(), flag.text());
        if let Some(Ok(content)) =
            flag.path().filter(|_| name == "known_bugs").map(|path| text::read(&resolve_path(path)))
        {
            value += &format!(" ({:08x})", crc32fast::hash(content.as_bytes()));
        }
        settings.entry(name).and_modify(|values| *values += &format!(", {value}")).or_insert(value);
    }
    settings
}
