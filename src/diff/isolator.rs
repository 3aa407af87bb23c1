//! Runs parts of a model on the side under test, each fed what the baseline side had at that point.

use std::collections::HashMap;

use anyhow::{Result, anyhow};

use super::Sides;
use crate::compare::{Comparison, LargestError, Rule, Tolerance};
use crate::exec::{Executor, Observation};
use crate::model::{Cut, Cutter, Expose, port_key};
use crate::outcome::Outcome;
use crate::suite::write::port_position;
use crate::suite::{Case, Data, Invoke, Port, Step};
use crate::tensor::Value;

/// A hybrid kernel rounds its input to eight bits, each in its own way, which costs all but about 40 dB.
const HYBRID_SNR_DB: f64 = 25.0;

/// Those of one invoke, by tensor.
type Values = HashMap<usize, Data>;

/// Every value that one side computes on its way through a model.
#[derive(Clone)]
pub struct Trace<'a> {
    pub cutter: &'a Cutter<'a>,
    tolerance: Tolerance,
    values: Vec<Values>,
    /// The model with every result as an output.
    exposed: Cut,
}

impl<'a> Trace<'a> {
    /// `case` has been recorded. The inner error says why there is no trace.
    pub fn take(cutter: &'a Cutter, case: &Case, side: &mut dyn Executor) -> Result<Result<Self>> {
        let exposed = match cutter.cut(&cutter.live_ops(), Expose::All) {
            Ok(exposed) => exposed,
            Err(why) => return Ok(Err(why.into())),
        };
        let ports = cutter.graph.inputs();
        let by_tensor =
            |(port, data): &(Port, Data)| Some((ports[port_position(&ports, port)?].tensor, data.clone()));
        let values =
            case.invokes().map(|invoke| invoke.inputs.iter().filter_map(by_tensor).collect()).collect();
        let mut trace = Self { cutter, tolerance: case.tolerance, values, exposed };
        let results = trace.results_on(side)?;
        Ok(results.map(|results| {
            trace.include(results);
            trace
        }))
    }

    fn include(&mut self, results: Vec<Values>) {
        self.values.iter_mut().zip(results).for_each(|(values, results)| values.extend(results));
    }

    /// Another side's `results` against this trace.
    fn compare(&self, results: &[Values], tensors: &[usize], rule: Rule) -> Comparison {
        let graph = self.cutter.graph;
        let tolerance = if self.tolerance.is_for_models() { self.tolerance } else { Tolerance::MODEL };
        let mut comparison = Comparison::new(rule, tolerance);
        for (got, expected) in results.iter().zip(&self.values) {
            for tensor in tensors {
                if let (Some(Data::Value(got)), Some(Data::Value(expected))) =
                    (got.get(tensor), expected.get(tensor))
                {
                    let source = graph.dequantized_from(*tensor).unwrap_or(*tensor);
                    comparison.values(
                        "",
                        got,
                        expected,
                        graph.main().tensors[source].per_tensor_quantization(),
                    );
                }
            }
        }
        comparison
    }

    fn results_on(&self, side: &mut dyn Executor) -> Result<Result<Vec<Values>>> {
        let by_tensor = |invoke: &Invoke| {
            self.exposed
                .outputs
                .iter()
                .copied()
                .zip(invoke.outputs.iter().map(|(_, data)| without_bounds(data)))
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
        let tolerance = match self.tolerance {
            Tolerance::Model { min_snr_db, floor } if cut.ops.iter().any(|op| self.cutter.is_hybrid(*op)) => {
                Tolerance::Model { min_snr_db: min_snr_db.min(HYBRID_SNR_DB), floor }
            }
            tolerance => tolerance,
        };
        Case::from_steps(cut.model.clone(), tolerance, self.values.iter().map(invoke).collect())
    }

    /// A tensor's type, and its shape as it was when the model ran.
    pub fn describe(&self, tensor: usize) -> (String, Vec<usize>) {
        let declared = &self.cutter.graph.main().tensors[tensor];
        let seen = self.values.first().and_then(|values| match values.get(&tensor)? {
            Data::Value(value) => value.as_tensor(),
            Data::Text(_) => None,
        });
        let element_type = declared.element_type().map_or("other", |own| own.as_str());
        (element_type.into(), seen.map_or(&declared.shape[..], |seen| seen.shape()).into())
    }
}

/// A traced value is fed to later ops as it is, so its bounds no longer apply.
fn without_bounds(data: &Data) -> Data {
    match data {
        Data::Value(Value::Tensor(tensor)) => Data::Value(tensor.clone().with_bounds(None).into()),
        other => other.clone(),
    }
}

/// Some ops on which the side under test fails by themselves.
pub struct Part {
    /// Not counting those that only unpack weights for them.
    pub ops: Vec<usize>,
    /// Expecting what the baseline side computes.
    pub case: Case,
    pub seen: Observation,
}

pub enum Probe {
    Agrees(LargestError),
    Fails(Box<Part>),
    /// It could not be cut out, or the baseline side could not run it.
    Unknown(String),
}

/// How far apart the sides are after one op, when each runs the model from its start.
pub struct Drift {
    pub op: usize,
    pub error: LargestError,
    pub differs: bool,
    /// It differs in values that are not finite, which `error` leaves out.
    pub non_finite: bool,
}

/// What the side under test does inside the model, when every tensor is an output.
pub enum ContextCheck {
    /// Each op computes the same as it does alone. The model's outputs are this far from the baseline side's.
    Consistent(LargestError),
    /// The first op that computes something else than it does alone, from the same inputs.
    DependsOnNeighbours(usize),
    /// Why that could not be found out.
    Unknown(String),
}

/// Cuts ops out of a model, and runs them on their own.
pub struct OpIsolator<'a> {
    pub trace: Trace<'a>,
    sides: Sides<'a>,
    /// How many models have been run on the two sides together, and how many ops those had in all.
    pub runs: usize,
    pub ops_run: usize,
}

