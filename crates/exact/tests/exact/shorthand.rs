//! Short ways to declare tensors that need no name.

use tflite_model::*;

pub fn declared(tensor_type: TensorType, shape: &[usize]) -> GraphTensor {
    GraphTensor::new("", tensor_type, shape)
}

pub fn float(shape: &[usize]) -> GraphTensor {
    declared(TensorType::Float32, shape)
}

pub fn constant<T: Constant>(shape: &[usize], values: &[T]) -> GraphTensor {
    GraphTensor::constant("", shape, values)
}
