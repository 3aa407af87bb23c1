//! Reads a failing case into the form in which it can be edited.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use tflite_exact::Evaluator;
use tflite_model::Graph;

use crate::backend::Precision;
use crate::backend::exact::ExactBackend;
use crate::cases::editable::Subject;
use crate::cases::{Case, Data};
use crate::outcome::Fault;
use crate::worker::{self, ExecOptions};

/// The error says why the case cannot be shrunk.
pub fn subject_of(case: &Case) -> Result<Subject> {
    let graph = Graph::read(&case.model).map_err(Fault::from)?;
    Evaluator::check(&graph).map_err(Fault::from)?;
    let is_text =
        case.invokes().flat_map(|invoke| &invoke.inputs).any(|(_, data)| matches!(data, Data::Text(_)));
    let typed = is_text.then(|| with_typed_inputs(case)).transpose()?;
    let mut inputs = typed.as_ref().unwrap_or(case).typed_inputs(&graph);
    inputs.iter_mut().flatten().for_each(|input| *input = input.clone().with_bounds(None));
    let are_all_set = inputs.iter().all(|invoke| invoke.len() == graph.inputs().len());
    anyhow::ensure!(are_all_set, "it leaves an input unset");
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
