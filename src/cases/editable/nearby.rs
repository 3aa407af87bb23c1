//! Cases that differ a little from a given one.

use anyhow::Result;
use tflite_model::BuiltinOp::{self, *};
use tflite_model::{Op, OperandRole};

use super::{End, Place, Subject, linked, resized};
use crate::cases::Case;
use crate::tensor::{ElementType, Tensor, float_bytes};

/// Two axes are stretched, each by a factor of up to 4.
pub const MOST_GROWTH: usize = 16;

/// Finding the axes that must change together takes many evaluations, which a larger model makes slow.
const MOST_STRETCHED_ELEMENTS: usize = 500;

/// Each of these can take the place of another in its group.
const SIBLINGS: [&[BuiltinOp]; 4] =
    [&[Add, Sub, Mul], &[Maximum, Minimum], &[Relu, Relu6, ReluN1To1], &[MaxPool2d, AveragePool2d]];

/// Stretches some axes and changes the floats. In a graph, one op may also give way to a similar one.
pub fn nearby(mut subject: Subject, seed: u64) -> Result<Case> {
    let mut random = fastrand::Rng::with_seed(seed);
    let is_empty = |subject: &Subject| subject.shapes().any(|shape| shape.contains(&0));
    for edit in [stretched, stretched, with_other_floats, with_sibling] {
        if let Some(mut edited) = edit(&subject, &mut random)
            && edited.evaluate().is_ok()
            && is_empty(&edited) == is_empty(&subject)
        {
            subject = edited;
        }
    }
    let outputs = subject.evaluate()?;
    subject.case(outputs, false)
}

/// Only whole 64-bit draws are used, so that a seed gives the same case on every device.
fn one_of<T: Copy>(choices: &[T], random: &mut fastrand::Rng) -> Option<T> {
    choices.get(random.u64(..).checked_rem(choices.len() as u64)? as usize).copied()
}

fn holds_data(subject: &Subject, source: usize) -> bool {
    subject.role(source).is_some_and(|role| !role.steers() && role != OperandRole::Other)
}

fn stretched(subject: &Subject, random: &mut fastrand::Rng) -> Option<Subject> {
    let is_small = subject.shapes().all(|shape| shape.iter().product::<usize>() <= MOST_STRETCHED_ELEMENTS);
    let mut axes = Place::all(subject);
    axes.retain(|place| {
        is_small
            && place.length(subject) > 0
            && matches!(place, Place::Axis { source, .. } if holds_data(subject, *source))
    });
    let axis = one_of(&axes, random)?;
    let length = axis.length(subject) + one_of(&[1, 2, 3], random)?;
    resized(subject, &linked(subject, axis), length, End::Front)
}

/// A stretched axis repeats its values, which would hide a wrong order. Constants stay, since a fault may need a 0 or a 1.
fn with_other_floats(subject: &Subject, random: &mut fastrand::Rng) -> Option<Subject> {
    let mut changed = subject.clone();
    for (position, input) in subject.graph.main().inputs.iter().enumerate() {
        for invoke in &mut changed.inputs {
            let old = &invoke[position];
            if old.element_type() == ElementType::F32 && holds_data(subject, *input) {
                let mut share = || 1.0 - (random.u64(..) % 16) as f64 / 32.0;
                let bytes =
                    float_bytes(old.reals().into_iter().map(|value| value * share()), ElementType::F32);
                invoke[position] = Tensor::new(ElementType::F32, old.shape().into(), bytes).ok()?;
            }
        }
    }
    Some(changed)
}

fn with_sibling(subject: &Subject, random: &mut fastrand::Rng) -> Option<Subject> {
    let siblings = |op: &Op| SIBLINGS.into_iter().find(|group| group.contains(&op.code));
    let ops = subject.ops();
    let places = Vec::from_iter((0..ops.len()).filter(|at| ops.len() > 1 && siblings(&ops[*at]).is_some()));
    let (place, mut changed) = (one_of(&places, random)?, subject.clone());
    let op = &mut changed.graph.main_mut().ops[place];
    op.code = one_of(siblings(op)?, random)?;
    // The two pools share a table of options, and the others do without one.
    if !matches!(op.code, MaxPool2d | AveragePool2d) {
        op.builtin_options = Default::default();
    }
    tflite_generate::set_versions(&mut changed.graph);
    Some(changed)
}
