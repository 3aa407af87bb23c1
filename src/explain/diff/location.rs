//! Describes the part of a model that a search has found.

use super::isolator::{Drift, OpIsolator, Part};
use crate::report::localized::{Culprit, Growth, Localized};

pub fn location(isolator: &OpIsolator, part: Option<&Part>, drift: Vec<Drift>) -> Localized {
    let graph = isolator.trace.cutter.graph;
    let main = graph.main();
    let ops = part.map(|part| part.ops.clone()).unwrap_or_default();
    let culprit = part.map(|part| Culprit::of(graph, part.culprit, |tensor| isolator.trace.shape(tensor)));
    let growth = |Drift { op, error, differs, non_finite }| Growth {
        index: op,
        op: main.ops[op].name().into(),
        differs,
        non_finite,
        error,
    };
    Localized {
        alone: ops.len() == 1,
        whole_model: part.is_none(),
        model_ops: main.ops.len(),
        growth: drift.into_iter().map(growth).collect(),
        runs: isolator.runs,
        model_lengths: (isolator.ops_run as f64 / main.ops.len().max(1) as f64 * 10.0).ceil() / 10.0,
        culprit,
        ops,
    }
}
