//! A case's inputs, its right outputs and their limits, as named arrays.

use std::io::{Cursor, Write};

use anyhow::{Context, Result, bail, ensure};
use tflite_model::{Graph, GraphPort};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::cases::spec::bounds::stored_values;
use crate::cases::write::port_position;
use crate::cases::{Case, Data, Invoke, Port, Step};
use crate::compare::{RightValues, Rule, expected_type};
use crate::tensor::{ElementType, Freedom, Tensor, float_bytes, npy, text};

#[derive(Default)]
pub struct Arrays {
    /// All the inputs of each invoke.
    pub inputs: Vec<Vec<Tensor>>,
    pub expected: Vec<(String, Tensor)>,
    pub limits: Vec<(String, Tensor)>,
    /// The case does not give the shape of some output, so all the expected values are flat.
    pub are_flat: bool,
}

impl Arrays {
    /// The error says why arrays cannot hold the case.
    pub fn of(case: &Case, graph: &Graph, rule: Rule) -> Result<Self> {
        let mut arrays = Self { inputs: inputs_of(case, graph)?, ..Self::default() };
        let shape_of = |invoke: &Invoke, port: &Port| {
            invoke.output_shapes.iter().find(|(shaped, _)| shaped == port).map(|(_, shape)| shape.clone())
        };
        arrays.are_flat = case.invokes().any(|invoke| {
            let lacks_shape = |(port, data): &(Port, Data)| {
                matches!(data, Data::Text(_)) && shape_of(invoke, port).is_none()
            };
            invoke.outputs.iter().any(lacks_shape)
        });
        for (number, invoke) in case.invokes().enumerate() {
            for (position, output) in graph.outputs().iter().enumerate() {
                let is_for_it = |port: &Port| port_position(&graph.outputs(), port) == Some(position);
                let element_type = type_of(graph, output)?;
                let shape = invoke
                    .output_shapes
                    .iter()
                    .find(|(port, _)| is_for_it(port))
                    .map(|(_, shape)| shape.clone());
                let (expected, right) = match invoke.outputs.iter().find(|(port, _)| is_for_it(port)) {
                    Some((_, Data::Value(value))) => {
                        let tensor = value.as_tensor().context("an output is not a tensor")?;
                        if tensor.bounds().is_some_and(|bounds| bounds.freedom == Freedom::Anything) {
                            continue;
                        }
                        (
                            tensor.clone(),
                            RightValues::of_tensor(&rule, case.tolerance, tensor, output.quantization),
                        )
                    }
                    Some((_, Data::Text(values))) => {
                        let written = text::decode(values, expected_type(element_type, output.quantization))?;
                        let right = RightValues::of_spec(
                            &rule,
                            case.tolerance,
                            &written,
                            element_type,
                            output.quantization,
                        );
                        let flat = stored_values(values, element_type, output.quantization)?;
                        (shape.map_or(Ok(flat.clone()), |shape| flat.reshaped(shape))?, right)
                    }
                    None => {
                        let Some(shape) = shape.filter(|_| element_type != ElementType::String) else {
                            continue;
                        };
                        let zeros = Tensor::zeros(element_type, shape)?;
                        let anything = RightValues::anything(&zeros);
                        (zeros, anything)
                    }
                };
                arrays.add_output(format!("invoke{number}_output{position}"), expected, right)?;
            }
        }
        Ok(arrays)
    }

