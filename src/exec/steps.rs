//! Takes one interpreter through a case's steps.

use std::time::{Duration, Instant};

use super::job::PhaseCell;
use super::{Job, Observation, Task, Timing, Workload};
use crate::backend::{Interpreter, Model, POISON, PortInfo};
use crate::compare::{Comparison, expected_type};
use crate::outcome::{Fault, Outcome, Phase};
use crate::suite::{Case, Data, Invoke, Port, Step};
use crate::tensor::{ElementType, Tensor, Value, element_count, shape_text, text};
use crate::util::text::counted;

const WARM_UP_RUNS: usize = 3;
/// Timing stops early rather than run a slow model into its deadline.
const TIMING_BUDGET: Duration = Duration::from_secs(3);
const DIFFERENCES_KEPT: usize = 10;

struct Run<'a> {
    model: &'a dyn Model,
    interpreter: Box<dyn Interpreter + 'a>,
    workload: &'a Workload,
    phase: &'a PhaseCell,
    task: Task,
    allocated: bool,
    /// Which inputs hold a value since the last allocation.
    filled: Vec<bool>,
    comparison: Comparison,
    recorded: Vec<Step>,
}

pub fn run(
    model: &dyn Model,
    case: &Case,
    job: &Job,
    workload: &Workload,
    phase: &PhaseCell,
    before_invoke: &mut dyn FnMut(),
) -> Result<Observation, Fault> {
    let mut run = Run {
        model,
        interpreter: model.interpreter()?,
        workload,
        phase,
        task: job.task,
        allocated: false,
        filled: vec![false; model.inputs().len()],
        comparison: Comparison::new(job.rule, case.tolerance),
        recorded: Vec::new(),
    };
    let ended = run
        .steps(case, before_invoke)
        .and_then(|()| workload.benchmark_runs.map(|runs| run.time(runs)).transpose());
    let stopped_in = phase.get();

    let mut differences = run.comparison.differences;
    let mut lines: Vec<String> = differences.iter().take(DIFFERENCES_KEPT).map(ToString::to_string).collect();
    if differences.len() > DIFFERENCES_KEPT {
        lines.push(format!("and {} more", differences.drain(DIFFERENCES_KEPT..).count()));
    }
    let mut observation =
        Observation::new(if lines.is_empty() { Outcome::Pass } else { Outcome::Mismatch }, "");
    match ended {
        Ok(timing) => observation.timing = timing,
        Err(fault) => {
            // `unsupported` can be ignored, so it must not cover a wrong answer that came before it.
            if fault.outcome != Outcome::Unsupported || lines.is_empty() {
                observation.outcome = fault.outcome;
            }
            observation.phase = stopped_in;
            lines.push(fault.message);
        }
    }
    let keeps_recording = job.task == Task::Record && observation.outcome == Outcome::Pass;
    let delegation = run.interpreter.delegation();
    phase.set(Some(Phase::Release));
    Ok(Observation {
        message: lines.join("\n"),
        largest: run.comparison.largest,
        differences,
        delegation,
        recorded: keeps_recording.then(|| Case {
            steps: run.recorded,
            model: case.model.clone(),
            tolerance: case.tolerance,
        }),
        ..observation
    })
}

