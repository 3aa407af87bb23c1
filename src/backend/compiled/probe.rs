//! A model that every accelerator can run, to learn before the first case whether the library works at all.

use crate::backend::Runtime;
use crate::model::{BuiltinOp, Graph, GraphTensor, Op, TensorType};
use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, Value, float_bytes};

/// Runs `y = relu(x)` on four floats.
pub fn run_relu(runtime: &dyn Runtime, checks_values: bool) -> Result<(), Fault> {
    let [x, y] = ["x", "y"].map(|name| GraphTensor::new(name, TensorType::Float32, &[1, 4]));
    let file =
        Graph::single_op(Op::new(BuiltinOp::Relu), [x], [y]).write().expect("a small model can be written");
    let model = runtime.load(&file)?;
    let mut interpreter = model.interpreter()?;
    if !checks_values {
        return Ok(());
    }
    let floats = |values: [f64; 4]| -> Value {
        let bytes = float_bytes(values.into_iter(), ElementType::F32);
        Tensor::new(ElementType::F32, vec![1, 4], bytes).expect("four floats fit the shape").into()
    };
    interpreter.allocate()?;
    interpreter.set_input(0, &floats([1.0, 2.0, 3.0, 4.0]))?;
    interpreter.invoke()?;
    match interpreter.output(0)? == floats([1.0, 2.0, 3.0, 4.0]) {
        true => Ok(()),
        false => Err(Fault::mismatch("it gives wrong values".into())),
    }
}
