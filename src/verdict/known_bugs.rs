//! Known-bug files.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::{Regex, RegexSet, RegexSetBuilder};
use serde::{Deserialize, Serialize};
use toml::de::DeTable;

use super::condition::{Condition, Environment};
use crate::compare::Rule;
use crate::outcome::Outcome;
use crate::util::text::{self, did_you_mean};

const FORMAT_VERSION: i64 = 1;
/// What an entry with no `expect` and no tolerance expects: upstream's "must fail".
const FAILING: [Outcome; 3] = [Outcome::Mismatch, Outcome::Error, Outcome::Unsupported];
const KEYS: [&str; 10] = [
    "id",
    "cases",
    "expect",
    "when",
    "always_ignore",
    "stray_memory",
    "message",
    "rtol",
    "atol",
    "quantized_steps",
];

/// Entries in the order in which they are tried.
#[derive(Clone, Debug, Default)]
pub struct KnownBugs {
    entries: Vec<Bug>,
    /// The `cases` of all the entries, so that one pass over a name finds every match.
    all_cases: OnceLock<RegexSet>,
}

impl FromIterator<Bug> for KnownBugs {
    fn from_iter<I: IntoIterator<Item = Bug>>(entries: I) -> Self {
        Self { entries: entries.into_iter().collect(), all_cases: OnceLock::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Bug {
    pub id: String,
    cases: Regex,
    pub(super) expect: Vec<Outcome>,
    when: Vec<Condition>,
    pub(super) always_ignore: bool,
    message: Option<Regex>,
    pub(super) is_builtin: bool,
    /// The fault reads memory that is not its own, so one case may end differently from run to run.
    pub stray_memory: bool,
    pub loosening: Option<Loosening>,
}

/// The tolerances that an entry gives its cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loosening {
    /// The entry's id.
    pub bug: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rtol: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub atol: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantized_steps: Option<f64>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    bug: Vec<toml::Spanned<Entry>>,
}

#[derive(Default, Deserialize)]
struct Entry {
    id: String,
    cases: String,
    expect: Option<OneOrMany>,
    #[serde(default)]
    when: BTreeMap<String, OneOrMany>,
    #[serde(default)]
    always_ignore: bool,
    #[serde(default)]
    stray_memory: bool,
    message: Option<String>,
    rtol: Option<f64>,
    atol: Option<f64>,
    quantized_steps: Option<f64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string or a list of strings")]
enum OneOrMany {
    One(String),
    Several(Vec<String>),
}

impl From<OneOrMany> for Vec<String> {
    fn from(words: OneOrMany) -> Self {
        match words {
            OneOrMany::One(word) => vec![word],
            OneOrMany::Several(words) => words,
        }
    }
}

impl KnownBugs {
    /// The entries for generated cases are many, so a run without such cases does not compile and search them.
    pub fn builtin(has_generated_cases: bool) -> Result<Self> {
        let read = |source| Self::parse(source).context("in the built-in known bugs");
        let mut bugs = read(include_str!("builtin/stored.toml"))?;
        if has_generated_cases {
            bugs.extend(read(include_str!("builtin/conformance.toml"))?);
        }
        bugs.entries.iter_mut().for_each(|bug| bug.is_builtin = true);
        Ok(bugs)
    }

    /// One entry, for the cases that match `cases` and must fail.
    pub fn failing(id: String, cases: String) -> Result<Self> {
        Ok(Self::from_iter([Bug::new(Entry { id, cases, ..Entry::default() })?]))
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path)?).with_context(|| path.display().to_string())
    }

    pub fn parse(source: &str) -> Result<Self> {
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
        check_keys(table, &["version", "bug"])?;
        let entries = table.get("bug").and_then(|bugs| bugs.get_ref().as_array()).into_iter().flatten();
        for (number, entry) in entries.filter_map(|entry| entry.get_ref().as_table()).enumerate() {
            check_keys(entry, &KEYS).with_context(|| format!("entry {}", number + 1))?;
        }
        let file = File::deserialize(toml::Deserializer::from(document)).map_err(|mut error| {
            error.set_input(Some(source));
            error
        });
        let bugs = file?.bug.into_iter().map(|entry| {
            let at = entry.span().start;
            Bug::new(entry.into_inner()).with_context(|| format!("the entry at line {}", line(at)))
        });
        bugs.collect()
    }

    /// Adds entries that are tried after the present ones.
    pub fn extend(&mut self, later: Self) {
        *self = self.entries.drain(..).chain(later.entries).collect();
    }

    /// The entries whose `when` holds.
    pub fn under(&self, environment: &Environment) -> Self {
        self.entries.iter().filter(|bug| bug.holds(environment)).cloned().collect()
    }

    /// The entries for a failure that is the delegate's own. A built-in one must name that delegate.
    pub fn of_delegate(&self, environment: &Environment) -> Self {
        let cpu = environment.without_delegate();
        let applies = |bug: &&Bug| bug.holds(environment) && !(bug.is_builtin && bug.holds(&cpu));
        self.entries.iter().filter(applies).cloned().collect()
    }

    /// The entries for what the CPU kernels did, in a run with a delegate.
    pub fn of_cpu_beside_delegate(&self, environment: &Environment) -> Self {
        let cpu = environment.without_delegate();
        // A user's entry for the delegate may be about the very fact that it declines.
        let applies =
            |bug: &&Bug| (bug.holds(&cpu) && !bug.skips()) || (bug.holds(environment) && !bug.is_builtin);
        self.entries.iter().filter(applies).cloned().collect()
    }

    /// The built-in entries that would apply with another version of the library.
    pub fn of_other_versions(&self, environment: &Environment) -> Self {
        let holds_for = |bug: &Bug, own: &Environment| {
            !bug.holds(own)
                && bug.when.iter().all(|condition| condition.is_about_version() || condition.holds(own))
        };
        let cpu = environment.without_delegate();
        let applies = |bug: &&Bug| bug.is_builtin && (holds_for(bug, environment) || holds_for(bug, &cpu));
        self.entries.iter().filter(applies).cloned().collect()
    }

    /// Whether any entry skips a case or changes its tolerance.
    pub fn any_acts_before_running(&self) -> bool {
        self.entries.iter().any(|bug| bug.skips() || bug.loosening.is_some())
    }

    /// The first entry for a case. With a failure's text, entries that ask for other words are passed over.
    pub fn find(&self, case_name: &str, failure: Option<&str>) -> Option<&Bug> {
        let fits =
            |bug: &&Bug| bug.message.as_ref().zip(failure).is_none_or(|(words, text)| words.is_match(text));
        self.listing(case_name).find(fits)
    }

    /// Whether an entry says that the case may end differently from run to run.
    pub fn may_vary(&self, case_name: &str) -> bool {
        self.listing(case_name).any(|bug| bug.stray_memory)
    }

    pub fn may_crash(&self, case_name: &str) -> bool {
        self.listing(case_name).any(|bug| bug.causes(Outcome::Crash))
    }

    fn listing(&self, case_name: &str) -> impl Iterator<Item = &Bug> {
        let all_cases = self.all_cases.get_or_init(|| {
            let mut builder = RegexSetBuilder::new(self.entries.iter().map(|bug| bug.cases.as_str()));
            builder.size_limit(usize::MAX).build().expect("each pattern has compiled by itself")
        });
        all_cases.matches(&format!("/{case_name}")).into_iter().map(|at| &self.entries[at])
    }
}

fn check_keys(table: &DeTable, known: &[&str]) -> Result<()> {
    match table.keys().map(|key| &**key.get_ref()).find(|key| !known.contains(key)) {
        Some(key) => bail!(
            "unknown key \"{key}\" (the keys are {}){}",
            known.join(", "),
            did_you_mean(key, known.iter().copied())
        ),
        None => Ok(()),
    }
}

pub(super) fn outcome_named(word: &str) -> Result<Outcome> {
    let words = || Outcome::ALL.iter().map(|outcome| outcome.as_str());
    let outcome = Outcome::ALL.iter().find(|outcome| outcome.as_str() == word);
    outcome.copied().ok_or_else(|| anyhow!("\"{word}\" is not an outcome{}", did_you_mean(word, words())))
}

impl Bug {
    fn holds(&self, environment: &Environment) -> bool {
        self.when.iter().all(|condition| condition.holds(environment))
    }

