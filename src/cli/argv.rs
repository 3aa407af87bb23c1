//! The command line before it is parsed.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{BoolishValueParser, TypedValueParser};

use crate::config::{Flag, FlagValue, clear_old_verdicts};
use crate::util::text;

const FLAGFILE: &str = "--gtest_flagfile";
/// How the names of GoogleTest's variables begin, and of those that Bazel sets for it.
const GOOGLETEST_VARIABLES: [&str; 6] = [
    "GTEST_",
    "TESTBRIDGE_",
    "TEST_TOTAL_SHARDS",
    "TEST_SHARD_",
    "TEST_PREMATURE_EXIT_FILE",
    "XML_OUTPUT_FILE",
];

#[derive(Clone, Default)]
pub struct Arguments {
    /// With flag files read in, and dashes in flag names made underscores. The first is the program.
    pub words: Vec<OsString>,
    pub flag_files: Vec<Flag>,
}

impl Arguments {
    pub fn read(given: impl Iterator<Item = OsString>) -> Result<Self> {
        let given = Self { words: given.collect(), flag_files: Vec::new() };
        given.expand().inspect_err(|_| given.clear_old_results())
    }

    fn expand(&self) -> Result<Self> {
        let mut given = self.words.iter().cloned();
        let mut all = Self { words: given.next().into_iter().collect(), flag_files: Vec::new() };
        let mut from_variable = std::env::var_os("GTEST_FLAGFILE").filter(|path| !path.is_empty());
        while let Some(word) = given.next() {
            // The variable's flags come after any subcommand, and before the flags that outrank them.
            if let Some(path) = from_variable.take_if(|_| word.as_encoded_bytes().starts_with(b"--")) {
                all.read_flagfile(path.into())?;
            }
            if word == "--" {
                all.words.extend([word].into_iter().chain(given));
                break;
            }
            let word = respell(word);
            match word.to_str().and_then(|flag| flag.strip_prefix(FLAGFILE)) {
                Some("") => {
                    all.read_flagfile(given.next().context("--gtest_flagfile needs a file")?.into())?
                }
                Some(rest) if rest.starts_with('=') => all.read_flagfile(rest[1..].into())?,
                _ => all.words.push(word),
            }
        }
        from_variable.map(|path| all.read_flagfile(path.into())).transpose()?;
        Ok(all)
    }

    /// A flag file has one flag on each line.
    fn read_flagfile(&mut self, path: PathBuf) -> Result<()> {
        let text = text::read(&path)?;
        let lines =
            text::lines(&text).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let flags: Vec<OsString> = lines.map(|line| respell(line.into())).collect();
        let is_nested = flags.iter().any(|flag| flag.as_encoded_bytes().starts_with(FLAGFILE.as_bytes()));
        ensure!(!is_nested, "{} names another flag file; put all the flags in one", path.display());
        self.words.extend(flags);
        self.flag_files.push(Flag { name: None, value: FlagValue::Input(path.into()) });
        Ok(())
    }

    pub fn program(&self) -> String {
        self.words.first().map_or("runner".into(), |path| path.display().to_string())
    }

    /// Whether a flag or a variable shows that the caller takes this for a GoogleTest binary.
    pub fn speak_googletest(&self) -> bool {
        let begins = |word: &OsString, start: &str| word.as_encoded_bytes().starts_with(start.as_bytes());
        let is_known = |name: &OsString| GOOGLETEST_VARIABLES.iter().any(|start| begins(name, start));
        !self.flag_files.is_empty()
            || self.words.iter().any(|word| begins(word, "--gtest_"))
            || std::env::vars_os().any(|(name, value)| is_known(&name) && !value.is_empty())
    }

    /// Replaces the path `from` wherever it is a whole word, or a flag's whole value.
    pub fn replace(mut self, from: &str, to: &str) -> Self {
        for word in &mut self.words {
            let before = word.to_str().and_then(|word| word.strip_suffix(from));
            if let Some(flag) =
                before.filter(|flag| flag.is_empty() || (flag.starts_with("--") && flag.ends_with('=')))
            {
                *word = format!("{flag}{to}").into();
            }
        }
        self
    }

    /// Empties the results files of a command line that cannot be parsed, so that an earlier run's results
    /// are not taken for this one's.
    pub fn clear_old_results(&self) {
        let words = Vec::from_iter(self.words.iter().map(|word| word.to_string_lossy()));
        let is_named = |name: &str| {
            let mut flags = words.iter().map(|word| word.split_once('=').unwrap_or((word, "")));
            flags.any(|(flag, value)| flag == name && !turns_off(value))
        };
        // These commands read results files, and a refused `--resume` must leave its file as it was.
        if ["merge", "report", "coverage", "--resume"].into_iter().any(is_named) {
            return;
        }
        for (word, next) in
            words.iter().zip(self.words.iter().skip(1).map(OsString::as_os_str).chain([OsStr::new("")]))
        {
            let path = ["--results=", "--gtest_output=xml:"]
                .iter()
                .find_map(|flag| word.strip_prefix(flag))
                .map(Path::new);
            path.or((word == "--results").then_some(next.as_ref())).into_iter().for_each(clear_old_verdicts);
        }
    }
}

fn turns_off(value: &str) -> bool {
    BoolishValueParser::new()
        .parse_ref(&clap::Command::default(), None, value.as_ref())
        .is_ok_and(|is_on| !is_on)
}

fn respell(word: OsString) -> OsString {
    let Some(flag) = word.to_str().and_then(|text| text.strip_prefix("--")) else { return word };
    let (name, value) = flag.split_at(flag.find('=').unwrap_or(flag.len()));
    format!("--{}{value}", name.replace('-', "_")).into()
}

/// After `adb` or `ssh`, flags may stand on either side of a subcommand. Moving the subcommand to the front
/// lets one parser see them all.
pub fn subcommands_first(words: &[OsString], grammar: &clap::Command) -> Vec<OsString> {
    let mut words = words.to_vec();
    let remote = words
        .get(1)
        .filter(|word| *word == "adb" || *word == "ssh")
        .and_then(|word| grammar.find_subcommand(word));
    let Some(remote) = remote else { return words };
    let takes_next_word = |word: &str| {
        let is_named = |flag: &&clap::Arg| match word.strip_prefix("--") {
            Some(long) => flag.get_long() == Some(long),
            None => flag.get_short().is_some_and(|short| word == format!("-{short}")),
        };
        remote.get_arguments().find(is_named).is_some_and(|flag| !flag.is_require_equals_set())
    };
    let (mut command, mut front, mut next) = (remote, 2, 2);
    while let Some(word) = words.get(next).and_then(|word| word.to_str()).filter(|word| *word != "--") {
        if let Some(subcommand) = command.find_subcommand(word) {
            words[front..=next].rotate_right(1);
            (command, front, next) = (subcommand, front + 1, next + 1);
        } else if word.starts_with('-') {
            next += 1 + usize::from(takes_next_word(word));
        } else {
            break;
        }
    }
    words
}
