//! The `bounds` field of a generated case, which goes with each `output`. docs/formats.md describes it.

use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};
use tflite_model::{Graph, GraphPort};

use crate::cases::write::port_position;
use crate::cases::{Data, Invoke, Port, Step};
use crate::compare::expected_type;
use crate::tensor::text::{decode, decode_input, decode_shape};
use crate::tensor::{Bounds, Distribution, ElementType, Freedom, Quantization, Tensor};

pub const FIELD: &str = "bounds";

/// The bounds of `tensor`, as parts with semicolons between them.
pub fn text(tensor: &Tensor, bounds: &Bounds) -> String {
    let mut text = format!("shape={}", joined(tensor.shape(), ","));
    text += if bounds.in_steps { ";steps" } else { "" };
    text.extend(bounds.unbiased_around.map(|zero_point| format!(";unbiased={zero_point}")));
    text += &match &bounds.freedom {
        Freedom::None => String::new(),
        Freedom::Anything => ";anything".into(),
        Freedom::Ties(ties) => format!(";ties={}", table_text(ties)),
        Freedom::Random(Distribution::Uniform) => ";uniform".into(),
        Freedom::Random(Distribution::StandardNormal) => ";normal".into(),
        Freedom::Random(Distribution::Categorical(odds)) => format!(";categorical={}", table_text(odds)),
    };
    let offset = |exact: f64, stored: f64| if exact.is_finite() { exact - origin(stored) } else { 0.0 };
    let numbers = Vec::from_iter(
        bounds.numbers().zip(tensor.reals()).map(|((exact, bound), stored)| [offset(exact, stored), bound]),
    );
    for (part, name) in ["offsets", "within"].into_iter().enumerate() {
        if numbers.iter().any(|pair| pair[part] != 0.0) {
            let _ = write!(text, ";{name}=");
            // Every digit is kept, because a healthy answer may lie exactly on its bound.
            for number in numbers.iter().map(|pair| pair[part]) {
                let _ = if number.fract() == 0.0 && number.abs() < 1e7 {
                    write!(text, "{number},")
                } else {
                    write!(text, "{number:e},")
                };
            }
            text.pop();
        }
    }
    text
}

/// What an offset is measured from. A finite result that is too large for its type is stored as infinity.
fn origin(stored: f64) -> f64 {
    if stored.is_infinite() { 0.0 } else { stored }
}

/// Turns the text of a generated case into tensors, and gives each output its bounds.
pub fn attach(mut steps: Vec<Step>, bounds: &[Vec<(Port, String)>], graph: &Graph) -> Result<Vec<Step>> {
    let (inputs, outputs, tensors) = (graph.inputs(), graph.outputs(), &graph.main().tensors);
    let find = |ports: &[GraphPort], port: &Port| {
        port_position(ports, port).with_context(|| format!("the model has no port {port}"))
    };
    let element_type = |port: &GraphPort| {
        tensors[port.tensor].element_type().context("a port has a type that a case cannot hold")
    };
    let mut shapes = Vec::from_iter(inputs.iter().map(|input| tensors[input.tensor].shape.clone()));
    let mut bounds = bounds.iter();
    for step in &mut steps {
        match step {
            Step::ZeroState(_) => {}
            Step::Reshape(new_shapes) => {
                for (port, shape) in new_shapes {
                    shapes[find(&inputs, port)?].clone_from(shape);
                }
            }
            Step::Invoke(Invoke { inputs: fed, outputs: expected, .. }) => {
                for (port, data) in fed {
                    let (Data::Text(text), input) = (&*data, find(&inputs, port)?) else { continue };
                    let tensor = decode_input(text, element_type(&inputs[input])?)
                        .and_then(|flat| flat.reshaped(shapes[input].clone()));
                    *data = Data::Value(tensor.with_context(|| format!("input {port}"))?.into());
                }
                let invoke_bounds = bounds.next().map_or(&[][..], Vec::as_slice);
                for (port, data) in expected {
                    let (Data::Text(text), output) = (&*data, &outputs[find(&outputs, port)?]) else {
                        continue;
                    };
                    let tensor =
                        stored_values(text, element_type(output)?, output.quantization).and_then(|flat| {
                            let (_, bounds_text) = invoke_bounds
                                .iter()
                                .find(|(bounded, _)| bounded == port)
                                .context("it has no bounds; write the zip again")?;
                            parse(bounds_text, flat)
                        });
                    *data = Data::Value(tensor.with_context(|| format!("output {port}"))?.into());
                }
            }
        }
    }
    Ok(steps)
}

