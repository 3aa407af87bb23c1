//! Tensors and one-op models, written as short text: `f32[2,2] 1 2 3 4`.

use tflite_model::tensor::{ElementType, Tensor};
use tflite_model::*;

/// A tensor's declaration and its value. `i8*0.5+3` is quantized, with that scale and zero point.
pub fn parse(text: &str) -> (GraphTensor, Tensor) {
    let (kind, rest) = text.split_once('[').unwrap();
    let (shape, numbers) = rest.split_once(']').unwrap();
    let shape = Vec::from_iter(shape.split_terminator(',').map(|length| length.parse().unwrap()));
    let (kind, quantization) =
        kind.split_once('*').map_or((kind, None), |(kind, rest)| (kind, rest.split_once('+')));
    let (tensor_type, element_type, width) = match kind {
        "f32" => (TensorType::Float32, ElementType::F32, 4),
        "c64" => (TensorType::Complex64, ElementType::Complex64, 4),
        "bool" => (TensorType::Bool, ElementType::Bool, 1),
        "i8" => (TensorType::Int8, ElementType::I8, 1),
        "i16" => (TensorType::Int16, ElementType::I16, 2),
        "i32" => (TensorType::Int32, ElementType::I32, 4),
        "i64" => (TensorType::Int64, ElementType::I64, 8),
        other => panic!("{other} is not a type"),
    };
    let bytes = |number: &str| match kind {
        "f32" | "c64" => number.parse::<f32>().unwrap().to_le_bytes().to_vec(),
        _ => number.parse::<i64>().unwrap().to_le_bytes()[..width].to_vec(),
    };
    let declared = GraphTensor::new("", tensor_type, &shape);
    let declared = match quantization {
        Some((scale, zero_point)) => declared.quantized(scale.parse().unwrap(), zero_point.parse().unwrap()),
        None => declared,
    };
    (
        declared,
        Tensor::new(element_type, shape, Vec::from_iter(numbers.split_whitespace().flat_map(bytes))).unwrap(),
    )
}

pub fn values(texts: &[&str]) -> Vec<Tensor> {
    texts.iter().map(|text| parse(text).1).collect()
}

/// A model whose inputs and outputs are declared like these tensors.
pub fn one_op(op: Op, inputs: &[&str], outputs: &[&str]) -> Vec<u8> {
    let [inputs, outputs] = [("x", inputs), ("y", outputs)].map(|(letter, texts)| {
        Vec::from_iter(
            texts
                .iter()
                .enumerate()
                .map(|(number, text)| GraphTensor { name: format!("{letter}{number}"), ..parse(text).0 }),
        )
    });
    Graph::single_op(op, inputs, outputs).write().unwrap()
}
