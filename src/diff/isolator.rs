//! Runs parts of a model on the side under test, each fed what the baseline side had at that point.

use std::collections::{HashMap, HashSet};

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
    /// The model with the traced results as outputs.
    exposed: Cut,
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
        let own = self.values.iter().flat_map(|values| tensors.iter().map(|tensor| values.get(tensor)));
        outputs.len() == self.values.len() * tensors.len()
            && own
                .zip(outputs)
                .all(|(own, given)| own.is_none_or(|own| matches!(own, Data::Value(own) if own == given)))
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
        (declared.type_name(), seen.map_or(&declared.shape[..], |seen| seen.shape()).into())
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
    /// The one among them whose result is the first to be wrong.
    pub culprit: usize,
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
    traces_baseline: bool,
    sides: Sides<'a>,
    /// How many models have been run on the two sides together, and how many ops those had in all.
    pub runs: usize,
    pub ops_run: usize,
    /// The first op that was seen to compute something else on the baseline side alone than inside the model.
    depends_on_neighbours: Option<usize>,
}

impl<'a> OpIsolator<'a> {
    pub fn begin(cutter: &'a Cutter, case: &Case, sides: &'a mut Sides) -> Result<Result<Self>> {
        let trace = Trace::take(cutter, case, sides.baseline)?;
        Ok(trace.map(|trace| Self::new(trace, true, sides)))
    }

    /// Feeds each part what the side under test had at that point, if it can run with every tensor exposed.
    pub fn begin_on_own_inputs(
        cutter: &'a Cutter,
        case: &Case,
        sides: &'a mut Sides,
    ) -> Result<Result<Self>> {
        match Trace::take(cutter, case, sides.tested)? {
            Ok(trace) => Ok(Ok(Self::new(trace, false, sides))),
            Err(_) => Self::begin(cutter, case, sides),
        }
    }

    fn new(trace: Trace<'a>, traces_baseline: bool, sides: &'a mut Sides) -> Self {
        let sides = Sides { tested: &mut *sides.tested, baseline: &mut *sides.baseline };
        Self {
            runs: 1,
            ops_run: trace.exposed.ops.len(),
            trace,
            traces_baseline,
            sides,
            depends_on_neighbours: None,
        }
    }

    /// Replaces the traced values with the baseline side's. Where that side cannot give them, they stay.
    pub fn trace_baseline(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.traces_baseline, true) {
            return Ok(());
        }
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
        // Several ops may go wrong together on the baseline side, and the trace cannot show that.
        if traced.checks_something() && self.traces_baseline && ops.len() == 1 {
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
        if seen.is_some() && self.sides.baseline.check(&traced, rule)?.outcome() == Outcome::Mismatch {
            self.depends_on_neighbours.get_or_insert(ops[0]);
        }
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
            _ => Probe::Fails(Box::new(Part { ops: ops.into(), culprit: ops[ops.len() - 1], case, seen })),
        })
    }

    /// Whether the sides differ in the result of `op`, when it is shown and `ops` run together.
    pub fn differs_within(&mut self, ops: &[usize], op: usize, rule: Rule) -> Result<bool> {
        let cutter = self.trace.cutter;
        let results = &cutter.graph.main().ops[op].outputs;
        let Ok(cut) = cutter.cut_showing(ops, &|tensor| results.contains(&tensor)) else { return Ok(false) };
        (0..2).for_each(|_| self.count(cut.ops.len()));
        let Ok(mut case) = self.sides.baseline.record(&self.trace.case(&cut, &[]))? else { return Ok(false) };
        for step in &mut case.steps {
            let Step::Invoke(invoke) = step else { continue };
            invoke.outputs.retain(|(port, _)| results.iter().any(|own| *port == Port::Name(port_key(*own))));
        }
        Ok(self.sides.tested.check(&case, rule)?.outcome() == Outcome::Mismatch)
    }

    /// Whether either side is outside the exact bounds of `op` alone. They are far tighter than the rule for models.
    pub fn is_inexact(&mut self, op: usize, exact: &mut dyn Executor, rule: Rule) -> Result<bool> {
        let cutter = self.trace.cutter;
        let Some(cut) = cutter.cut(&[op], Expose::Ends).ok().filter(|_| !cutter.has_inner_steps(op)) else {
            return Ok(false);
        };
        let alone = Case { tolerance: Tolerance::Bounds, ..self.trace.case(&cut, &[]) };
        let Ok(expected) = exact.record(&alone)? else { return Ok(false) };
        (0..2).for_each(|_| self.count(cut.ops.len()));
        let is_wrong = |side: &mut dyn Executor| {
            anyhow::Ok(side.check(&expected, rule.for_bounds())?.outcome() == Outcome::Mismatch)
        };
        Ok(is_wrong(self.sides.tested)? || is_wrong(self.sides.baseline)?)
    }

    /// Empty if the side under test cannot run the model with its tensors exposed.
    pub fn drift(&mut self, rule: Rule) -> Result<Vec<Drift>> {
        self.trace_baseline()?;
        self.count(self.trace.exposed.ops.len());
        let Ok(results) = self.trace.results_on(self.sides.tested)? else { return Ok(Vec::new()) };
        let drift = |op: usize| {
            let found = self.trace.compare(&results, &self.trace.cutter.graph.main().ops[op].outputs, rule);
            let non_finite = found.differences.iter().any(|difference| difference.profile.contains(&None));
            Drift { op, error: found.largest, differs: !found.differences.is_empty(), non_finite }
        };
        Ok(self.trace.cutter.live_ops().into_iter().map(drift).collect())
    }

    /// Compares the side under test with itself: each op inside the model, and alone. The sweep has done that for
    /// the baseline side.
    pub fn check_in_context(&mut self, rule: Rule) -> Result<ContextCheck> {
        if let Some(op) = self.depends_on_neighbours {
            return Ok(ContextCheck::DependsOnNeighbours(op));
        }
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
