//! How far the runs were compared with their baselines, so that "nothing changed" claims no more than that.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Joined, Row};
use crate::outcome::Verdict;
use crate::report::{BaselineUse, Part};
use crate::util::text::counted;

#[derive(Serialize)]
pub struct BaselineCheck {
    /// A sentence for each thing that was not compared.
    pub caveats: Vec<String>,
    /// What may be said if no case has changed.
    pub if_unchanged: &'static str,
}

/// A run, or the shards of one taken together.
struct Compared<'a> {
    file: &'a str,
    is_sharded: bool,
    results: usize,
    usage: BaselineUse,
}

impl Joined {
    /// `None` if no run had a baseline.
    pub fn baseline_check(&self) -> Option<BaselineCheck> {
        if !self.parts.iter().any(has_baseline) {
            return None;
        }
        let mut caveats = Vec::from_iter(self.parts.iter().filter_map(why_not_compared));
        caveats.extend(self.compared_runs().iter().flat_map(Compared::caveats));
        let unrecorded = self.rows.iter().filter(|row| self.is_beyond_its_baseline(row)).count();
        caveats.extend((unrecorded > 0).then(|| {
            let cases = counted(unrecorded, "case");
            format!("{cases} failed in a way that no baseline excuses, or passed only on a retry")
        }));

        let may_have_compared = |part: &Part| {
            has_baseline(part) && !is_update(part) && part.baseline.is_none_or(|usage| usage.compared > 0)
        };
        let if_unchanged = match (caveats.is_empty(), self.parts.iter().any(may_have_compared)) {
            (true, _) => "Nothing changed.",
            (false, true) => "No change was found in the cases that were compared.",
            (false, false) => "No case was compared.",
        };
        Some(BaselineCheck { caveats, if_unchanged })
    }

    /// Every shard sees the whole baseline, so only their sum says how much of it was covered.
    fn compared_runs(&self) -> Vec<Compared<'_>> {
        let mut results = vec![0; self.parts.len()];
        self.rows.iter().filter_map(|row| row.part).for_each(|part| results[part] += 1);
        let mut runs = Vec::new();
        let mut sharded = BTreeMap::<_, BTreeMap<usize, Compared>>::new();
        for (part, results) in self.parts.iter().zip(results) {
            let Some(usage) = part.baseline.filter(|usage| !usage.updated) else { continue };
            let Part { file, start, .. } = part;
            let compared = Compared { file, is_sharded: start.shard.is_some(), results, usage };
            let Some(shard) = start.shard else {
                runs.push(compared);
                continue;
            };
            let run = (&start.selection, start.runtime.to_string(), shard.total, usage.listed);
            let shards = sharded.entry(run).or_default();
            // Where several devices ran one shard, the one that compared the least counts.
            if shards.get(&shard.index).is_none_or(|other| usage.compared < other.usage.compared) {
                shards.insert(shard.index, compared);
            }
        }
        runs.extend(sharded.into_values().filter_map(|shards| shards.into_values().reduce(Compared::plus)));
        runs
    }

    /// A case that is invalid, flaky or short of a required delegate has no `change`, whatever it did before.
    fn is_beyond_its_baseline(&self, row: &Row) -> bool {
        let case = &row.ending;
        (case.is_red() || case.verdict == Verdict::Flaky)
            && case.change.is_none()
            && row.part.is_some_and(|part| has_baseline(&self.parts[part]))
    }
}

impl Compared<'_> {
    fn plus(mut self, shard: Self) -> Self {
        self.results += shard.results;
        self.usage.compared = self.usage.compared.saturating_add(shard.usage.compared);
        self
    }

    fn caveats(&self) -> Vec<String> {
        let BaselineUse { listed, compared, .. } = self.usage;
        let run =
            if self.is_sharded { format!("the run that {} is in", self.file) } else { self.file.into() };
        let mut caveats = Vec::new();
        if compared < listed {
            let (lacking, listed) = (listed - compared, counted(listed, "case"));
            caveats.push(format!("{run} has no result for {lacking} of the {listed} in its baseline"));
        }
        if compared < self.results {
            let unlisted = counted(self.results - compared, "case");
            caveats.push(format!("{run} has {unlisted} that its baseline does not list"));
        }
        caveats
    }
}

fn has_baseline(part: &Part) -> bool {
    part.baseline.is_some() || part.start.settings.contains_key("baseline")
}

/// Older results files, and those that were cut short, say this only in their settings.
fn is_update(part: &Part) -> bool {
    let by_settings = || part.start.settings.get("update_baseline").is_some_and(|value| value != "false");
    part.baseline.map_or_else(by_settings, |usage| usage.updated)
}

fn why_not_compared(part: &Part) -> Option<String> {
    let why = match part.baseline {
        _ if !has_baseline(part) => "names no baseline",
        _ if is_update(part) => "was run to rewrite its baseline, so it was not compared with it",
        None => "does not say how much of its baseline it covered",
        Some(_) => return None,
    };
    Some(format!("{} {why}", part.file))
}
