//! Reads a file of known bugs, and refuses whatever could never match.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde::Deserialize;
use toml::de::DeTable;

use super::bug::{Bug, Loosening, outcome_named};
use super::case_pattern::CasePattern;
use super::condition::{Backends, Condition};
use super::failure_pattern::DifferencePattern;
use crate::outcome::Outcome;
use crate::util::OneOrMany;
use crate::util::text::did_you_mean;

const FORMAT_VERSION: i64 = 1;
/// What an entry with no `expect` and no tolerance expects: upstream's "must fail".
const FAILING: [Outcome; 3] = [Outcome::Mismatch, Outcome::Error, Outcome::Unsupported];
/// An entry may also have the keys of a [`CasePattern`].
const KEYS: [&str; 11] = [
    "id",
    "cases",
    "expect",
    "when",
    "message",
    "difference",
    "always_ignore",
    "stray_memory",
    "rtol",
    "atol",
    "quantized_steps",
];

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    bug: Vec<toml::Spanned<Entry>>,
}

#[derive(Default, Deserialize)]
struct Entry {
    id: String,
    cases: Option<String>,
    expect: Option<OneOrMany<String>>,
    #[serde(default)]
    when: BTreeMap<String, OneOrMany<String>>,
    message: Option<String>,
    difference: Option<toml::Table>,
    #[serde(default)]
    always_ignore: bool,
    #[serde(default)]
    stray_memory: bool,
    rtol: Option<f64>,
    atol: Option<f64>,
    quantized_steps: Option<f64>,
    #[serde(flatten)]
    pattern: toml::Table,
}

pub fn parse(source: &str, backends: Backends) -> Result<Vec<Bug>> {
    let line = |at: usize| source[..at].matches('\n').count() + 1;
    let document = DeTable::parse(source)?;
    let table = document.get_ref();
    if let Some(version) = table.get("version").and_then(|version| version.get_ref().as_integer()) {
        ensure!(
            i64::from_str_radix(version.as_str(), version.radix()) == Ok(FORMAT_VERSION),
            "this runner reads version {FORMAT_VERSION} of the format, not {version}; use a newer one"
        );
    }
    // Checked before serde does, which would complain of the key that is missing rather than the typo.
    check_keys(table, ["version", "bug"].into_iter(), "version and bug")?;
    let listed = format!("{}, op, last_axis, and the classes of generated cases", KEYS.join(", "));
    let entries = table.get("bug").and_then(|bugs| bugs.get_ref().as_array()).into_iter().flatten();
    for (number, entry) in entries.filter_map(|entry| entry.get_ref().as_table()).enumerate() {
        check_keys(entry, KEYS.into_iter().chain(CasePattern::keys()), &listed)
            .with_context(|| format!("entry {}", number + 1))?;
    }
    let file = File::deserialize(toml::Deserializer::from(document)).map_err(|mut error| {
        error.set_input(Some(source));
        error
    });
    let bugs = file?.bug.into_iter().map(|entry| {
        let at = entry.span().start;
        entry.into_inner().into_bug(backends).with_context(|| format!("the entry at line {}", line(at)))
    });
    bugs.collect()
}

/// The entry for cases that match the regex `cases` and must fail.
pub fn failing(id: String, cases: String) -> Result<Bug> {
    Entry { id, cases: Some(cases), ..Entry::default() }.into_bug(Backends::Any)
}

fn check_keys(table: &DeTable, known: impl Iterator<Item = &'static str>, listed: &str) -> Result<()> {
    let known = Vec::from_iter(known);
    match table.keys().map(|key| &**key.get_ref()).find(|key| !known.contains(key)) {
        Some(key) => bail!("unknown key \"{key}\" (the keys are {listed}){}", did_you_mean(key, known)),
        None => Ok(()),
    }
}

impl Entry {
    fn into_bug(self, backends: Backends) -> Result<Bug> {
        let Self { id, cases, expect, rtol, atol, quantized_steps, .. } = self;
        ensure!(!id.trim().is_empty(), "`id` is empty; give a ticket or a reason");
        ensure!(
            cases.is_some() || !self.pattern.is_empty(),
            "it does not say which cases it is about; give `op`, a class or `cases`"
        );
        ensure!(
            cases.as_deref() != Some(""),
            "`cases` is empty, which would match every case; write '.' to mean that"
        );
        let tolerances: Vec<f64> = [rtol, atol, quantized_steps].into_iter().flatten().collect();
        ensure!(
            tolerances.iter().all(|slack| slack.is_finite() && *slack >= 0.0),
            "a tolerance must be a number, zero or more"
        );
        let expect = match (expect, tolerances.is_empty()) {
            (Some(_), false) => bail!("it has both `expect` and a tolerance; keep one"),
            (Some(words), true) => {
                Vec::from(words).iter().map(|word| outcome_named(word)).collect::<Result<_>>()?
            }
            (None, false) => vec![Outcome::Pass],
            (None, true) => FAILING.to_vec(),
        };
        ensure!(!expect.is_empty(), "`expect` is empty; list the outcomes that the bug causes");
        ensure!(
            !expect.contains(&Outcome::Invalid),
            "nothing excuses an invalid case; mend the case instead"
        );
        ensure!(
            !expect.contains(&Outcome::Skipped) || expect.len() == 1,
            "\"skipped\" means \"do not run\", so it stands alone"
        );
        let condition =
            |(key, values): (String, OneOrMany<String>)| Condition::new(key, values.into(), backends);
        Ok(Bug {
            loosening: (!tolerances.is_empty()).then(|| Loosening {
                bug: id.clone(),
                rtol,
                atol,
                quantized_steps,
            }),
            id,
            cases: cases.as_deref().map(Regex::new).transpose().context("`cases` is not a regex")?,
            pattern: CasePattern::new(&self.pattern)?,
            when: self.when.into_iter().map(condition).collect::<Result<_>>()?,
            message: self
                .message
                .as_deref()
                .map(Regex::new)
                .transpose()
                .context("`message` is not a regex")?,
            difference: self.difference.as_ref().map(DifferencePattern::new).transpose()?,
            expect,
            always_ignore: self.always_ignore,
            is_builtin: false,
            stray_memory: self.stray_memory,
        })
    }
}
