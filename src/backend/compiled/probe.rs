//! A model that every GPU can run, to learn before the first case whether there is one.

use crate::model::{BuiltinOp, Graph, GraphTensor, Op, TensorType};

/// `y = relu(x)`, on four floats.
pub fn model() -> Vec<u8> {
    let [x, y] = ["x", "y"].map(|name| GraphTensor::new(name, TensorType::Float32, &[1, 4]));
    Graph::single_op(Op::new(BuiltinOp::Relu), [x], [y]).write().expect("a small new model can be written")
}
