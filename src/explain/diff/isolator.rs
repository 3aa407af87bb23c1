//! Runs parts of a model on the side under test, each fed what the reference side had at that point.

use anyhow::Result;
use tflite_model::{Cutter, Expose, port_key};

use super::{Sides, Trace};
use crate::cases::{Case, Port, Step};
use crate::compare::{LargestError, Rule, Tolerance};
use crate::outcome::Outcome;
use crate::worker::{Executor, Observation};

/// Some ops on which the side under test fails by themselves.
pub struct Part {
    /// Not counting those that only unpack weights for them.
    pub ops: Vec<usize>,
    /// The one among them whose result is the first to be wrong.
    pub culprit: usize,
    /// Expecting what the reference side computes.
    pub case: Case,
    pub seen: Observation,
}

pub enum Probe {
    Agrees(LargestError),
    Fails(Box<Part>),
    /// It could not be cut out, or the reference side could not run it.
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
    /// Each op computes the same as it does alone. The model's outputs are this far from the reference side's.
    Consistent(LargestError),
    /// The first op that computes something else than it does alone, from the same inputs.
    DependsOnNeighbours(usize),
    /// Why that could not be found out.
    Unknown(String),
}

/// Cuts ops out of a model, and runs them on their own.
pub struct OpIsolator<'a> {
    pub trace: Trace<'a>,
    /// Whether `trace` is the reference side's. If not, it holds the values of the side under test.
    traces_reference: bool,
    sides: Sides<'a>,
    /// How many models have been run on the two sides together, and how many ops those had in all.
    pub runs: usize,
    pub ops_run: usize,
    /// The first op that was seen to compute something else on the reference side alone than inside the model.
    depends_on_neighbours: Option<usize>,
}

impl<'a> OpIsolator<'a> {
    /// Feeds each part what the reference side had at that point. The inner error says why there is no trace.
    pub fn begin(cutter: &'a Cutter, case: &Case, sides: &'a mut Sides) -> Result<Result<Self>> {
        let trace = Trace::take(cutter, case, sides.reference)?;
        Ok(trace.map(|trace| Self::new(trace, true, sides)))
    }

    /// Feeds each part what the side under test had at that point, if it can run with every tensor exposed.
    pub fn begin_on_tested_values(
        cutter: &'a Cutter,
        case: &Case,
        sides: &'a mut Sides,
    ) -> Result<Result<Self>> {
        match Trace::take(cutter, case, sides.tested)? {
            Ok(trace) => Ok(Ok(Self::new(trace, false, sides))),
            Err(_) => Self::begin(cutter, case, sides),
        }
    }

    fn new(trace: Trace<'a>, traces_reference: bool, sides: &'a mut Sides) -> Self {
        let sides = Sides { tested: &mut *sides.tested, reference: &mut *sides.reference };
        Self {
            runs: 1,
            ops_run: trace.exposed.ops.len(),
            trace,
            traces_reference,
            sides,
            depends_on_neighbours: None,
        }
    }

