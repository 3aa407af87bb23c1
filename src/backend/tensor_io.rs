//! Tensors on their way into and out of TFLite's C APIs.

use std::collections::HashSet;
use std::ffi::c_int;

use tflite_model::{BuiltinOp, Graph, GraphTensor, Subgraph, TensorType};

use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, Value};

/// A size that is too large becomes the largest there is, so that it cannot wrap around to a small one.
pub fn c_dimensions(shape: &[usize]) -> Vec<c_int> {
    shape.iter().map(|size| c_int::try_from(*size).unwrap_or(c_int::MAX)).collect()
}

/// Refuses an input that is also a constant. Its memory is the model's bytes, which must not be written.
pub fn check_writable(graph: &Graph, input: usize) -> Result<(), Fault> {
    let main = graph.main();
    if main.tensors[main.inputs[input]].is_constant() {
        return Err(Fault::invalid(format!("input {input} is a constant of the model, so it cannot be set")));
    }
    Ok(())
}

/// For an API that does not tell where a tensor lies. The runtime may compute one just once, unless an input's values
/// go into it.
pub fn outputs_to_poison(main: &Subgraph) -> Vec<usize> {
    let mut varying = HashSet::<usize>::from_iter(main.inputs.iter().copied());
    for op in main.ops.iter().filter(|op| !matches!(op.code, BuiltinOp::Shape | BuiltinOp::Rank)) {
        if op.present_inputs().any(|input| varying.contains(&input)) {
            varying.extend(&op.outputs);
        }
    }
    let holds_numbers = |tensor: usize| {
        !main.tensors[tensor].is_variable && main.tensors[tensor].tensor_type != TensorType::String
    };
    Vec::from_iter(
        main.outputs.iter().copied().filter(|tensor| varying.contains(tensor) && holds_numbers(*tensor)),
    )
}

pub fn copy_input(source: &Tensor, target: &mut [u8]) -> Result<(), Fault> {
    let (size, room) = (source.bytes().len(), target.len());
    if room != size {
        return Err(Fault::error(format!("the runtime has {room} bytes for an input of {size}")));
    }
    target.copy_from_slice(source.bytes());
    Ok(())
}

/// The type that the model declares for an output.
pub fn output_type(declared: &GraphTensor) -> Result<ElementType, Fault> {
    let unread = || Fault::unsupported(format!("a case cannot read an output of {}", declared.tensor_type));
    declared.element_type().ok_or_else(unread)
}

pub fn output_value(
    output: usize,
    element_type: ElementType,
    shape: Vec<usize>,
    bytes: Vec<u8>,
) -> Result<Value, Fault> {
    Tensor::from_bytes(element_type, shape, bytes)
        .map(Value::from)
        .map_err(|why| malformed_output(output, &why))
}

pub fn malformed_output(output: usize, why: &str) -> Fault {
    Fault::mismatch(format!("output {output} is malformed: {why}"))
}
