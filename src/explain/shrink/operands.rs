//! What an op's operands and their axes are called.

use tflite_model::{GraphTensor, Op, OperandRole, TensorType};

use crate::cases::editable::Subject;

#[derive(Clone, Debug, PartialEq)]
pub enum AxisName {
    /// The operand's role says what one step along it is, such as a channel.
    Of(&'static str),
    /// It is the tensor's only axis that is longer than 1.
    Only,
    Numbered(usize),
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

pub fn axis_name(subject: &Subject, source: usize, axis: usize) -> AxisName {
    let declared = subject.tensor(source);
    let names = subject.role(source).map_or(&[][..], OperandRole::axis_names);
    let is_only_long_axis =
        axis + 1 == declared.shape.len() && declared.shape.iter().filter(|length| **length > 1).count() <= 1;
    if names.len() == declared.shape.len() {
        AxisName::Of(names[axis])
    } else if names.is_empty() && is_only_long_axis {
        AxisName::Only
    } else {
        AxisName::Numbered(axis)
    }
}
