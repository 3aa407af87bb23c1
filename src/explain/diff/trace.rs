//! The values of a model's inner tensors, recorded by running it with those tensors as outputs.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, anyhow};
use tflite_model::{Cut, Cutter, port_key};

use crate::cases::write::port_position;
use crate::cases::{Case, Data, Invoke, Port, Step};
use crate::compare::{Comparison, Rule, Tolerance};
use crate::tensor::Value;
use crate::worker::Executor;

/// The values of one invoke, by the index of their tensor.
type Values = HashMap<usize, Data>;

/// Every value that one side computes on its way through a model.
#[derive(Clone)]
pub struct Trace<'a> {
    pub cutter: &'a Cutter<'a>,
    tolerance: Tolerance,
    values: Vec<Values>,
    /// The model with the traced results as outputs.
    pub(super) exposed: Cut,
}

impl<'a> Trace<'a> {
    /// `case` has been recorded. The inner error says why there is no trace.
    pub fn take(cutter: &'a Cutter, case: &Case, side: &mut dyn Executor) -> Result<Result<Self>> {
        Self::take_showing(cutter, case, side, &Vec::from_iter(0..cutter.graph.main().tensors.len()))
    }

    /// A trace of only the model's outputs and `tensors`, which disturbs fusion less.
    pub fn take_showing(
        cutter: &'a Cutter,
        case: &Case,
        side: &mut dyn Executor,
        tensors: &[usize],
    ) -> Result<Result<Self>> {
        let shown = HashSet::<_>::from_iter(tensors);
        let exposed = match cutter.cut_showing(&cutter.live_ops(), &|tensor| shown.contains(&tensor)) {
            Ok(exposed) => exposed,
            Err(why) => return Ok(Err(why.into())),
        };
        let ports = cutter.graph.inputs();
        let by_tensor =
            |(port, data): &(Port, Data)| Some((ports[port_position(&ports, port)?].tensor, data.clone()));
        let values =
            case.invokes().map(|invoke| invoke.inputs.iter().filter_map(by_tensor).collect()).collect();
        Self { cutter, tolerance: case.tolerance, values, exposed }.retaken_on(side)
    }

    /// The same inputs and tensors, with the values that `side` computes.
    pub fn retaken_on(&self, side: &mut dyn Executor) -> Result<Result<Self>> {
        Ok(self.results_on(side)?.map(|results| {
            let mut trace = self.clone();
            trace.include(results);
            trace
        }))
    }

    pub fn agrees_with(&self, other: &Self, tensors: &[usize], rule: Rule) -> bool {
        self.compare(&other.values, tensors, rule).differences.is_empty()
    }

    /// Whether the model's outputs, one invoke after another, are these very values.
    pub fn has_outputs(&self, outputs: &[Value]) -> bool {
        let tensors = &self.cutter.graph.main().outputs;
        let traced = self.values.iter().flat_map(|values| tensors.iter().map(|tensor| values.get(tensor)));
        outputs.len() == self.values.len() * tensors.len()
            && traced.zip(outputs).all(|(data, given)| {
                data.is_none_or(|data| matches!(data, Data::Value(value) if value == given))
            })
    }

    pub(super) fn include(&mut self, results: Vec<Values>) {
        self.values.iter_mut().zip(results).for_each(|(values, results)| values.extend(results));
    }

    /// Another side's `results` against this trace.
    pub(super) fn compare(&self, results: &[Values], tensors: &[usize], rule: Rule) -> Comparison {
        let graph = self.cutter.graph;
        let mut comparison = Comparison::new(rule, self.tolerance.for_models());
        for (got, expected) in results.iter().zip(&self.values) {
            for tensor in tensors {
                if let (Some(Data::Value(got)), Some(Data::Value(expected))) =
                    (got.get(tensor), expected.get(tensor))
                {
                    comparison.values("", got, expected, graph.quantization_behind(*tensor));
                }
            }
        }
        comparison
    }

    pub(super) fn results_on(&self, side: &mut dyn Executor) -> Result<Result<Vec<Values>>> {
        let by_tensor = |invoke: &Invoke| {
            self.exposed
                .outputs
                .iter()
                .copied()
                .zip(invoke.outputs.iter().map(|(_, data)| {
                    data.value().map_or(data.clone(), |value| Data::Value(value.without_bounds()))
                }))
                .collect()
        };
        let recorded = side.record(&self.case(&self.exposed, &[]))?;
        Ok(recorded
            .map(|recorded| recorded.invokes().map(by_tensor).collect())
            .map_err(|why| anyhow!("with every tensor exposed, the model ends in {why:#}")))
    }

    /// The cut with its inputs, expecting those of `outputs` that were traced.
    pub fn case(&self, cut: &Cut, outputs: &[usize]) -> Case {
        let invoke = |values: &Values| {
            let bound = |tensor: &usize| Some((Port::Name(port_key(*tensor)), values.get(tensor)?.clone()));
            let [inputs, outputs] =
                [&cut.inputs, outputs].map(|list| list.iter().filter_map(bound).collect());
            Step::Invoke(Invoke { inputs, outputs, ..Invoke::default() })
        };
        let is_hybrid = cut.ops.iter().any(|op| self.cutter.is_hybrid(*op));
        let tolerance = if is_hybrid { self.tolerance.for_hybrid_ops() } else { self.tolerance };
        Case::from_steps(cut.model.clone(), tolerance, self.values.iter().map(invoke).collect())
    }

    /// A tensor's shape as it was when the model ran.
    pub fn shape(&self, tensor: usize) -> Vec<usize> {
        let seen = self.values.first().and_then(|values| values.get(&tensor)?.tensor());
        seen.map_or(&self.cutter.graph.main().tensors[tensor].shape[..], |seen| seen.shape()).into()
    }
}
