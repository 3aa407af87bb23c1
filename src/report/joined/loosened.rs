//! What made a run easier to pass than the defaults would, which a green verdict alone would hide.

use std::collections::BTreeMap;

use super::columns::JUDGING_SETTINGS;
use super::{Joined, Row};
use crate::backend::Precision;
use crate::outcome::Verdict;
use crate::report::RunStart;
use crate::util::text::counted;
use crate::verdict::Loosening;

/// Every flag of a run that may turn a red case green, such as `--bound_scale=1000`.
pub fn loosening_flags(start: &RunStart) -> Vec<String> {
    [limit_flags(start), flags_where(start, excuses_failures)].concat()
}

/// Those of the [`loosening_flags`] that allow a larger error.
pub fn limit_flags(start: &RunStart) -> Vec<String> {
    let mut flags = flags_where(start, widens_limits);
    let precision = &start.runtime.precision;
    flags.extend((precision == Precision::Fp16.as_str()).then(|| format!("--precision={precision}")));
    flags
}

fn flags_where(start: &RunStart, is_wanted: fn(&str, &str) -> bool) -> Vec<String> {
    let flag = |name: &&str| {
        let value = start.settings.get(*name).filter(|value| is_wanted(name, value))?;
        Some(if value == "true" { format!("--{name}") } else { format!("--{name}={value}") })
    };
    JUDGING_SETTINGS.iter().filter_map(flag).collect()
}

/// A limit that replaces a case's bounds counts unless it is zero, since the bounds may be narrower still.
fn widens_limits(name: &str, value: &str) -> bool {
    let exceeds = |harmless: f64| !value.parse().is_ok_and(|number: f64| number <= harmless);
    match name {
        "compare" => value != "strict",
        "bound_scale" => exceeds(1.0),
        "rtol" | "atol" | "quantized_steps" | "max_mean_error" => exceeds(0.0),
        "min_snr" | "min_cosine" => true,
        _ => false,
    }
}

/// Older results files also hold settings that are at their defaults, so the value matters.
fn excuses_failures(name: &str, value: &str) -> bool {
    match name {
        "retries" => value != "0",
        "fail_on" => value != "changes",
        "allow_flaky"
        | "ignore_unsupported"
        | "ignore_unsupported_nnapi"
        | "skip_undelegated"
        | "cpu_fallback"
        | "update_baseline" => value != "false",
        _ => false,
    }
}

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
fn known_bugs_tolerances(Row { case, .. }: &Row) -> Option<String> {
    let Loosening { bug, rtol, atol, quantized_steps } =
        case.loosened.as_ref().filter(|_| case.verdict != Verdict::Skipped)?;
    let tolerances = [("rtol", rtol), ("atol", atol), ("quantized_steps", quantized_steps)];
    let given = tolerances.iter().filter_map(|(name, value)| Some(format!("{name}={}", value.as_ref()?)));
    Some(format!("known bug {bug} ({})", Vec::from_iter(given).join(", ")))
}
