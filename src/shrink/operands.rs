//! What an op's operands and their axes are called.

use super::subject::Subject;
use crate::model::BuiltinOp::*;
use crate::model::{GraphTensor, Op};

/// The operand whose values an op works on. Some ops have a shape, an axis or a condition before it.
fn values_of(op: &Op) -> Option<usize> {
    let position = match op.code {
        TransposeConv | Conv3dTranspose => 2,
        Split | Select | SelectV2 | ScatterNd | EmbeddingLookup | Fill | If | StablehloCase => 1,
        RandomUniform | RandomStandardNormal => return None,
        _ => 0,
    };
    *op.inputs.get(position)?
}

/// The filter, or the second matrix.
pub fn weights_of(op: &Op) -> Option<usize> {
    let position = match op.code {
        Conv2d | DepthwiseConv2d | TransposeConv | Conv3d | Conv3dTranspose | FullyConnected
        | BatchMatMul => 1,
        Svdf | Rnn | UnidirectionalSequenceRnn | BidirectionalSequenceRnn => 1,
        Lstm | UnidirectionalSequenceLstm | BidirectionalSequenceLstm => 2,
        _ => return None,
    };
    *op.inputs.get(position)?
}

/// Weights that are stored in one of these ways have kernels of their own.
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
    let values = name(values_of(op).filter(|_| op.code != ReadVariable).unwrap_or(op.outputs[0]));
    match weights_of(op).map(|weights| format!("{}{}", layout(subject), name(weights))) {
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
