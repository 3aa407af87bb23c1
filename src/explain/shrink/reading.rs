//! Reads a failing case into the form in which it can be edited.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tflite_exact::Evaluator;
use tflite_model::Graph;

use crate::backend::Precision;
use crate::backend::exact::ExactBackend;
use crate::cases::editable::Subject;
use crate::cases::write::port_position;
use crate::cases::{Case, Data, Invoke};
use crate::outcome::Fault;
use crate::worker::{self, ExecOptions};

/// The error says why the case cannot be shrunk.
pub fn subject_of(case: &Case) -> Result<Subject> {
    let graph = Graph::read(&case.model).map_err(Fault::from)?;
    Evaluator::check(&graph).map_err(Fault::from)?;
    let is_text =
        case.invokes().flat_map(|invoke| &invoke.inputs).any(|(_, data)| matches!(data, Data::Text(_)));
    let typed = is_text.then(|| with_typed_inputs(case)).transpose()?;
    let ports = graph.inputs();
    let in_order = |invoke: &Invoke| {
        let at = |position| match invoke
            .inputs
            .iter()
            .find(|(port, _)| port_position(&ports, port) == Some(position))?
        {
            (_, Data::Value(value)) => Some(value.as_tensor()?.clone().with_bounds(None)),
            (_, Data::Text(_)) => None,
        };
        (0..ports.len()).map(at).collect::<Option<_>>().context("it leaves an input unset")
    };
    let inputs = typed.as_ref().unwrap_or(case).invokes().map(in_order).collect::<Result<Vec<_>>>()?;
    anyhow::ensure!(!inputs.is_empty(), "it has no invoke");
    Ok(Subject { graph, inputs })
}

/// A spec's inputs are text, which takes a model to decode.
fn with_typed_inputs(case: &Case) -> Result<Case> {
    let options = ExecOptions { isolate: false, ..ExecOptions::default() };
    let mut exact =
        worker::start(Arc::new(ExactBackend { precision: Precision::Fp32 }), [].into(), &options)?;
    exact.record(case)?.map_err(|problem| anyhow!(problem.message))
}
