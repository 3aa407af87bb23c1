//! What made a run easier to pass than the defaults would, which a green verdict alone would hide.

use std::collections::BTreeMap;

use super::{Joined, Row};
use crate::outcome::Verdict;
use crate::util::text::counted;
use crate::verdict::Loosening;

impl Joined {
    /// For each column, its loosening flags and then the tolerances that known bugs gave its cases.
    pub fn loosened(&self) -> Vec<Vec<String>> {
        let mut by_bugs = BTreeMap::<_, usize>::new();
        for row in &self.rows {
            if let Some(words) = known_bugs_tolerances(row) {
                *by_bugs.entry((row.column, words)).or_default() += 1;
            }
        }
        let mut all = Vec::from_iter(self.columns.iter().map(|column| column.loosening_flags.clone()));
        for ((column, words), cases) in by_bugs {
            all[column].push(format!("{words} in {}", counted(cases, "case")));
        }
        all
    }

    /// Everything that made one case easier to pass.
    pub fn loosened_for(&self, row: &Row) -> Vec<String> {
        self.columns[row.column].loosening_flags.iter().cloned().chain(known_bugs_tolerances(row)).collect()
    }

    /// What allowed one case a larger error.
    pub fn wider_limits_for(&self, row: &Row) -> Vec<String> {
        self.columns[row.column].limit_flags.iter().cloned().chain(known_bugs_tolerances(row)).collect()
    }
}

/// Such as `known bug B-1 (rtol=0.1, atol=2)`.
fn known_bugs_tolerances(row: &Row) -> Option<String> {
    let Loosening { bug, rtol, atol, quantized_steps } =
        row.ending.loosened.as_ref().filter(|_| row.ending.verdict != Verdict::Skipped)?;
    let tolerances = [("rtol", rtol), ("atol", atol), ("quantized_steps", quantized_steps)];
    let given = tolerances.iter().filter_map(|(name, value)| Some(format!("{name}={}", value.as_ref()?)));
    Some(format!("known bug {bug} ({})", Vec::from_iter(given).join(", ")))
}
