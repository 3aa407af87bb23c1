//! Where two sides first differ, as data for results and as text for people.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::compare::LargestError;
use crate::explain::diff::isolator::{Drift, OpIsolator, Part};
use crate::outcome::Outcome;
use crate::tensor::shape_text;
use crate::util::text::counted;

/// How many ops after the faulty one show its error in the text. The results have them all.
const LATER_ROWS: usize = 5;

#[derive(Serialize)]
pub struct Localized {
    /// The one of `ops` that starts the error. Left out when only the whole model fails.
    #[serde(flatten)]
    culprit: Option<Culprit>,
    /// The fewest ops that were found to fail together.
    ops: Vec<usize>,
    /// One op fails by itself, on the inputs that it has in the model.
    pub alone: bool,
    whole_model: bool,
    model_ops: usize,
    growth: Vec<Growth>,
    /// What the search cost on both sides together: how many runs, and how many whole models their ops add up to.
    runs: usize,
    model_lengths: f64,
    #[serde(skip)]
    outcome: Outcome,
}

#[derive(Serialize)]
struct Culprit {
    op: String,
    index: usize,
    version: i32,
    options: Map<String, Value>,
    inputs: Vec<Operand>,
    outputs: Vec<Operand>,
}

#[derive(Serialize)]
struct Operand {
    tensor: usize,
    name: String,
    #[serde(rename = "type")]
    element_type: String,
    shape: Vec<usize>,
}

#[derive(Serialize)]
struct Growth {
    index: usize,
    op: String,
    differs: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    non_finite: bool,
    #[serde(flatten)]
    error: LargestError,
}

impl Localized {
    pub fn new(isolator: &OpIsolator, part: Option<&Part>, drift: Vec<Drift>, outcome: Outcome) -> Self {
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
                index,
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
        Self {
            alone: ops.len() == 1,
            whole_model: part.is_none(),
            model_ops: main.ops.len(),
            growth: drift.into_iter().map(growth).collect(),
            runs: isolator.runs,
            model_lengths: (isolator.ops_run as f64 / main.ops.len().max(1) as f64 * 10.0).ceil() / 10.0,
            culprit,
            ops,
            outcome,
        }
    }

    /// A name for the part, such as `op12=DIV`.
    pub fn label(&self) -> Option<String> {
        self.culprit.as_ref().map(|culprit| format!("op{}={}", culprit.index, culprit.op))
    }

    /// The op before the sides part, that op, and some of those after it.
    fn growth_shown(&self) -> impl Iterator<Item = &Growth> {
        let is_reached =
            |row: &Growth| self.culprit.as_ref().map_or(row.differs, |culprit| row.index >= culprit.index);
        let start = self.growth.iter().position(is_reached).unwrap_or(0);
        let later = self.growth.len().saturating_sub(start + 1);
        let mut rows: Vec<usize> = (0..=LATER_ROWS).map(|step| start + later * step / LATER_ROWS).collect();
        rows.insert(0, start.saturating_sub(1));
        rows.dedup();
        rows.into_iter().filter_map(|row| self.growth.get(row))
    }
}

impl fmt::Display for Localized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (outcome, total) = (self.outcome, counted(self.model_ops, "op"));
        match &self.culprit {
            None => {
                write!(f, "only the whole model fails: no op and no range of its {total} ends in {outcome}")?
            }
            Some(Culprit { op, index, version, options, inputs, outputs }) => {
                write!(f, "the sides part at op {index}, {op} version {version}, in a model of {total}")?;
                let option = |(name, value): (&String, &Value)| format!("{name}={value}").replace('"', "");
                if !options.is_empty() {
                    write!(f, "\n  options: {}", options.iter().map(option).collect::<Vec<_>>().join(", "))?;
                }
                for (kind, operands) in [("input", inputs), ("output", outputs)] {
                    for Operand { tensor, name, element_type, shape } in operands {
                        write!(
                            f,
                            "\n  {kind}: tensor {tensor}, {element_type} {}, {name:.80}",
                            shape_text(shape)
                        )?;
                    }
                }
                if self.alone {
                    write!(
                        f,
                        "\n  this op also ends in {outcome} when it runs alone, on the inputs that it has in the model"
                    )?;
                } else {
                    let ops: Vec<String> = self.ops.iter().map(usize::to_string).collect();
                    write!(
                        f,
                        "\n  no op ends in {outcome} alone; it takes these together: {}",
                        ops.join(", ")
                    )?;
                }
            }
        }
        if !self.growth.is_empty() {
            write!(f, "\nthe error along the graph:")?;
        }
        for Growth { index, op, differs, non_finite, error } in self.growth_shown() {
            let verdict = match (differs, non_finite) {
                (_, true) => "differs in NaN or infinities; in the rest,",
                (true, _) => "differs:",
                _ => "agrees: ",
            };
            write!(f, "\n  op {index:<4} {op:<18} {verdict} {error}")?;
        }
        Ok(())
    }
}