impl Run<'_> {
    fn steps(&mut self, case: &Case, before_invoke: &mut dyn FnMut()) -> Result<(), Fault> {
        let several_invokes = case.invokes().nth(1).is_some();
        let mut number = 0;
        for step in &case.steps {
            self.phase.set(Some(Phase::Prepare));
            match step {
                Step::ZeroState(names) => self.zero_state(names)?,
                Step::Reshape(shapes) => {
                    for (port, shape) in shapes {
                        self.resize(find(self.model.inputs(), port, "input")?, shape)?;
                    }
                }
                Step::Invoke(invoke) => {
                    number += 1;
                    let id = || invoke.id.as_ref().map_or(number.to_string(), |id| format!("{id:?}"));
                    let prefix = if several_invokes { format!("invoke {}, ", id()) } else { String::new() };
                    self.invoke(invoke, &prefix, before_invoke)?;
                    continue;
                }
            }
            if self.task == Task::Record {
                self.recorded.push(step.clone());
            }
        }
        Ok(())
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        self.allocated = false;
        self.interpreter.resize(input, shape)
    }

    fn allocate(&mut self) -> Result<(), Fault> {
        if !std::mem::replace(&mut self.allocated, true) {
            self.interpreter.allocate()?;
        }
        Ok(())
    }

    fn zero_state(&mut self, names: &[String]) -> Result<(), Fault> {
        self.allocate()?;
        for name in names {
            match (find(self.model.inputs(), &Port::Name(name.clone()), "input"), name.parse()) {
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
            self.interpreter
                .set_input(input, &Tensor::zeros(element_type, shape).map_err(Fault::invalid)?.into())?;
        }
        self.filled[input] = true;
        Ok(())
    }

    fn invoke(
        &mut self,
        invoke: &Invoke,
        prefix: &str,
        before_invoke: &mut dyn FnMut(),
    ) -> Result<(), Fault> {
        let mut inputs = Vec::with_capacity(invoke.inputs.len());
        for (port, data) in &invoke.inputs {
            let input = find(self.model.inputs(), port, "input")?;
            inputs.push((input, self.input_value(input, port, data)?));
        }
        self.allocate()?;
        for (input, value) in &inputs {
            self.interpreter.set_input(*input, value)?;
            self.filled[*input] = true;
        }
        // A spec may leave an input unset. Zeros make its result repeatable.
        while let Some(unset) = self.filled.iter().position(|filled| !filled) {
            self.zero_input(unset)?;
        }
        if self.task == Task::Check {
            inputs.clear();
        }
        self.interpreter.poison_outputs();
        before_invoke();
        self.phase.set(Some(Phase::Invoke));
        self.interpreter.invoke()?;
        self.phase.set(Some(Phase::Compare));
        match self.task {
            Task::Check => self.check(invoke, prefix),
            Task::Record => self.record(invoke, inputs),
        }
    }

    /// The value to feed. A typed one brings its own shape, to which the input is resized.
    fn input_value(&mut self, input: usize, port: &Port, data: &Data) -> Result<Value, Fault> {
        let invalid = |why: String| Fault::invalid(format!("input {port}: {why}"));
        match (data, self.interpreter.input_layout(input)?) {
            (Data::Text(_), None) => {
                Err(invalid("the backend does not tell its type, which a spec needs".into()))
            }
            (Data::Text(values), Some((element_type, shape))) => {
                let flat = text::decode(values, element_type).map_err(invalid)?;
                let (given, wanted) = (flat.element_count(), element_count(&shape));
                if wanted != Some(given) {
                    let (given, shape) = (counted(given, "value"), shape_text(&shape));
                    return Err(invalid(format!("the spec gives {given} for a tensor of {shape}")));
                }
                Ok(flat.reshaped(shape).map_err(invalid)?.into())
            }
            (Data::Value(value), layout) => {
                if let (Some(tensor), Some((element_type, shape))) = (value.as_tensor(), layout) {
                    if tensor.element_type() != element_type {
                        return Err(invalid(format!(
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
        let ports = self.model.outputs();
        if invoke.lists_every_output && invoke.outputs.len() != ports.len() {
            let message = format!(
                "the model has {}, expected {}",
                counted(ports.len(), "output"),
                invoke.outputs.len()
            );
            return Err(Fault { outcome: Outcome::Mismatch, message });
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
            let known = self.comparison.differences.len();
            self.compare(&format!("{prefix}output {port}"), &got, has_values, data, info)?;
            if let Some(difference) = self.comparison.differences.get_mut(known).filter(|_| is_poison(&got)) {
                difference.summary += "; nothing wrote this output";
            }
        }
        unreadable.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    fn compare(
        &mut self,
        output: &str,
        got: &Value,
        has_values: bool,
        data: &Data,
        port: &PortInfo,
    ) -> Result<(), Fault> {
        let expected = match (data, got) {
            (Data::Value(value), _) => value.clone(),
            (Data::Text(values), Value::Tensor(got)) => {
                let flat = text::decode(values, expected_type(got.element_type(), port.quantization));
                let flat = flat.map_err(|why| Fault::invalid(format!("{output}: {why}")))?;
                // A spec gives shapes apart, so only the number of values can differ here.
                flat.clone().reshaped(got.shape().into()).unwrap_or(flat).into()
            }
            (Data::Text(_), _) => {
                self.comparison.differs(output, got, "expected a tensor".into());
                return Ok(());
            }
        };
        match (&self.workload.comparator, data, got, &expected) {
            (.., Value::Tensor(expected)) if !has_values => {
                _ = self.comparison.shape(output, got, expected.shape())
            }
            (Some(comparator), ..) => {
                if let Err(how) = comparator.compare(output, got, &expected) {
                    self.comparison.differs(output, got, how);
                }
            }
            (None, Data::Text(_), Value::Tensor(got), Value::Tensor(expected)) => {
                self.comparison.elements(output, got, expected, port.quantization);
            }
            (None, ..) => self.comparison.values(output, got, &expected, port.quantization),
        }
        Ok(())
    }

    fn record(&mut self, invoke: &Invoke, inputs: Vec<(usize, Value)>) -> Result<(), Fault> {
        let inputs = invoke
            .inputs
            .iter()
            .zip(inputs)
            .map(|((port, _), (_, value))| (port.clone(), Data::Value(value)));
        let by_name =
            invoke.inputs.iter().chain(&invoke.outputs).any(|(port, _)| matches!(port, Port::Name(_)));
        let mut outputs = Vec::new();
        for (position, info) in self.model.outputs().iter().enumerate() {
            let port =
                info.names.first().filter(|_| by_name).cloned().map_or(Port::Position(position), Port::Name);
            outputs.push((port, Data::Value(self.interpreter.output(position)?)));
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
        self.phase.set(Some(Phase::Invoke));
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

fn is_poison(value: &Value) -> bool {
    let tensor = value.as_tensor().filter(|tensor| tensor.element_type() != ElementType::String);
    tensor.is_some_and(|tensor| tensor.bytes().len() > 1 && tensor.bytes().iter().all(|byte| *byte == POISON))
}