    /// Replaces the traced values with the reference side's. Where that side cannot give them, they stay.
    pub fn trace_reference(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.traces_reference, true) {
            return Ok(());
        }
        self.count_run(self.trace.exposed.ops.len());
        let results = self.trace.results_on(self.sides.reference)?;
        self.trace.include(results.unwrap_or_default());
        Ok(())
    }

    fn count_run(&mut self, ops: usize) {
        self.runs += 1;
        self.ops_run += ops;
    }

    fn count_run_on_each_side(&mut self, ops: usize) {
        self.runs += 2;
        self.ops_run += 2 * ops;
    }

    /// Cuts out `ops`, and compares the sides on them.
    pub fn probe(&mut self, ops: &[usize], rule: Rule) -> Result<Probe> {
        let cut = match self.trace.cutter.cut(ops, Expose::Ends) {
            Ok(cut) if cut.outputs.is_empty() => return Ok(Probe::Unknown("it has no result".into())),
            Ok(cut) => cut,
            Err(why) => return Ok(Probe::Unknown(why.to_string())),
        };
        let is_exact = self.sides.reference.info().is_exact();
        // The exact evaluator runs each part again, to get the bounds for just these inputs.
        let mut traced = self.trace.case(&cut, if is_exact { &[] } else { &cut.outputs });
        if is_exact && matches!(ops, [op] if !self.trace.cutter.has_inner_steps(*op)) {
            traced.tolerance = Tolerance::Bounds;
        }
        let mut seen = None;
        // Several ops may go wrong together on the reference side, and the trace cannot show that.
        if traced.checks_something() && self.traces_reference && ops.len() == 1 {
            self.count_run(cut.ops.len());
            match self.sides.tested.check(&traced, rule)? {
                passed if passed.passed() => return Ok(Probe::Agrees(passed.largest)),
                failed => seen = Some(failed),
            }
        }
        // Cut off from its state or its neighbours, a part may rightly compute something else.
        self.count_run(cut.ops.len());
        let case = match self.sides.reference.record(&traced)? {
            Ok(case) => case,
            Err(why) => return Ok(Probe::Unknown(format!("on the reference side it ends in {why}"))),
        };
        if seen.is_some() && self.sides.reference.check(&traced, rule)?.outcome() == Outcome::Mismatch {
            self.depends_on_neighbours.get_or_insert(ops[0]);
        }
        let mut seen = match seen.filter(|seen| seen.outcome() != Outcome::Mismatch || case == traced) {
            Some(seen) => seen,
            None => {
                self.count_run(cut.ops.len());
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
        self.count_run_on_each_side(cut.ops.len());
        let Ok(mut case) = self.sides.reference.record(&self.trace.case(&cut, &[]))? else {
            return Ok(false);
        };
        for step in &mut case.steps {
            let Step::Invoke(invoke) = step else { continue };
            invoke
                .outputs
                .retain(|(port, _)| results.iter().any(|result| *port == Port::Name(port_key(*result))));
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
        self.count_run_on_each_side(cut.ops.len());
        let is_wrong = |side: &mut dyn Executor| {
            anyhow::Ok(side.check(&expected, rule.for_bounds())?.outcome() == Outcome::Mismatch)
        };
        Ok(is_wrong(self.sides.tested)? || is_wrong(self.sides.reference)?)
    }

    /// Empty if the side under test cannot run the model with its tensors exposed.
    pub fn drift(&mut self, rule: Rule) -> Result<Vec<Drift>> {
        self.trace_reference()?;
        self.count_run(self.trace.exposed.ops.len());
        let Ok(results) = self.trace.results_on(self.sides.tested)? else { return Ok(Vec::new()) };
        let drift = |op: usize| {
            let found = self.trace.compare(&results, &self.trace.cutter.graph.main().ops[op].outputs, rule);
            let non_finite = found.differences.iter().any(|difference| difference.profile.contains(&None));
            Drift { op, error: found.largest, differs: !found.differences.is_empty(), non_finite }
        };
        Ok(self.trace.cutter.live_ops().into_iter().map(drift).collect())
    }

    /// Compares the side under test with itself: each op inside the model, and alone. The sweep has done that for
    /// the reference side.
    pub fn check_in_context(&mut self, rule: Rule) -> Result<ContextCheck> {
        if let Some(op) = self.depends_on_neighbours {
            return Ok(ContextCheck::DependsOnNeighbours(op));
        }
        self.count_run(self.trace.exposed.ops.len());
        let results = match self.trace.results_on(self.sides.tested)? {
            Ok(results) => results,
            Err(why) => return Ok(ContextCheck::Unknown(format!("{why:#}"))),
        };
        let cutter = self.trace.cutter;
        let end_to_end = self.trace.compare(&results, &cutter.graph.main().outputs, rule).largest;
        let mut tested_trace = self.trace.clone();
        tested_trace.include(results);
        for op in cutter.live_ops() {
            let Ok(cut) = cutter.cut(&[op], Expose::Ends) else { continue };
            let alone = tested_trace.case(&cut, &cut.outputs);
            // An op with no result, such as one that sets a variable, has nothing to compare.
            if !alone.checks_something() {
                continue;
            }
            self.count_run(cut.ops.len());
            match self.sides.tested.check(&alone, rule)?.outcome() {
                Outcome::Pass => {}
                Outcome::Mismatch => return Ok(ContextCheck::DependsOnNeighbours(op)),
                other => return Ok(ContextCheck::Unknown(format!("op {op} alone ends in {other}"))),
            }
        }
        Ok(ContextCheck::Consistent(end_to_end))
    }
}
