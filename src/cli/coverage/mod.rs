//! Which ops the suites exercise, and which the runtime has that no case reaches. Also which ops a model has.

mod args;
mod model_ops;
mod probe;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
pub use args::CoverageArgs;
pub use probe::probe;
use serde::Serialize;
use tflite_model::{BuiltinOp, Graph};

use self::model_ops::ModelOps;
use self::probe::RuntimeOps;
use crate::backend::RuntimeInfo;
use crate::cases::{Limits, ModelKind, Suites, read_models};

const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize)]
pub struct Coverage {
    format: u32,
    /// How many cases were read.
    cases: usize,
    /// `None` if no runtime was asked which ops it has.
    runtime: Option<RuntimeInfo>,
    /// The builtin ops that a case or the runtime has.
    ops: BTreeMap<String, OpCoverage>,
    custom_ops: BTreeMap<String, OpCoverage>,
    #[serde(skip_serializing_if = "ModelOps::is_empty")]
    model_ops: ModelOps,
    /// Why each case that could not be read was left out.
    unreadable: Vec<String>,
}

#[derive(Default, Serialize)]
struct OpCoverage {
    cases: usize,
    versions: BTreeSet<i32>,
    types: BTreeSet<String>,
    /// Each list of operands, with the versions that it comes in.
    kinds: BTreeMap<String, BTreeSet<i32>>,
    /// The versions that the runtime has and no case uses.
    unreached_versions: BTreeSet<i32>,
    /// The versions that a case uses and the runtime lacks.
    unsupported_versions: BTreeSet<i32>,
}

impl Coverage {
    /// Reads every case's model, and runs none. Each model in `files` counts as one case.
    pub fn of(suites: &Suites, files: &[PathBuf], limits: Limits) -> Result<Self> {
        let mut coverage = Self { format: FORMAT_VERSION, ..Self::default() };
        for suite in suites.iter() {
            if suite.model_kind().is_some_and(|kind| kind != ModelKind::Tflite) {
                log::warn!("left out {}, whose models are not TFLite's", suite.name());
                continue;
            }
            let graph_of = |index| anyhow::Ok(Graph::read(&suite.load(index)?.model)?);
            for index in 0..suite.case_count() {
                match graph_of(index) {
                    Ok(graph) => coverage.add(&graph),
                    Err(why) => coverage.unreadable.push(format!("{}: {why:#}", suite.case_name(index))),
                }
            }
        }
        for path in files {
            let unreadable = |why: anyhow::Error| format!("{} {why:#}", path.display());
            let models = read_models(path, limits).map_err(|why| coverage.unreadable.push(unreadable(why)));
            for model in models.unwrap_or_default() {
                match Graph::read(&model.bytes) {
                    Ok(graph) => {
                        coverage.add(&graph);
                        coverage.model_ops.add(&graph);
                    }
                    Err(why) => coverage.unreadable.push(format!("{} {why}", model.name)),
                }
            }
        }
        let first_cause = coverage.unreadable.first().map(|why| format!(": {why}")).unwrap_or_default();
        ensure!(coverage.cases > 0, "found no TFLite case that can be read{first_cause}");
        Ok(coverage)
    }

    fn add(&mut self, graph: &Graph) {
        self.cases += 1;
        let mut counted = BTreeSet::new();
        for subgraph in &graph.subgraphs {
            // Constants and later operands are mostly axes and sizes, whose type says nothing of the kernel.
            let first_type = |tensors: &[usize]| {
                let first = tensors
                    .iter()
                    .map(|index| &subgraph.tensors[*index])
                    .find(|tensor| !tensor.is_constant())?;
                Some(first.type_name())
            };
            for op in &subgraph.ops {
                let table = if op.code == BuiltinOp::Custom { &mut self.custom_ops } else { &mut self.ops };
                let entry = table.entry(op.name().into_owned()).or_default();
                entry.cases += usize::from(counted.insert((op.code, &op.custom_name)));
                entry.versions.insert(op.version);
                for operands in subgraph.operand_lists(op) {
                    entry.kinds.entry(operands).or_default().insert(op.version);
                }
                entry.types.extend(
                    match (first_type(&Vec::from_iter(op.present_inputs())), first_type(&op.outputs)) {
                        (Some(input), Some(output)) if input != output => Some(format!("{input}->{output}")),
                        (input, output) => input.or(output),
                    },
                );
            }
        }
    }

    pub fn compare_with(&mut self, runtime: RuntimeOps) {
        self.ops.values_mut().for_each(|op| op.unsupported_versions = op.versions.clone());
        for (code, versions) in &runtime.versions {
            let op = self.ops.entry(code.to_string()).or_default();
            (op.unreached_versions, op.unsupported_versions) =
                (versions - &op.versions, &op.versions - versions);
        }
        self.runtime = Some(runtime.info);
    }

    pub fn read_every_case(&self) -> bool {
        self.unreadable.is_empty()
    }

    pub fn to_json(&self) -> Result<String> {
        let mut json = Vec::new();
        crate::report::write_json(&mut json, self, false)?;
        Ok(String::from_utf8(json)? + "\n")
    }
}
