//! A case as the text of a spec.

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use tflite_model::{Graph, GraphPort};

use crate::cases::spec::{self, tolerance};
use crate::cases::{Case, Data, Invoke, Port, Step};
use crate::compare::expected_type;
use crate::outcome::Fault;
use crate::tensor::text::real_text;
use crate::tensor::{ElementType, Quantization, Tensor, Value};

/// The case as it will be read back from a file.
pub fn as_saved(case: &Case) -> Result<Case> {
    let spec = spec::parse(&Bytes::from(spec_text(case, "model.bin")?))?;
    let steps = match case.is_generated {
        true => spec::bounds::attach(spec.steps, &spec.bounds, &*case.model.outline()?)?,
        false => spec.steps,
    };
    Ok(Case { steps, ..case.clone() })
}

pub(super) fn spec_text(case: &Case, model_file: &str) -> Result<String> {
    let graph = Graph::read(&case.model).map_err(Fault::from)?;
    let (inputs, outputs) = (graph.inputs(), graph.outputs());
    // A spec's strings have no escapes.
    let has_key = |port: &GraphPort| port.names.first().is_some_and(|name| !name.contains('"'));
    let has_keys = inputs.iter().chain(&outputs).all(has_key);
    let mut writer = Writer {
        text: format!("load_model: \"{model_file}\"\n"),
        by_key: has_keys && (graph.has_signature() || skips_an_input(case, &inputs)),
        shapes: inputs.iter().map(|input| graph.main().tensors[input.tensor].shape.clone()).collect(),
        inputs: &inputs,
        outputs: &outputs,
        with_bounds: case.is_generated,
    };
    let rule = if case.is_generated {
        Some(tolerance::OF_GENERATED_CASE.into())
    } else {
        tolerance::text(case.tolerance)
    };
    if let Some(rule) = rule {
        writer.text += &format!("{}: \"{rule}\"\n", tolerance::FIELD);
    }
    let last_invoke = case.steps.iter().rposition(|step| matches!(step, Step::Invoke(_)));
    for (number, step) in case.steps.iter().enumerate() {
        match step {
            Step::ZeroState(names) => writer.text += &format!("init_state: \"{}\"\n", names.join(",")),
            Step::Reshape(shapes) => writer.reshape(shapes)?,
            // Upstream refuses a second `output_shape` for a tensor.
            Step::Invoke(invoke) => writer.invoke(invoke, last_invoke == Some(number))?,
        }
    }
    Ok(writer.text)
}

/// The positional form cannot say that.
fn skips_an_input(case: &Case, inputs: &[GraphPort]) -> bool {
    case.invokes().any(|invoke| {
        invoke.inputs.iter().any(|(port, _)| port_position(inputs, port) >= Some(invoke.inputs.len()))
    })
}

pub fn port_position(ports: &[GraphPort], port: &Port) -> Option<usize> {
    match port {
        Port::Position(position) => Some(*position).filter(|position| *position < ports.len()),
        Port::Name(name) => ports.iter().position(|port| port.names.contains(name)),
    }
}

struct Writer<'a> {
    text: String,
    by_key: bool,
    inputs: &'a [GraphPort],
    outputs: &'a [GraphPort],
    /// Of the inputs, after the steps so far.
    shapes: Vec<Vec<usize>>,
    with_bounds: bool,
}

