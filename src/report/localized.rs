//! Where two sides first differ, as data for results and as text for people.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tflite_model::Graph;

use crate::compare::LargestError;
use crate::outcome::Outcome;
use crate::tensor::shape_text;
use crate::util::text::counted;

/// How many ops after the faulty one show its error in the text. The results have them all.
const LATER_ROWS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Localized {
    /// The one of `ops` that starts the error. Left out when only the whole model fails.
    #[serde(flatten)]
    pub culprit: Option<Culprit>,
    /// The fewest ops that were found to fail together.
    pub ops: Vec<usize>,
    /// One op fails by itself, on the inputs that it has in the model.
    pub alone: bool,
    pub whole_model: bool,
    pub model_ops: usize,
    pub growth: Vec<Growth>,
    /// What the search cost on both sides together: how many runs, and how many whole models their ops add up to.
    pub runs: usize,
    pub model_lengths: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Culprit {
    pub op: String,
    /// Only results from other programs may lack it.
    pub index: Option<usize>,
    #[serde(default)]
    pub version: i32,
    #[serde(default)]
    pub options: Map<String, Value>,
    #[serde(default)]
    pub inputs: Vec<Operand>,
    #[serde(default)]
    pub outputs: Vec<Operand>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Operand {
    pub tensor: usize,
    pub name: String,
    #[serde(rename = "type")]
    pub element_type: String,
    pub shape: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Growth {
    pub index: usize,
    pub op: String,
    pub differs: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub non_finite: bool,
    #[serde(flatten)]
    pub error: LargestError,
}

impl Culprit {
    /// `shape` gives the shape that a tensor had when the model ran.
    pub fn of(graph: &Graph, index: usize, shape: impl Fn(usize) -> Vec<usize>) -> Self {
        let (tensors, op) = (&graph.main().tensors, &graph.main().ops[index]);
        let operand = |&tensor: &usize| Operand {
            tensor,
            name: tensors[tensor].name.clone(),
            element_type: tensors[tensor].type_name(),
            shape: shape(tensor),
        };
        Self {
            op: op.name().into(),
            index: Some(index),
            version: op.version,
            options: op.options_json(),
            inputs: op.inputs.iter().flatten().map(operand).collect(),
            outputs: op.outputs.iter().map(operand).collect(),
        }
    }
}

impl Localized {
    /// The op before the sides part, that op, and some of those after it.
    fn growth_shown(&self) -> impl Iterator<Item = &Growth> {
        let is_reached = |row: &Growth| {
            self.culprit.as_ref().map_or(row.differs, |culprit| Some(row.index) >= culprit.index)
        };
        let start = self.growth.iter().position(is_reached).unwrap_or(0);
        let later = self.growth.len().saturating_sub(start + 1);
        let mut rows: Vec<usize> = (0..=LATER_ROWS).map(|step| start + later * step / LATER_ROWS).collect();
        rows.insert(0, start.saturating_sub(1));
        rows.dedup();
        rows.into_iter().filter_map(|row| self.growth.get(row))
    }

    /// The text for a model that ends in `outcome`.
    pub fn describe(&self, outcome: Outcome) -> String {
        fmt::from_fn(|f| self.write(f, outcome)).to_string()
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, outcome: Outcome) -> fmt::Result {
        let total = counted(self.model_ops, "op");
        match &self.culprit {
            None => {
                write!(f, "only the whole model fails: no op and no range of its {total} ends in {outcome}")?
            }
            Some(Culprit { op, index, version, options, inputs, outputs }) => {
                let index = index.unwrap_or_default();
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
