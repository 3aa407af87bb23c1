//! Operands of one shape, in place of those that broadcast.

use anyhow::Result;

use super::need::Need;
use super::search::{Search, Trial};
use crate::cases::editable::{End, Place, Subject, resized};

/// Expands the operands to one shape, so that their axes can be merged and shortened together. This makes the case
/// larger, so it is tried only once.
pub fn remove(search: &mut Search) -> Result<Option<Need>> {
    let trial = search.attempt(with_equal_shapes(&search.best))?;
    Ok((trial == Trial::Passes).then_some(Need::Broadcast))
}

/// `None` unless the model is one op that broadcasts.
pub fn with_equal_shapes(subject: &Subject) -> Option<Subject> {
    let [op] = subject.ops() else { return None };
    let whole = &subject.tensor(*op.outputs.first().filter(|_| op.code.operands().broadcasts)?).shape;
    let mut result = subject.clone();
    for source in op.present_inputs().filter(|source| subject.tensor(*source).shape != *whole) {
        let with_all_axes =
            |shape: &[usize]| Some([&vec![1; whole.len().checked_sub(shape.len())?], shape].concat());
        result.reshape(source, with_all_axes)?;
        for (axis, length) in whole.iter().enumerate() {
            if result.tensor(source).shape[axis] == 1 {
                result = resized(&result, &[Place::Axis { source, axis }], *length, End::Front)?;
            }
        }
    }
    (result != *subject).then_some(result)
}
