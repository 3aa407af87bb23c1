//! What an op's operands and their axes are called.

use super::subject::Subject;
use tflite_model::{GraphTensor, Op, OperandRole, TensorType};

/// Such as "channel", or "element" with the place " along axis 2 of x".
#[derive(Clone, PartialEq)]
pub struct AxisName {
    pub noun: &'static str,
    pub place: String,
}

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
        op.outputs.iter().any(|result| subject.tensor(*result).tensor_type != TensorType::Resource)
    };
    let Some(op) = subject.ops().iter().find(has_values) else { return String::new() };
    let values = name(op.main_input().unwrap_or(op.outputs[0]));
    match op.weights().map(|weights| format!("{}{}", layout(subject), name(weights))) {
        Some(weights) if weights != values => format!("{values} by {weights}"),
        _ => values,
    }
}

/// What one step along an axis is called.
pub fn axis_name(subject: &Subject, source: usize, axis: usize) -> AxisName {
    let declared = subject.tensor(source);
    let role = subject
        .reader(source)
        .and_then(|op| Some(op.role(op.inputs.iter().position(|input| *input == Some(source))?)));
    let names = role.map_or(&[][..], OperandRole::axis_names);
    let is_only_long_axis =
        axis + 1 == declared.shape.len() && declared.shape.iter().filter(|length| **length > 1).count() <= 1;
    if names.len() == declared.shape.len() {
        AxisName { noun: names[axis], place: String::new() }
    } else if names.is_empty() && is_only_long_axis {
        AxisName { noun: "element", place: String::new() }
    } else {
        AxisName { noun: "element", place: format!(" along axis {axis} of {:.40}", declared.name) }
    }
}
