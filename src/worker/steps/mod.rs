//! Takes one interpreter through a case's steps.

mod excuses;
mod inputs;
mod int16;
mod outputs;

use std::time::{Duration, Instant};

use bytes::Bytes;

use self::inputs::InputState;
use self::int16::Int16Referee;
pub use self::outputs::is_poison;
use super::phase::PhaseCell;
use super::{Job, Observation, Task, Timing, Workload};
use crate::backend::{Interpreter, Model, PortInfo};
use crate::cases::{Case, Invoke, Port, Step};
use crate::catalogue::Suspects;
use crate::compare::Comparison;
use crate::outcome::{Fault, Phase};
use crate::tensor::Value;
use crate::util::text::counted;

const WARM_UP_RUNS: usize = 3;
/// Timing stops early rather than run a slow model into its deadline.
const TIMING_BUDGET: Duration = Duration::from_secs(3);

/// One interpreter's run of a case.
pub struct Run<'a> {
    pub model: &'a dyn Model,
    pub case: &'a Case,
    pub job: &'a Job,
    /// The known faults whose triggers the case has.
    pub suspects: Option<&'a Suspects<'a>>,
    pub workload: &'a Workload,
    pub phase: &'a PhaseCell<'a>,
    /// Is told what has been seen, each time that something has gone wrong.
    pub report: &'a dyn Fn(&Observation),
}

struct Stepper<'a> {
    run: &'a Run<'a>,
    interpreter: Box<dyn Interpreter + 'a>,
    seen: &'a mut Observation,
    allocated: bool,
    inputs: Vec<InputState<'a>>,
    comparison: Comparison,
    int16: Int16Referee<'a>,
    /// How many invokes have ended.
    invokes: usize,
    recorded: Vec<Step>,
    computed: Vec<Value>,
}

impl Run<'_> {
    /// Fills in `seen` as it goes. An error means that there was no interpreter.
    pub fn run(&self, seen: &mut Observation, before_invoke: &mut dyn FnMut()) -> Result<(), Fault> {
        let began = Instant::now();
        let interpreter = if self.job.is_scouted {
            self.model.scouting_interpreter()?
        } else {
            self.model.interpreter()?
        };
        seen.creation_us = began.elapsed().as_micros() as u64;
        let mut stepper = Stepper {
            run: self,
            interpreter,
            seen,
            allocated: false,
            inputs: vec![InputState::default(); self.model.inputs().len()],
            comparison: Comparison::new(self.job.rule, self.case.tolerance),
            int16: Int16Referee::new(self),
            invokes: 0,
            recorded: Vec::new(),
            computed: Vec::new(),
        };
        stepper.report_delegation();
        let ended = stepper.steps(self.case, before_invoke);
        let ended = ended.and_then(|()| self.job.timed_runs.map(|runs| stepper.time(runs)).transpose());
        stepper.note_differences();
        let Stepper { seen, mut interpreter, recorded, computed, .. } = stepper;
        if !seen.differences.is_empty() {
            seen.computed = computed;
        }
        (seen.delegation, seen.board_usage) = (interpreter.delegation(), interpreter.board_usage());
        match ended {
            Ok(timing) => seen.timing = timing,
            Err(fault) => {
                seen.stop(self.phase.get(), fault);
                (self.report)(seen);
            }
        }
        if let Err(fault) = interpreter.release() {
            seen.stop(Some(Phase::Release), fault);
        }
        if self.job.task.records() && seen.passed() {
            let model =
                if self.job.task == Task::Record { self.case.model.clone() } else { Bytes::new().into() };
            seen.recorded = Some(Case::from_steps(model, self.case.tolerance, recorded));
        }
        self.phase.set(Some(Phase::Release));
        Ok(())
    }
}

impl<'a> Stepper<'a> {
    fn note_differences(&mut self) {
        self.excuse_forms();
        self.seen.largest = self.comparison.largest;
        let all = &self.comparison.differences;
        if all.len() > self.seen.differences.len() + self.seen.unshown_differences.unwrap_or(0) {
            self.seen.set_differences(all);
            (self.run.report)(self.seen);
        }
    }

