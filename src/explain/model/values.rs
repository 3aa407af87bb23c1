//! The values of a model's tensors in one trial, and the jobs that run parts of the model on them.

use std::collections::HashMap;

use tflite_model::{Cutter, Selection};

use crate::cases::{Case, Data, Invoke, Port, Step, Suite};
use crate::compare::{Comparison, Rule, Tolerance};
use crate::outcome::Fault;
use crate::tensor::Value;
use crate::worker::{Job, Source, Task, is_poison};

/// A model, and the suite from which workers take its parts.
#[derive(Clone, Copy)]
pub struct BareModel<'a> {
    pub cutter: &'a Cutter<'a>,
    pub suite: &'a dyn Suite,
    pub suite_number: usize,
}

/// For each invoke, the values by the index of their tensor.
#[derive(Clone, PartialEq)]
pub struct Values(Vec<HashMap<usize, Value>>);

impl Values {
    /// The inputs of `case`, whose model has those of `selection`.
    pub fn inputs_of(case: &Case, selection: &Selection) -> Self {
        Self(case.invokes().map(|invoke| by_tensor(&invoke.inputs, &selection.inputs)).collect())
    }

    /// The outputs of a case that was recorded.
    pub fn outputs_of(case: &Case, selection: &Selection) -> Self {
        let typed = |invoke: &Invoke| {
            let outputs = selection.outputs.iter().zip(&invoke.outputs);
            outputs
                .filter_map(|(tensor, (_, data))| Some((*tensor, data.value()?.without_bounds())))
                .collect()
        };
        Self(case.invokes().map(typed).collect())
    }

    pub fn include(&mut self, more: Self) {
        self.0.iter_mut().zip(more.0).for_each(|(values, more)| values.extend(more));
    }

    /// `value` is asked once for each invoke.
    pub fn set(&mut self, tensor: usize, mut value: impl FnMut() -> Option<Value>) {
        self.0.iter_mut().for_each(|values| values.extend(value().map(|value| (tensor, value))));
    }

    pub fn retain(&mut self, is_wanted: impl Fn(usize) -> bool) {
        self.0.iter_mut().for_each(|values| values.retain(|tensor, _| is_wanted(*tensor)));
    }

    pub fn has_all(&self, tensors: &[usize]) -> bool {
        self.0.iter().all(|values| tensors.iter().all(|tensor| values.contains_key(tensor)))
    }

    pub fn get(&self, invoke: usize, tensor: usize) -> Option<&Value> {
        self.0.get(invoke)?.get(&tensor)
    }

    /// Whether a tensor still holds, after some invoke, the bytes that it was filled with.
    pub fn is_unwritten(&self, tensor: usize) -> bool {
        self.0.iter().filter_map(|values| values.get(&tensor)).any(is_poison)
    }

    pub fn shape(&self, tensor: usize) -> Option<&[usize]> {
        Some(self.0.first()?.get(&tensor)?.as_tensor()?.shape())
    }

    /// Each invoke's values of `tensors`, one after another.
    pub fn listed(&self, tensors: &[usize]) -> Vec<Value> {
        self.0
            .iter()
            .flat_map(|values| tensors.iter().filter_map(|tensor| values.get(tensor).cloned()))
            .collect()
    }

    /// Whether `other` has nearly these values in `tensors`, by the rule for whole models in float32.
    pub fn are_close_to(&self, other: &Self, tensors: &[usize], model: BareModel) -> bool {
        let (graph, mut comparison) =
            (model.cutter.graph, Comparison::new(Rule::default(), Tolerance::MODEL));
        let pairs = other.listed(tensors).into_iter().zip(self.listed(tensors));
        for ((got, expected), tensor) in pairs.zip(tensors.iter().cycle()) {
            comparison.values("", &got, &expected, graph.quantization_behind(*tensor));
        }
        self.has_all(tensors) && other.has_all(tensors) && comparison.differences.is_empty()
    }

    /// The invokes of a part, which expect these values in its `claimed` outputs.
    fn steps(&self, part: &Selection, claimed: &[usize]) -> Vec<Step> {
        let invoke = |values: &HashMap<usize, Value>| {
            let bound = |(position, tensor): (usize, &usize)| {
                Some((Port::Position(position), Data::Value(values.get(tensor)?.clone())))
            };
            let outputs = part.outputs.iter().enumerate().filter(|(_, tensor)| claimed.contains(tensor));
            Step::Invoke(Invoke {
                inputs: part.inputs.iter().enumerate().filter_map(bound).collect(),
                outputs: outputs.filter_map(bound).collect(),
                ..Invoke::default()
            })
        };
        self.0.iter().map(invoke).collect()
    }
}

fn by_tensor(ports: &[(Port, Data)], tensors: &[usize]) -> HashMap<usize, Value> {
    let typed = |(port, data): &(Port, Data)| match (port, data) {
        (Port::Position(position), Data::Value(value)) => Some((*tensors.get(*position)?, value.clone())),
        _ => None,
    };
    ports.iter().filter_map(typed).collect()
}

impl BareModel<'_> {
    /// Has a side compute the outputs of `part`.
    pub(super) fn computing(self, part: &Selection, values: &Values) -> Job {
        Job::untimed(
            self.source(part, Tolerance::MODEL, values.steps(part, &[])),
            Rule::default(),
            Task::Compute,
        )
    }

    /// Has the exact evaluator judge the values of `op`'s results, given those of the inputs of `part`.
    pub(super) fn refereeing(self, part: &Selection, op: usize, values: &Values, rule: Rule) -> Job {
        let steps = values.steps(part, &self.cutter.graph.main().ops[op].outputs);
        Job::untimed(self.source(part, self.tolerance_of(op, rule), steps), rule, Task::Referee)
    }

    /// The bounds of an op that has steps inside it may allow anything, so it is also judged like a whole model.
    pub(super) fn tolerance_of(self, op: usize, rule: Rule) -> Tolerance {
        match self.cutter.has_inner_steps(op) && !rule.half_precision {
            true if self.cutter.is_hybrid(op) => Tolerance::MODEL.for_hybrid_ops(),
            true => Tolerance::MODEL,
            false => Tolerance::Bounds,
        }
    }

    fn source(self, part: &Selection, tolerance: Tolerance, steps: Vec<Step>) -> Source {
        Source::Part { suite: self.suite_number, selection: part.clone().into(), tolerance, steps }
    }

    /// A part as a case that holds its own model, and expects nothing yet.
    pub(super) fn case(self, part: &Selection, tolerance: Tolerance, values: &Values) -> Result<Case, Fault> {
        Ok(Case::from_steps(self.suite.part(part)?, tolerance, values.steps(part, &[])))
    }
}
