//! Takes one interpreter through a case's steps.

mod excuses;
mod int16;

use std::time::{Duration, Instant};

use anyhow::anyhow;
use bytes::Bytes;

use self::excuses::Differing;
use self::int16::{Compared, Int16Referee};
use super::phase::PhaseCell;
use super::{Job, Observation, Source, Task, Timing, Workload, memory_guard};
use crate::backend::{Interpreter, Model, POISON, PortInfo};
use crate::cases::{Case, Data, Invoke, Port, Step};
use crate::catalogue::Suspects;
use crate::compare::{Comparison, DifferenceKind, expected_type};
use crate::outcome::{Fault, Outcome, Phase};
use crate::tensor::{ElementType, Tensor, Value, element_count, shape_text, text};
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

#[derive(Clone, Default)]
struct InputState<'a> {
    /// Allocating moves tensors, so after it an input holds whatever was there before.
    filled: bool,
    /// What the case last set it to, and its shape then.
    last_set: Option<(&'a Port, &'a Data, Vec<usize>)>,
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

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        let changes = |layout: Option<(_, Vec<usize>)>| layout.is_some_and(|(_, now)| now != shape);
        if !self.run.workload.capabilities.resize && changes(self.interpreter.input_layout(input)?) {
            return Err(Fault::unsupported(format!(
                "this backend cannot resize an input to {}",
                shape_text(shape)
            )));
        }
        self.allocated = false;
        self.interpreter.resize(input, shape)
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

    fn zero_state(&mut self, names: &[String]) -> Result<(), Fault> {
        self.allocate()?;
        for name in names {
            match (find(self.run.model.inputs(), &Port::Name(name.clone()), "input"), name.parse()) {
                (Ok(input), _) => self.zero_input(input)?,
                (Err(_), Ok(tensor)) => self.interpreter.zero_tensor(tensor)?,
                (Err(unknown), Err(_)) => return Err(unknown),
            }
        }
        Ok(())
    }

    fn zero_input(&mut self, input: usize) -> Result<(), Fault> {
        // An input that cases cannot describe, such as a resource, is left as it is.
        if let Ok(Some((element_type, shape))) = self.interpreter.input_layout(input) {
            self.interpreter.set_input(input, &Tensor::zeros(element_type, shape)?.into())?;
        }
        self.inputs[input] = InputState { filled: true, last_set: None };
        Ok(())
    }

    /// A spec may leave an input out. It keeps its last value for as long as its shape stays, and is else zeros.
    fn refill_input(&mut self, input: usize) -> Result<(), Fault> {
        let shape = self.interpreter.input_layout(input).ok().flatten().map(|(_, shape)| shape);
        match self.inputs[input].last_set.clone().filter(|(.., then)| Some(then) == shape.as_ref()) {
            Some((port, data, _)) => {
                let value = self.input_value(input, port, data)?;
                self.inputs[input].filled = true;
                self.interpreter.set_input(input, &value)
            }
            None => self.zero_input(input),
        }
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

    fn check_memory(
        &mut self,
        invoke: &Invoke,
        inputs: &[(usize, Value)],
        prefix: &str,
    ) -> Result<(), Fault> {
        let model = &self.run.case.model;
        for (number, ((input, given), (port, _))) in inputs.iter().zip(&invoke.inputs).enumerate() {
            let is_set_again = || inputs[number + 1..].iter().any(|(later, _)| later == input);
            if let Some(change) = memory_guard::change_to_input(&mut *self.interpreter, model, *input, given)
                && !is_set_again()
            {
                self.comparison.differs(
                    &format!("{prefix}input {port}"),
                    given,
                    DifferenceKind::ChangedInput,
                    change,
                );
            }
        }
        for (output, info) in self.run.model.outputs().iter().enumerate() {
            if self.interpreter.overran(output) {
                let name = format!("{prefix}output {}", output_port(invoke, output, info));
                let value = self.interpreter.output(output)?;
                self.comparison.differs(&name, &value, DifferenceKind::Overrun, memory_guard::OVERRUN.into());
            }
        }
        Ok(())
    }

    /// The value to feed. A typed one brings its own shape, to which the input is resized.
    fn input_value(&mut self, input: usize, port: &Port, data: &Data) -> Result<Value, Fault> {
        let invalid = |why: anyhow::Error| Fault::invalid(format!("input {port}: {why:#}"));
        match (data, self.interpreter.input_layout(input)?) {
            (_, Some((ElementType::String, _))) if !self.run.workload.capabilities.strings => {
                Err(Fault::unsupported(format!("this backend cannot feed a string input ({port})")))
            }
            (Data::Text(_), None) => {
                Err(invalid(anyhow!("the backend does not tell its type, which a spec needs")))
            }
            (Data::Text(values), Some((element_type, shape))) => {
                let flat = text::decode_input(values, element_type).map_err(invalid)?;
                let (given, wanted) = (flat.element_count(), element_count(&shape));
                if wanted != Some(given) {
                    let (given, shape) = (counted(given, "value"), shape_text(&shape));
                    return Err(invalid(anyhow!("the spec gives {given} for a tensor of {shape}")));
                }
                Ok(flat.reshaped(shape).map_err(invalid)?.into())
            }
            (Data::Value(value), layout) => {
                if let (Some(tensor), Some((element_type, shape))) = (value.as_tensor(), layout) {
                    if tensor.element_type() != element_type {
                        return Err(invalid(anyhow!(
                            "it is {}, and the model takes {element_type}",
                            tensor.element_type()
                        )));
                    }
                    if tensor.shape() != shape {
                        self.resize(input, tensor.shape())?;
                    }
                }
                Ok(value.clone())
            }
        }
    }

    fn check(&mut self, invoke: &Invoke, prefix: &str) -> Result<(), Fault> {
        let ports = self.run.model.outputs();
        if invoke.lists_every_output && invoke.outputs.len() != ports.len() {
            let has = counted(ports.len(), "output");
            return Err(Fault::mismatch(format!("the model has {has}, expected {}", invoke.outputs.len())));
        }
        let mut outputs: Vec<Option<Value>> = vec![None; ports.len()];
        // An output whose values are out of reach must not hide a wrong shape, or another output that is wrong.
        let mut unreadable: Vec<Option<Fault>> = vec![None; ports.len()];
        let mut read = |interpreter: &mut dyn Interpreter, port: &Port| -> Result<_, Fault> {
            let output = find(ports, port, "output")?;
            let value =
                outputs[output].take().map_or_else(|| interpreter.output(output), Ok).or_else(|fault| {
                    let layout =
                        interpreter.output_layout(output).filter(|_| fault.outcome == Outcome::Unsupported);
                    let zeros =
                        layout.and_then(|(element_type, shape)| Tensor::zeros(element_type, shape).ok());
                    unreadable[output] = Some(fault.clone());
                    zeros.map(Value::from).ok_or(fault)
                })?;
            let has_values = unreadable[output].is_none();
            Ok((outputs[output].insert(value).clone(), &ports[output], has_values))
        };
        for (port, shape) in &invoke.output_shapes {
            let (got, ..) = read(&mut *self.interpreter, port)?;
            self.comparison.shape(&format!("{prefix}output {port}"), &got, shape);
        }
        for (port, data) in &invoke.outputs {
            let (got, info, has_values) = read(&mut *self.interpreter, port)?;
            if matches!(self.run.job.source, Source::Inline(_)) {
                self.computed.push(got.clone());
            }
            let known = self.comparison.differences.len();
            let name = format!("{prefix}output {port}");
            let Some(expected) = expected_value(&name, &got, data, info)? else {
                self.comparison.wrong_type(&name, &got, "a tensor".into());
                continue;
            };
            if let Some(expected) = expected.as_tensor().filter(|_| !has_values) {
                self.comparison.shape(&name, &got, expected.shape());
                continue;
            }
            compare(&mut self.comparison, self.run.workload, &name, [&got, &expected], data, info);
            let position = find(ports, port, "output")?;
            let output = Compared {
                name: &name,
                place: (self.invokes, position),
                got: &got,
                expected: data,
                quantization: info.quantization,
                earlier_differences: known,
            };
            self.int16.review(&mut self.comparison, &output);
            if let Some(difference) = self.comparison.differences.get_mut(known) {
                if is_poison(&got) {
                    difference.mark_unwritten();
                }
                let (got, expected) = (&got, &expected);
                self.excuse_values(Differing {
                    name: &name,
                    position,
                    port: info,
                    data,
                    got,
                    expected,
                    difference: known,
                });
            }
        }
        unreadable.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    fn referee(&mut self, invoke: &Invoke, prefix: &str) -> Result<(), Fault> {
        let ports = self.run.model.outputs();
        for (port, data) in &invoke.outputs {
            let (output, Data::Value(got)) = (find(ports, port, "output")?, data) else { continue };
            let (exact, known) = (self.interpreter.output(output)?, self.comparison.differences.len());
            self.comparison.values(
                &format!("{prefix}output {port}"),
                got,
                &exact,
                ports[output].quantization,
            );
            if let Some(difference) = self.comparison.differences.get_mut(known).filter(|_| is_poison(got)) {
                difference.mark_unwritten();
            }
        }
        Ok(())
    }

    fn record(&mut self, invoke: &Invoke, inputs: Vec<(usize, Value)>) -> Result<(), Fault> {
        let inputs = invoke
            .inputs
            .iter()
            .zip(inputs)
            .map(|((port, _), (_, value))| (port.clone(), Data::Value(value)));
        let mut outputs = Vec::new();
        for (position, info) in self.run.model.outputs().iter().enumerate() {
            let value = self.interpreter.output(position)?;
            outputs.push((output_port(invoke, position, info), Data::Value(value)));
        }
        self.recorded.push(Step::Invoke(Invoke {
            id: invoke.id.clone(),
            inputs: inputs.collect(),
            outputs,
            ..Invoke::default()
        }));
        Ok(())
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

/// `None` if a spec has values for an output that is not a tensor.
fn expected_value(output: &str, got: &Value, data: &Data, port: &PortInfo) -> Result<Option<Value>, Fault> {
    Ok(match (data, got) {
        (Data::Value(value), _) => Some(value.clone()),
        (Data::Text(values), Value::Tensor(got)) => {
            let flat = text::decode(values, expected_type(got.element_type(), port.quantization));
            let flat = flat.map_err(|why| Fault::invalid(format!("{output}: {why:#}")))?;
            // A spec gives shapes apart, so only the number of values can differ here.
            Some(flat.clone().reshaped(got.shape().into()).unwrap_or(flat).into())
        }
        (Data::Text(_), _) => None,
    })
}

fn compare(
    comparison: &mut Comparison,
    workload: &Workload,
    output: &str,
    [got, expected]: [&Value; 2],
    data: &Data,
    port: &PortInfo,
) {
    match (&workload.comparator, data, got, expected) {
        (Some(comparator), ..) => {
            if let Err(how) = comparator.compare(output, got, expected) {
                comparison.differs(output, got, DifferenceKind::Other, how);
            }
        }
        (None, Data::Text(_), Value::Tensor(got), Value::Tensor(expected)) => {
            comparison.elements(output, got, expected, port.quantization);
        }
        (None, ..) => comparison.values(output, got, expected, port.quantization),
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

/// An output by its name if `invoke` uses names, and else by its position.
fn output_port(invoke: &Invoke, position: usize, info: &PortInfo) -> Port {
    let by_name = invoke.inputs.iter().chain(&invoke.outputs).any(|(port, _)| matches!(port, Port::Name(_)));
    info.names.first().filter(|_| by_name).cloned().map_or(Port::Position(position), Port::Name)
}

pub fn is_poison(value: &Value) -> bool {
    let tensor = value.as_tensor().filter(|tensor| tensor.element_type() != ElementType::String);
    tensor.is_some_and(|tensor| tensor.bytes().len() > 1 && tensor.bytes().iter().all(|byte| *byte == POISON))
}