    fn add_output(&mut self, key: String, expected: Tensor, right: RightValues) -> Result<()> {
        let shape = if self.are_flat { vec![expected.element_count()] } else { expected.shape().into() };
        let doubles = |element_type, shape, numbers: Vec<f64>| {
            Tensor::new(element_type, shape, float_bytes(numbers.into_iter(), ElementType::F64))
        };
        let RightValues { ranges, leans, norm } = right;
        if !ranges.is_empty() {
            let ends =
                [0, 1].into_iter().flat_map(|end| ranges.iter().flatten().map(move |range| range[end]));
            let is_complex = expected.element_type().parts() == 2;
            let element_type = if is_complex { ElementType::Complex128 } else { ElementType::F64 };
            let shape = [&[2, ranges.len()], &shape[..]].concat();
            self.limits.push((key.clone(), doubles(element_type, shape, ends.collect())?));
        }
        if !leans.is_empty() {
            let (weights, most): (Vec<_>, Vec<_>) =
                leans.into_iter().map(|lean| (lean.weights, lean.most)).unzip();
            let rows = vec![most.len(), expected.element_count()];
            self.limits.push((format!("{key}_weights"), doubles(ElementType::F64, rows, weights.concat())?));
            self.limits.push((format!("{key}_most"), doubles(ElementType::F64, vec![most.len()], most)?));
        }
        if let Some(norm) = norm {
            self.limits.push((format!("{key}_norm"), doubles(ElementType::F64, Vec::new(), vec![norm])?));
        }
        self.expected.push((key, expected.reshaped(shape)?));
        Ok(())
    }

    /// Whether some output has a limit whose name ends like this.
    pub fn has_limit(&self, ending: &str) -> bool {
        self.limits.iter().any(|(key, _)| key.ends_with(ending))
    }

    /// The name and the content of each `.npz` file.
    pub fn files(&self) -> Result<[(&'static str, Vec<u8>); 3]> {
        let mut inputs = Vec::new();
        for (number, fed) in self.inputs.iter().enumerate() {
            let named = |(position, input): (usize, &Tensor)| {
                (format!("invoke{number}_input{position}"), input.clone())
            };
            inputs.extend(fed.iter().enumerate().map(named));
        }
        Ok([
            ("inputs.npz", npz(&inputs)?),
            ("expected.npz", npz(&self.expected)?),
            ("limits.npz", npz(&self.limits)?),
        ])
    }
}

/// An input that a step leaves out keeps its last value while its shape stays, and is else zeros.
fn inputs_of(case: &Case, graph: &Graph) -> Result<Vec<Vec<Tensor>>> {
    let ports = graph.inputs();
    let find =
        |port: &Port| port_position(&ports, port).with_context(|| format!("the model has no input {port}"));
    let zeros = |input: usize, shape: &[usize]| {
        Ok::<_, anyhow::Error>(Tensor::zeros(type_of(graph, &ports[input])?, shape.into())?)
    };
    let declared = |input: usize| zeros(input, &graph.main().tensors[ports[input].tensor].shape);
    let (mut held, mut all) = ((0..ports.len()).map(declared).collect::<Result<Vec<_>>>()?, Vec::new());
    for step in &case.steps {
        match step {
            Step::ZeroState(_) => ensure!(all.is_empty(), "it clears a state between its invokes"),
            Step::Reshape(shapes) => {
                for (port, shape) in shapes {
                    let input = find(port)?;
                    if held[input].shape() != shape {
                        held[input] = zeros(input, shape)?;
                    }
                }
            }
            Step::Invoke(invoke) => {
                for (port, data) in &invoke.inputs {
                    let input = &mut held[find(port)?];
                    *input = match data {
                        Data::Text(values) => text::decode_input(values, input.element_type())?
                            .reshaped(input.shape().into())?,
                        Data::Value(value) => value.as_tensor().context("an input is not a tensor")?.clone(),
                    };
                }
                all.push(held.clone());
            }
        }
    }
    Ok(all)
}

fn type_of(graph: &Graph, port: &GraphPort) -> Result<ElementType> {
    let tensor = &graph.main().tensors[port.tensor];
    let Some(element_type) = tensor.element_type() else {
        bail!("numpy has no type {}", tensor.tensor_type.name())
    };
    Ok(element_type)
}

fn npz(arrays: &[(String, Tensor)]) -> Result<Vec<u8>> {
    // The zip around it does the compressing.
    let options = SimpleFileOptions::default()
        .last_modified_time(DateTime::default())
        .compression_method(CompressionMethod::Stored);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (key, tensor) in arrays {
        zip.start_file(format!("{key}.npy"), options)?;
        zip.write_all(&npy::write(tensor)?)?;
    }
    Ok(zip.finish()?.into_inner())
}
