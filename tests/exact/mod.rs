//! The exact evaluator beside the real kernels, and as a side and a referee of the runner.
//!
//! Its tests that need no library are in `crates/exact/tests`.

#[path = "../../crates/exact/tests/exact/definitions.rs"]
mod definitions;
#[path = "../../crates/exact/tests/exact/notation.rs"]
mod notation;
#[path = "../../crates/exact/tests/exact/shorthand.rs"]
mod shorthand;

mod layer;
mod lstm;
mod recurrent;
mod sides;

use tflite_model::Graph;
use tflite_model::tensor::Tensor as ModelTensor;
use tflite_op_runner::{Placement, Tensor, Tflite};

/// What `definitions` checks: here, the outputs of the builtin kernels.
fn outputs_of(file: Vec<u8>, inputs: &[ModelTensor]) -> anyhow::Result<Vec<ModelTensor>> {
    let inputs = Vec::from_iter(
        inputs
            .iter()
            .map(|x| Tensor::from_bytes(x.element_type(), x.shape().into(), x.bytes().to_vec()).unwrap()),
    );
    let mut builtin =
        Tflite::new().library(crate::common::runtime()).interpreter(&file, Placement::CpuOnly)?;
    let convert = |y: &Tensor| Ok(ModelTensor::new(y.element_type(), y.shape().into(), y.bytes().to_vec())?);
    builtin.run(&inputs)?.iter().map(convert).collect()
}

/// For a model whose tensors have no names, and which can therefore have no signature.
fn file(graph: &Graph) -> Vec<u8> {
    Graph { signatures: Vec::new(), ..graph.clone() }.write().unwrap()
}
