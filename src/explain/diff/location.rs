//! Describes the part of a model that a search has found.

use super::isolator::{Drift, OpIsolator, Part};
use crate::report::localized::{Culprit, Growth, Localized, Operand};

pub fn location(isolator: &OpIsolator, part: Option<&Part>, drift: Vec<Drift>) -> Localized {
    let graph = isolator.trace.cutter.graph;
    let main = graph.main();
    let operand = |&tensor: &usize| {
        let (element_type, shape) = isolator.trace.describe(tensor);
        Operand { tensor, name: main.tensors[tensor].name.clone(), element_type, shape }
    };
    let ops = part.map(|part| part.ops.clone()).unwrap_or_default();
    let culprit = part.map(|&Part { culprit: index, .. }| {
        let op = &main.ops[index];
        Culprit {
            op: op.name().into(),
            index: Some(index),
            version: op.version,
            options: op.options_json(),
            inputs: op.inputs.iter().flatten().map(operand).collect(),
            outputs: op.outputs.iter().map(operand).collect(),
        }
    });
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
