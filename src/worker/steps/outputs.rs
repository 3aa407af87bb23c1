//! What is done with the outputs of an invoke: they are checked, refereed or recorded.

use super::excuses::Differing;
use super::int16::Compared;
use super::{Stepper, find};
use crate::backend::{Interpreter, POISON, PortInfo};
use crate::cases::{Data, Invoke, Port, Step};
use crate::compare::{Comparison, DifferenceKind, expected_type};
use crate::outcome::{Fault, Outcome};
use crate::tensor::{ElementType, Tensor, Value, text};
use crate::util::text::counted;
use crate::worker::{Source, Workload, memory_guard};

impl Stepper<'_> {
    pub(super) fn check_memory(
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

    pub(super) fn check(&mut self, invoke: &Invoke, prefix: &str) -> Result<(), Fault> {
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

    pub(super) fn referee(&mut self, invoke: &Invoke, prefix: &str) -> Result<(), Fault> {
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

    pub(super) fn record(&mut self, invoke: &Invoke, inputs: Vec<(usize, Value)>) -> Result<(), Fault> {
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

pub(super) fn compare(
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

/// An output by its name if `invoke` uses names, and else by its position.
fn output_port(invoke: &Invoke, position: usize, info: &PortInfo) -> Port {
    let by_name = invoke.inputs.iter().chain(&invoke.outputs).any(|(port, _)| matches!(port, Port::Name(_)));
    info.names.first().filter(|_| by_name).cloned().map_or(Port::Position(position), Port::Name)
}

pub fn is_poison(value: &Value) -> bool {
    let tensor = value.as_tensor().filter(|tensor| tensor.element_type() != ElementType::String);
    tensor.is_some_and(|tensor| tensor.bytes().len() > 1 && tensor.bytes().iter().all(|byte| *byte == POISON))
}