    fn steps(&mut self, case: &'a Case, before_invoke: &mut dyn FnMut()) -> Result<(), Fault> {
        let several_invokes = case.invokes().nth(1).is_some();
        for step in &case.steps {
            self.run.phase.set(Some(Phase::Prepare));
            match step {
                Step::ZeroState(names) => self.zero_state(names)?,
                Step::Reshape(shapes) => {
                    for (port, shape) in shapes {
                        self.resize(find(self.run.model.inputs(), port, "input")?, shape)?;
                    }
                }
                Step::Invoke(invoke) => {
                    let number = self.invokes + 1;
                    let id = || invoke.id.as_ref().map_or(number.to_string(), |id| format!("{id:?}"));
                    let prefix = if several_invokes { format!("invoke {}, ", id()) } else { String::new() };
                    self.comparison.invoke = Some(number);
                    self.invoke(invoke, &prefix, before_invoke)?;
                    self.invokes = number;
                    self.note_differences();
                    continue;
                }
            }
            if self.run.job.task.records() {
                self.recorded.push(step.clone());
            }
        }
        Ok(())
    }

    fn allocate(&mut self) -> Result<(), Fault> {
        if !std::mem::replace(&mut self.allocated, true) {
            self.inputs.iter_mut().for_each(|input| input.filled = false);
            self.interpreter.allocate()?;
            self.report_delegation();
            self.interpreter.guard_outputs()?;
        }
        Ok(())
    }

    fn invoke(
        &mut self,
        invoke: &'a Invoke,
        prefix: &str,
        before_invoke: &mut dyn FnMut(),
    ) -> Result<(), Fault> {
        let mut inputs = Vec::with_capacity(invoke.inputs.len());
        for (port, data) in &invoke.inputs {
            let input = find(self.run.model.inputs(), port, "input")?;
            inputs.push((input, self.input_value(input, port, data)?));
        }
        self.allocate()?;
        for ((input, value), (port, data)) in inputs.iter().zip(&invoke.inputs) {
            self.interpreter.set_input(*input, value)?;
            let last_set = value.as_tensor().map(|tensor| (port, data, tensor.shape().to_vec()));
            self.inputs[*input] = InputState { filled: true, last_set };
        }
        while let Some(unset) = self.inputs.iter().position(|input| !input.filled) {
            self.refill_input(unset)?;
        }
        self.interpreter.poison_outputs();
        before_invoke();
        self.run.phase.set(Some(Phase::Invoke));
        self.interpreter.invoke()?;
        self.run.phase.set(Some(Phase::Compare));
        self.check_memory(invoke, &inputs, prefix)?;
        match self.run.job.task {
            Task::Check => self.check(invoke, prefix),
            Task::Record | Task::Compute => self.record(invoke, inputs),
            Task::Referee => self.referee(invoke, prefix),
        }
    }

    /// Which known bugs apply depends on who computes, so a crash must not lose that.
    fn report_delegation(&mut self) {
        let delegation = self.interpreter.delegation();
        if delegation != self.seen.delegation {
            self.seen.delegation = delegation;
            (self.run.report)(self.seen);
        }
    }

    fn time(&mut self, runs: usize) -> Result<Timing, Fault> {
        self.allocate()?;
        self.run.phase.set(Some(Phase::Invoke));
        let began = Instant::now();
        for _ in (0..WARM_UP_RUNS).take_while(|_| began.elapsed() < TIMING_BUDGET / 3) {
            self.interpreter.invoke()?;
        }
        let mut times = Vec::new();
        while times.is_empty() || (times.len() < runs && began.elapsed() < TIMING_BUDGET) {
            let before = Instant::now();
            self.interpreter.invoke()?;
            times.push(before.elapsed());
        }
        times.sort_unstable();
        let at =
            |percent: usize| times[(times.len() * percent).div_ceil(100).max(1) - 1].as_nanos() as f64 / 1e3;
        Ok(Timing { runs: times.len(), min_us: at(0), median_us: at(50), p90_us: at(90) })
    }
}

fn find(ports: &[PortInfo], port: &Port, kind: &str) -> Result<usize, Fault> {
    let found = match port {
        Port::Position(position) => Some(*position).filter(|position| *position < ports.len()),
        Port::Name(name) => ports.iter().position(|info| info.names.contains(name)),
    };
    found.ok_or_else(|| {
        let names: Vec<&String> = ports.iter().flat_map(|info| &info.names).collect();
        Fault::invalid(format!(
            "the model has no {kind} {port}; it has {}: {names:?}",
            counted(ports.len(), kind)
        ))
    })
}
