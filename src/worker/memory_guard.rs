//! Watches the memory that a kernel must leave alone: its inputs, and the bytes after its outputs.

use tflite_model::{Graph, ModelFile};

use crate::backend::Interpreter;
use crate::tensor::Value;

pub const OVERRUN: &str = "the invoke wrote to the bytes after this output";

/// Says how an input differs from the value that it was given, if it does and the model does not allow that.
pub fn change_to_input(
    interpreter: &mut dyn Interpreter,
    model: &ModelFile,
    input: usize,
    given: &Value,
) -> Option<String> {
    let (given, now) = (given.as_tensor()?, interpreter.input_bytes(input)?);
    if now.starts_with(given.bytes()) || is_meant_to_change(model, input) {
        return None;
    }
    let mut changed = given.bytes().iter().zip(&now).enumerate().filter(|(_, (given, now))| given != now);
    let (first, _) = changed.next()?;
    Some(format!(
        "the invoke changed this input: {} of its {} bytes differ, from byte {first}",
        changed.count() + 1,
        given.bytes().len()
    ))
}

/// The runtime's planner never lends an input's memory to another tensor. But the model itself may keep its state
/// in an input, write a result to it, or list it twice.
fn is_meant_to_change(model: &ModelFile, input: usize) -> bool {
    Graph::read(model).is_ok_and(|graph| {
        let main = graph.main();
        let tensor = main.inputs[input];
        main.tensors[tensor].is_variable
            || main.ops.iter().any(|op| op.outputs.contains(&tensor))
            || main.inputs.iter().filter(|other| **other == tensor).count() > 1
    })
}
