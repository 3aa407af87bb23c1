//! Each option at its simplest.

use std::any::Any;

use anyhow::Result;
use tflite_model::{Activation, Op, Padding};

use super::need::Need;
use super::search::{Search, Trial};
use crate::cases::editable::{End, Place, Subject, resized};

pub fn shrink(search: &mut Search) -> Result<()> {
    for index in 0..search.best.ops().len() {
        for name in search.best.ops()[index].builtin_options.field_names() {
            let op = &search.best.ops()[index];
            let Some(((simpler, words), result)) = simplest(op, name).zip(op.outputs.first().copied()) else {
                continue;
            };
            let (mut candidate, need) = (search.best.clone(), Need::Option(op.code, name, words));
            candidate.graph.main_mut().ops[index] = simpler;
            let trial = match search.attempt(Some(candidate.clone()))? {
                // Without padding, the window may not fit the image.
                Trial::Unknown if name == "padding" => search.attempt(with_larger_image(candidate, index))?,
                trial => trial,
            };
            match trial {
                Trial::Fails => _ = search.needed_options.remove(&(result, name)),
                Trial::Passes => _ = search.needed_options.insert((result, name), need),
                Trial::Unknown => {}
            }
        }
    }
    Ok(())
}

fn with_larger_image(subject: Subject, op: usize) -> Option<Subject> {
    const MORE_PIXELS: usize = 16;
    let source =
        subject.ops()[op].present_inputs().next().filter(|image| subject.position(*image).is_some())?;
    (1..subject.tensor(source).shape.len().checked_sub(1)?).try_fold(subject, |subject, axis| {
        let length = Some(subject.tensor(source).shape[axis]).filter(|length| *length > 0)?;
        resized(&subject, &[Place::Axis { source, axis }], length + MORE_PIXELS, End::Front)
    })
}

pub fn is_set(op: &Op, name: &str) -> bool {
    simplest(op, name).is_some()
}

/// The op with one option at its simplest, and what that takes away. `None` if there is nothing simpler.
fn simplest(op: &Op, name: &str) -> Option<(Op, String)> {
    let mut words = None;
    let builtin_options = op.builtin_options.edited(name, &mut |field| words = simplify(op, name, field))?;
    Some((Op { builtin_options, ..op.clone() }, words?))
}

fn simplify(op: &Op, name: &str, field: &mut dyn Any) -> Option<String> {
    fn set<T: Copy + PartialEq + 'static>(field: &mut dyn Any, simplest: T) -> Option<T> {
        Some(std::mem::replace(field.downcast_mut()?, simplest)).filter(|old| *old != simplest)
    }
    let is_step = ["stride_", "dilation_", "filter_"].iter().any(|start| name.starts_with(start));
    let plainest = if op.name().contains("LSTM") { Activation::Tanh } else { Activation::None };
    match name {
        "padding" => set(field, Padding::Valid).map(|padding| format!("{padding} padding")),
        "fused_activation_function" => set(field, plainest).map(|activation| format!("a fused {activation}")),
        "beta" => set(field, 1f32).map(|_| "a beta other than 1".into()),
        "cell_clip" | "proj_clip" => set(field, 0f32).map(|_| format!("a {name}")),
        _ if is_step => set(field, 1i32).map(|_| format!("a {name} over 1")),
        _ if name.ends_with("_mask") => set(field, 0i32).map(|_| format!("a {name}")),
        _ => set(field, false).map(|_| format!("{name}=true")),
    }
}
