//! A small model in words, for the message of a failure.

use tflite_model::{Graph, GraphTensor, Op, QuantizationDetails};

use crate::tensor::shape_text;

/// Constant integers are shown if there are at most this many, since they are then axes or sizes.
const MOST_SHOWN: usize = 12;

/// Each op of the main subgraph with its options, and below it a line for each of its tensors.
pub fn describe_model(graph: &Graph) -> String {
    let main = graph.main();
    let mut lines = Vec::new();
    for op in &main.ops {
        lines.push(describe_op(op));
        let inputs = op.present_inputs().map(|tensor| ("in ", tensor));
        for (side, tensor) in inputs.chain(op.outputs.iter().map(|tensor| ("out", *tensor))) {
            lines.push(format!("  {side} {}", describe_tensor(&main.tensors[tensor])));
        }
    }
    lines.extend((graph.threads() > 1).then(|| format!("on {} threads", graph.threads())));
    lines.join("\n")
}

fn describe_op(op: &Op) -> String {
    let options = op
        .options_json()
        .into_iter()
        .map(|(name, value)| format!(", {name}={}", value.to_string().replace('"', "")));
    format!("{} version {}{}", op.name(), op.version, String::from_iter(options))
}

fn describe_tensor(tensor: &GraphTensor) -> String {
    let mut parts = vec![format!(
        "{}: {} {}",
        tensor.name,
        tensor.tensor_type.name().to_lowercase(),
        shape_text(&tensor.shape)
    )];
    parts.extend(tensor.quantization.as_deref().map(|parameters| {
        match (&parameters.details, &parameters.scale[..]) {
            (QuantizationDetails::BlockwiseQuantization(blocks), _) => {
                format!("a scale for each block of {}", blocks.block_size)
            }
            (_, [scale]) => {
                format!("scale {scale}, zero point {}", parameters.zero_point.first().unwrap_or(&0))
            }
            (_, scales) => {
                let [least, greatest] =
                    [f32::min, f32::max].map(|pick| scales.iter().copied().reduce(pick).unwrap_or(0.0));
                format!(
                    "{} scales along axis {}, from {least} to {greatest}",
                    scales.len(),
                    parameters.quantized_dimension
                )
            }
        }
    }));
    parts.extend(tensor.sparsity.is_some().then(|| "sparse".into()));
    parts.extend(tensor.is_variable.then(|| "variable".into()));
    parts.extend(
        tensor.is_constant().then(|| format!("constant{}", short_integers(tensor).unwrap_or_default())),
    );
    parts.join(", ")
}

fn short_integers(tensor: &GraphTensor) -> Option<String> {
    let values = crate::tensor::Tensor::of_constant(tensor)?;
    let is_shown = values.element_type().integer_range().is_some()
        && tensor.quantization.is_none()
        && values.element_count() <= MOST_SHOWN;
    is_shown
        .then(|| format!(" {:?}", Vec::from_iter((0..values.element_count()).map(|at| values.integer(at)))))
}