impl<'a> OpIsolator<'a> {
    pub fn begin(cutter: &'a Cutter, case: &Case, sides: &'a mut Sides) -> Result<Result<Self>> {
        let sides = Sides { tested: &mut *sides.tested, baseline: &mut *sides.baseline };
        let trace = Trace::take(cutter, case, sides.baseline)?;
        Ok(trace.map(|trace| Self { runs: 1, ops_run: trace.exposed.ops.len(), trace, sides }))
    }

    /// Feeds each part what the side under test had at that point, if it can run with every tensor exposed.
    pub fn begin_on_own_inputs(
        cutter: &'a Cutter,
        case: &Case,
        sides: &'a mut Sides,
    ) -> Result<Result<Self>> {
        let Ok(trace) = Trace::take(cutter, case, sides.tested)? else {
            return Self::begin(cutter, case, sides);
        };
        let sides = Sides { tested: &mut *sides.tested, baseline: &mut *sides.baseline };
        Ok(Ok(Self { runs: 1, ops_run: trace.exposed.ops.len(), trace, sides }))
    }

    /// Replaces the traced values with the baseline side's. Where that side cannot give them, they stay.
    pub fn trace_baseline(&mut self) -> Result<()> {
        self.count(self.trace.exposed.ops.len());
        let results = self.trace.results_on(self.sides.baseline)?;
        self.trace.include(results.unwrap_or_default());
        Ok(())
    }

    fn count(&mut self, ops: usize) {
        self.runs += 1;
        self.ops_run += ops;
    }

    pub fn probe(&mut self, ops: &[usize], rule: Rule) -> Result<Probe> {
        let cut = match self.trace.cutter.cut(ops, Expose::Ends) {
            Ok(cut) if cut.outputs.is_empty() => return Ok(Probe::Unknown("it has no result".into())),
            Ok(cut) => cut,
            Err(why) => return Ok(Probe::Unknown(why.to_string())),
        };
        let is_exact = self.sides.baseline.info().is_exact();
        // The exact evaluator runs each part again, to get the bounds for just these inputs.
        let mut traced = self.trace.case(&cut, if is_exact { &[] } else { &cut.outputs });
        if is_exact && matches!(ops, [op] if !self.trace.cutter.has_inner_steps(*op)) {
            traced.tolerance = Tolerance::Bounds;
        }
        let mut seen = None;
        if traced.checks_something() {
            self.count(cut.ops.len());
            match self.sides.tested.check(&traced, rule)? {
                passed if passed.passed() => return Ok(Probe::Agrees(passed.largest)),
                failed => seen = Some(failed),
            }
        }
        // Cut off from its state or its neighbours, a part may rightly compute something else.
        self.count(cut.ops.len());
        let case = match self.sides.baseline.record(&traced)? {
            Ok(case) => case,
            Err(why) => return Ok(Probe::Unknown(format!("on the baseline side it ends in {why}"))),
        };
        let mut seen = match seen.filter(|seen| seen.outcome() != Outcome::Mismatch || case == traced) {
            Some(seen) => seen,
            None => {
                self.count(cut.ops.len());
                self.sides.tested.check(&case, rule)?
            }
        };
        self.sides.name_in(&mut seen);
        Ok(match seen.outcome() {
            Outcome::Pass => Probe::Agrees(seen.largest),
            _ => Probe::Fails(Box::new(Part { ops: ops.into(), case, seen })),
        })
    }

    /// Empty if the side under test cannot run the model with its tensors exposed.
    pub fn drift(&mut self, rule: Rule) -> Result<Vec<Drift>> {
        self.count(self.trace.exposed.ops.len());
        let Ok(results) = self.trace.results_on(self.sides.tested)? else { return Ok(Vec::new()) };
        let drift = |op: usize| {
            let found = self.trace.compare(&results, &self.trace.cutter.graph.main().ops[op].outputs, rule);
            let non_finite = found.differences.iter().any(|difference| difference.profile.contains(&None));
            Drift { op, error: found.largest, differs: !found.differences.is_empty(), non_finite }
        };
        Ok(self.trace.cutter.live_ops().into_iter().map(drift).collect())
    }

    /// Compares the side under test with itself: each op inside the model, and alone.
    pub fn check_in_context(&mut self, rule: Rule) -> Result<ContextCheck> {
        self.count(self.trace.exposed.ops.len());
        let results = match self.trace.results_on(self.sides.tested)? {
            Ok(results) => results,
            Err(why) => return Ok(ContextCheck::Unknown(format!("{why:#}"))),
        };
        let cutter = self.trace.cutter;
        let end_to_end = self.trace.compare(&results, &cutter.graph.main().outputs, rule).largest;
        let mut own = self.trace.clone();
        own.include(results);
        for op in cutter.live_ops() {
            let Ok(cut) = cutter.cut(&[op], Expose::Ends) else { continue };
            let alone = own.case(&cut, &cut.outputs);
            // An op with no result, such as one that sets a variable, has nothing to compare.
            if !alone.checks_something() {
                continue;
            }
            self.count(cut.ops.len());
            match self.sides.tested.check(&alone, rule)?.outcome() {
                Outcome::Pass => {}
                Outcome::Mismatch => return Ok(ContextCheck::DependsOnNeighbours(op)),
                other => return Ok(ContextCheck::Unknown(format!("op {op} alone ends in {other}"))),
            }
        }
        Ok(ContextCheck::Consistent(end_to_end))
    }
}
