//! Watches the memory that a kernel must leave alone: its inputs, and the bytes after its outputs.

use crate::backend::Interpreter;
use crate::suite::{Case, Data, Invoke};
use crate::tensor::Value;

/// The most bytes that each output has in any invoke.
pub fn output_sizes(case: &Case) -> Vec<usize> {
    let mut sizes = Vec::new();
    for Invoke { outputs, .. } in case.invokes() {
        sizes.resize(sizes.len().max(outputs.len()), 0);
        for (size, (_, data)) in sizes.iter_mut().zip(outputs) {
            if let Data::Value(Value::Tensor(tensor)) = data {
                *size = tensor.bytes().len().max(*size);
            }
        }
    }
    sizes
}

/// Says how an input differs from the value that it was given, if it does.
pub fn change_to_input(interpreter: &mut dyn Interpreter, input: usize, given: &Value) -> Option<String> {
    let (given, now) = (given.as_tensor()?, interpreter.input_bytes(input)?);
    if now.starts_with(given.bytes()) {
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

pub const OVERRUN: &str = "the invoke wrote to the bytes after this output";
