//! A model that every accelerator can run, to learn before the first case whether the library works at all.

use tflite_model::{BuiltinOp, Graph, GraphTensor, Op, TensorType};

use crate::backend::Runtime;
use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, Value, float_bytes};

/// `y = relu(x)` on four floats.
fn relu_model() -> Vec<u8> {
    let [x, y] = ["x", "y"].map(|name| GraphTensor::new(name, TensorType::Float32, &[1, 4]));
    Graph::single_op(Op::new(BuiltinOp::Relu), [x], [y]).write().expect("a small model can be written")
}

pub fn compile_relu(runtime: &dyn Runtime) -> Result<(), Fault> {
    let file = relu_model();
    let model = runtime.load(&file)?;
    model.interpreter().map(drop)
}

pub fn run_relu(runtime: &dyn Runtime) -> Result<(), Fault> {
    let file = relu_model();
    let model = runtime.load(&file)?;
    let mut interpreter = model.interpreter()?;
    let bytes = float_bytes([1.0, 2.0, 3.0, 4.0].into_iter(), ElementType::F32);
    let positive: Value =
        Tensor::new(ElementType::F32, vec![1, 4], bytes).expect("four floats fit the shape").into();
    interpreter.allocate()?;
    interpreter.set_input(0, &positive)?;
    interpreter.invoke()?;
    match interpreter.output(0)? == positive {
        true => Ok(()),
        false => Err(Fault::mismatch("it gives wrong values".into())),
    }
}