impl Writer<'_> {
    fn reshape(&mut self, shapes: &[(Port, Vec<usize>)]) -> Result<()> {
        for (position, shape) in in_order(self.inputs, shapes)? {
            self.shapes[position] = shape.clone();
        }
        self.text += "reshape {\n";
        for (port, shape) in self.inputs.iter().zip(self.shapes.clone()) {
            self.field("input", port, &dimensions(&shape));
        }
        self.text += "}\n";
        Ok(())
    }

    fn invoke(&mut self, invoke: &Invoke, with_shapes: bool) -> Result<()> {
        let (inputs, outputs) =
            (in_order(self.inputs, &invoke.inputs)?, in_order(self.outputs, &invoke.outputs)?);
        let has_gap = |list: &[(usize, &Data)]| list.iter().enumerate().any(|(i, entry)| i != entry.0);
        if !self.by_key && (has_gap(&inputs) || has_gap(&outputs)) {
            bail!("a spec cannot name this model's inputs and outputs");
        }
        let mut new_shapes = Vec::new();
        for (position, data) in inputs.iter().filter(|(_, data)| matches!(data, Data::Value(_))) {
            let shape = tensor(data)?.shape();
            if shape != self.shapes[*position] {
                new_shapes.push((Port::Position(*position), shape.to_vec()));
            }
        }
        if !new_shapes.is_empty() {
            self.reshape(&new_shapes)?;
        }
        self.text += "invoke {\n";
        if let Some(id) = &invoke.id {
            self.text += &format!("  id: \"{id}\"\n");
        }
        for (position, data) in inputs {
            let text = match data {
                Data::Text(text) => String::from_utf8_lossy(text),
                Data::Value(_) => values_text(tensor(data)?, None).into(),
            };
            self.field("input", &self.inputs[position], &text);
        }
        for (position, data) in outputs {
            let port = &self.outputs[position];
            if let Data::Text(text) = data {
                self.field("output", port, &String::from_utf8_lossy(text));
                continue;
            }
            let tensor = tensor(data)?;
            let is_raw = expected_type(tensor.element_type(), port.quantization) == tensor.element_type();
            self.field("output", port, &values_text(tensor, port.quantization.filter(|_| !is_raw)));
            if let Some(bounds) = tensor.bounds().filter(|_| self.with_bounds) {
                self.field(spec::bounds::FIELD, port, &spec::bounds::text(tensor, bounds));
            } else if with_shapes {
                self.field("output_shape", port, &dimensions(tensor.shape()));
            }
        }
        for (position, shape) in in_order(self.outputs, &invoke.output_shapes)? {
            self.field("output_shape", &self.outputs[position], &dimensions(shape));
        }
        self.text += "}\n";
        Ok(())
    }

    fn field(&mut self, name: &str, port: &GraphPort, value: &str) {
        self.text += &match port.names.first().filter(|_| self.by_key) {
            Some(key) => format!("  {name} {{\n    key: \"{key}\"\n    value: \"{value}\"\n  }}\n"),
            None => format!("  {name}: \"{value}\"\n"),
        };
    }
}

fn in_order<'a, T>(ports: &[GraphPort], bound: &'a [(Port, T)]) -> Result<Vec<(usize, &'a T)>> {
    let place = |(port, value): &'a (Port, T)| {
        Ok((port_position(ports, port).with_context(|| format!("the model has no port {port}"))?, value))
    };
    let mut placed = bound.iter().map(place).collect::<Result<Vec<_>>>()?;
    placed.sort_by_key(|(position, _)| *position);
    Ok(placed)
}

fn tensor(data: &Data) -> Result<&Tensor> {
    match data {
        Data::Value(Value::Tensor(tensor)) => Ok(tensor),
        _ => bail!("a spec holds only tensors"),
    }
}

fn dimensions(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
}

/// The shortest text that reads back as the same values, dequantized if `quantization` is given.
pub fn values_text(tensor: &Tensor, quantization: Option<Quantization>) -> String {
    let element_type = tensor.element_type();
    if element_type == ElementType::String {
        return hex::encode(tensor.bytes());
    }
    let mut text = String::new();
    let mut parts = [0.0; 2];
    for index in 0..tensor.element_count() {
        tensor.read_reals(index * element_type.parts(), &mut parts[..element_type.parts()]);
        let real = |number| real_text(number, element_type.is_double());
        text += &match quantization {
            Some(quantization) => real(quantization.dequantize(parts[0])),
            None if element_type.integer_range().is_some() => tensor.integer(index).to_string(),
            None if element_type.parts() == 1 => real(parts[0]),
            None => format!("{}+{}j", real(parts[0]), real(parts[1])).replace("+-", "-"),
        };
        text.push(',');
    }
    text.pop();
    text
}
