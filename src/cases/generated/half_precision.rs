//! Fits a generated case to hardware that computes float32 in 16 bits.

use anyhow::Result;
use half::f16;
use tflite_exact::{Evaluator, Limits};
use tflite_model::tensor::{ElementType, Tensor};
use tflite_model::{Graph, TensorType};

use super::invoke_each;
use crate::cases::{Case, Data, Port, Step, by_position};
use crate::outcome::Fault;
use crate::tensor::wrapped;

impl Case {
    /// This generated case with values that float16 holds exactly, and with the bounds of such hardware.
    pub(crate) fn in_half_precision(&self) -> Result<Self, Fault> {
        self.halved().map_err(|why| Fault::invalid(format!("it has no bounds for fp16: {why:#}")))
    }

    fn halved(&self) -> Result<Self> {
        let mut graph = Graph::read(&self.model)?;
        let tensors = graph.subgraphs.iter_mut().flat_map(|subgraph| &mut subgraph.tensors);
        for constant in tensors.filter(|tensor| tensor.tensor_type == TensorType::Float32) {
            constant.data = constant.data.as_ref().map(|data| rounded(data).into());
        }
        let input = |(_, data): &(Port, Data)| match &data.tensor()?.0 {
            floats if floats.element_type() == ElementType::F32 => {
                Tensor::new(ElementType::F32, floats.shape().into(), rounded(floats.bytes())).ok()
            }
            other => Some(other.clone()),
        };
        let inputs =
            Vec::from_iter(self.invokes().map(|invoke| invoke.inputs.iter().filter_map(input).collect()));
        let outputs = invoke_each(&mut Evaluator::new(&graph, Limits::default(), true), &inputs)?;
        let mut case = Self { model: bytes::Bytes::from(graph.write()?).into(), ..self.clone() };
        let invokes = case
            .steps
            .iter_mut()
            .filter_map(|step| if let Step::Invoke(invoke) = step { Some(invoke) } else { None });
        for ((invoke, inputs), (outputs, _)) in invokes.zip(inputs).zip(outputs) {
            (invoke.inputs, invoke.outputs) = (by_position(wrapped(inputs)), by_position(wrapped(outputs)));
        }
        Ok(case)
    }
}

/// A number that is out of float16's normal range stays as it is, since its class asks for that.
fn rounded(floats: &[u8]) -> Vec<u8> {
    let round = |bytes: &[u8; 4]| match f16::from_f32_const(f32::from_le_bytes(*bytes)) {
        near if near.is_normal() => near.to_f32_const().to_le_bytes(),
        _ => *bytes,
    };
    floats.as_chunks().0.iter().flat_map(round).collect()
}