/// An output's values in its own type, although a spec holds some quantized outputs as floats.
pub fn stored_values(
    text: &[u8],
    element_type: ElementType,
    quantization: Option<Quantization>,
) -> Result<Tensor> {
    let written = decode(text, expected_type(element_type, quantization))?;
    let Some(grid) = quantization.filter(|_| written.element_type() != element_type) else {
        return Ok(written);
    };
    let width = element_type.byte_size(1).unwrap_or(1);
    let stored =
        |real: f64| i128::from((real / f64::from(grid.scale)).round() as i64) + i128::from(grid.zero_point);
    Tensor::new(
        element_type,
        written.shape().into(),
        crate::tensor::integer_bytes(written.reals().into_iter().map(stored), width),
    )
}

fn parse(text: &str, mut tensor: Tensor) -> Result<Tensor> {
    let stored = tensor.reals();
    let (mut offsets, mut within) = (vec![0.0; stored.len()], vec![0.0; stored.len()]);
    let (mut in_steps, mut unbiased_around, mut freedom) = (false, None, Freedom::None);
    for part in text.split(';') {
        let (name, value) = part.split_once('=').unwrap_or((part, ""));
        match name.trim() {
            "shape" => tensor = tensor.reshaped(decode_shape(value.as_bytes())?)?,
            "steps" => in_steps = true,
            "unbiased" => unbiased_around = Some(value.parse()?),
            "offsets" => offsets = decode(value.as_bytes(), ElementType::F64)?.reals(),
            "within" => within = decode(value.as_bytes(), ElementType::F64)?.reals(),
            "anything" => freedom = Freedom::Anything,
            "ties" => freedom = Freedom::Ties(table(value)?),
            "uniform" => freedom = Freedom::Random(Distribution::Uniform),
            "normal" => freedom = Freedom::Random(Distribution::StandardNormal),
            "categorical" => freedom = Freedom::Random(Distribution::Categorical(table(value)?)),
            other => bail!("its bounds have an unknown part {other:?}; use a newer runner"),
        }
    }
    let has_all_ties = !matches!(&freedom, Freedom::Ties(ties) if ties.len() != stored.len());
    ensure!(
        offsets.len() == stored.len() && within.len() == stored.len() && has_all_ties,
        "its bounds and its values differ in number"
    );
    ensure!(
        offsets.iter().all(|offset| !offset.is_nan()) && within.iter().all(|bound| *bound >= 0.0),
        "a bound is negative, or not a number"
    );
    let exact = |(stored, offset): (f64, f64)| if offset == 0.0 { stored } else { origin(stored) + offset };
    let numbers = stored.into_iter().zip(offsets).map(exact).zip(within);
    let mut bounds = Bounds::new(numbers, in_steps, freedom);
    bounds.unbiased_around = unbiased_around;
    Ok(tensor.with_bounds(Some(bounds)))
}

fn joined(items: &[impl ToString], separator: &str) -> String {
    Vec::from_iter(items.iter().map(ToString::to_string)).join(separator)
}

/// Rows end with a comma, and their cells have spaces between them.
fn table_text(rows: &[Vec<impl ToString>]) -> String {
    rows.iter().map(|row| joined(row, " ") + ",").collect()
}

fn table<T: std::str::FromStr<Err: std::error::Error + Send + Sync + 'static>>(
    text: &str,
) -> Result<Vec<Vec<T>>> {
    Ok(text
        .split_terminator(',')
        .map(|row| row.split_whitespace().map(str::parse).collect())
        .collect::<Result<_, _>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_read_back_bit_for_bit() {
        let third = 1.0 / 3.0;
        let numbers = [
            (third, third * 1e-7),
            (1e-46, 2.8e-45),
            (-1e76, 6.9e69),
            (f64::INFINITY, 0.0),
            (2.0, f64::INFINITY),
        ];
        let bytes = Vec::from_iter(numbers.iter().flat_map(|(exact, _)| (*exact as f32).to_le_bytes()));
        let stored = Tensor::new(ElementType::F32, vec![numbers.len()], bytes).unwrap();
        let bounds = Bounds::new(numbers.into_iter(), false, Freedom::None);
        let read = parse(&text(&stored, &bounds), stored).unwrap();
        assert_eq!(Vec::from_iter(read.bounds().unwrap().numbers()), numbers);
    }
}
