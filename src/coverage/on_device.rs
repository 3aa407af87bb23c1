//! What a device's results say of each kind of op in a model.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::model::OpKind;
use crate::outcome::{Outcome, Verdict};
use crate::report::CaseResult;

#[derive(Default, Serialize)]
pub struct Evidence {
    pub passed: usize,
    pub failed: usize,
    /// The failures in which it is one of several ops, all of which the model has.
    pub failed_with_others: usize,
    /// The known bugs that cases ran into, with how many did.
    pub known_bugs: BTreeMap<String, usize>,
    /// The versions that were tested with the same types.
    pub other_versions: BTreeSet<i32>,
    /// The name of the first case that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<String>,
}

impl Evidence {
    pub fn has_failed(&self) -> bool {
        self.failed + self.failed_with_others > 0
    }

    pub fn was_tested(&self) -> bool {
        self.passed > 0 || self.has_failed()
    }
}

pub fn gather<'a>(
    kinds: &BTreeSet<&'a OpKind>,
    cases: &[&CaseResult],
) -> Result<BTreeMap<&'a OpKind, Evidence>> {
    ensure!(
        cases.iter().any(|case| !case.op_kinds.is_empty()),
        "the results name no TFLite op; write them again with this runner, as in `runner conformance --results=FILE`"
    );
    let mut all = BTreeMap::from_iter(kinds.iter().map(|kind| (*kind, Evidence::default())));
    let says_something = |case: &&&CaseResult| {
        case.outcome == Outcome::Unsupported
            || !(case.verdict == Verdict::Skipped || case.outcome == Outcome::Invalid)
    };
    for case in cases.iter().filter(says_something) {
        let is_failure = case.outcome != Outcome::Pass || case.verdict == Verdict::Flaky;
        let suspects = if is_failure { case.tested_kinds() } else { case.op_kinds.iter().collect() };
        // The fault may lie in an op that the model does not have.
        if is_failure && !suspects.iter().all(|kind| kinds.contains(kind)) {
            continue;
        }
        for (kind, evidence) in &mut all {
            let is_alike = |own: &&&OpKind| (&own.op, &own.types) == (&kind.op, &kind.types);
            let versions = BTreeSet::from_iter(suspects.iter().filter(is_alike).map(|own| own.version));
            evidence.other_versions.extend(versions.iter().filter(|version| **version != kind.version));
            match &case.bug {
                _ if !versions.contains(&kind.version) => {}
                _ if !is_failure => evidence.passed += 1,
                Some(bug) if case.verdict == Verdict::KnownBug => {
                    *evidence.known_bugs.entry(bug.clone()).or_default() += 1
                }
                _ => {
                    match suspects.len() {
                        1 => evidence.failed += 1,
                        _ => evidence.failed_with_others += 1,
                    }
                    evidence.example.get_or_insert_with(|| case.name.clone());
                }
            }
        }
    }
    Ok(all)
}
