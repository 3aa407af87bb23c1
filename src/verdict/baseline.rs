//! A golden file of outcomes, against which only changes are red.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::{Context, Result, anyhow, bail};

use super::bug::outcome_named;
use crate::backend::Extent;
use crate::outcome::Outcome;
use crate::util::text::{lines, printable};
use crate::worker::Problem;

const HEADER: &str = "# tflite-op-runner baseline, format ";
const FORMAT_VERSION: &str = "1";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    /// What it was made with, to warn when that differs.
    pub runtime: String,
    pub device: String,
    /// The version of the generator that drew its generated cases, or nothing.
    pub generator: String,
    entries: BTreeMap<(String, String), BaselineEntry>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BaselineEntry {
    pub outcome: Outcome,
    /// The outcomes of the case's other problems.
    pub also: BTreeSet<Outcome>,
    pub delegation: Option<Extent>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BaselinePolicy {
    /// The run is being recorded, so it agrees with the baseline by definition.
    pub update: bool,
    /// Fixed cases are reported, and do not fail the run.
    pub only_regressions: bool,
}

/// Names are held as they are written: on one line, with no tab and no space that an editor might strip.
fn key(suite: &str, name: &str) -> (String, String) {
    let written = |text: &str| match unquoted(text) {
        text if text.is_empty() => "-".into(),
        text => printable(&text).into_owned(),
    };
    (written(suite), written(name))
}

/// A spreadsheet puts quotes around a cell that holds a comma, and doubles the quotes inside it.
fn unquoted(cell: &str) -> String {
    match cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if !inner.replace("\"\"", "").contains('"') => unquoted(&inner.replace("\"\"", "\"")),
        _ => cell.trim().into(),
    }
}

impl BaselineEntry {
    pub fn new(problems: &[Problem], delegation: Option<Extent>) -> Self {
        let outcome = Problem::outcome_of(problems);
        let also = problems.iter().map(|problem| problem.outcome).filter(|other| *other != outcome).collect();
        Self { outcome, also, delegation }
    }

    /// Such as `crash and mismatch`.
    pub fn outcomes_text(&self) -> String {
        Vec::from_iter([&self.outcome].into_iter().chain(&self.also).map(|outcome| outcome.as_str()))
            .join(" and ")
    }
}

impl Baseline {
    pub fn parse(text: &str) -> Result<Self> {
        let cells =
            |line: &str| Vec::from_iter(line.split('\t').map(unquoted).filter(|cell| !cell.is_empty()));
        let mut rows = lines(text).map(cells).zip(1..).filter(|(cells, _)| !cells.is_empty());
        let header = rows.next().map(|(cells, _)| cells.join(" ")).unwrap_or_default();
        match header.strip_prefix(HEADER) {
            Some(FORMAT_VERSION) => {}
            Some(other) if other.parse::<u32>().is_ok() => {
                bail!("this runner reads format {FORMAT_VERSION}, not {other}; use a newer one")
            }
            _ if header.contains("tflite-op-runner baseline") => {
                bail!("its first line has been changed, as saving it as CSV does; save it as text with tabs")
            }
            _ => bail!(
                "it does not start with \"{HEADER}{FORMAT_VERSION}\", so it is not a baseline; --update_baseline writes one"
            ),
        }
        let mut baseline = Self::default();
        for (cells, number) in rows {
            let line = &cells[0];
            if let Some(runtime) = line.strip_prefix("# runtime:") {
                baseline.runtime = runtime.trim().into();
            } else if let Some(device) = line.strip_prefix("# device:") {
                baseline.device = device.trim().into();
            } else if let Some(generator) = line.strip_prefix("# generator:") {
                baseline.generator = generator.trim().into();
            } else if !line.starts_with('#') {
                baseline.parse_entry(&cells).with_context(|| format!("line {number}"))?;
            }
        }
        Ok(baseline)
    }

    fn parse_entry(&mut self, cells: &[String]) -> Result<()> {
        let [outcome, suite, name, details @ ..] = cells else {
            bail!("expected an outcome, a suite and a case, with tabs between them");
        };
        let mut entry =
            BaselineEntry { outcome: outcome_named(outcome)?, also: BTreeSet::new(), delegation: None };
        for detail in details {
            if let Some(outcome) = detail.strip_prefix("also=") {
                entry.also.insert(outcome_named(outcome)?);
                continue;
            }
            let extent =
                Extent::ALL.iter().find(|extent| detail.strip_prefix("delegated=") == Some(extent.as_str()));
            entry.delegation =
                Some(*extent.ok_or_else(|| anyhow!("\"{detail}\" is not delegated=full, partial or none"))?);
        }
        if self.entries.insert(key(suite, name), entry.clone()).is_some_and(|earlier| earlier != entry) {
            bail!("{name} is listed twice, with different outcomes; keep one line");
        }
        Ok(())
    }

    pub fn to_text(&self) -> String {
        let (runtime, device) = (printable(&self.runtime), printable(&self.device));
        let mut text = format!("{HEADER}{FORMAT_VERSION}\n# runtime: {runtime}\n# device: {device}\n");
        if !self.generator.is_empty() {
            let _ = writeln!(text, "# generator: {}", printable(&self.generator));
        }
        for ((suite, name), entry) in &self.entries {
            let delegation =
                entry.delegation.map(|extent| format!("\tdelegated={extent}")).unwrap_or_default();
            let also: String = entry.also.iter().map(|outcome| format!("\talso={outcome}")).collect();
            let _ = writeln!(text, "{}\t{suite}\t{name}{delegation}{also}", entry.outcome);
        }
        text
    }

    pub fn get(&self, suite: &str, name: &str) -> Option<&BaselineEntry> {
        self.entries.get(&key(suite, name))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The suite and the name of each entry that is for none of `cases`.
    pub fn unmatched(&self, cases: impl Iterator<Item = (String, String)>) -> Vec<(String, String)> {
        let mut left: BTreeSet<&(String, String)> = self.entries.keys().collect();
        cases.for_each(|(suite, name)| _ = left.remove(&key(&suite, &name)));
        left.into_iter().cloned().collect()
    }

    pub fn set(&mut self, suite: &str, name: &str, entry: BaselineEntry) {
        self.entries.insert(key(suite, name), entry);
    }

    /// Drops the entries that are `gone`, and copies in a run's.
    pub fn absorb(&mut self, run: &Self, gone: &[(String, String)]) {
        gone.iter().for_each(|key| _ = self.entries.remove(key));
        self.entries.extend(run.entries.clone());
        if !run.generator.is_empty() {
            self.generator.clone_from(&run.generator);
        }
        (self.runtime, self.device) = (run.runtime.clone(), run.device.clone());
    }
}
