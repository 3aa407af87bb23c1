//! The kinds of op in the user's models, and how each has fared on a device.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::on_device::{Evidence, gather};
use super::text::{ranges, table};
use crate::model::{Graph, OpKind};
use crate::outcome::ExitStatus;
use crate::report::CaseResult;
use crate::util::text::{counted, printable};

#[derive(Default)]
pub struct ModelOps {
    pub models: usize,
    kinds: BTreeMap<OpKind, Row>,
}

#[derive(Default, Serialize)]
struct Row {
    /// How many ops of this kind the models have.
    count: usize,
    /// `None` if no results were given.
    #[serde(flatten)]
    evidence: Option<Evidence>,
}

impl ModelOps {
    pub fn is_empty(&self) -> bool {
        self.models == 0
    }

    pub fn add(&mut self, graph: &Graph) {
        self.models += 1;
        graph
            .op_kinds()
            .into_iter()
            .for_each(|(kind, count)| self.kinds.entry(kind).or_default().count += count);
    }

    pub fn compare_with(&mut self, cases: &[&CaseResult]) -> Result<()> {
        let found = Vec::from_iter(gather(&self.kinds.keys().collect(), cases)?.into_values());
        self.kinds.values_mut().zip(found).for_each(|(row, evidence)| row.evidence = Some(evidence));
        Ok(())
    }

    fn count(&self, has: fn(&Evidence) -> bool) -> usize {
        self.kinds.values().filter_map(|row| row.evidence.as_ref()).filter(|own| has(own)).count()
    }

    pub fn status(&self) -> ExitStatus {
        match (self.count(Evidence::has_failed), self.count(|own| !own.was_tested())) {
            (0, 0) => ExitStatus::Green,
            (0, _) => ExitStatus::Incomplete,
            _ => ExitStatus::Red,
        }
    }

    pub fn to_text(&self) -> String {
        let has_results = self.count(|_| true) > 0;
        let mut rows = vec![
            ["op", "count", "version", "types", if has_results { "on the device" } else { "" }]
                .map(String::from),
        ];
        let mut details = BTreeSet::new();
        for (kind, Row { count, evidence }) in &self.kinds {
            let on_device = evidence.as_ref().map(evidence_text).unwrap_or_default();
            rows.push([
                printable(&kind.op).into(),
                count.to_string(),
                kind.version.to_string(),
                kind.types.clone(),
                on_device,
            ]);
            if let Some(own) = evidence {
                details.extend(own.example.iter().map(|name| format!("{kind} failed first in {name}")));
                details.extend(own.known_bugs.keys().map(|bug| format!("{kind} has a known bug: {bug}")));
            }
        }
        let ops = self.kinds.values().map(|row| row.count).sum();
        let mut summary = format!(
            "{}: {} of {}",
            counted(self.models, "model"),
            counted(ops, "op"),
            counted(self.kinds.len(), "kind")
        );
        if has_results {
            let (failed, untested) = (self.count(Evidence::has_failed), self.count(|own| !own.was_tested()));
            summary += &format!(
                "; {failed} failed, {untested} never tested, {} passed",
                self.kinds.len() - failed - untested
            );
        }
        let details = String::from_iter(details.iter().map(|line| format!("{}\n", printable(line))));
        format!("{}\n{details}{}{summary}\n", table(&rows), if details.is_empty() { "" } else { "\n" })
    }
}

fn evidence_text(own: &Evidence) -> String {
    let known: usize = own.known_bugs.values().sum();
    let cases = counted(own.passed + own.failed + own.failed_with_others + known, "case");
    match (own.failed, own.failed_with_others) {
        (0, 0) if own.passed > 0 && known > 0 => {
            format!("passed {} of {cases}; the rest are known bugs", own.passed)
        }
        (0, 0) if own.passed > 0 => format!("passed {cases}"),
        (0, 0) if known > 0 => "NEVER TESTED, but for cases with known bugs".into(),
        (0, 0) if own.other_versions.is_empty() => "NEVER TESTED".into(),
        (0, 0) => format!("NEVER TESTED in this version, only in {}", ranges(&own.other_versions)),
        (0, together) => format!("FAILED {together} of {cases}, only beside other ops of the model"),
        (alone, together) => format!("FAILED {} of {cases}", alone + together),
    }
}

impl Serialize for ModelOps {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<'a> {
            #[serde(flatten)]
            kind: &'a OpKind,
            #[serde(flatten)]
            row: &'a Row,
        }
        serializer.collect_seq(self.kinds.iter().map(|(kind, row)| Flat { kind, row }))
    }
}
