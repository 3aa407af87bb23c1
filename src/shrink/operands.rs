//! What an op's operands and their axes are called.

use super::subject::Subject;
use crate::model::BuiltinOp::*;
use crate::model::{GraphTensor, Op};

/// The word to put before the weights' type, if they are sparse or blockwise. Those have kernels of their own.
pub fn layout(subject: &Subject) -> &'static str {
    let has =
        |is: fn(&GraphTensor) -> bool| subject.sources().into_iter().any(|source| is(subject.tensor(source)));
    if has(|tensor| tensor.sparsity.is_some()) {
        "sparse "
    } else if has(|tensor| !tensor.referenced_tensors().is_empty()) {
        "blockwise "
    } else {
        ""
    }
}

/// The type of the first op's values, and that of its weights where it differs, as in `float32 by int8`.
pub fn types(subject: &Subject) -> String {
    let name = |tensor: usize| subject.tensor(tensor).tensor_type.name().to_lowercase();
    let has_values = |op: &&Op| {
        op.outputs
            .iter()
            .any(|result| subject.tensor(*result).tensor_type != crate::model::TensorType::Resource)
    };
    let Some(op) = subject.ops().iter().find(has_values) else { return String::new() };
    let values = name(op.values().unwrap_or(op.outputs[0]));
    match op.weights().map(|weights| format!("{}{}", layout(subject), name(weights))) {
        Some(weights) if weights != values => format!("{values} by {weights}"),
        _ => values,
    }
}

/// What one step along an axis is called.
pub fn axis_name(subject: &Subject, source: usize, axis: usize) -> String {
    let (declared, reader) = (subject.tensor(source), subject.reader(source));
    let operand =
        reader.and_then(|op| Some((op.code, op.inputs.iter().position(|own| *own == Some(source))?)));
    let names: &[&str] = match operand {
        Some((Conv2d | TransposeConv | DepthwiseConv2d, 1)) => {
            &["output channel", "filter row", "filter column", "channel"]
        }
        Some((FullyConnected, 1)) => &["unit", "channel"],
        Some((FullyConnected, 0)) => &["row", "channel"],
        Some((TransposeConv, 2))
        | Some((
            Conv2d
            | DepthwiseConv2d
            | AveragePool2d
            | MaxPool2d
            | L2Pool2d
            | ResizeBilinear
            | ResizeNearestNeighbor
            | SpaceToDepth
            | DepthToSpace
            | LocalResponseNormalization,
            0,
        )) => &["batch", "row", "column", "channel"],
        _ if declared.shape.iter().filter(|length| **length > 1).count() <= 1
            && axis + 1 == declared.shape.len() =>
        {
            return "element".into();
        }
        _ => &[],
    };
    let name = names.get(axis).filter(|_| names.len() == declared.shape.len());
    name.map_or_else(|| format!("element along axis {axis} of {:.40}", declared.name), |name| (*name).into())
}
