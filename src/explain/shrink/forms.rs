//! Plainer forms of an op: one thread, no groups, and parameters of 32 bits.

use anyhow::Result;
use tflite_model::{BuiltinOp, OperandRole, TensorType};

use super::need::Need;
use super::search::Search;
use crate::cases::editable::{End, Place, Subject, resized};
use crate::tensor::{ElementType, Tensor, integer_bytes};

pub fn shrink(search: &mut Search) -> Result<()> {
    let mut with_one_thread = search.best.clone();
    with_one_thread.graph.set_threads(1);
    search.attempt_without(Need::Threads, Some(with_one_thread))?;
    search.attempt_without(Need::Groups, without_groups(&search.best))?;
    for source in wide_parameters(&search.best) {
        let need = Need::Int64(search.best.tensor(source).name.clone());
        search.attempt_without(need, narrowed(&search.best, source))?;
    }
    Ok(())
}

/// The image of a grouped convolution keeps only the channels of its first group.
pub fn without_groups(subject: &Subject) -> Option<Subject> {
    let op = subject.ops().iter().find(|op| op.code == BuiltinOp::Conv2d)?;
    let (image, depth) = (op.main_input()?, *subject.tensor(op.weights()?).shape.get(3)?);
    let has_groups = subject.maker(image).is_none() && *subject.tensor(image).shape.get(3)? > depth;
    has_groups.then(|| resized(subject, &[Place::Axis { source: image, axis: 3 }], depth, End::Front))?
}

/// The int64 operands that steer an op, such as paddings and indices.
pub fn wide_parameters(subject: &Subject) -> Vec<usize> {
    let mut sources = subject.sources();
    sources.retain(|source| {
        subject.tensor(*source).tensor_type == TensorType::Int64
            && subject.role(*source).is_some_and(OperandRole::steers)
    });
    sources
}

fn narrowed(subject: &Subject, source: usize) -> Option<Subject> {
    let narrow = |wide: &Tensor| {
        let numbers = (0..wide.element_count()).map(|at| wide.integer(at));
        Tensor::new(ElementType::I32, wide.shape().into(), integer_bytes(numbers, 4)).ok()
    };
    let values: Vec<_> = subject.values(source).iter().map(narrow).collect::<Option<_>>()?;
    let mut narrowed = Some(subject.clone()).filter(|_| !values.is_empty())?;
    narrowed.set_values(source, values);
    narrowed.graph.main_mut().tensors[source].tensor_type = TensorType::Int32;
    Some(narrowed)
}