    pub fn causes(&self, outcome: Outcome) -> bool {
        self.expect.contains(&outcome)
    }
    fn new(entry: Entry) -> Result<Self> {
        let Entry {
            id,
            cases,
            expect,
            when,
            always_ignore,
            stray_memory,
            message,
            rtol,
            atol,
            quantized_steps,
        } = entry;
        ensure!(!id.trim().is_empty(), "`id` is empty; give a ticket or a reason");
        ensure!(!cases.is_empty(), "`cases` is empty, which would match every case; write '.' to mean that");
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
        Ok(Self {
            loosening: (!tolerances.is_empty()).then(|| Loosening {
                bug: id.clone(),
                rtol,
                atol,
                quantized_steps,
            }),
            id,
            cases: Regex::new(&cases).context("`cases` is not a regex")?,
            expect,
            when: when
                .into_iter()
                .map(|(key, values)| Condition::new(key, values.into()))
                .collect::<Result<_>>()?,
            always_ignore,
            stray_memory,
            is_builtin: false,
            message: message.as_deref().map(Regex::new).transpose().context("`message` is not a regex")?,
        })
    }

    /// `rule` with this entry's tolerances in place of its own.
    pub fn loosen(&self, rule: Rule) -> Rule {
        let Some(Loosening { rtol, atol, quantized_steps, .. }) = self.loosening else { return rule };
        Rule {
            rtol: rtol.or(rule.rtol),
            atol: atol.or(rule.atol),
            quantized_steps: quantized_steps.or(rule.quantized_steps),
            ..rule
        }
    }

    pub fn skips(&self) -> bool {
        self.expect == [Outcome::Skipped]
    }
}
