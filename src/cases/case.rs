//! What every format of case is read into.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tflite_model::{BuiltinOp, Cutter, Graph, ModelFile};

use super::write::port_position;
use crate::compare::Tolerance;
use crate::tensor::{Tensor, Value, text};

/// A model, how closely it must match, and what to do with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub(crate) model: ModelFile,
    pub(crate) tolerance: Tolerance,
    pub(crate) steps: Vec<Step>,
    /// What its reader ignored, which the user should hear of.
    pub(crate) warnings: Vec<String>,
    /// Its expected values are the exact evaluator's, and their bounds stay with them when it is saved.
    pub(crate) is_generated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// Allocates, then zeroes these inputs. In the older form they are tensor indices.
    ZeroState(Vec<String>),
    Reshape(Vec<(Port, Vec<usize>)>),
    Invoke(Invoke),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invoke {
    pub id: Option<String>,
    pub inputs: Vec<(Port, Data)>,
    pub outputs: Vec<(Port, Data)>,
    pub output_shapes: Vec<(Port, Vec<usize>)>,
    /// The model may have no outputs but those listed.
    pub lists_every_output: bool,
}

/// An input or output of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Port {
    Name(String),
    Position(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Data {
    /// A slice of a spec, which has no types: it is decoded against the port's.
    Text(Bytes),
    /// Typed and shaped. As an input it resizes its port.
    Value(Value),
}

impl Data {
    /// `None` for a spec's text.
    pub(crate) fn value(&self) -> Option<&Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    pub(crate) fn tensor(&self) -> Option<&Tensor> {
        self.value()?.as_tensor()
    }
}

/// Binds values to the ports from the first one on.
pub(crate) fn by_position(values: impl IntoIterator<Item = impl Into<Value>>) -> Vec<(Port, Data)> {
    (0..).map(Port::Position).zip(values.into_iter().map(|value| Data::Value(value.into()))).collect()
}

impl Case {
    pub(crate) fn from_steps(model: impl Into<ModelFile>, tolerance: Tolerance, steps: Vec<Step>) -> Self {
        Self { model: model.into(), tolerance, steps, warnings: Vec::new(), is_generated: false }
    }

    /// For a case that the exact evaluator recorded: the same, judged by its bounds alone.
    pub(crate) fn judged_by_bounds(self) -> Self {
        Self { tolerance: Tolerance::Bounds, is_generated: true, ..self }
    }

    /// Bounds grow along a graph until they allow anything. They are tight for one op, with the conversions around it.
    pub(crate) fn has_tight_bounds(&self) -> bool {
        let Ok(graph) = Graph::read(&self.model) else { return false };
        let cutter = Cutter::new(&graph);
        let mut ops = cutter.live_ops();
        ops.retain(|op| !matches!(graph.main().ops[*op].code, BuiltinOp::Quantize | BuiltinOp::Dequantize));
        ops.len() <= 1 && !ops.iter().any(|op| cutter.has_inner_steps(*op))
    }

    pub(crate) fn invokes(&self) -> impl Iterator<Item = &Invoke> {
        self.steps.iter().filter_map(|step| match step {
            Step::Invoke(invoke) => Some(invoke),
            _ => None,
        })
    }

    /// The expected outputs of every invoke, if they are typed.
    pub(crate) fn expected_values(&self) -> impl Iterator<Item = (&Port, &Value)> {
        self.invokes()
            .flat_map(|invoke| &invoke.outputs)
            .filter_map(|(port, data)| Some((port, data.value()?)))
    }

    /// An input that is too short for a model's windows can leave every output empty.
    pub(crate) fn has_only_empty_outputs(&self) -> bool {
        let is_empty = |value: &Value| value.as_tensor().is_some_and(|tensor| tensor.element_count() == 0);
        self.expected_values().all(|(_, value)| is_empty(value))
    }

    /// The inputs of each invoke, in the order of `graph`. An invoke gives none if one is missing or does not fit.
    pub(crate) fn typed_inputs(&self, graph: &Graph) -> Vec<Vec<Tensor>> {
        let ports = graph.inputs();
        let value = |invoke: &Invoke, position: usize| {
            let declared = &graph.main().tensors[ports[position].tensor];
            match &invoke.inputs.iter().find(|(port, _)| port_position(&ports, port) == Some(position))?.1 {
                Data::Value(value) => value.as_tensor().cloned(),
                Data::Text(text) => text::decode_input(text, declared.element_type()?)
                    .ok()?
                    .reshaped(declared.shape.clone())
                    .ok(),
            }
        };
        let in_order =
            |invoke| (0..ports.len()).map(|position| value(invoke, position)).collect::<Option<_>>();
        self.invokes().map(|invoke| in_order(invoke).unwrap_or_default()).collect()
    }

    /// About how many bytes it holds.
    pub(crate) fn size(&self) -> usize {
        let bytes = |data: &Data| match data {
            Data::Value(value) => value.as_tensor().map_or(0, |tensor| tensor.bytes().len()),
            Data::Text(text) => text.len(),
        };
        let ports = self.invokes().flat_map(|invoke| invoke.inputs.iter().chain(&invoke.outputs));
        self.model.len() + ports.map(|(_, data)| bytes(data)).sum::<usize>()
    }

    pub(crate) fn checks_something(&self) -> bool {
        self.invokes().any(|invoke| !invoke.outputs.is_empty() || !invoke.output_shapes.is_empty())
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "{name:?}"),
            Self::Position(position) => write!(f, "{position}"),
        }
    }
}
