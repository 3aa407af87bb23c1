//! What the user asked for, and a run did not test. Any of it keeps the run from being green.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::model_check::{UnjudgedOp, unjudged_text};
use crate::util::text::counted;

const MAX_SUITES_NAMED: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum Untested {
    /// The delegate took no op of any case. `device` is set if each device ran every case.
    Delegate {
        #[serde(skip_serializing_if = "Option::is_none")]
        device: Option<String>,
    },
    /// No case ran of these ops, which `--ops` names.
    Ops {
        ops: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        device: Option<String>,
    },
    /// These ops of a model could not be judged.
    ModelOps {
        suite: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        device: Option<String>,
        ops: Vec<UnjudgedOp>,
    },
    /// `missing` counts, for each suite, the cases that the baseline lists and the run lacks.
    Baseline { path: String, listed: usize, missing: BTreeMap<String, usize> },
    /// The two sides of `diff` are the same.
    SameSides,
    /// `diff` skipped every case of these suites.
    NeverCompared { suites: Vec<String> },
    /// In `diff`, these suites gave nothing but empty outputs.
    EmptyOutputs { suites: Vec<String> },
    /// Something from a newer runner.
    #[serde(other)]
    Unknown,
}

impl fmt::Display for Untested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ACCEPT: &str = "--ignore_unsupported accepts that";
        let on =
            |device: &Option<String>| device.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
        match self {
            Self::Delegate { device } => {
                write!(f, "the delegate took no op of any case{}, so it was not tested; {ACCEPT}", on(device))
            }
            Self::Ops { ops, device } => {
                write!(f, "no case of {} ran{}, though --ops names it; {ACCEPT}", ops.join(", "), on(device))
            }
            Self::ModelOps { suite, device, ops } => {
                write!(f, "these ops of {suite} were not tested{}; {ACCEPT}{}", on(device), unjudged_text(ops))
            }
            Self::Baseline { path, listed, missing } => write_missing_cases(f, path, *listed, missing),
            Self::SameSides => f.write_str(
                "the two sides are the same, so no fault could show; --kernels, a delegate or --baseline_runtime makes them differ",
            ),
            Self::NeverCompared { suites } => {
                write!(f, "the sides were never compared on {}; {ACCEPT}", suites.join(", "))
            }
            Self::EmptyOutputs { suites } => write!(
                f,
                "every output of {} was empty, so no value was compared; --input_shape or --input gives other inputs",
                suites.join(", ")
            ),
            Self::Unknown => f.write_str("something was not tested"),
        }
    }
}

fn write_missing_cases(
    f: &mut fmt::Formatter<'_>,
    path: &str,
    listed: usize,
    missing: &BTreeMap<String, usize>,
) -> fmt::Result {
    let mut suites = Vec::from_iter(
        missing.iter().take(MAX_SUITES_NAMED).map(|(suite, count)| format!("{count} of {suite}")),
    );
    suites.extend((missing.len() > MAX_SUITES_NAMED).then(|| "and more".into()));
    let count = missing.values().sum();
    let (cases, suites) = (counted(count, "case"), suites.join(", "));
    match count {
        0 => write!(f, "the baseline {path} lists no case; --update_baseline fills it"),
        _ if count == listed => write!(
            f,
            "the baseline {path} matches no case of this run: it lists {cases} ({suites}); check that no zip was renamed, or renew it with --update_baseline"
        ),
        _ => write!(
            f,
            "the baseline {path} lists {cases} that this run is missing ({suites}); name every suite and choose cases with --gtest_filter, or drop those that are gone with --update_baseline"
        ),
    }
}
