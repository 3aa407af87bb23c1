//! A golden file of outcomes, against which only changes are red.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result, anyhow, bail};

use super::Judgement;
use crate::backend::Extent;
use crate::outcome::{Outcome, Verdict};
use crate::util::text::{lines, printable};

const HEADER: &str = "# tflite-op-runner baseline, format ";
const FORMAT_VERSION: &str = "1";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    /// What it was made with, to warn when that differs.
    pub runtime: String,
    pub device: String,
    entries: BTreeMap<(String, String), BaselineEntry>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BaselineEntry {
    pub outcome: Outcome,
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
    let written =
        |text: &str| if text.trim().is_empty() { "-".into() } else { printable(text.trim()).into_owned() };
    (written(suite), written(name))
}

impl Baseline {
    pub fn parse(text: &str) -> Result<Self> {
        let mut lines = lines(text).map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        match lines.next().and_then(|(line, _)| line.strip_prefix(HEADER)) {
            Some(FORMAT_VERSION) => {}
            Some(other) => bail!("this runner reads format {FORMAT_VERSION}, not {other}; use a newer one"),
            None => bail!(
                "it does not start with \"{HEADER}{FORMAT_VERSION}\", so it is not a baseline; --update_baseline writes one"
            ),
        }
        let mut baseline = Self::default();
        for (line, number) in lines {
            if let Some(runtime) = line.strip_prefix("# runtime:") {
                baseline.runtime = runtime.trim().into();
            } else if let Some(device) = line.strip_prefix("# device:") {
                baseline.device = device.trim().into();
            } else if !line.starts_with('#') {
                baseline.parse_entry(line).with_context(|| format!("line {number}"))?;
            }
        }
        Ok(baseline)
    }

    fn parse_entry(&mut self, line: &str) -> Result<()> {
        let fields: Vec<&str> = line.split('\t').map(str::trim).collect();
        let (&[outcome, suite, name] | &[outcome, suite, name, _]) = &fields[..] else {
            bail!("expected an outcome, a suite and a case, with tabs between them");
        };
        let outcome = *Outcome::ALL
            .iter()
            .find(|known| known.as_str() == outcome)
            .ok_or_else(|| anyhow!("\"{outcome}\" is not an outcome"))?;
        let extent = |word: &&str| {
            let known =
                Extent::ALL.iter().find(|extent| word.strip_prefix("delegated=") == Some(extent.as_str()));
            known.copied().ok_or_else(|| anyhow!("\"{word}\" is not delegated=full, partial or none"))
        };
        let entry = BaselineEntry { outcome, delegation: fields.get(3).map(extent).transpose()? };
        if self.entries.insert(key(suite, name), entry).is_some_and(|earlier| earlier != entry) {
            bail!("{name} is listed twice, with different outcomes; keep one line");
        }
        Ok(())
    }

    pub fn to_text(&self) -> String {
        let (runtime, device) = (printable(&self.runtime), printable(&self.device));
        let mut text = format!("{HEADER}{FORMAT_VERSION}\n# runtime: {runtime}\n# device: {device}\n");
        for ((suite, name), entry) in &self.entries {
            let delegation =
                entry.delegation.map(|extent| format!("\tdelegated={extent}")).unwrap_or_default();
            let _ = writeln!(text, "{}\t{suite}\t{name}{delegation}", entry.outcome);
        }
        text
    }

    pub fn get(&self, suite: &str, name: &str) -> Option<BaselineEntry> {
        self.entries.get(&key(suite, name)).copied()
    }

    pub fn set(&mut self, suite: &str, name: &str, entry: BaselineEntry) {
        self.entries.insert(key(suite, name), entry);
    }

    /// The entries that `run` lacks, although it has others of their suites.
    pub fn dropped_by(&self, run: &Self) -> Vec<(String, String)> {
        let has_suite = |suite: &String| {
            run.entries.range((suite.clone(), String::new())..).next().is_some_and(|(key, _)| key.0 == *suite)
        };
        self.entries
            .keys()
            .filter(|key| !run.entries.contains_key(key) && has_suite(&key.0))
            .cloned()
            .collect()
    }

    /// Takes over a run's entries. After a run of whole suites, cases that they no longer have are dropped.
    pub fn absorb(&mut self, run: &Self, whole_suites: bool) {
        if whole_suites {
            self.dropped_by(run).iter().for_each(|key| _ = self.entries.remove(key));
        }
        self.entries.extend(run.entries.clone());
        (self.runtime, self.device) = (run.runtime.clone(), run.device.clone());
    }
}

impl BaselinePolicy {
    /// Revises the judgement that known bugs gave, and says what changed since the baseline.
    /// `excusable` is false for an invalid case and for an unmet requirement of delegation.
    pub fn revise(
        &self,
        judgement: Judgement,
        now: BaselineEntry,
        before: Option<BaselineEntry>,
        excusable: bool,
    ) -> (Judgement, Option<String>) {
        let before = if self.update { Some(now) } else { before };
        let is_untouchable =
            !excusable || now.outcome == Outcome::Skipped || judgement.verdict == Verdict::Flaky;
        let verdict =
            |verdict: Verdict| Judgement { could_not_fail: judgement.could_not_fail, ..verdict.into() };
        let Some(before) = before.filter(|before| before.outcome != Outcome::Skipped && !is_untouchable)
        else {
            let is_new_failure = !is_untouchable && judgement.verdict == Verdict::Failed;
            return (
                judgement,
                is_new_failure.then(|| "new failure: the baseline does not have this case".into()),
            );
        };
        let (was, is) = (before.outcome, now.outcome);
        let extent = |entry: BaselineEntry| entry.delegation.unwrap_or(Extent::None);
        if matches!(is, Outcome::Pass | Outcome::Mismatch) && extent(now) < extent(before) {
            let change =
                format!("left its delegate: {} in the baseline, {} now", extent(before), extent(now));
            return (Verdict::Failed.into(), Some(change));
        }
        match (was == is, is, judgement.verdict) {
            (true, Outcome::Pass, _) => (verdict(Verdict::Ok), None),
            (true, _, Verdict::Failed) => (verdict(Verdict::KnownBug), None),
            (true, ..) => (judgement, None),
            (false, Outcome::Pass, _) => {
                // A case that is listed as "may fail" is allowed to come and go.
                let is_red = !self.only_regressions && !judgement.could_not_fail;
                (
                    verdict(if is_red { Verdict::UnexpectedPass } else { Verdict::Ok }),
                    Some(format!("fixed: {was} in the baseline")),
                )
            }
            (false, _, listed) => {
                let kind = if was == Outcome::Pass { "new failure" } else { "different failure" };
                let revised = if listed == Verdict::KnownBug { judgement } else { Verdict::Failed.into() };
                (revised, Some(format!("{kind}: {was} in the baseline")))
            }
        }
    }
}
